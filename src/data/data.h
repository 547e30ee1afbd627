#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "render/render.h"
#include "value/reader.h"

/// This folder gathers the variables that one host sees. A `Layer` names a place that data comes from, `ansible/` and
/// `salt/` read such places onto a `Stack` (`stack.h`), and `project::load_data` puts the layers in order. `view.h`
/// shows the result to people.
namespace inlay::data {

/// Whom data is for. Any part may be empty.
struct Host {
  std::string name;
  std::vector<std::string> groups;
  std::string env;
  /// The public key that its bundles are encrypted to.
  std::string recipient;
  /// Each gives a map, null, Pending or Unknown. They may be unset.
  std::function<Value(Reader&)> vars;
  std::function<Value(Reader&)> grains;
  /// This is the place of the host's block, if it has one.
  Range where;
  /// `is_in_inventory` says that `groups` holds all that an inventory puts the host in, but for the group `all`.
  bool is_in_inventory = false;
};

/// Gives a host's name up to its first dot. An address stays whole.
std::string_view short_name(std::string_view host);

/// The `hosts`, `groups` and `env` of a block: globs. Each list that is not empty must have a match.
struct Target {
  std::vector<std::string> hosts;
  std::vector<std::string> groups;
  std::vector<std::string> envs;

  bool matches(const Host& host) const;
  /// `names_env` says whether one of `envs` matches.
  bool names_env(const std::string& env) const;
};

/// One place that data comes from.
struct Layer {
  enum class Kind {
    kPath,  ///< A file, a folder of files, or a folder with `group_vars` and `host_vars`.
    kRole,
    kInventory,
    kPlaybook,  ///< The folder that would hold the playbook.
    kFacts,
    kPillar,
    kGrains,
    kFileRoots,
    kValues,
  };

  Kind kind = Kind::kPath;
  std::string path;
  /// For kPath, the path as the user wrote it, which gives a raw file its keys. For kPillar, the environment, if named.
  std::string name;
  /// For kPath, this pipe replaces the one that each file calls for. For kPillar, it is the pipe of files with no `#!`
  /// line.
  std::string pipe;
  /// For kValues, this gives a map, null, Pending or Unknown.
  std::function<Value(Reader&)> values;
  Target target;
  /// This is the place of the layer's block. A flag has none.
  Range where;
};

/// What one file, or one block's values, gave.
struct Part {
  /// The data is a map.
  vars::Data data;
  /// The origin is shown for values that have no place of their own.
  std::string origin;
  /// The group whose variables these are, if any.
  std::string group;
};

/// All that one host sees.
struct HostData {
  render::Variables variables;
  /// The lowest part comes first.
  std::vector<Part> parts;
  /// `knows_env` says whether a role, a pillar or a block has something for the host's environment.
  bool knows_env = false;
  bool has_inventory = false;
};

/// This and a folder's path make the key of its listing in `Reader::once`. `watch` knows by it which folders were read.
inline constexpr std::string_view kListingKey = "folder ";

/// A folder as the run first saw it. One that does not exist is empty, and an empty path is the working directory.
class Folder {
 public:
  Folder(std::string path, Reader& reader);

  const std::string& path() const { return path_; }
  bool is_empty() const { return entries_.entries().empty(); }
  std::string path_of(std::string_view name) const;
  /// `name` may have slashes.
  bool has_file(std::string_view name) const;
  bool has_folder(std::string_view name) const;
  Folder inner(std::string_view name) const { return {path_of(name), *reader_}; }

  /// Lists the folder's entries in order, without dot files and editors' `~` copies.
  std::vector<std::string> names() const;
  /// `files` gives the files at every depth, each as a path from here.
  std::vector<std::string> files() const;
  /// This form passes over each file and folder for whose name `is_left_out` holds.
  std::vector<std::string> files(FunctionRef<bool(std::string_view)> is_left_out) const;

 private:
  enum class Kind { kNothing, kFile, kFolder };

  Kind kind_of(std::string_view name) const;
  void gather(const std::string& prefix, FunctionRef<bool(std::string_view)> is_left_out,
              std::vector<std::string>& above, std::vector<std::string>& found) const;

  std::string path_;
  Reader* reader_;
  /// This map says for each name whether it is a folder.
  Value entries_;
};

}  // namespace inlay::data
