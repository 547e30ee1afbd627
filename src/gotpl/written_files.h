#pragma once
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/limits.h"
#include "value/reader.h"
#include "value/text.h"

namespace inlay::gotpl {

/// What the calls of `writeToFile` for one path ask for. Nothing is written while a template runs.
struct WrittenFile {
  /// A public text.
  Value path;
  /// These three may be empty.
  std::string user;
  std::string group;
  std::string mode;
  /// A text, Pending or Unknown.
  Value content;
  /// Whether it is written only in branches that an Unknown decides.
  bool is_conditional = false;
  Range where;
};

/// Collects the files of one render. `settings` are the arguments of a call but for its last.
class WrittenFiles {
 public:
  void write(std::span<const Value> settings, const Value& content, bool appends, const Range& where);
  /// Takes a call that may or may not be made, as `decider` says, which is Pending or Unknown. A setting that cannot be
  /// told is null.
  void foresee(std::span<const Value> settings, const Value& decider, const Range& where);
  /// The files in the order of their first calls. Throws if an Unknown hides a path, an owner or a mode.
  std::vector<WrittenFile> finish(const Reader& reader) &&;

 private:
  struct Draft {
    WrittenFile file;
    TextBuilder content;
  };

  Draft& draft_for(std::span<const Value> settings, const Range& where);

  std::vector<Draft> drafts_;
  std::map<std::string, size_t> positions_;
  /// Whether a call has been skipped, whose file a later one may append to.
  bool has_skipped_ = false;
  /// The first call whose settings an Unknown hides.
  Range unforeseeable_;
  Budget bytes_{limits::kFileBytes, "a template writes too much", "bytes"};
};

}  // namespace inlay::gotpl
