#include "cli/file_report.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/strings.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "files/apply.h"
#include "files/plan.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using files::FileAction;

constexpr int kChangesStatus = 2;

constexpr Flag kDestinationFlags[] = {
    {"root", "DIR", "Puts every destination under this folder"},
    {"state", "DIR", "The state folder (default: one under ~/.local/state/inlay)"},
    {"prune", "", "Removes the files that have left the configuration"},
    {"forget", "", "Leaves those files where they are, and stops reporting them"},
    {"reveal", "", "Prints secrets in diffs and in the output of failed commands"},
};
constexpr Flag kPlanFlags[] = {
    {"json", "", "Prints the plan as JSON"},
    {"detailed-exitcode", "", "Exits with 2 if there is something to do"},
};
constexpr Flag kApplyFlags[] = {
    {"json", "", "Prints what was done as JSON"},
    {"diff", "", "Shows the diff of each file, as a plan does"},
};

struct Wording {
  std::string_view json;
  std::string_view planned;
  std::string_view done;
  char sign;
  Style style;
};

const Wording& wording_of(FileAction action) {
  static constexpr std::array<Wording, 6> kWordings = {{
      {"none", "", "", ' ', Style::kDim},
      {"create", "create", "created", '+', Style::kGreen},
      {"update", "update", "updated", '~', Style::kYellow},
      {"attributes", "update", "updated", '~', Style::kYellow},
      {"remove", "remove", "removed", '-', Style::kRed},
      {"leave", "leave", "left", '?', Style::kYellow},
  }};
  return kWordings.at(static_cast<size_t>(action));
}

struct DifferenceWording {
  std::string_view json;
  std::string_view note;
};

const DifferenceWording& wording_of(files::ContentDiff::Kind kind) {
  static constexpr std::array<DifferenceWording, 6> kWordings = {{
      {"same", ""},
      {"lines", ""},
      {"old_lines_hidden", "its old lines are hidden, since they may hold secrets"},
      {"secret_only", "only a secret changed"},
      {"binary", "binary or large content"},
      {"unknown", "its content is known after apply, which issues it"},
  }};
  return kWordings.at(static_cast<size_t>(kind));
}

struct AttributeChange {
  std::string name;
  /// `before` is empty for a new file.
  std::string before;
  std::string after;
};

std::vector<AttributeChange> attribute_changes(const files::Change& change) {
  std::vector<AttributeChange> changes;
  const std::optional<struct stat>& old = change.destination.status;
  const auto& [mode, owner, group] = change.access;
  if (mode && (!old || (old->st_mode & ALLPERMS) != *mode)) {
    changes.push_back({"mode", old ? mode_text(old->st_mode & ALLPERMS) : "", mode_text(*mode)});
  }
  if (owner && (!old || old->st_uid != *owner)) {
    changes.push_back({"owner", old ? files::user_name(old->st_uid) : "", files::user_name(*owner)});
  }
  if (group && (!old || old->st_gid != *group)) {
    changes.push_back({"group", old ? files::group_name(old->st_gid) : "", files::group_name(*group)});
  }
  return changes;
}

std::vector<std::string> notes_on(const files::Change& change, const files::ContentDiff& difference) {
  std::vector<std::string> notes;
  if (!change.is_wanted()) notes.emplace_back("no longer in the configuration");
  for (const auto& [name, before, after] : attribute_changes(change)) {
    notes.push_back(fmt::format("{} {}{}{}", name, before, before.empty() ? "" : " -> ", after));
  }
  if (change.file.is_conditional) notes.emplace_back("if its template comes to write it");
  if (change.destination.is_link) notes.push_back("a link to " + change.destination.path);
  if (change.drifted) {
    notes.push_back(fmt::format("drift: {} since the last apply", change.destination.status ? "changed" : "removed"));
  }
  if (change.action == FileAction::kLeave) {
    notes.emplace_back(change.drifted || change.destination.is_link ? "remove it yourself, or use -forget"
                                                                    : "-prune removes it");
  }
  if (const std::string_view note = wording_of(difference.kind).note; !note.empty()) notes.emplace_back(note);
  return notes;
}

