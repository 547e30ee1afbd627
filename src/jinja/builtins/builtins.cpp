#include "jinja/builtins/builtins.h"

#include <algorithm>
#include <unordered_map>

#include "base/strings.h"
#include "base/suggest.h"

namespace inlay::jinja {
namespace {

/// This finds rows by each of their names. The first row of a name wins.
class Index {
 public:
  Index(std::initializer_list<Builtins> tables) {
    for (const Builtins table : tables) add(table);
  }

  Index(Role role, Dialect dialect) {
    for (const BuiltinGroup& group : builtin_groups()) {
      if (group.role != role || group.is_salts != (dialect == Dialect::kSalt)) continue;
      for (const Builtins table : group.tables) add(table);
    }
  }

  const Builtin* find(std::string_view name) const {
    const auto found = rows_.find(name);
    return found != rows_.end() ? found->second : nullptr;
  }

  void suggest(Suggester& suggester) const {
    std::vector<std::string_view> names;
    names.reserve(rows_.size());
    for (const auto& row : rows_) names.push_back(row.first);
    std::sort(names.begin(), names.end());
    for (const std::string_view name : names) suggester.consider(name);
  }

 private:
  void add(Builtins table) {
    for (const Builtin& row : table) {
      for (const std::string_view name : row.names()) rows_.emplace(name, &row);
    }
  }

  std::unordered_map<std::string_view, const Builtin*> rows_;
};

const Index& index_of(Role role) {
  // The indexes are in the order of `Role`.
  static const Index indexes[] = {Index(Role::kFilter, Dialect::kAnsible), Index(Role::kTest, Dialect::kAnsible),
                                  Index(Role::kFunction, Dialect::kAnsible), Index(Role::kLookup, Dialect::kAnsible)};
  return indexes[static_cast<size_t>(role)];
}

const Index& salt_index() {
  static const Index filters(Role::kFilter, Dialect::kSalt);
  return filters;
}

const Builtin* find_in(Builtins rows, std::string_view name) {
  for (const Builtin& row : rows) {
    if (row.signature.starts_with(name) && row.signature.substr(name.size()).starts_with('(')) return &row;
  }
  return nullptr;
}

std::string_view without_collection(std::string_view name) {
  for (const std::string_view collection :
       {"ansible.builtin.", "ansible.legacy.", "ansible.utils.", "ansible.netcommon.", "community.general.",
        "community.hashi_vault.", "amazon.aws.", "google.cloud.", "azure.azcollection."}) {
    if (name.starts_with(collection)) return name.substr(collection.size());
  }
  return name;
}

}  // namespace

const std::vector<BuiltinGroup>& builtin_groups() {
  using enum Role;
  static const std::vector<BuiltinGroup> groups = {
      {kFilter, "Filters for any value", {core_filters()}},
      {kFilter, "Filters for text", {text_filters(), split_filters(), layout_filters()}},
      {kFilter, "Filters with regular expressions", {regex_filters()}},
      {kFilter, "Filters for numbers", {number_filters()}},
      {kFilter, "Filters for lists", {list_filters()}},
      {kFilter, "Filters that pick and sort", {selection_filters()}},
      {kFilter, "Filters for dicts", {dict_filters()}},
      {kFilter, "Filters for JSON and YAML", {json_filters(), yaml_filters(), query_filters()}},
      {kFilter, "Filters that encode, hash and encrypt", {encoding_filters(), vault_filters()}},
      {kFilter, "Filters for paths", {path_filters()}},
      {kFilter, "Filters for URLs and IP addresses", {url_filters(), network_filters()}},
      {kFilter, "Filters for time and chance", {time_filters(), random_filters()}},
      {kFilter, "Salt's own filters", {salt_filters(), salt_regex_filters(), salt_time_filters()}, true},
      {kTest, "Tests of values", {core_tests(), regex_tests(), version_tests()}},
      {kTest, "Tests of files and encrypted data", {path_tests(), vault_tests()}},
      {kFunction, "Global functions", {core_functions(), lookup_functions(), time_functions()}},
      {kLookup, "Lookups of variables and files", {core_lookups(), file_lookups(), ini_lookups()}},
      {kLookup, "Lookups of secrets", {vault_lookups(), cloud_lookups(), source_lookups()}},
      {kLookup, "Lookups that make lists", {list_lookups()}},
      {kFunction, "Salt's execution functions", {salt_data_functions(), salt_formula_functions()}, true},
  };
  return groups;
}

const Builtin* find_builtin(Role role, Dialect dialect, std::string_view name) {
  if (role == Role::kFilter && dialect == Dialect::kSalt) {
    if (const Builtin* own = salt_index().find(name)) return own;
  }
  return index_of(role).find(without_collection(name));
}

const Builtin& require_builtin(Role role, Dialect dialect, std::string_view name) {
  if (const Builtin* builtin = find_builtin(role, dialect, name)) return *builtin;
  Suggester suggester(without_collection(name));
  index_of(role).suggest(suggester);
  if (role == Role::kFilter && dialect == Dialect::kSalt) salt_index().suggest(suggester);
  Diagnostic diagnostic{
      .summary = "unknown filter",
      .detail = fmt::format("there is none named `{}`", name),
      .suggestion = suggester.best(),
      .hint = "check its spelling: inlay has Jinja's, Ansible's and Salt's own, and runs no Python plugin",
      .cause = Cause::kMistake};
  if (role == Role::kTest) diagnostic.summary = "unknown test";
  if (role == Role::kLookup) diagnostic.summary = "unknown lookup";
  if (role == Role::kFilter && salt_index().find(name) != nullptr) {
    diagnostic.suggestion.clear();
    diagnostic.hint = "this is one of Salt's filters: use the stage salt-jinja";
  } else if (diagnostic.suggestion.empty()) {
    diagnostic.hint = "inlay runs no Python plugins; 'inlay functions -jinja' lists what it has";
  }
  throw Error(std::move(diagnostic));
}

const Builtin* find_method(const Object& object, std::string_view name) {
  static const Index of_text{text_methods()};
  static const Index of_list{tuple_methods(), list_methods()};
  static const Index of_dict{dict_methods()};
  if (const BuiltinFunction* function = object.special<BuiltinFunction>()) {
    return function->builtin.name() == "dict" && name == "fromkeys" ? of_dict.find(name) : nullptr;
  }
  switch (object.kind()) {
    case Object::Kind::kText: return of_text.find(name);
    case Object::Kind::kList: return of_list.find(name);
    case Object::Kind::kTuple: return find_in(tuple_methods(), name);
    case Object::Kind::kDict: return of_dict.find(name);
    case Object::Kind::kSpecial: return find_in(object.special<Special>()->methods(), name);
    default: return nullptr;
  }
}

bool is_mutating_method(std::string_view name) {
  const Builtin* of_dict = find_in(dict_methods(), name);
  if (of_dict != nullptr && of_dict->trait == Builtin::Trait::kMutates) return true;
  const Builtin* of_list = find_in(list_methods(), name);
  if (of_list != nullptr && of_list->trait == Builtin::Trait::kMutates) return true;
  return name == "next" || name == "reset" || name == "changed";  // Of a cycler, and of a loop.
}

bool is_known_method(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<Builtins>{text_methods(), tuple_methods(), list_methods(), dict_methods()},
      [&](Builtins rows) { return find_in(rows, name) != nullptr; });
}

}  // namespace inlay::jinja
