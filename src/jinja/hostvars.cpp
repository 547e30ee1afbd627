#include <algorithm>

#include "jinja/interpreter.h"

/// `hostvars`, and the other names that only an inventory, a playbook or the host itself can give. Ansible always has
/// them, so a template that lacks one must fail: it may not fall back on a `default`.
namespace inlay::jinja {
namespace {

constexpr std::string_view kNamesOfThePlay[] = {"ansible_current_hosts",
                                                "ansible_dependent_role_names",
                                                "ansible_failed_hosts",
                                                "ansible_module_compression",
                                                "ansible_pipelining",
                                                "ansible_play_batch",
                                                "ansible_play_hosts",
                                                "ansible_play_hosts_all",
                                                "ansible_play_name",
                                                "ansible_play_role_names",
                                                "ansible_playbook_python",
                                                "ansible_role_names",
                                                "ansible_search_path",

                                                "play_hosts",
                                                "role_names",
                                                "role_uuid",
                                                "template_destpath"};

Diagnostic known_only_to_a_play(std::string_view name, const Range& where = {}) {
  return {.summary = "only a running playbook knows this variable",
          .where = where,
          .detail = fmt::format("`{}` is not set", name),
          .hint = "inlay reads no playbook: give it with -data or -var",
          .cause = Cause::kMistake};
}

bool is_ungathered_fact(const Surroundings& surroundings, std::string_view name) {
  return surroundings.is_ungathered_fact != nullptr && surroundings.is_ungathered_fact(name);
}

[[noreturn]] void refuse_ungathered_fact(std::string_view name, const Range& where) {
  throw Error({.summary = "a template asks for a fact, and no facts are given",
               .where = where,
               .detail = fmt::format("a play would gather `{}`", name),
               .hint = "give it with -facts DIR or -data; for a play that gathers none, set ANSIBLE_GATHERING=explicit",
               .cause = Cause::kMistake});
}

/// A name that fails only when it is used, and not when the interpreter merely looks whether it is there.
class MagicName final : public Lazy {
 public:
  explicit MagicName(std::function<Object()> make) : make_(std::move(make)) {}

 private:
  Object compute() override { return make_(); }

  std::function<Object()> make_;
};

Slot magic_name(std::function<Object()> make) {
  return Object::holding(Object::Kind::kLazy, new MagicName(std::move(make)));
}

class AllHosts final : public DictSource {
 public:
  explicit AllHosts(Interpreter& interpreter) : interpreter_(interpreter) {}

  std::optional<Slot> find(std::string_view key) override {
    const std::optional<size_t> host = interpreter_.inventory().find_host(key);
    return host ? std::optional<Slot>(interpreter_.variables_of(*host)) : std::nullopt;
  }

  Table entries() override {
    Table table;
    for (const std::string_view name : interpreter_.inventory().host_names())
      table.add(Object::view(name), interpreter_.variables_of(table.size()));
    return table;
  }

 private:
  Interpreter& interpreter_;
};

class OneHost final : public DictSource {
 public:
  OneHost(Interpreter& interpreter, HostScope& scope) : interpreter_(interpreter), scope_(scope) {}

  std::optional<Slot> find(std::string_view key) override {
    const auto scope = interpreter_.enter(&scope_);
    const std::optional<Object> value = interpreter_.find_host_variable(key);
    if (value && value->is_unresolved()) throw Unresolved{*value};
    return value;
  }

  Table entries() override {
    const auto scope = interpreter_.enter(&scope_);
    return interpreter_.all_host_variables();
  }

 private:
  Interpreter& interpreter_;
  HostScope& scope_;
};

}  // namespace

InventoryView& Interpreter::inventory() {
  if (inventory_) return *inventory_;
  if (surroundings().has_unread_inventory) throw Unresolved{Object::unknown()};
  if (!surroundings().inventory) {
    throw Error({.summary = "a template uses the inventory, and none is given",
                 .where = place_.range(),
                 .hint = "name it with -inventory, or give groups and hostvars with -data",
                 .cause = Cause::kMistake});
  }
  inventory_ = surroundings().inventory(*environment_.context.reader);
  return *inventory_;
}

std::optional<Slot> Interpreter::find_inventory_name(std::string_view name) {
  if (const auto* known = std::ranges::find(kNamesOfThePlay, name); known != std::end(kNamesOfThePlay))
    return magic_name([this, known]() -> Object { throw Error(known_only_to_a_play(*known, place_.range())); });
  if (is_ungathered_fact(surroundings(), name))
    return magic_name([this, fact = std::string(name)]() -> Object { refuse_ungathered_fact(fact, place_.range()); });
  // An inventory that was read has put `groups` among the variables.
  if (name != "hostvars" && name != "groups") return std::nullopt;
  return magic_name([this] {
    if (surroundings().has_unread_inventory) return Object::unknown();
    inventory();
    if (!hostvars_) hostvars_ = Object::dict_from(new AllHosts(*this));
    return *hostvars_;
  });
}

Object Interpreter::variables_of(size_t host) {
  HostScope& scope = other_scopes_[host];
  scope.host = host;
  return Object::dict_from(new OneHost(*this, scope));
}

std::optional<Object> Interpreter::find_host_variable(std::string_view name) {
  if (name == "ansible_version") return ansible_version();
  const InventoryView::Answer answer = inventory().variable(*scope_->host, name);
  if (!answer.unresolved.is_known()) return made_opaque(from_value(answer.unresolved));
  if (answer.datum == nullptr && is_ungathered_fact(surroundings(), name)) refuse_ungathered_fact(name, place_.range());
  if (answer.datum == nullptr) return std::nullopt;
  if (name != "groups") return to_object(*answer.datum, this);
  if (!groups_) groups_ = to_object(*answer.datum, this);
  return groups_;
}

Table Interpreter::all_host_variables() {
  const InventoryView::Answer answer = inventory().variables(*scope_->host);
  if (!answer.unresolved.is_known()) throw Unresolved{made_opaque(from_value(answer.unresolved))};
  const std::span<const Datum> parts = answer.datum->parts();
  Table table;
  table.reserve(parts.size() / 2 + 2);
  for (size_t i = 0; i < parts.size(); i += 2) {
    const std::string_view name = parts[i].bytes();
    table.add(to_object(parts[i], this),
              name == "groups" ? *find_host_variable(name) : deferred(parts[i + 1], *this, name));
  }
  table.set("ansible_version", ansible_version());
  table.set("ansible_playbook_python", undefined(known_only_to_a_play("ansible_playbook_python")));
  return table;
}

}  // namespace inlay::jinja
