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
    for (const Builtins table : tables) {
      for (const Builtin& row : table) {
        for (const auto name : split(row.signature.substr(0, row.signature.find('(')), "|")) rows_.emplace(name, &row);
      }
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
  std::unordered_map<std::string_view, const Builtin*> rows_;
};

const Index& index_of(Role role) {
  static const Index filters{core_filters(),  dict_filters(),      encoding_filters(), json_filters(), layout_filters(),
                             list_filters(),  network_filters(),   number_filters(),   path_filters(), random_filters(),
                             regex_filters(), selection_filters(), split_filters(),    text_filters(), time_filters(),
                             url_filters(),   vault_filters(),     yaml_filters(),     query_filters()};
  static const Index tests{core_tests(), path_tests(), regex_tests(), vault_tests(), version_tests()};
  static const Index functions{core_functions(), lookup_functions(), time_functions()};
  static const Index plugins{cloud_lookups(), core_lookups(),   file_lookups(), ini_lookups(),
                             list_lookups(),  source_lookups(), vault_lookups()};
  switch (role) {
    case Role::kFilter: return filters;
    case Role::kTest: return tests;
    case Role::kFunction: return functions;
    default: return plugins;
  }
}

const Index& salt_index() {
  static const Index filters{salt_filters(), salt_regex_filters(), salt_time_filters()};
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
    diagnostic.hint = "inlay runs no Python plugins; docs/templates.md lists what it has";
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
