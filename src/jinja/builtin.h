#pragma once
#include <span>
#include <string_view>
#include <vector>

#include "jinja/python.h"
#include "vars/vars.h"

namespace inlay::jinja {

using vars::Dialect;

struct CallArguments {
  Items positional;
  Table named;
};

class BuiltinCall;

/// A row of a table of filters, tests, methods, functions or lookups.
struct Builtin {
  using Body = Slot (*)(const BuiltinCall&);

  enum class Trait {
    kPlain,
    kMutates,          ///< It changes its first argument.
    kOnDemand,         ///< The arguments after the first are evaluated only if it uses them.
    kAsksAbout,        ///< A question about the type, which Salt answers with false for an undefined value.
    kTakesCiphertext,  ///< An encrypted subject reaches it unopened: see `ciphertext_of`.
  };

  constexpr Builtin(std::string_view row_signature, std::string_view row_doc, Body body,
                    Trait row_trait = Trait::kPlain)
      : signature(row_signature), doc(row_doc), run(body), trait(row_trait) {}
  /// A method has no entry in the reference, so its row has no `doc`.
  constexpr Builtin(std::string_view row_signature, Body body, Trait row_trait = Trait::kPlain)
      : Builtin(row_signature, "", body, row_trait) {}

  /// `name|alias(required, optional?, *, **)`. A filter's or method's subject is its first parameter. `*` takes further
  /// arguments and `**` further names. A parameter in `<>` leaves its name free for `**`.
  std::string_view signature;
  std::string_view doc;
  Body run;
  Trait trait;

  std::vector<std::string_view> names() const;
  std::string_view name() const { return signature.substr(0, signature.find_first_of("|(")); }
};

using Builtins = std::span<const Builtin>;

/// The arguments of a builtin, by the position of their parameter. Each accessor but `slot` looks.
class BuiltinCall {
 public:
  /// Throws unless the arguments fit the signature.
  BuiltinCall(Interpreter& interpreter, const Builtin& builtin, const CallArguments& arguments, const Place& place);

  Interpreter& interpreter() const { return interpreter_; }
  const Place& place() const { return place_; }
  Dialect dialect() const;

  bool passed(size_t index) const { return find(index) != nullptr; }
  /// `given` says whether the argument was passed and is not None.
  bool given(size_t index) const { return passed(index) && !(*this)[index].is_none(); }
  /// Gives None for an argument that was not passed.
  const Slot& slot(size_t index) const;
  Object operator[](size_t index) const { return look(slot(index)); }

  /// The view lives as long as the call.
  std::string_view text(size_t index) const { return (*this)[index].as_text(); }
  std::string_view text(size_t index, std::string_view fallback) const { return given(index) ? text(index) : fallback; }
  /// `printed` gives an argument of any type as `str` prints it.
  std::string printed(size_t index) const { return str((*this)[index]); }
  int64_t integer(size_t index) const { return (*this)[index].as_integer(); }
  int64_t integer(size_t index, int64_t fallback) const { return given(index) ? integer(index) : fallback; }
  double real(size_t index) const { return (*this)[index].as_real(); }
  bool flag(size_t index, bool fallback = false) const { return passed(index) ? truth((*this)[index]) : fallback; }
  Items items(size_t index) const { return iterate((*this)[index]); }

  /// `rest` gives what `*` took.
  std::span<const Slot> rest() const;
  /// `options` gives what `**` took.
  Table options() const;

  /// Random bytes that stay the same, at this call and loop turn, in every round.
  std::string random_bytes(size_t count) const;

 private:
  struct Parameters;

  const Slot* find(size_t index) const;
  void check() const;

  Interpreter& interpreter_;
  const Builtin& builtin_;
  const Parameters& parameters_;
  const CallArguments& arguments_;
  const Place& place_;
};

/// A builtin as a value: a global function, or a method with its subject.
class BuiltinFunction final : public Special {
 public:
  explicit BuiltinFunction(const Builtin& row, std::optional<Object> bound = {})
      : builtin(row), subject(std::move(bound)) {}

  std::string_view type_name() const override { return "function"; }
  bool callable() const override { return true; }
  Slot call(Interpreter& interpreter, CallArguments& arguments, const Place& place) override;
  void clear() override { subject.reset(); }

  const Builtin& builtin;
  std::optional<Object> subject;
};

enum class Role { kFilter, kTest, kFunction, kLookup };

/// Tables that share a heading in the reference.
struct BuiltinGroup {
  Role role;
  std::string_view title;
  std::vector<Builtins> tables;
  /// Whether only Salt's dialect has them. Such filters hide Ansible's of the same name, and such functions stand under
  /// `salt[...]`.
  bool is_salts = false;
};

/// Every filter, test, function and lookup.
const std::vector<BuiltinGroup>& builtin_groups();

/// `find_builtin` gives null when there is none. It knows the collection names, such as `ansible.builtin.`.
const Builtin* find_builtin(Role role, Dialect dialect, std::string_view name);
/// `require_builtin` works as `find_builtin`, but it throws, with a suggestion.
const Builtin& require_builtin(Role role, Dialect dialect, std::string_view name);
const Builtin* find_method(const Object& object, std::string_view name);
/// `is_mutating_method` says whether a method of this name, on any type, changes its subject.
bool is_mutating_method(std::string_view name);
/// `is_known_method` says whether a string, list or dict has a method of this name.
bool is_known_method(std::string_view name);

/// Runs a filter or a test for another builtin. The result may be Undefined or Pending.
Slot apply(const BuiltinCall& caller, const Builtin& builtin, const CallArguments& arguments);

/// A named argument that `**` took, or None.
Object option(const Table& options, std::string_view name);
/// Throws for a name that is not among `known`.
void check_options(const Table& options, const std::vector<std::string_view>& known);

/// Throws for an argument that has the right type and a wrong value.
[[noreturn]] void throw_bad_argument(std::string detail);
/// Throws for an option that inlay does not have, or that would have no effect. `errors='ignore'` does not hide it.
[[noreturn]] void throw_unserved_option(std::string detail);
Object text_list(std::span<const std::string_view> texts);

/// The variable `salt`.
Object salt_modules();

}  // namespace inlay::jinja
