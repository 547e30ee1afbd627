#pragma once
#include <unordered_map>

#include "base/functional.h"
#include "base/limits.h"
#include "jinja/data_objects.h"
#include "jinja/jinja.h"
#include "jinja/output.h"
#include "jinja/syntax.h"

namespace inlay::jinja {

/// The names that `set`, a loop or a macro's parameters give.
class Frame : public Container {
 public:
  explicit Frame(Ref<Frame> outer = {}) : parent(std::move(outer)) {}
  void clear() override {
    names.clear();
    parent = {};
  }

  Table names;
  Ref<Frame> parent;
  /// If this is true, `names` is this template's own copy of the variables that it has used.
  bool holds_variables = false;
};

/// The outermost scope of a template, shared with those that it extends.
class TemplateFrame final : public Frame {
 public:
  using Frame::Frame;

  /// Each block's definitions, that of the extending template first.
  std::unordered_map<std::string_view, std::vector<const Statement*>> blocks;
  /// `extended` is set by `extends`.
  const Template* extended = nullptr;
};

/// What the templates in one host's variables have given so far.
struct HostScope {
  /// The host's number in the `InventoryView`. It is unset for the host that is being rendered, whose variables are
  /// those of the Environment.
  std::optional<size_t> host;
  /// An entry is unset while its value is being computed.
  std::unordered_map<const Datum*, std::optional<Object>> values;
  /// All values that change no variable share this copy of the variables.
  Ref<Frame> shared_variables;
};

/// One round of an Engine. It looks at objects only under `guard`, and elsewhere carries their marks itself.
class Interpreter {
 public:
  explicit Interpreter(Environment environment);

  Dialect dialect() const { return environment_.dialect; }
  const Environment& environment() const { return environment_; }
  const Surroundings& surroundings() const;
  /// The dialect's syntax, with the extensions that `ansible.cfg` turns on.
  Syntax usual_syntax() const;
  /// The marks of all that decided that the current code runs.
  Mark control() const { return control_; }

  // jinja.cpp

  Value render(const SourcePtr& source);
  Value evaluate(const Data& data);
  /// Runs `body` as a macro, an include or a variable's value, and tells its errors of that.
  Object within(FunctionRef<std::string()> describe, FunctionRef<Object()> body);
  /// Counts a loop turn, a call or an include.
  void count_turn();
  std::string random_bytes(size_t count, const Place& place);

  // variables.cpp

  /// `find_name` gives nothing when no scope, variable or function has the name.
  std::optional<Slot> find_name(std::string_view name, Frame& scope);
  /// `find_callee` gives what a call of `name` runs, if that is a macro or a function. Sources have names that roles
  /// give to variables, such as `vault` and `command`, so they exist only here.
  std::optional<Object> find_callee(std::string_view name, Frame& scope);
  /// The closest name of a source, if one is close.
  std::string suggest_source(std::string_view name) const;
  /// Says whether `unresolved` is an Unknown of a run that only lists references.
  bool explores(const Object& unresolved) const;
  /// A variable of the environment, whatever the scopes hold.
  std::optional<Slot> find_variable(std::string_view name);
  /// `find_kept_variable` works as `find_variable`, but a template gets the same copy each time, so that it can change
  /// it.
  std::optional<Slot> find_kept_variable(std::string_view name);
  Table all_variables();
  /// The value of a template or of encrypted text.
  Object resolve(const Datum& datum, std::string_view name);
  /// A function of the library. An answer that there is no such thing is Undefined.
  Object call_source(const call::Function& function, std::vector<Value> arguments, const Range& where);
  const call::Function& require_source(std::string_view name) const;

  // hostvars.cpp

  /// Throws if there is no inventory, and `Unresolved` if this run does not read it.
  InventoryView& inventory();
  /// `hostvars[name]` for the host of this number.
  Object variables_of(size_t host);
  /// `host_scope` says whose variables the names in a value stand for, and `enter` changes that for a while.
  HostScope* host_scope() const { return scope_; }
  Override<HostScope*> enter(HostScope* scope) { return {scope_, scope}; }
  /// A variable of the other host whose scope has been entered. It may be Pending or Unknown.
  std::optional<Object> find_host_variable(std::string_view name);
  Table all_host_variables();

  // templates.cpp

