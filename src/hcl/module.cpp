#include "hcl/module.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "call/call.h"
#include "formats/json.h"
#include "hcl/hcl.h"
#include "hcl/operators.h"
#include "hcl/print.h"
#include "hcl/scanner.h"
#include "hcl/schema.h"
#include "typing/typing.h"

namespace inlay::hcl {
namespace {

Body parse_variable_file(const SourcePtr& file) {
  try {
    return parse_body(file);
  } catch (Error& error) {
    if (file->name().ends_with(".yml") || file->name().ends_with(".yaml")) {
      error.diagnostics().front().hint = "-var-file takes HCL or JSON; a template gets YAML with -data";
    }
    throw;
  }
}

using Undeclared = VariableInputs::Undeclared;

constexpr Literal kNoValue = "a variable has no value";

struct Variable {
  Range where;
  /// The type is the declared one, or else that of the default. With neither, a flag gives a string.
  std::optional<Type> type;
  Mark mark;
  std::optional<Value> value;

  void set(const Value& given) { value = call::normalized(given.marked(mark)); }
};

Mark sensitive_mark(const std::string& name, const Range& where) {
  return {Secrecy::kSecret, "the sensitive variable \"" + name + "\"", where};
}

void check_variable_keys(const Block& block) {
  try {
    allow_attributes(block, {"type", "default", "description", "sensitive"});
    allow_blocks(block, {"validation"});
  } catch (Error& error) {
    // It may be a misspelt `default`.
    if (block.body.attribute("sensitive") != nullptr) conceal(error);
    throw;
  }
}

class VariableDeclarations {
 public:
  explicit VariableDeclarations(const VariableInputs& inputs) : inputs_(inputs) {}

  void declare(const Block& block) {
    expect_labels(block, 1);
    check_variable_keys(block);
    const std::string& name = block.labels.front();
    Variable& variable = add(name, block.where);
    if (const Attribute* type = block.body.attribute("type"))
      variable.type = read_type(*type->value, AnyType::kRefused);
    if (const Attribute* sensitive = block.body.attribute("sensitive")) {
      const Value flag = require(evaluate_constant(*sensitive->value), Type::boolean(), sensitive->value->where);
      if (flag.as_bool()) variable.mark = sensitive_mark(name, block.where);
    }
    if (const Attribute* fallback = block.body.attribute("default")) set_default(name, variable, *fallback->value);
  }

  void declare(const Attribute& attribute) {
    set_default(attribute.name, add(attribute.name, attribute.where), *attribute.value);
  }

  void set_from_environment(const VariableInputs::Assignment& given) {
    const auto variable = all_.find(given.name);
    if (variable != all_.end()) set_from_text(given, variable->second, "NOMAD_VAR_" + given.name);
  }

  void set_from_flag(const VariableInputs::Assignment& given) {
    if (Variable* variable = find(given.name, {})) set_from_text(given, *variable, "-var " + given.name);
  }

  void set_from_file(SourcePtr file) {
    concealed_file_ = concealed({file}).file;
    // Any line of it may then hold a secret.
    const auto is_sensitive = [](const auto& entry) { return entry.second.mark.secret(); };
    if (!inputs_.sensitive.empty() || std::ranges::any_of(all_, is_sensitive)) file = concealed_file_;
    if (trim_start(file->text()).starts_with('{')) {
      const Value object = formats::parse_json(file);
      for (const Entry& entry : object.entries()) {
        if (entry.key != "//") set_from_file(entry.key, {file}, [&] { return entry.value; });
      }
      return;
    }
    const Body body = parse_variable_file(file);
    if (!body.blocks.empty()) {
      throw Error({.summary = "a variable file holds only attributes",
                   .where = body.blocks.front().where,
                   .hint = "write name = value, and declare variables where they are used"});
    }
    for (const Attribute& attribute : body.attributes) {
      set_from_file(attribute.name, attribute.where, [&] { return evaluate_constant(*attribute.value); });
    }
  }

  std::vector<Module::Unset> unset() const {
    std::vector<Module::Unset> found;
    for (const auto& [name, variable] : all_) {
      const Secrecy secrecy = variable.mark.secret() ? Secrecy::kSecret : Secrecy::kPublic;
      if (!variable.value) found.push_back({name, variable.where, variable.type, secrecy});
    }
    return found;
  }

  Value finish() && {
    std::vector<Entry> entries;
    for (const auto& [name, variable] : all_) {
      if (variable.value) entries.push_back({name, *variable.value});
    }
    if (inputs_.needed == VariableInputs::Needed::kAlways) {
      for (const Module::Unset& variable : unset()) faults_.push_back(variable.failure());
    }
    if (!faults_.empty()) throw Error::all(std::move(faults_));
    return Value::map(std::move(entries));
  }

 private:
  Variable& add(const std::string& name, const Range& where) {
    if (!is_identifier(name)) {
      throw Error({.summary = "not a valid name for a variable",
                   .where = where,
                   .hint = "start with a letter or _, and go on with letters, digits, _ and -"});
    }
    const auto [entry, is_new] = all_.try_emplace(name, Variable{.where = where});
    if (std::ranges::count(inputs_.sensitive, name) > 0) entry->second.mark = sensitive_mark(name, where);
    if (is_new) return entry->second;
    throw Error({.summary = "a variable is declared twice",
                 .where = where,
                 .hint = "remove one of the two",
                 .notes = {"it was first declared at " + entry->second.where.place()}});
  }

