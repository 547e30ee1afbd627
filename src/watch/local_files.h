#pragma once
#include <map>
#include <set>
#include <string>

#include "base/file.h"

namespace inlay::watch {

/// Tells when files and folders on this machine change. inotify watches their folders, and says when to look; what
/// they look like then decides. So it sees a file that is replaced, made anew, or reached through a link that moves.
class LocalFiles {
 public:
  /// Watches a path. Call it before reading `path`, which need not exist.
  void add(const std::string& path);
  void keep_only(const std::set<std::string>& paths);

  /// This descriptor is readable when there is something to take. It is -1 until a path is added, and without inotify,
  /// when changes are found only by `look`.
  int descriptor() const { return inotify_.get(); }
  /// Gives the paths that inotify has heard of a change to. A file that is being written is left until it is closed.
  std::set<std::string> take_changes();
  /// Gives the paths that changed by looking at them all, since inotify hears nothing of other machines' writes.
  std::set<std::string> look();

 private:
  /// A watch descriptor, and a name in its folder.
  using Place = std::pair<int, std::string>;

  struct Seen {
    std::string stamp;
    std::set<Place> places;
  };

  Seen see(const std::string& path);
  /// Looks at the paths that have a place among `touched`, or with null at all of them.
  std::set<std::string> compare(const std::set<Place>& written, const std::set<Place>* touched);

  Descriptor inotify_;
  std::map<std::string, Seen> paths_;
  std::set<int> watches_;
  std::set<Place> being_written_;
};

}  // namespace inlay::watch
