#include "cli/jinja_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/functional.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "cli/markdown.h"
#include "cli/terminal.h"
#include "jinja/builtin.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

constexpr std::string_view kJinjaIntroduction = R"(# Filters, tests, functions and lookups of Jinja

<!-- Made by `inlay functions -jinja -markdown > docs/jinja-functions.md`. Edit the rows, not this page. -->

This page lists what a [Jinja template](templates.md) can call. `inlay functions -jinja NAME` prints one entry. A template can
also call every [source](functions.md#sources), and `decrypt`, `decrypt_file`, `sensitive` and `nonsensitive`.

Each entry shows how you write it. You give an argument by its position or by its name, and may leave out one that ends in `?`.
`...` stands for any number of further arguments, and `NAME=...` for further options that you give by name.

The last column says in which [dialect](templates.md#the-two-dialects) inlay has the entry. inlay accepts Ansible's filters in
Salt's dialect too, though Salt itself lacks many of them. Regular expressions are Python's. A name may start with that of its
Ansible collection, as in `ansible.builtin.to_json` or `ansible.utils.ipaddr`.
)";

/// A row with the group that it stands in.
struct JinjaEntry {
  const jinja::BuiltinGroup* group;
  const jinja::Builtin* row;

  std::string_view kind() const {
    static constexpr std::array kKinds = {"filter", "test", "function", "lookup"};
    return kKinds.at(static_cast<size_t>(group->role));
  }

  bool answers_to(std::string_view name) const {
    return std::ranges::count(row->names(), name) > 0 ||
           jinja::find_builtin(group->role, jinja::Dialect::kAnsible, name) == row;
  }

  std::vector<std::string> dialects() const {
    if (group->is_salts) return {"Salt"};
    if (jinja::find_builtin(group->role, jinja::Dialect::kSalt, row->name()) != row) return {"Ansible"};
    return {"Ansible", "Salt"};
  }

  std::vector<std::string> other_names() const {
    const std::vector<std::string_view> names = row->names();
    return {names.begin() + 1, names.end()};
  }

  std::string description() const {
    const std::string others = join(vector_of<std::string>(other_names(), markdown_code), " and ");
    return others.empty() ? std::string(row->doc) : fmt::format("{} It is also named {}.", row->doc, others);
  }

  /// Gives the call as a template writes it: `text | indent(width?, first?, blank?)`.
  std::string usage() const {
    std::vector<std::string> parameters;
    for (const std::string_view name : split(trim(row->signature.substr(row->signature.find('(')), "()"), ", ")) {
      if (name.starts_with('*')) {
        parameters.emplace_back(name == "*" ? "..." : "NAME=...");
      } else {
        parameters.emplace_back(trim(name, "<>"));
      }
    }
    if (group->role == jinja::Role::kLookup)
      return fmt::format("lookup('{}', {})", row->name(), join(parameters, ", "));
    if (group->role == jinja::Role::kFunction) {
      const std::string callee = group->is_salts ? fmt::format("salt['{}']", row->name()) : std::string(row->name());
      return fmt::format("{}({})", callee, join(parameters, ", "));
    }
    if (parameters.front() == "...") parameters.insert(parameters.begin(), "value");
    const std::string rest = join(std::span(parameters).subspan(1), ", ");
    return fmt::format("{} {} {}{}", parameters.front(), group->role == jinja::Role::kTest ? "is" : "|", row->name(),
                       rest.empty() ? "" : "(" + rest + ")");
  }
};

std::vector<JinjaEntry> jinja_entries_of(const jinja::BuiltinGroup& group) {
  std::vector<JinjaEntry> entries;
  for (const jinja::Builtins table : group.tables) {
    for (const jinja::Builtin& row : table) entries.push_back({&group, &row});
  }
  std::ranges::sort(entries, {}, [](const JinjaEntry& entry) { return entry.row->name(); });
  return entries;
}

std::vector<JinjaEntry> jinja_entries(std::optional<std::string_view> name) {
  std::vector<JinjaEntry> entries;
  for (const jinja::BuiltinGroup& group : jinja::builtin_groups()) {
    for (const JinjaEntry& entry : jinja_entries_of(group)) {
      if (!name || entry.answers_to(*name)) entries.push_back(entry);
    }
  }
  return entries;
}

std::vector<std::string_view> jinja_names_of(const jinja::BuiltinGroup& group) {
  return vector_of<std::string_view>(jinja_entries_of(group), [](const auto& entry) { return entry.row->name(); });
}

}  // namespace

std::string jinja_list() {
  std::string page;
  for (const jinja::BuiltinGroup& group : jinja::builtin_groups()) {
    page += fmt::format("{}\n{}\n", styled(Stream::kOut, Style::kBold, group.title),
                        wrapped(join(jinja_names_of(group), " "), page_width(), "  "));
  }
  return page + "Run 'inlay functions -jinja NAME' for what one does.\n";
}

std::vector<std::string> jinja_help(std::string_view name) {
  return vector_of<std::string>(jinja_entries(name), [](const JinjaEntry& entry) {
    const std::vector<std::string> dialects = entry.dialects();
    const std::string note = dialects.size() > 1 ? "" : fmt::format(" It is only in {}'s dialect.", dialects.front());
    return fmt::format("{}\n{}", styled(Stream::kOut, Style::kBold, entry.usage()),
                       wrapped(entry.description() + note, page_width(), "  "));
  });
}

std::vector<Value> jinja_json_rows(std::optional<std::string_view> name) {
  return vector_of<Value>(jinja_entries(name), [](const JinjaEntry& entry) {
    return Value::map({{"name", Value::text(entry.row->name())},
                       {"other_names", list_of_texts(entry.other_names())},
                       {"kind", Value::text(entry.kind())},
                       {"signature", Value::text(entry.usage())},
                       {"description", Value::text(entry.row->doc)},
                       {"dialects", list_of_texts(entry.dialects())}});
  });
}

std::string jinja_suggestion(std::string_view typed) {
  Suggester suggester(typed);
  for (const JinjaEntry& entry : jinja_entries(std::nullopt)) {
    for (const std::string_view name : entry.row->names()) suggester.consider(name);
  }
  return suggester.best();
}

std::string jinja_reference() {
  std::vector<std::vector<std::string>> index = {{"Group", "Names"}};
  std::string sections;
  for (const jinja::BuiltinGroup& group : jinja::builtin_groups()) {
    index.push_back({markdown_link(group.title, group.title),
                     join(vector_of<std::string>(jinja_names_of(group), markdown_code), " ")});
    std::vector<std::vector<std::string>> rows = {{"Written as", "Meaning", "Dialects"}};
    for (const JinjaEntry& entry : jinja_entries_of(group))
      rows.push_back({markdown_code(entry.usage()), markdown_prose(entry.description()), join(entry.dialects(), ", ")});
    sections += fmt::format("\n## {}\n\n{}", group.title, markdown_table(rows));
  }
  return fmt::format("{}\n{}{}", kJinjaIntroduction, markdown_table(index), sections);
}

}  // namespace inlay::cli
