#pragma once
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "render/workbench.h"
#include "value/reader.h"
#include "vars/vars.h"

namespace inlay::hcl {
struct Dialect;
struct Found;
}  // namespace inlay::hcl
namespace inlay::jinja {
class Engine;
}

namespace inlay::render {

/// What templates see. Cheap to copy.
struct Variables {
  /// The merged layers, a map or null: HCL's `data`.
  vars::Data data;
  /// Jinja's variables, a map or null. HCL finds a bare name here first, and then in `data`.
  vars::Data names;
  /// `pillar`, `grains` and the like, for the `salt-jinja` stage where `names` are Ansible's.
  vars::Data salt_names;
  /// What the `jinja` and `yaml` stages mean.
  vars::Dialect dialect = vars::Dialect::kAnsible;
  /// Where Jinja's includes and lookups search.
  std::vector<std::string> folders;
  /// Pending or Unknown when a layer is, and otherwise null.
  Value unresolved;

  /// With the entries of the map `top` as names above all others. Null adds none; Pending and Unknown are passed on.
  Variables with(const Value& top) const;
  Variables with(const vars::Data& top) const;
};

/// A text on its way into a pipe.
struct Input {
  enum class Kind {
    kFile,    ///< `name` is its path. All of it may be a template.
    kStream,  ///< The same, but it cannot be read again.
    kValue,   ///< Its marked parts are data, and neither its first line nor its name chooses a pipe.
  };

  /// What errors call it. Relative paths inside it start at this name's folder.
  std::string name;
  /// A text, Pending or Unknown.
  Value text;
  Kind kind = Kind::kValue;
  /// If empty, a `#!` line decides, and then the name's endings. With neither, the bytes stay as they are, once a
  /// wholly encrypted file is opened.
  std::string pipe;
  /// Follows the stages that the endings call for.
  std::string then;
  /// The setting that named the input or its pipe.
  Range where;
};

/// What a stage takes and gives.
struct Payload {
  /// Pending or Unknown if the payload is. Otherwise the text, or null when there is `data`.
  Value text;
  std::optional<vars::Data> data;
  Input::Kind kind = Input::Kind::kValue;
  /// What `data` was read from, and the stage that read it.
  SourcePtr source;
  std::string_view syntax;
  /// The SOPS file of which `text` is the plaintext, or null.
  Value sops;
  /// Whether a `#!` line was taken off `text`, which therefore starts on line 2.
  bool lacks_first_line = false;
};

/// Runs pipes for one round and one set of variables. Each variable is evaluated once, when it is first used.
class Renderer {
 public:
  Renderer(Workbench& workbench, Variables variables, Reader& reader);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();

  /// A text with its marks, Pending or Unknown. A pipe that ends in data gives it as JSON if it was that, else as YAML.
  Value render(const Input& input);
  /// Chooses the pipe and runs its stages, in passage.cpp.
  Payload run(const Input& input);
  /// Reads a file through the Reader.
  Input file(const std::string& path, std::string pipe = {}, Range where = {});

  /// `data` with its templates run and its encrypted values opened; or Pending or Unknown.
  Value evaluate(const vars::Data& data);
  /// Gives HCL the name `data` and each variable by its own name. The Renderer must outlive its use.
  hcl::Dialect hcl_dialect();
  /// Calls a function of the library with one argument.
  Value call(std::string_view function, Value argument, const Range& where);

  Workbench& workbench() const { return workbench_; }
  const Variables& variables() const { return variables_; }
  Reader& reader() const { return reader_; }
  /// For templates in `folder`.
  jinja::Engine& engine(vars::Dialect dialect, const std::string& folder);

 private:
  std::optional<hcl::Found> find(std::string_view name, std::span<const std::string> keys);
  hcl::Found descend(vars::Data data, std::span<const std::string> keys);

  Workbench& workbench_;
  Variables variables_;
  Reader& reader_;
  std::map<std::pair<vars::Dialect, std::string>, std::unique_ptr<jinja::Engine>> engines_;
};

}  // namespace inlay::render
