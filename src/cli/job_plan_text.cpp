#include "cli/job_plan_text.h"

#include <algorithm>

#include "base/counted.h"
#include "base/strings.h"
#include "cli/terminal.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using job::Difference;
using Change = Difference::Change;
using Kind = Difference::Kind;

constexpr size_t kContextLines = 2;
constexpr size_t kMostPreemptionsListed = 10;

std::string out(Style style, std::string_view text) { return styled(Stream::kOut, style, text); }

std::string marker(Change change) {
  switch (change) {
    case Change::kAdded: return out(Style::kGreen, "+") + " ";
    case Change::kDeleted: return out(Style::kRed, "-") + " ";
    case Change::kEdited: return out(Style::kYellow, "~") + " ";
    case Change::kNone: break;
  }
  return "  ";
}

std::string heading(const Difference& node) {
  if (node.kind != Kind::kField) return node.name;
  if (node.change == Change::kEdited) return fmt::format("{}: {} => {}", node.name, node.before, node.after);
  return fmt::format("{}: {}", node.name, node.change == Change::kDeleted ? node.before : node.after);
}

bool is_unit(const Difference& node) {
  return node.kind == Kind::kObject &&
         (node.name.starts_with("Job: ") || node.name.starts_with("Task Group: ") || node.name.starts_with("Task: "));
}

class DifferencePrinter {
 public:
  explicit DifferencePrinter(Detail detail) : detail_(detail) {}

  /// `summarised` is set inside a job, group or task that is added or removed whole.
  void print(const Difference& node, size_t depth, bool summarised) {
    const std::string shown = printable(heading(node));
    text_.append(2 * depth, ' ').append(marker(node.change)).append(is_unit(node) ? out(Style::kBold, shown) : shown);
    if (!node.notes.empty()) text_ += " " + out(Style::kCyan, "(" + join(node.notes, ", ") + ")");
    text_ += '\n';

    summarised = summarised || (is_unit(node) && node.change != Change::kEdited);
    bool skipping = false;
    for (size_t i = 0; i < node.children.size(); ++i) {
      const bool is_shown = detail_ == Detail::kAll || matters(node, i, summarised);
      if (is_shown) print(node.children[i], depth + 1, summarised);
      if (!is_shown && !skipping && node.kind == Kind::kText) text_.append(2 * depth + 4, ' ').append("...\n");
      skipping = !is_shown;
    }
  }

  std::string take_text() { return std::move(text_); }

 private:
  static bool matters(const Difference& parent, size_t index, bool summarised) {
    const Difference& node = parent.children[index];
    if (is_unit(node)) return node.change != Change::kNone || !node.notes.empty();
    if (node.name == "DestPath") return true;
    if (summarised) return node.delivers && node.change == Change::kAdded;
    if (node.kind != Kind::kLine) return node.change != Change::kNone;
    const size_t first = index - std::min(index, kContextLines);
    const auto near = std::span(parent.children).subspan(first);
    return std::ranges::any_of(near.first(std::min(near.size(), index - first + kContextLines + 1)),
                               [](const Difference& line) { return line.change != Change::kNone; });
  }

  Detail detail_;
  std::string text_;
};

std::string preemption_text(std::span<const Value> preempted) {
  if (preempted.empty()) return {};
  std::vector<std::vector<std::string>> rows = {{"ALLOCATION", "JOB", "GROUP"}};
  for (const Value& allocation : preempted.first(std::min(preempted.size(), kMostPreemptionsListed))) {
    rows.push_back(
        {text_or_empty(allocation["ID"]), text_or_empty(allocation["JobID"]), text_or_empty(allocation["TaskGroup"])});
  }
  return out(Style::kYellow, fmt::format("- Allocations of other jobs that would be preempted: {}", preempted.size())) +
         "\n" + printable(tabulate(rows, "  "));
}

}  // namespace

std::string difference_text(const Difference& job, Detail detail) {
  DifferencePrinter printer(detail);
  printer.print(job, 0, false);
  return printer.take_text();
}

std::string dry_run_text(const Value& answer, const job::Concealer& concealer) {
  const auto failures = job::placement_failures(answer["FailedTGAllocs"], concealer);
  std::string text = out(Style::kBold, "Scheduler dry-run:") + "\n";
  text += failures.empty() ? out(Style::kGreen, "- All tasks successfully allocated.")
                           : out(Style::kYellow, "- WARNING: Failed to place all allocations.");
  text += "\n" + placement_text(failures);
  // Go writes "never" as the year 1.
  if (const std::string launch = text_or_empty(answer["NextPeriodicLaunch"]); launch > "1") {
    text += fmt::format("- If submitted now, the next periodic launch would be at {}.\n", printable(launch));
  }
  return text + preemption_text(items_or_none(answer["Annotations"]["PreemptedAllocs"]));
}

std::string placement_text(std::span<const job::PlacementFailure> failures) {
  std::string text;
  for (const job::PlacementFailure& failure : failures) {
    text += fmt::format("  Task Group \"{}\" (failed to place {}):\n", failure.group,
                        counted(failure.allocations, "allocation"));
    for (const std::string& reason : failure.reasons) text += fmt::format("    * {}\n", reason);
  }
  return printable(text);
}

}  // namespace inlay::cli
