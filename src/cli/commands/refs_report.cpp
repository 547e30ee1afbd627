#include "cli/commands/refs_report.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "cli/json_report.h"
#include "cli/terminal.h"
#include "sources/table.h"

namespace inlay::cli {
namespace {

std::string_view name_of(resolve::Access::Verdict verdict) {
  static constexpr std::array<std::string_view, 3> kNames = {"allowed", "denied", "unknown"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string notes_of(const ReferenceRow& row) {
  std::vector<std::string> notes;
  if (!row.mention.fields.empty()) notes.push_back(join(row.mention.fields, ", "));
  if (row.mention.dependent) notes.emplace_back("(depends on another answer)");
  if (row.read_by_cluster) notes.emplace_back("(read by the cluster)");
  if (row.access && !row.access->reason.empty()) notes.push_back("(" + row.access->reason + ")");
  return join(notes, " ");
}

/// A file that is being reviewed must not steer the terminal, or forge a line.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

void add_access(const resolve::Access& access, std::vector<Entry>& entries) {
  entries.push_back({"access", Value::text(name_of(access.verdict))});
  entries.push_back({"reason", access.reason.empty() ? Value() : Value::text(access.reason)});
}

Value json_of(const ReferenceRow& row) {
  const sources::Mention& mention = row.mention;
  const Reference& reference = mention.reference;
  std::vector<Entry> params;
  params.reserve(reference.params.size());
  for (const auto& [name, text] : reference.params) params.push_back({name, Value::text(text)});
  std::vector<Value> fields;
  fields.reserve(mention.fields.size());
  for (const std::string& field : mention.fields) fields.push_back(Value::text(field));
  const Position position = mention.where ? mention.where.file->position(mention.where.begin) : Position{};

  std::vector<Entry> entries = {
      {"source", Value::text(reference.source)},
      {"cluster", Value::text(reference.cluster)},
      {"path", Value::text(reference.path)},
      {"params", Value::map(std::move(params))},
      {"fields", Value::seq(std::move(fields))},
      {"watch", Value::boolean(reference.freshness == Freshness::kWatch)},
      {"dependent", Value::boolean(mention.dependent)},
      {"read_by", Value::text(row.read_by_cluster ? "cluster" : "inlay")},
      {"file", Value::text(mention.where ? mention.where.file->name() : "")},
      {"line", Value::integer(static_cast<int64_t>(position.line))},
      {"column", Value::integer(static_cast<int64_t>(position.column))},
  };
  if (row.access) add_access(*row.access, entries);
  return Value::map(std::move(entries));
}

}  // namespace

std::string references_table(std::span<const ReferenceRow> rows, const std::optional<resolve::Access>& job) {
  std::vector<std::vector<std::string>> table;
  for (const ReferenceRow& row : rows) {
    std::vector<std::string>& cells = table.emplace_back();
    if (row.access) cells.emplace_back(name_of(row.access->verdict));
    cells.push_back(row.mention.where.place());
    cells.push_back(on_one_line(sources::describe(row.mention.reference)));
    cells.push_back(on_one_line(notes_of(row)));
  }
  if (job) {
    const std::string reason = job->reason.empty() ? "" : "(" + on_one_line(job->reason) + ")";
    table.push_back({std::string(name_of(job->verdict)), "", "job run", reason});
  }
  return tabulate(table);
}

std::string references_json(std::span<const ReferenceRow> rows, const std::optional<resolve::Access>& job) {
  std::vector<Value> references;
  references.reserve(rows.size());
  for (const ReferenceRow& row : rows) references.push_back(json_of(row));
  std::vector<Entry> report = {{"references", Value::seq(std::move(references))}};
  if (job) {
    std::vector<Entry> entries;
    add_access(*job, entries);
    report.push_back({"job", Value::map(std::move(entries))});
  }
  return json_report(std::move(report));
}

}  // namespace inlay::cli
