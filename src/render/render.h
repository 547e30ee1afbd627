#pragma once
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/functional.h"
#include "gotpl/restrictions.h"
#include "gotpl/scanner.h"
#include "render/pipe.h"
#include "value/reader.h"
#include "value/value.h"
#include "vars/vars.h"

namespace inlay::call {
class Library;
}
namespace inlay::hcl {
class Module;
struct Expr;
struct EvaluatorOptions;
struct Found;
}  // namespace inlay::hcl
namespace inlay::gotpl {
struct TemplateFile;
struct WrittenFile;
}  // namespace inlay::gotpl
namespace inlay::jinja {
class Engine;
struct PillarGap;
struct Surroundings;
}  // namespace inlay::jinja

/// This folder sends a text through a pipe of stages, such as `gpg | jinja | yaml`. Start with `Renderer`. `pipe.h`
/// chooses the stages, and each `*_stages.cpp` has those of one kind.
namespace inlay::render {

/// What all renders share, in every round and for every host: the functions, the stages, and each text that has been
/// parsed. Texts are known by their content, so nothing here goes stale.
class Runtime {
 public:
  /// `module` gives HCL templates their `var` and `local`. It and `functions` must outlive the Runtime.
  Runtime(const call::Library& functions, const hcl::Module& module, std::vector<Program> programs = {});

  const call::Library& functions() const { return functions_; }
  const hcl::Module& module() const { return module_; }
  const Stages& stages() const { return stages_; }

  /// `source` gives the same object for the same arguments.
  SourcePtr source(std::string_view name, const Value& text, Secrecy secrecy);
  const hcl::Expr& hcl_template(const SourcePtr& source);
  const gotpl::TemplateFile& go_template(const SourcePtr& source, const gotpl::Delimiters& delimiters);
  /// `data` gives what `read` first made of `source` in the manner `how`.
  vars::Data data(const SourcePtr& source, const std::string& how, FunctionRef<vars::Data()> read);

  /// Drops what was parsed. For a process that lives long, between two runs.
  void forget();

 private:
  const call::Library& functions_;
  const hcl::Module& module_;
  Stages stages_;
  /// A key views the name and the text of its own source, and has the size with any byte-order mark.
  std::map<std::tuple<std::string_view, std::string_view, size_t, Secrecy>, SourcePtr> sources_;
  std::map<SourcePtr, std::shared_ptr<const hcl::Expr>> templates_;
  std::map<std::pair<SourcePtr, gotpl::Delimiters>, std::shared_ptr<const gotpl::TemplateFile>> go_templates_;
  std::map<std::pair<SourcePtr, std::string>, vars::Data> data_;
};

/// What the Jinja templates of one role have in place of the `names` and `folders` of `Variables`.
struct RoleVariables {
  vars::Data names;
  std::vector<std::string> folders;
};

/// What templates see. Cheap to copy.
struct Variables {
  /// The merged layers, a map or null: HCL's `data`.
  vars::Data data;
  /// Jinja's variables, a map or null. HCL finds a bare name here first, and then in `data`.
  vars::Data names;
  /// `pillar`, `grains` and the like, for the `salt-jinja` stage where `names` are Ansible's.
  vars::Data salt_names;
  /// The dialect decides what the `jinja` and `yaml` stages mean.
  vars::Dialect dialect = vars::Dialect::kAnsible;
  /// `folders` says where Jinja's includes and lookups search.
  std::vector<std::string> folders;
  /// Pending or Unknown when a layer is, and otherwise null.
  Value unresolved;
  /// The names that stand above the layers, such as those of `-var` and of `with`. It is a map or null.
  vars::Data given;
  /// The surroundings may be null.
  std::shared_ptr<const jinja::Surroundings> surroundings;
  /// `of_role` gives nothing for a folder that lies in no role. It is unset when all templates see the same.
  std::function<std::optional<RoleVariables>(const std::string& folder)> of_role;

  /// `pillar_gap` gives null unless a pillar lacks its host. Of `data`, only the gap's settled keys may then be read.
  const jinja::PillarGap* pillar_gap() const;
  /// Gives the dot of a Go template: `data` under `given`, or null if both are empty.
  vars::Data dot() const;

  /// `with` gives a copy with the entries of the map `top` as names above all others. Null adds none; Pending and
  /// Unknown are passed on.
  Variables with(const Value& top) const;
  Variables with(const vars::Data& top) const;
};

/// A text on its way into a pipe.
struct Input {
  enum class Kind {
    kFile,    ///< `name` is its path. All of it may be a template.
    kStream,  ///< This is like a file, but it cannot be read again.
    kValue,   ///< Its marked parts are data, and neither its first line nor its name chooses a pipe.
  };

  /// Errors call the input by this name. Relative paths inside the input start at this name's folder.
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
  gotpl::Delimiters delimiters;
  gotpl::Restrictions restrictions;
  /// Takes what a Go template's `writeToFile` asks for. With null, such a call is an error.
  std::vector<gotpl::WrittenFile>* written_files = nullptr;
};

/// What a stage takes and gives.
struct Payload {
  /// Pending or Unknown if the payload is. Otherwise the text, or null when there is `data`.
  Value text;
  std::optional<vars::Data> data;
  Input::Kind kind = Input::Kind::kValue;
  /// `data` was read from `source`, by the stage that `syntax` names.
  SourcePtr source;
  std::string_view syntax;
  /// The SOPS file of which `text` is the plaintext, or null.
  Value sops;
  /// `lacks_first_line` says whether a `#!` line was taken off `text`, which therefore starts on line 2.
  bool lacks_first_line = false;
};

/// Runs pipes for one round and one set of variables. Each variable is evaluated once, when it is first used.
class Renderer {
 public:
  Renderer(Runtime& runtime, Variables variables, Reader& reader);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();

  /// A text with its marks, Pending or Unknown. A pipe that ends in data gives it as JSON if it was that, else as YAML.
  Value render(const Input& input);
  /// Chooses the pipe and runs its stages.
  Payload run(const Input& input);
  /// Reads a file through the Reader.
  Input file(const std::string& path, std::string pipe = {}, Range where = {});

  /// Gives `data` with its templates run and its encrypted values opened, or else Pending or Unknown.
  Value evaluate(const vars::Data& data);
  /// Gives HCL the name `data` and each variable by its own name. The Renderer must outlive its use.
  hcl::EvaluatorOptions hcl_options();
  /// Calls a function of the library with one argument.
  Value call(std::string_view function, Value argument, const Range& where);

  /// Gives the text of a file that a template names, opened if it is encrypted; or Pending or Unknown.
  Value load(const std::string& path);

  Runtime& runtime() const { return runtime_; }
  const Variables& variables() const { return variables_; }
  Reader& reader() const { return reader_; }
  /// `engine` gives the engine for templates in `folder`.
  jinja::Engine& engine(vars::Dialect dialect, const std::string& folder);

 private:
  std::optional<hcl::Found> find(std::string_view name, std::span<const std::string> keys);
  hcl::Found descend(vars::Data data, std::span<const std::string> keys);

  Runtime& runtime_;
  Variables variables_;
  Reader& reader_;
  std::map<std::pair<vars::Dialect, std::string>, std::unique_ptr<jinja::Engine>> engines_;
};

// Data as a document, with its keys in their order and a final newline. Secrets are written as they are.

/// Reads back the same under YAML 1.1 and 1.2. Bytes that are not UTF-8 are `!!binary`.
std::string print_yaml(const Value& value);
std::string print_json(const Value& value);

}  // namespace inlay::render
