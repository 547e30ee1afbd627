#include "cli/job_output.h"

#include <algorithm>
#include <mutex>

#include "base/strings.h"
#include "cli/terminal.h"
#include "formats/time.h"
#include "project/run.h"
#include "sources/sources.h"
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

constexpr size_t kShortId = 8;
constexpr size_t kMostAllocationsListed = 10;

std::string reaction_to(const std::string& change_mode) {
  if (change_mode == "restart") return "restarts the task";
  if (change_mode == "signal") return "signals the task";
  if (change_mode == "script") return "runs the change script";
  return change_mode == "once" ? "nothing" : "rewrites the file";
}

std::vector<std::string> read_by_cluster(const Reference& reference, const job::Rewritten& job) {
  const auto found = job.change_modes.find(reference);
  if (found == job.change_modes.end()) return {"nobody", "never: no task uses it", "nothing", "-"};
  const std::set<std::string>& modes = found->second;
  const auto reactions = vector_of<std::string>(modes, [&](const std::string& mode) { return reaction_to(mode); });
  const char* lease = modes.contains("once") ? "with its lease: once renews nothing" : "renewed by Nomad";
  return {"the Nomad client", modes == std::set<std::string>{"once"} ? "when the task starts" : "while the task runs",
          join(reactions, ", "), reference.effect == Effect::kIssue ? lease : "never"};
}

std::vector<std::string> read_by_submitter(const resolve::Use& use) {
  std::string end = use.lease ? resolve::describe_end(*use.lease) : "never";
  if (use.handling == resolve::Handling::kLeave) {
    end = use.reference.effect == Effect::kIssue ? "with its lease: needs -allow-expiring" : "not known: not read";
  }
  return {"you", "at each job run", "nothing until the next run", end};
}

std::string readings_table(std::span<const resolve::Use> used, const job::Rewritten& job, job::Delivery delivery) {
  if (used.empty()) return {};
  std::vector<std::vector<std::string>> rows = {{"REFERENCE", "READ BY", "WHEN", "ON A CHANGE", "EXPIRES"}};
  for (const resolve::Use& use : used) {
    rows.push_back(job::cluster_reads(use.reference, delivery) ? read_by_cluster(use.reference, job)
                                                               : read_by_submitter(use));
    const bool is_nameless =
        use.site.arguments.secret() || sources::kind_of(use.reference).path_form == sources::PathForm::kCiphertext;
    rows.back().insert(rows.back().begin(),
                       is_nameless ? fmt::format("{}(...) at {}", use.reference.source, use.site.where.place())
                                   : sources::describe(use.reference));
  }
  return "\n" + printable(tabulate(rows));
}

}  // namespace

std::string difference_text(const Difference& job, Detail detail) {
  DifferencePrinter printer(detail);
  printer.print(job, 0, false);
  return printer.take_text();
}

std::string dry_run_text(const Value& answer, const job::Redactor& redactor) {
  const auto failures = job::placement_failures(answer["FailedTGAllocs"], redactor);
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

ProgressPrinter::ProgressPrinter(Detail detail, Stream stream, const std::string& name)
    : detail_(detail), stream_(stream), prefix_(printable(replace_all(name, "\n", " ")) + ": ") {}

void ProgressPrinter::announce(Style style, const std::string& text) const {
  write(styled(stream_, style, (prefix_.empty() ? "==> " : "") + printable(text)) + "\n");
}

void ProgressPrinter::say(const std::string& lines) const { write(printable(lines)); }

void ProgressPrinter::write(const std::string& lines) const {
  if (lines.empty()) return;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  print(stream_,
        prefix_ + replace_all(std::string_view(lines).substr(0, lines.size() - 1), "\n", "\n" + prefix_) + "\n");
}

void ProgressPrinter::evaluated(const job::Evaluation& evaluation) {
  const bool placed = evaluation.failures.empty();
  announce(placed ? Style::kBold : Style::kYellow,
           fmt::format("Evaluation {} is {}{}", shown_id(evaluation.id), evaluation.status,
                       placed ? "" : ", but failed to place all allocations"));
  const size_t all = evaluation.allocations.size();
  const size_t listed = detail_ == Detail::kAll ? all : std::min(all, kMostAllocationsListed);
  for (const job::Allocation& allocation : std::span(evaluation.allocations).first(listed)) {
    say(fmt::format("    Allocation {}: group \"{}\" on {}\n", shown_id(allocation.id), allocation.group,
                    allocation.node));
  }
  if (listed < all) say(fmt::format("    and {} more\n", all - listed));
  say(placement_text(evaluation.failures));
}

void ProgressPrinter::deploying(const job::Deployment& deployment) {
  const bool has_failed = deployment.status == "failed" || deployment.status == "cancelled";
  const Style style = deployment.status == "successful" ? Style::kGreen : Style::kBold;
  announce(has_failed ? Style::kRed : style, fmt::format("Deployment {} of version {}: {}", shown_id(deployment.id),
                                                         deployment.job_version, deployment.description));
  for (const job::Deployment::Group& group : deployment.groups) {
    say(fmt::format("    {}: {} desired, {} placed, {} healthy, {} unhealthy\n", group.name, group.desired,
                    group.placed, group.healthy, group.unhealthy));
  }
}

void ProgressPrinter::waiting(const job::TaskEvents& task) {
  say(fmt::format("    Task \"{}\" of allocation {} waits for a value that is absent or that it may not read. {}\n",
                  task.task, shown_id(task.allocation.id), task.events.back().message));
}

void ProgressPrinter::failed(const job::TaskEvents& task) {
  announce(Style::kRed, fmt::format(R"(Events of task "{}" in group "{}", allocation {})", task.task,
                                    task.allocation.group, shown_id(task.allocation.id)));
  const auto rows = vector_of<std::vector<std::string>>(task.events, [&](const job::TaskEvents::Event& event) {
    return std::vector<std::string>{formats::rfc3339_text({event.unix_seconds}), event.type,
                                    replace_all(event.message, "\n", " ")};
  });
  say(tabulate(rows, "    "));
}

std::string ProgressPrinter::shown_id(const std::string& id) const {
  return detail_ == Detail::kAll ? id : id.substr(0, kShortId);
}

std::string readings_text(const project::JobInput& input) {
  return readings_table(input.used(), input.prepared().rewritten, input.delivery()) + remarks_text(input);
}

std::string remarks_text(const project::JobInput& input) {
  const std::vector<std::string> remarks = input.remarks();
  return remarks.empty() ? "" : "\n" + printable(join(remarks, "\n") + "\n");
}

}  // namespace inlay::cli
