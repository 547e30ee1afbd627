#include "cli/job_readings.h"

#include "base/strings.h"
#include "cli/terminal.h"
#include "project/run.h"
#include "sources/sources.h"

namespace inlay::cli {
namespace {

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
  std::vector<std::string> reactions;
  reactions.reserve(modes.size());
  for (const std::string& mode : modes) reactions.push_back(reaction_to(mode));
  const char* lease = modes.contains("once") ? "with its lease: once renews nothing" : "renewed by Nomad";
  return {"the Nomad client", modes == std::set<std::string>{"once"} ? "when the task starts" : "while the task runs",
          join(reactions, ", "), reference.effect == Effect::kIssue ? lease : "never"};
}

std::vector<std::string> read_by_submitter(const resolve::Use& use) {
  std::string end = use.lease ? resolve::describe_end(*use.lease) : "never";
  if (use.handling == resolve::Handling::kLeave) end = "with its lease: needs -allow-expiring";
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

std::string readings_text(const project::JobInput& input) {
  const std::string table = readings_table(input.used(), input.prepared().rewritten, input.delivery());
  const std::vector<std::string> remarks = input.remarks();
  return remarks.empty() ? table : table + "\n" + printable(join(remarks, "\n") + "\n");
}

}  // namespace inlay::cli
