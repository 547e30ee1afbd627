#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "layers/layers.h"
#include "value/reader.h"
#include "value/value.h"

namespace inlay::call {
class Library;
}
namespace inlay::hcl {
class Evaluator;
class Module;
struct Scope;
struct VariableInputs;
}  // namespace inlay::hcl
namespace inlay::resolve {
class Sources;
}

/// `inlay.hcl`: its schema, its reader, and its merged settings. `Configuration` is the way in, and `blocks.h` reads
/// its blocks.
namespace inlay::config {

using namespace layers;

struct InlayLayers;

/// One merged attribute. An expression that reads a source or a file is evaluated only when its value is asked for.
class Setting {
 public:
  explicit Setting(const Node& node) : node_(&node) {}

  /// Gives a value of the row's type, unless it is Pending or Unknown. A path can be opened from the working directory,
  /// a duration is text, and the value of a secret row is marked.
  Value evaluate(Reader& reader) const;
  /// Does the same for a row that binds names. Make `evaluator` from `Configuration::module`, once for a round.
  Value evaluate(hcl::Evaluator& evaluator, const hcl::Scope* scope = nullptr) const;
  /// Evaluates the setting in a run of its own. Throws if the value depends on itself.
  Value resolve(resolve::Sources& sources) const;
  /// Gives the value, and throws if the expression reads anything.
  Value constant() const;
  /// If the setting uses a variable that has no value, this gives the error that evaluating it would throw.
  std::optional<Error> unset_variable() const;

  /// A default, a variable of the environment and a flag have no place.
  Range where() const;
  /// Gives `inlay.hcl:3`, `VAULT_ADDR`, `-address` or `default`.
  std::string origin() const;
  /// Gives the folder where the setting's relative paths start, which is empty for the working directory.
  std::string folder() const;

 private:
  const Node* node_;
};

/// One merged block, or the top level. It lives as long as its Configuration. Asking for a name that the schema lacks
/// is a programming error.
class MergedBlock {
 public:
  explicit MergedBlock(const Node& node) : node_(&node) {}

  /// The label or name of this block.
  const std::string& label() const;
  /// The place of the first block in the files that went into this one.
  Range where() const;

  /// Gives nothing if no layer sets the key and it has no default.
  std::optional<Setting> setting(std::string_view name) const;
  /// Gives a plain block, or nothing if no layer has it and it has no defaults.
  std::optional<MergedBlock> block(std::string_view name) const;
  /// Gives a labelled or named block.
  std::optional<MergedBlock> block(std::string_view name, std::string_view label) const;
  /// Gives labelled, named or repeated blocks, in the order in which they first appear.
  std::vector<MergedBlock> blocks(std::string_view name) const;

  // These give `Setting::constant` in the usual shapes, and an empty or false value for a key that is not set.
  std::string text(std::string_view name) const;
  bool is_true(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;

 private:
  const Node* node_;
};

/// inlay's own settings: defaults, then the environment, then each path, then the flags. It is cheap to copy.
class Configuration {
 public:
  /// Loads the layers and contacts nothing. Throws one Error with all that is wrong. `functions` must outlive the
  /// result.
  static Configuration load(const Request& request, const call::Library& functions);

  MergedBlock root() const;

  /// The variables and locals of all the configuration's files.
  const hcl::Module& module() const;
  const Layers& layers() const;
  /// Whether `command()` may be called from jobs and templates.
  bool allows_command() const { return root().is_true("allow_command"); }

 private:
  explicit Configuration(std::shared_ptr<const InlayLayers> layers) : layers_(std::move(layers)) {}

  std::shared_ptr<const InlayLayers> layers_;
};

}  // namespace inlay::config