  std::vector<std::string> search_folders(std::string_view subfolder) const;
  /// The first that exists of `name` under each search folder, or under its `subfolder`.
  std::optional<std::string> find_file(std::string_view name, std::string_view subfolder) const;
  [[noreturn]] void throw_file_not_found(std::string_view name, std::string_view subfolder) const;
  /// A text, Pending or Unknown.
  Object load_file(const std::string& path);
  /// Renders a file by itself, with `names` above the variables.
  Object render_file(const std::string& path, const Table& names, const Syntax& syntax);
  Object call_block(TemplateFrame& page, std::string_view name, size_t level, Frame& scope);

  // expressions.cpp

  Object evaluate(const Expression& expression, Frame& scope);
  /// A bool with the mark of what decided it; or Pending or Unknown.
  Object decide(const Expression& condition, Frame& scope);
  Object run(const Builtin& builtin, const CallArguments& arguments, const Place& place);

  // statements.cpp, loops.cpp

  void assign(const Expression& target, const Slot& value, Frame& scope);
  void run_loop(const Statement& statement, const Object& subject, size_t depth, Frame& scope, Output& out);
  Object call_macro(const Statement& macro, Frame& closure, const CallArguments& arguments, const Place& place);

  // skipping.cpp

  /// Ends the round unless the loop only prints.
  void check_skippable(const Object& unresolved, const Statement& loop, Frame& scope);

 private:
  enum class Flow { kNext, kBreak, kContinue };

  Value conclude(FunctionRef<Value()> body);
  Error describe_undefined(const Object& undefined) const;

  static Ref<Frame> fresh_variables();
  std::optional<Slot> find_global(std::string_view name);
  std::optional<Slot> find_inventory_name(std::string_view name);
  std::optional<Slot> find_template_name(std::string_view name);
  Object managed_text();
  std::optional<Slot> find_salt_name(std::string_view name) const;
  /// Gives `pillar` where the surroundings have a `PillarGap`.
  Object pillar_with_gap();
  Object run_value(const Datum& datum, std::string_view name);
  Object decrypt(std::string_view ciphertext, const Range& where);
  Object open_salt_armor(const Datum& datum);

  Object render_source(const SourcePtr& source, const Table& names, const Syntax& syntax);
  const Template& parse_file(const SourcePtr& source, Template::Use use, const Syntax& syntax);
  Object render_whole(const Template& source, Frame& outer);
  void run_page(const Template& source, TemplateFrame& page, Output& out);
  const Template* load_template(const Statement& statement, const Object& names);
  const Template* find_template(const Statement& statement, Frame& scope, Object& choice);
  Ref<TemplateFrame> page_for(const Statement& statement, Frame& scope);
  void execute_extends(const Statement& statement, Frame& scope, Output& out);
  void execute_include(const Statement& statement, Frame& scope, Output& out);
  void execute_import(const Statement& statement, Frame& scope);
  void execute_block(const Statement& statement, Frame& scope, Output& out);

  OnUndefined chaining() const { return dialect() == Dialect::kAnsible ? OnUndefined::kPassOn : OnUndefined::kThrow; }
  Object evaluate_name(const Expression& expression, Frame& scope);
  Object evaluate_collection(const Expression& expression, Frame& scope);
  Object evaluate_member(const Expression& expression, const Object& subject, Frame& scope);
  Object evaluate_operator(const Expression& expression, Frame& scope);
  Object concatenate(std::span<const Expression* const> parts, Frame& scope);
  Object evaluate_comparison(const Expression& expression, Frame& scope);
  Object evaluate_choice(const Expression& expression, Frame& scope);
  Object evaluate_builtin(const Expression& expression, Frame& scope);
  Object evaluate_call(const Expression& expression, Frame& scope, const Object* caller = nullptr);
  /// Gives the Pending or Unknown that keeps a `*` or `**` from being spread.
  std::optional<Object> add_arguments(const Expression& call, Frame& scope, CallArguments& arguments);

  Flow execute(const Statements& body, Frame& scope, Output& out);
  Flow execute(const Statement& statement, Frame& scope, Output& out);
  Flow execute_if(const Statement& statement, Frame& scope, Output& out);
  Flow execute_with(const Statement& statement, Frame& scope, Output& out);
  void execute_set(const Statement& statement, Frame& scope);
  void execute_print(const Statement& statement, Frame& scope, Output& out);
  void execute_capture(const Statement& statement, Frame& scope, Output& out);
  void run_turns(const Statement& statement, const Object& loop, Frame& scope, Output& out);