std::string coloured(std::string_view hunks) {
  std::string text;
  if (hunks.empty()) return text;
  for (const std::string_view line : split(hunks.substr(0, hunks.size() - 1), "\n")) {
    std::vector<std::string> between_tabs;
    for (const std::string_view part : split(line, "\t"))
      between_tabs.push_back(printable(replace_all(part, "\r", "^M")));
    const std::string shown = join(between_tabs, "\t");
    const Style style = line[0] == '+' ? Style::kGreen : line[0] == '-' ? Style::kRed : Style::kCyan;
    text.append(line[0] == ' ' ? shown : styled(Stream::kOut, style, shown)).append("\n");
  }
  return text;
}

/// A plan, or as much of it as was carried out.
struct Report {
  const files::Plan& plan;
  /// There is a diff for each change of the plan, or none at all if diffs were not asked for.
  std::vector<files::ContentDiff> differences;
  std::optional<files::Applied> applied;

  std::span<const files::Change> changes() const {
    return std::span(plan.changes).first(applied ? applied->done : plan.changes.size());
  }
  files::ContentDiff difference(size_t index) const {
    return differences.empty() ? files::ContentDiff() : differences[index];
  }
  bool ran(const files::Reload& reload) const {
    return applied && std::ranges::find(applied->reloaded, reload.command) != applied->reloaded.end();
  }
  size_t count(FileAction action) const {
    return static_cast<size_t>(std::ranges::count(changes(), action, &files::Change::action));
  }
};

std::vector<files::ContentDiff> differences_of(const files::Plan& plan, const files::State& state,
                                               Disclosure disclosure) {
  return vector_of<files::ContentDiff>(
      plan.changes, [&](const files::Change& change) { return files::difference_of(change, state, disclosure); });
}

std::string summary_of(const Report& report) {
  const size_t unchanged = report.count(FileAction::kNone);
  if (!report.plan.has_changes())
    return fmt::format("No changes: {} {} up to date.", unchanged, unchanged == 1 ? "file is" : "files are");
  const size_t created = report.count(FileAction::kCreate);
  const size_t updated = report.count(FileAction::kUpdate) + report.count(FileAction::kAttributes);
  const size_t removed = report.count(FileAction::kRemove);
  if (!report.applied) {
    return fmt::format("Plan: {} to create, {} to update, {} to remove, {} unchanged.", created, updated, removed,
                       unchanged);
  }
  return fmt::format("Applied: {} created, {} updated, {} removed, {} unchanged.", created, updated, removed,
                     unchanged);
}

std::string text_of(const Report& report) {
  std::string text;
  for (size_t i = 0; i < report.changes().size(); ++i) {
    const files::Change& change = report.changes()[i];
    if (change.action == FileAction::kNone) continue;
    const Wording& wording = wording_of(change.action);
    const files::ContentDiff difference = report.difference(i);
    const std::string& path = change.file.placement.path;
    text += styled(Stream::kOut, wording.style,
                   fmt::format("{} {} ", wording.sign, report.applied ? wording.done : wording.planned));
    text += styled(Stream::kOut, Style::kBold, printable(path));
    const std::vector<std::string> notes = notes_on(change, difference);
    text += notes.empty() ? "\n" : fmt::format(" ({})\n", printable(join(notes, "; ")));
    if (!difference.hunks.empty()) text += coloured(difference.hunks) + "\n";
  }
  for (const files::Reload& reload : report.plan.reloads) {
    if (report.applied && !report.ran(reload)) continue;
    text += styled(Stream::kOut, Style::kCyan, report.applied ? "> ran " : "> run ") +
            printable(shell_line(reload.command));
    text += reload.owed ? " (owed from an earlier run)\n" : "\n";
  }
  return text + summary_of(report) + "\n";
}

