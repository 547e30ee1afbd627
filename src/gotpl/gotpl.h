#pragma once
#include <functional>
#include <string>
#include <vector>

#include "call/call.h"
#include "gotpl/syntax.h"
#include "gotpl/written_files.h"
#include "value/reader.h"
#include "vars/vars.h"

/// Go's `text/template`, as consul-template, Vault Agent and Nomad run it. `parse` in `syntax.h` makes a tree, and
/// `render` runs it for one round. `types.h` has Go's types, and `functions/` the functions.
namespace inlay::gotpl {

/// All that a template can see.
struct RenderInputs {
  const call::Library* functions = nullptr;
  Context context;
  /// The dot: a map, or null for none. `evaluate` gives the value of a part of it, when the template uses that.
  vars::Data data;
  /// An Unknown if this run does not read all of the data, and else null. The dot is then not known.
  Value unread_data;
  /// If this is set, `data` is only a part of the dot. It is the error for any other field, and for the dot as a whole.
  const Diagnostic* lacking_data = nullptr;
  std::function<Value(const vars::Data&)> evaluate;
  /// An environment variable: a text, null if it is unset, or an Unknown. Without this they are the process's own.
  std::function<Value(const std::string& name)> variable;
  /// The text of a file that `file` names; or Pending or Unknown.
  std::function<Value(const std::string& path)> load;
  /// See `Restrictions`.
  bool strict_keys = false;
  /// HCL's functions, of which `plugin` runs `command`.
  const call::Library* sources = nullptr;
  /// If this is set, it gives what is printed for an action whose value, or whose choice of a branch, is not known.
  std::function<Value(const Action& action, const Value& unknown)> in_place_of;
  /// If this is set, it takes the error of an action, and the template goes on as if the action's value were not known.
  std::function<void(const Error&)> recover;
};

struct RenderedText {
  /// A text, Pending or Unknown.
  Value text;
  std::vector<WrittenFile> files;
};

RenderedText render(const TemplateFile& file, const RenderInputs& inputs);

}  // namespace inlay::gotpl
