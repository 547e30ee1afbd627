#pragma once
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "call/call.h"
#include "jinja/surroundings.h"
#include "value/reader.h"
#include "vars/vars.h"

/// This folder is Jinja, in Ansible's and Salt's dialects. Start with `Engine`. `syntax.h` has the parsed template,
/// `object.h` the values that it works on, `interpreter.h` the code that runs it, and `guard.h` the rules that carry
/// marks.
namespace inlay::jinja {

using vars::Data;
using vars::Dialect;

/// All that a template can see.
struct Environment {
  Dialect dialect = Dialect::kAnsible;
  /// A map, or null. Salt's `salt[...]` functions read the variables `pillar`, `grains` and `opts`.
  Data variables;
  /// `folders` says where includes and lookups search, in order, before the template's own folder. Ansible's dialect
  /// tries `templates/` (or, for files, `files/`) under each, and then the folder itself.
  std::vector<std::string> folders;
  /// The text of a file that exists, or Pending. A secret text makes a secret template. Unset, it is `Reader::file`.
  std::function<Value(const std::string& path)> load;
  /// Templates can call the functions that read a source or set a mark by name, and `decrypt` opens encrypted values.
  const call::Library* functions = nullptr;
  Context context;
  /// The surroundings may be null, and must outlive the Engine.
  const Surroundings* surroundings = nullptr;
};

class Interpreter;

/// Evaluates templates and variables for one round: it keeps what it has computed, Pending included.
class Engine {
 public:
  explicit Engine(Environment environment);
  ~Engine();

  /// A text, Pending or Unknown. All that a secret source prints is secret.
  Value render(const SourcePtr& source);
  /// Gives `data` with every template run and every encrypted value opened, or else Pending or Unknown. Dates, and keys
  /// that are not strings, become text. `omit` drops its key or item, and is null on its own.
  Value evaluate(const Data& data);

 private:
  std::unique_ptr<Interpreter> interpreter_;
};

}  // namespace inlay::jinja