Value json_of(const files::Change& change, const files::ContentDiff& difference, bool has_difference) {
  std::vector<Entry> entries = {{"path", Value::text(change.file.placement.path)},
                                {"action", Value::text(wording_of(change.action).json)},
                                {"drifted", Value::boolean(change.drifted)}};
  if (!change.is_wanted()) return Value::map(std::move(entries));
  entries.push_back({"secret", Value::boolean(change.file.content.has_secret())});
  for (const auto& [name, before, after] : attribute_changes(change)) {
    entries.push_back({name, Value::map({{"before", before.empty() ? Value() : Value::text(before)},
                                         {"after", Value::text(after)}})});
  }
  if (has_difference) {
    entries.push_back({"content", Value::text(wording_of(difference.kind).json)});
    entries.push_back({"diff", Value::text(difference.hunks)});
  }
  return Value::map(std::move(entries));
}

std::string json_of(const Report& report, std::vector<Entry> heading) {
  std::vector<Value> changes;
  changes.reserve(report.changes().size());
  for (size_t i = 0; i < report.changes().size(); ++i) {
    changes.push_back(json_of(report.changes()[i], report.difference(i), !report.differences.empty()));
  }
  std::vector<Value> reloads;
  for (const files::Reload& reload : report.plan.reloads) {
    std::vector<Entry> entries = {{"command", list_of_texts(reload.command)},
                                  {"files", list_of_texts(reload.paths)},
                                  {"owed", Value::boolean(reload.owed)}};
    if (report.applied) entries.push_back({"succeeded", Value::boolean(report.ran(reload))});
    reloads.push_back(Value::map(std::move(entries)));
  }
  heading.push_back({"changes", Value::boolean(report.plan.has_changes())});
  heading.push_back({"files", Value::seq(std::move(changes))});
  heading.push_back({"on_change", Value::seq(std::move(reloads))});
  return json_report(std::move(heading));
}

void print_report(const Arguments& arguments, const Report& outcome, std::vector<Entry> heading) {
  // Under a stand-in, standard output is the program's.
  print(arguments.is_set("report-to-stderr") ? Stream::kErr : Stream::kOut,
        arguments.is_set("json") ? json_of(outcome, std::move(heading)) : text_of(outcome));
}

}  // namespace

FlagGroup destination_flags() { return {"Destination", kDestinationFlags}; }
FlagGroup plan_flags() { return {"Output", kPlanFlags}; }
FlagGroup apply_flags() { return {"Output", kApplyFlags}; }

files::Root root_of(const Arguments& arguments) { return files::Root(arguments.value("root").value_or("/")); }

files::Others others_of(const Arguments& arguments) {
  const bool prunes = arguments.is_set("prune");
  if (!arguments.is_set("forget")) return prunes ? files::Others::kPrune : files::Others::kReport;
  if (prunes) throw Error({.summary = "-prune removes the files that -forget would keep", .hint = "give one of them"});
  return files::Others::kForget;
}

int show_plan(const Arguments& arguments, const files::Plan& plan, const files::State& state,
              std::vector<Entry> heading) {
  for (const Diagnostic& warning : plan.warnings) report(warning);
  print_report(arguments, {plan, differences_of(plan, state, disclosure_of(arguments))}, std::move(heading));
  return arguments.is_set("detailed-exitcode") && plan.has_changes() ? kChangesStatus : 0;
}

int apply_plan(const Arguments& arguments, const files::Plan& plan, files::State& state, FunctionRef<void()> delivered,
               std::vector<Entry> heading) {
  for (const Diagnostic& warning : plan.warnings) report(warning);
  Report outcome{plan};
  if (arguments.is_set("diff")) outcome.differences = differences_of(plan, state, disclosure_of(arguments));
  outcome.applied = files::apply(plan, state, disclosure_of(arguments));
  delivered();
  print_report(arguments, outcome, std::move(heading));
  if (!outcome.applied->failures.empty()) throw Error::all(outcome.applied->failures);
  return 0;
}

}  // namespace inlay::cli
