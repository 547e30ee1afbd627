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

/// `inlay.hcl`: its schema, its reader, and its merged settings. `Configuration` is the way in, and the other headers
/// read one kind of block each.
namespace inlay::config {

using namespace layers;

struct InlayLayers;

/// One merged attribute. An expression that reads a source or a file is evaluated only when its value is asked for.
class Setting {
 public:
  explicit Setting(const Node& node) : node_(&node) {}

  /// Has the type of its row, unless it is Pending or Unknown. A path can be opened from the working directory, a
  /// duration is text, and the value of a secret row is marked.
  Value evaluate(Reader& reader) const;
  /// The same, for a row that binds names. Make `evaluator` from `Configuration::module`, once for a round.
  Value evaluate(hcl::Evaluator& evaluator, const hcl::Scope* scope = nullptr) const;
  /// Evaluates it in a run of its own. Throws if the value depends on itself.
  Value resolve(resolve::Sources& sources) const;
  /// Throws if the expression reads anything.
  Value constant() const;
  /// If it uses a variable that has no value: the error that asking for its value gives.
  std::optional<Error> unset_variable() const;

  /// No place for a default, a variable of the environment or a flag.
  Range where() const;
  /// `inlay.hcl:3`, `VAULT_ADDR`, `-address` or `default`.
  std::string origin() const;
  /// Where its relative paths start: empty for the working directory.
  std::string folder() const;

 private:
  const Node* node_;
};

/// One merged block, or the top level. It lives as long as its Configuration. Asking for a name that the schema lacks
/// is a programming error.
class Section {
 public:
  explicit Section(const Node& node) : node_(&node) {}

  /// The label or name of this block.
  const std::string& label() const;
  /// The first block of the files that went into it.
  Range where() const;

  /// Nothing when no layer sets it and it has no default.
  std::optional<Setting> setting(std::string_view name) const;
  /// A plain block. Nothing when no layer has it and it has no defaults.
  std::optional<Section> block(std::string_view name) const;
  /// A labelled or named block.
  std::optional<Section> block(std::string_view name, std::string_view label) const;
  /// Labelled, named or repeated blocks, in the order in which they first appear.
  std::vector<Section> blocks(std::string_view name) const;

  // `Setting::constant` for the usual shapes: empty or false when not set.
  std::string text(std::string_view name) const;
  bool is_true(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;

 private:
  const Node* node_;
};

/// inlay's own settings: defaults, then the environment, then each path, then the flags. Cheap to copy.
class Configuration {
 public:
  /// Contacts nothing. Throws one Error with all that is wrong. `functions` must outlive the result.
  static Configuration load(const Request& request, const call::Library& functions);

  Section root() const;

  /// The variables and locals of all its files.
  const hcl::Module& module() const;
  const Layers& layers() const;
  /// Whether `command()` may be called from jobs and templates.
  bool allows_command() const { return root().is_true("allow_command"); }

 private:
  explicit Configuration(std::shared_ptr<const InlayLayers> layers) : layers_(std::move(layers)) {}

  std::shared_ptr<const InlayLayers> layers_;
};

}  // namespace inlay::config
