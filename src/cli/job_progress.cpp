#include "cli/job_progress.h"

#include "base/strings.h"
#include "cli/terminal.h"
#include "formats/time.h"

namespace inlay::cli {
namespace {

constexpr size_t kShortId = 8;
constexpr size_t kMostAllocationsListed = 10;

void say(const std::string& text) { print(Stream::kOut, printable(text)); }

void announce(Style style, const std::string& text) {
  print(Stream::kOut, styled(Stream::kOut, style, "==> " + printable(text)) + "\n");
}

}  // namespace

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
  print(Stream::kOut, placement_text(evaluation.failures));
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
  std::vector<std::vector<std::string>> rows;
  rows.reserve(task.events.size());
  for (const job::TaskEvents::Event& event : task.events) {
    rows.push_back({formats::rfc3339_text({event.unix_seconds}), event.type, replace_all(event.message, "\n", " ")});
  }
  say(tabulate(rows, "    "));
}

std::string ProgressPrinter::shown_id(const std::string& id) const {
  return detail_ == Detail::kAll ? id : id.substr(0, kShortId);
}

}  // namespace inlay::cli
