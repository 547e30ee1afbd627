#include <algorithm>

#include "cli/check_output.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/job_flags.h"
#include "cli/job_set_report.h"
#include "cli/terminal.h"
#include "inspect/inspect.h"

namespace inlay::cli {
namespace {

constexpr Flag kOfflineFlag = {"offline", "", "Contacts nothing, and does all that needs no server"};

constexpr Flag kJobCheckFlags[] = {
    kOfflineFlag,
    {"strict", "", "Fails on a warning too"},
    {"json-output", "", "Prints the report as JSON"},
    {"markdown", "", "Prints the report as a comment for a pull request"},
};

constexpr Flag kJobPreviewFlags[] = {
    kOfflineFlag,
    {"reveal", "", "Prints the secrets"},
};

int check_jobs(const Arguments& arguments) {
  if (arguments.is_set("json-output") && arguments.is_set("markdown"))
    throw Error(
        {.summary = "these flags ask for different outputs", .hint = "pass only one of -json-output and -markdown"});
  Session session(session_options(arguments));
  const std::vector<std::string> paths =
      arguments.operands().empty() ? std::vector<std::string>{"."} : arguments.operands();
  const std::vector<project::FoundJob> jobs = project::find_jobs(session, paths, job_options(arguments));
  const std::vector<inspect::JobReport> reports =
      inspect::inspect_jobs(session, jobs, {.is_offline = arguments.is_set("offline"), .progress = [&](size_t done) {
                                              show_job_count("Checked", done, jobs.size());
                                            }});
  const bool passes = std::ranges::all_of(reports, [&](const inspect::JobReport& job) {
    return arguments.is_set("strict") ? job.findings.empty() : job.count(Severity::kError) == 0;
  });
  if (arguments.is_set("json-output")) {
    print(Stream::kOut, check_json(reports, passes));
  } else {
    print(Stream::kOut, arguments.is_set("markdown") ? check_markdown(reports, passes) : check_text(reports));
  }
  return passes ? 0 : 1;
}

int preview_job(const Arguments& arguments) {
  Session session(session_options(arguments));
  const project::FoundJob job{project::find_job(session, job_options(arguments))};
  const inspect::InspectionOptions options{.purpose = inspect::InspectionOptions::Purpose::kPreview,
                                           .is_offline = arguments.is_set("offline")};
  const std::vector<inspect::JobReport> reports = inspect::inspect_jobs(session, {&job, 1}, options);
  print(Stream::kOut, preview_text(reports.front(), disclosure_of(arguments)));
  print(Stream::kErr, findings_text(reports.front(), Stream::kErr));
  return reports.front().findings.empty() ? 0 : 1;
}

}  // namespace

std::vector<Command> job_check_commands() {
  return {
      {.name = "job check",
       .operands = {"[PATH...]", 0, Operands::kMany},
       .summary = "Say whether Nomad jobs will start, before anything is deployed",
       .description =
           "Checks each job file, and each job below each folder. With no PATH, it checks the working folder.\n\nIt "
           "finds errors in the HCL and in the jobs' Go templates, and what Nomad's own validation refuses. It also "
           "finds a value that a template reads but that does not exist, or that the task may not read, and a value "
           "that an environment variable could not carry. It warns of a secret that is written in the clear, unless "
           "its line has the comment '# inlay:accept'.\n\nWhat your tokens may not look at is reported as unchecked. "
           "The command writes and issues nothing. It exits with 1 if it finds an error.",
       .example = R"(
inlay job check jobs
inlay job check -offline -strict -markdown)",
       .flags = with_session_flags({{"Checking", kJobCheckFlags}, job_file_flags(), variable_flags(), nomad_flags()}),
       .run = check_jobs},
      {.name = "job preview",
       .operands = {"JOB", 1, 1},
       .summary = "Print each task's environment and files as the task would get them",
       .description =
           "Prints the environment and the files that each task would get, with secrets hidden. For that, it renders "
           "the job's own Go templates with your tokens. A name that only the running task knows, such as "
           "${NOMAD_PORT_http}, stays as it is written. The command writes and issues nothing.",
       .example = "inlay job preview web.nomad.hcl",
       .flags =
           with_session_flags({{"Previewing", kJobPreviewFlags}, job_file_flags(), variable_flags(), nomad_flags()}),
       .run = preview_job},
  };
}

}  // namespace inlay::cli
