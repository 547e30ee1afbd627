#pragma once
#include <memory>
#include <string>
#include <vector>

#include "layers/tree.h"

namespace inlay::hcl {
struct VariableInputs;
}

/// This folder merges configuration from defaults, the environment, files and flags, and remembers where each value
/// came from. It knows no schema: `config` brings inlay's own, and `nomad_agent` that of a Nomad agent.
///
/// Start with `Layers`. A schema is rows (`schema.h`). A reader adds what each layer says to a tree (`tree.h`),
/// `merge.h` works out the values, and `explain.h` says how each came about.
namespace inlay::layers {

/// A value from the command line: the top layer.
struct FlagValue {
  /// The key is a dotted path, such as `nomad.address`.
  std::string key;
  std::string value;
  /// `flag` says how the user spelled it: `-address`.
  std::string flag;
};

/// Where a configuration comes from, beside the defaults and the environment.
struct Request {
  /// Files and folders, lowest first. With none, `./inlay.hcl` if it exists.
  std::vector<std::string> paths;
  /// A file that lies only in memory. If there is one, it is the only file.
  SourcePtr text;
  std::vector<FlagValue> overrides;
  /// `fill_variables` is called only when a file declares a variable.
  std::function<void(hcl::VariableInputs&)> fill_variables;
};

/// Something wrong with a configuration.
struct Finding {
  enum class Weight {
    kUnreadable,  ///< There is no merged result to speak of.
    kError,
    kWarning,
  };

  Weight weight;
  /// `key` is empty when it concerns no one key.
  std::string key;
  Diagnostic diagnostic;
};

struct LoadedFile {
  SourcePtr source;
  /// `path` says which path of the request led to it.
  size_t path = 0;
  /// This is the file's own turn. The turns of its blocks follow, up to the next file's.
  size_t turn = 0;
};

/// A configuration as it was read, under either schema.
struct Layers {
  explicit Layers(const Key& schema) : root(std::make_unique<Node>(schema, Node::Kind::kBlock, "", nullptr)) {}

  /// Reads the files and folders of `paths` into `files`, in Nomad's order.
  void gather(const std::vector<std::string>& paths);
  /// Lays the command line's values on top.
  void override_with(const std::vector<FlagValue>& overrides);

  size_t next_turn() { return ++turns; }
  /// The file in which a turn lies.
  const LoadedFile& file_of(size_t turn) const;

  void report(Finding::Weight weight, std::string key, Diagnostic diagnostic);
  /// Reports each diagnostic as unreadable, at `where` if it has no place of its own.
  void report(const std::string& key, const Error& error, const Range& where = {});
  /// In the order of the files, with every value that may be a secret masked in their source lines.
  std::vector<Finding> printable_findings() const;
  bool is_readable() const;
  /// Throws one Error with all that is unreadable.
  void expect_readable() const;

  std::unique_ptr<Node> root;
  std::vector<LoadedFile> files;
  /// `was_found` says whether `files` were found in the working directory, since the request named none.
  bool was_found = false;
  size_t turns = 0;
  std::vector<Finding> findings;
  /// Values that are known to be public. A message shows no other.
  std::vector<Range> quotable;
};

}  // namespace inlay::layers
