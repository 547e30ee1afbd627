#pragma once
#include <optional>
#include <string>
#include <vector>

#include "data/data.h"
#include "data/stack.h"

namespace inlay::data::salt {

enum class Missing { kRefused, kIgnored };

/// The files of one environment of a pillar.
class PillarEnvironment {
 public:
  /// `seen` is what their templates see. Of `roots`, the first that has a file gives it.
  PillarEnvironment(Stack& stack, render::Variables seen, std::string name, std::vector<Folder> roots,
                    std::string pipe);

  /// The map in a file, such as a top file. It gives nothing if it is Pending or Unknown.
  std::optional<vars::Data> read(const Folder& root, const std::string& file, const vars::Data& defaults = {}) const;
  /// `read_named` reads the file that `name` stands for: `a.b` is `a/b.sls` or `a/b/init.sls`.
  std::optional<vars::Data> read_named(const vars::Data& name) const;

  /// Adds what an entry of the top file names: files by name or glob, with their includes, or a raw `/path`.
  void add(const vars::Data& entry, Missing missing);
  /// Adds a file of the first root, with its includes.
  void add_file(const std::string& file) { add_file({.name = file}, {&roots_.front(), file}); }

 private:
  struct Found {
    const Folder* root;
    std::string file;
  };
  struct Wanted {
    std::string name;
    Range where;
    vars::Data defaults;
    /// The keys under which it goes, joined by `:`.
    std::string key;
  };

  std::optional<Found> find(const std::string& name) const;
  std::vector<std::string> names_like(const std::string& pattern) const;
  [[noreturn]] void refuse_missing(const std::string& name, const Range& where) const;
  void add_raw(const Wanted& wanted, Missing missing);
  void add_all(const Wanted& wanted, Missing missing);
  void add_file(const Wanted& wanted, const Found& found);
  void add_includes(const vars::Data& includes, const Wanted& outer, const Found& found);

  Stack& stack_;
  render::Variables seen_;
  std::string name_;
  std::vector<Folder> roots_;
  std::string pipe_;
  /// The names whose includes are being added, outermost first.
  std::vector<std::string> chain_;
  size_t files_read_ = 0;
};

/// Adds each file under `folder` byte for byte, with `prefix` and its path as its keys.
void add_file_tree(Stack& stack, const Folder& folder, const std::string& prefix = {});

/// Finds the file in `root` that is called `name` with `.sls`, or with that and a cipher's ending.
std::optional<std::string> find_sls(const Folder& root, const std::string& name);

}  // namespace inlay::data::salt