  Variable* find(const std::string& name, const Range& where) {
    if (all_.contains(name) || inputs_.undeclared == Undeclared::kAccept) return &all_[name];
    if (inputs_.undeclared == Undeclared::kIgnore || std::ranges::count(inputs_.declared_elsewhere, name) > 0) {
      return nullptr;
    }
    Suggester suggester(name);
    for (const auto& entry : all_) suggester.consider(entry.first);
    for (const std::string& other : inputs_.declared_elsewhere) suggester.consider(other);
    // No declaration says that the value is public, so its line is not quoted.
    Diagnostic fault{.summary = "a value is given for a variable that is not declared",
                     .where = where ? Range{concealed_file_, where.begin, where.end} : where,
                     .hint = "declare it in a variable block, or pass -hcl2-strict=false to ignore it",
                     .notes = {fmt::format("its name is \"{}\"", name)}};
    if (!suggester.best().empty()) fault.notes.push_back(fmt::format("did you mean \"{}\"?", suggester.best()));
    faults_.push_back(std::move(fault));
    return nullptr;
  }

  void set_default(const std::string& name, Variable& variable, const Expr& expression) {
    assign(name, variable, expression.where, [&] { return evaluate_constant(expression); });
    if (!variable.type) variable.type = typing::type_of(*variable.value);
  }

  void set_from_file(const std::string& name, const Range& where, FunctionRef<Value()> read) {
    if (Variable* variable = find(name, where)) assign(name, *variable, where, read);
  }

  void set_from_text(const VariableInputs::Assignment& given, Variable& variable, const std::string& origin) {
    const SourcePtr source = make_source("<" + origin + ">", given.value);
    const bool is_literal = !variable.type || variable.type == Type::string() || variable.type == Type::number();
    assign(given.name, variable, Range::of(source, 0, source->text().size()),
           [&] { return is_literal ? Value::text(given.value) : evaluate_constant(*parse_expression(source)); });
  }

  void assign(const std::string& name, Variable& variable, const Range& where, FunctionRef<Value()> read) {
    try {
      variable.set(convert_at(read(), variable.type.value_or(Type()), where));
    } catch (Error& error) {
      error.note(fmt::format("in the value of the variable \"{}\"{}", name,
                             variable.type ? ", whose type is " + variable.type->describe() : ""));
      faults_.push_back(error.first());
      if (variable.mark.secret()) faults_.back().where = concealed(error.first().where);
      variable.value = Value();
    }
  }

  const VariableInputs& inputs_;
  std::map<std::string, Variable> all_;
  std::vector<Diagnostic> faults_;
  /// A copy of the variable file that is being read, which messages do not quote.
  SourcePtr concealed_file_;
};

Module::Validation read_validation(const std::string& variable, const Block& block) {
  expect_labels(block, 0);
  allow_attributes(block, {"condition", "error_message"});
  allow_blocks(block, {});
  return {variable, &required_attribute(block, "condition"), &required_attribute(block, "error_message")};
}

std::span<const Attribute> attributes_only(const Block& block) {
  expect_labels(block, 0);
  allow_blocks(block, {});
  return block.body.attributes;
}

}  // namespace

Module::Module(std::span<const Body* const> bodies, const VariableInputs& inputs) {
  VariableDeclarations variables(inputs);
  const auto read = [&](const Block& block) {
    if (block.type == "variable") {
      variables.declare(block);
      for (const Block& rule : block.body.blocks) validations_.push_back(read_validation(block.labels.front(), rule));
    } else if (block.type == "variables") {
      for (const Attribute& attribute : attributes_only(block)) variables.declare(attribute);
    } else if (block.type == "locals") {
      for (const Attribute& attribute : attributes_only(block)) {
        positions_[attribute.name].push_back(locals_.size());
        locals_.push_back(&attribute);
      }
    }
  };
  for (const Body* body : bodies) std::ranges::for_each(body->blocks, read);

  for (const auto& given : inputs.environment) variables.set_from_environment(given);
  for (const SourcePtr& file : inputs.files) variables.set_from_file(file);
  std::map<std::string_view, const VariableInputs::Assignment*> last_flags;
  for (const auto& given : inputs.flags) last_flags[given.name] = &given;
  for (const auto& entry : last_flags) variables.set_from_flag(*entry.second);
  unset_ = variables.unset();
  variables_ = std::move(variables).finish();
  std::erase_if(validations_, [&](const Validation& rule) { return variables_.find(rule.variable) == nullptr; });
}

Diagnostic Module::Unset::failure() const {
  return {.summary = kNoValue,
          .where = where,
          .hint = "set it with -var, -var-file or NOMAD_VAR_name, or give it a default",
          .notes = {fmt::format("its name is \"{}\"", name)},
          .cause = Cause::kUnavailable};
}

bool Module::is_for_unset(const Error& error) { return error.first().summary.view() == kNoValue.view(); }

std::vector<std::string> Module::variable_names() const {
  auto names = vector_of<std::string>(variables_.entries(), [&](const Entry& entry) { return entry.key; });
  for (const Unset& variable : unset_) names.push_back(variable.name);
  return names;
}

std::optional<size_t> Module::find_local(std::string_view name, size_t from) const {
  const auto found = positions_.find(name);
  if (found == positions_.end()) return std::nullopt;
  const std::vector<size_t>& positions = found->second;
  const auto later = std::ranges::lower_bound(positions, from);
  return later == positions.begin() ? positions.back() : *(later - 1);
}

bool Module::declares(const Block& block) {
  return block.type == "variable" || block.type == "variables" || block.type == "locals";
}

}  // namespace inlay::hcl