  /// Does nothing if `code` is being explored already: no Unknown would ever end a recursion.
  void explore(const void* code, FunctionRef<void()> body);
  /// These functions stand in for code that Pending or Unknown keeps from running. They end the round unless it only
  /// prints.
  Object skip(const Object& unresolved, std::span<const Expression* const> expressions, Frame& scope);
  void skip(const Object& unresolved, std::span<const Branch> branches, Frame& scope);
  void skip_loop(const Object& unresolved, const Statement& loop, Frame& scope);
  void skip_change(const Object& unresolved) const;
  /// Marks the variables that other branches would have set, since their staying the same tells of the condition.
  void mark_assigned(const Statement& statement, Mark mark, Frame& scope);

  // The heap comes first, so that it ends last.
  Heap heap_;
  Environment environment_;
  std::unordered_map<std::string_view, const Datum*> variables_;
  std::vector<Data> evaluated_;
  std::deque<Template> templates_;
  /// The parsed files are kept by path, with the syntax that each was given.
  std::unordered_multimap<std::string, std::pair<Syntax, const Template*>> parsed_;
  /// An included template is found by the template that names it, and by that name.
  std::unordered_map<std::string, const Template*> included_;
  /// The template of a value is found by its first byte, since many hosts may share it.
  std::unordered_map<const char*, const Template*> parsed_values_;
  /// This scope also keeps the plaintext of every host's encrypted values.
  HostScope own_scope_;
  HostScope* scope_ = &own_scope_;
  std::unique_ptr<InventoryView> inventory_;
  std::unordered_map<size_t, HostScope> other_scopes_;
  /// These two are as large as the inventory, so each is made once.
  std::optional<Object> hostvars_;
  std::optional<Object> groups_;
  std::unordered_map<std::string, size_t> draws_;
  std::vector<const void*> explored_;

  /// The variables of the file that is being rendered.
  Ref<Frame> own_variables_;
  /// The file that is being rendered, whose folder is searched last.
  SourcePtr file_;
  /// The latest place that may have used a variable.
  Place place_;
  /// These are the marks of all that decided that the current code runs.
  Mark control_;
  /// These are the marks of the conditions around a `break` or `continue`. They last until their loop ends.
  Mark jumps_;
  /// `captured_` holds what `Expression::Kind::kCaptured` stands for.
  Object captured_;
  size_t open_calls_ = 0;
  size_t open_values_ = 0;
  bool sharing_variables_ = false;
  Budget turns_{limits::kLoopTurns, "a template loops too often", "turns and calls"};
};

/// `{% macro %}`, and the `caller` of a call block.
class Macro final : public Special {
 public:
  Macro(const Statement& written, Ref<Frame> outer) : definition(written), closure(std::move(outer)) {}

  std::string_view type_name() const override { return "Macro"; }
  std::optional<Slot> attribute(std::string_view name) override;
  bool callable() const override { return true; }
  Slot call(Interpreter& interpreter, CallArguments& arguments, const Place& place) override;
  void clear() override { closure = {}; }

  const Statement& definition;
  Ref<Frame> closure;
};

/// Named attributes: what `namespace()` makes, and an imported template.
class NamedAttributes : public Special {
 public:
  explicit NamedAttributes(Table content) : table(std::move(content)) {}

  std::optional<Slot> attribute(std::string_view name) override {
    const Slot* found = table.find(name);
    return found != nullptr ? std::optional(*found) : std::nullopt;
  }
  void clear() override { table.clear(); }

  Table table;
};

/// The one thing whose attributes `set` can change.
class Namespace final : public NamedAttributes {
 public:
  using NamedAttributes::NamedAttributes;
  std::string_view type_name() const override { return "Namespace"; }
};

/// A function of the library.
class SourceFunction final : public Special {
 public:
  explicit SourceFunction(const call::Function& row) : function_(row) {}

  std::string_view type_name() const override { return "function"; }
  bool callable() const override { return true; }
  Slot call(Interpreter& interpreter, CallArguments& arguments, const Place& place) override;
  void clear() override {}

 private:
  const call::Function& function_;
};

/// The variable `ansible_version`: the release whose template module Ansible's dialect follows.
Object ansible_version();
/// Makes a key that `grains` lacks an error, for a host whose grains nobody gave.
void refuse_missing_grains(const Object& grains);

/// The variable `self`, whose attributes are the page's blocks.
Object blocks_of(TemplateFrame& page);

}  // namespace inlay::jinja
