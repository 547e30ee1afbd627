#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "hcl/syntax.h"
#include "value/type.h"

namespace inlay::hcl {

/// Values for variables. Of each list the later wins; flags beat files, which beat the environment.
struct VariableInputs {
  /// What becomes of a name in a file or a flag that no block declares.
  enum class Undeclared { kRefuse, kIgnore, kAccept };
  /// When a declared variable that has no value is an error.
  enum class Needed { kAlways, kWhenUsed };
  struct Assignment {
    std::string name;
    std::string value;
  };

  /// `NOMAD_VAR_*`, less that prefix.
  std::vector<Assignment> environment;
  /// HCL, or JSON if the first character is `{`.
  std::vector<SourcePtr> files;
  std::vector<Assignment> flags;
  Undeclared undeclared = Undeclared::kRefuse;
  /// Another file of the run declares these, so they are not refused as undeclared.
  std::vector<std::string> declared_elsewhere;
  Needed needed = Needed::kAlways;
  /// These variables are secret, as if they had `sensitive = true`.
  std::vector<std::string> sensitive;
};

/// The `variable`, `variables` and `locals` blocks of some bodies, which must outlive it.
class Module {
 public:
  struct Validation {
    std::string variable;
    const Expr* condition;
    const Expr* message;
  };

  /// A variable that is needed only when it is used, and has no value.
  struct Unset {
    std::string name;
    Range where;
    std::optional<Type> type;
    Secrecy secrecy;

    /// The error for a use of it, which `try` does not catch.
    Diagnostic failure() const;
  };

  Module() = default;
  /// Gives the variables their values, and throws one Error for all that are ill-typed, or needed and unset. Other
  /// blocks are left to the caller.
  Module(std::span<const Body* const> bodies, const VariableInputs& inputs);

  /// `declares` says whether `block` is one of the three kinds that a Module reads.
  static bool declares(const Block& block);

  /// `is_for_unset` says whether `error` comes from a use of an unset variable.
  static bool is_for_unset(const Error& error);

  /// The object `var`, less the unset ones.
  const Value& variables() const { return variables_; }
  /// The new `variables` must have the same names as the present ones.
  void replace_variables(Value variables) { variables_ = std::move(variables); }
  const std::vector<Unset>& unset_variables() const { return unset_; }
  /// `variable_names` names all variables, set or not.
  std::vector<std::string> variable_names() const;
  const std::vector<Validation>& validations() const { return validations_; }
  /// The locals are in the order written. A name may come more than once.
  const std::vector<const Attribute*>& locals() const { return locals_; }
  /// The position of the definition that `name` means at position `from`: as in Nomad, the last one before it, or else
  /// the last of all.
  std::optional<size_t> find_local(std::string_view name, size_t from = SIZE_MAX) const;

 private:
  Value variables_ = Value::map({});
  std::vector<Unset> unset_;
  std::vector<Validation> validations_;
  std::vector<const Attribute*> locals_;
  std::map<std::string_view, std::vector<size_t>> positions_;
};

}  // namespace inlay::hcl
