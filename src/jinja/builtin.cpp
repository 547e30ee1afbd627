#include "jinja/builtin.h"

#include <algorithm>
#include <unordered_map>

#include "base/strings.h"
#include "base/suggest.h"
#include "jinja/interpreter.h"

namespace inlay::jinja {

std::vector<std::string_view> Builtin::names() const { return split(signature.substr(0, signature.find('(')), "|"); }

struct BuiltinCall::Parameters {
  explicit Parameters(std::string_view signature) {
    const size_t open = signature.find('(');
    for (const std::string_view name : split(signature.substr(open + 1, signature.size() - open - 2), ", ")) {
      if (name == "*") {
        takes_rest = true;
      } else if (name == "**") {
        takes_options = true;
      } else if (!name.empty()) {
        names.push_back(trim_end(name, "?"));
        if (!name.ends_with('?')) required = names.size();
      }
    }
  }

  static const Parameters& of(const Builtin& builtin) {
    thread_local std::unordered_map<const Builtin*, Parameters> known;
    return known.try_emplace(&builtin, builtin.signature).first->second;
  }

  size_t position(std::string_view name) const {
    return static_cast<size_t>(std::find(names.begin(), names.end(), name) - names.begin());
  }

  std::vector<std::string_view> names;
  size_t required = 0;
  bool takes_rest = false;
  bool takes_options = false;
};

BuiltinCall::BuiltinCall(Interpreter& interpreter, const Builtin& builtin, const CallArguments& arguments,
                         const Place& place)
    : interpreter_(interpreter),
      builtin_(builtin),
      parameters_(Parameters::of(builtin)),
      arguments_(arguments),
      place_(place) {
  check();
}

void BuiltinCall::check() const {
  const auto fail = [&](const std::string& fault, std::string suggestion = {}) {
    const std::string_view parameters = builtin_.signature.substr(builtin_.signature.find('('));
    throw Error({.summary = "the arguments do not fit",
                 .detail = fmt::format("{}{} {}", builtin_.name(), parameters, fault),
                 .suggestion = std::move(suggestion),
                 .hint = "check their names and their order",
                 .cause = Cause::kMistake});
  };
  const size_t count = arguments_.positional.size();
  if (count > parameters_.names.size() && !parameters_.takes_rest) fail("is given too many");
  for (const Pair& pair : arguments_.named) {
    const std::string_view name = look(pair.key).as_text();
    const size_t position = parameters_.position(name);
    if (position == parameters_.names.size()) {
      if (!parameters_.takes_options) fail(fmt::format("takes no `{}`", name), suggest(name, parameters_.names));
    } else if (position < count) {
      fail(fmt::format("is given `{}` twice", name));
    }
  }
  for (size_t i = count; i < parameters_.required; ++i) {
    if (!passed(i)) fail(fmt::format("needs `{}`", parameters_.names[i]));
  }
}

Dialect BuiltinCall::dialect() const { return interpreter_.dialect(); }

const Slot* BuiltinCall::find(size_t index) const {
  if (index >= parameters_.names.size()) return nullptr;
  if (index < arguments_.positional.size()) return &arguments_.positional[index];
  return arguments_.named.find(parameters_.names[index]);
}

const Slot& BuiltinCall::slot(size_t index) const {
  static const Slot none;
  const Slot* found = find(index);
  return found != nullptr ? *found : none;
}

std::span<const Slot> BuiltinCall::rest() const {
  return std::span(arguments_.positional).subspan(std::min(parameters_.names.size(), arguments_.positional.size()));
}

Table BuiltinCall::options() const {
  Table options;
  for (const Pair& pair : arguments_.named) {
    if (parameters_.position(pair.key.as_text()) == parameters_.names.size()) options.add(pair.key, pair.value);
  }
  return options;
}

std::string BuiltinCall::random_bytes(size_t count) const { return interpreter_.random_bytes(count, place_); }

Slot BuiltinFunction::call(Interpreter& interpreter, CallArguments& arguments, const Place& place) {
  if (subject) arguments.positional.insert(arguments.positional.begin(), *subject);
  return interpreter.run(builtin, arguments, place);
}

Slot apply(const BuiltinCall& caller, const Builtin& builtin, const CallArguments& arguments) {
  const Descent descent;
  return caller.interpreter().run(builtin, arguments, caller.place());
}

Object option(const Table& options, std::string_view name) {
  const Slot* value = options.find(name);
  return value != nullptr ? look(*value) : Object();
}

void check_options(const Table& options, const std::vector<std::string_view>& known) {
  for (const Pair& pair : options) {
    if (std::ranges::find(known, pair.key.as_text()) != known.end()) continue;
    throw Error({.summary = "the arguments do not fit",
                 .detail = fmt::format("there is no option `{}`; there are {}", pair.key.as_text(), join(known, ", ")),
                 .suggestion = suggest(pair.key.as_text(), known),
                 .hint = "check their names and their order",
                 .cause = Cause::kMistake});
  }
}

void throw_bad_argument(std::string detail) {
  throw Error(
      {.summary = "an argument has a wrong value", .detail = std::move(detail), .hint = "correct the argument"});
}

void throw_unserved_option(std::string detail) {
  throw Error({.summary = "an option cannot be followed",
               .detail = std::move(detail),
               .hint = "change it or leave it out: inlay ignores no option",
               .cause = Cause::kMistake});
}

Object text_list(std::span<const std::string_view> texts) {
  return Object::list(vector_of<Slot>(texts, [&](const std::string_view text) { return Object::text(text); }));
}

}  // namespace inlay::jinja
