#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/commands/shared_commands.h"
#include "cli/file_report.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "files/rendering.h"

namespace inlay::cli {
namespace {

constexpr Flag kIssueFlags[] = {
    {"reissue", "", "Replaces issued certificates and credentials, though they are not due"},
};

/// Steps one and two, up to the issues.
std::vector<files::RenderedFile> preview(const Arguments& arguments, ManagedFiles& project, const files::State& state,
                                         const files::Settle& settle) {
  const files::Listing listing = project.list(settle, [](const Diagnostic& warning) { report(warning); });
  std::vector<files::RenderedFile> rendered = files::render_files(project.project(), listing.files, settle);
  if (!arguments.is_set("reissue")) files::keep_issued(rendered, root_of(arguments), state);
  return rendered;
}

files::Plan plan_of(const Arguments& arguments, std::span<const files::RenderedFile> rendered,
                    const files::State& state) {
  return files::make_plan(files::files_of(rendered), root_of(arguments), state, others_of(arguments));
}

int plan(const Arguments& arguments) {
  Session session(session_options(arguments));
  ManagedFiles project(session, file_options(arguments));
  const files::State state(state_folder_of(arguments), files::State::Use::kRead);
  SourceReading run(session);
  const auto rendered =
      preview(arguments, project, state, [&](auto evaluate) { return run.resolver().settle(evaluate); });
  return show_plan(arguments, plan_of(arguments, rendered, state), state);
}

int apply(const Arguments& arguments) {
  Session session(session_options(arguments));
  return apply_files(arguments, session);
}

}  // namespace

int apply_files(const Arguments& arguments, Session& session) {
  ManagedFiles project(session, file_options(arguments));
  files::State state(state_folder_of(arguments), files::State::Use::kWrite);
  SourceReading run(session);
  const files::Settle settle = [&](auto evaluate) { return run.settle(evaluate); };
  std::vector<files::RenderedFile> rendered = preview(arguments, project, state, settle);
  // A destination that cannot be used is found before anything is issued.
  files::Plan plan = plan_of(arguments, rendered, state);
  if (std::ranges::any_of(rendered, &files::RenderedFile::awaits_issue)) {
    files::issue_remaining(project.project(), rendered, &state, settle);
    plan = plan_of(arguments, rendered, state);
  }
  return apply_plan(arguments, plan, state, [&] { run.keep(); });
}

std::vector<Command> file_commands() {
  return {
      {.name = "plan",
       .operands =
           Operands{.hint_for_surplus = "name a configuration with -config; for a Nomad job, use 'inlay job plan'"},
       .summary = "Show what apply would change in the managed files",
       .description = R"(
Renders the file blocks of the configuration and compares them with what is there: content, mode
and owner. Secrets are hidden on both sides of each diff. It writes nothing and issues nothing.)",
       .example = R"(
inlay plan
inlay plan -host web1 -root /mnt/web1 -detailed-exitcode)",
       .flags = with_project_flags({plan_flags(), destination_flags(), {"Certificates and credentials", kIssueFlags}}),
       .run = plan},
      {.name = "apply",
       .operands =
           Operands{.hint_for_surplus = "name a configuration with -config; for a Nomad job, use 'inlay job run'"},
       .summary = "Put the managed files in place, and reload what uses them",
       .description = "Renders and validates every file of the configuration's file blocks. Only then does it replace "
                      "the files that differ, each atomically. Last, it runs each of their on_change commands once. A "
                      "command that fails or is cut off runs again at the next apply.",
       .example = R"(
inlay apply
inlay apply -config /etc/inlay -state /var/lib/inlay -prune)",
       .flags = with_project_flags({apply_flags(), destination_flags(), {"Certificates and credentials", kIssueFlags}}),
       .run = apply},
  };
}

}  // namespace inlay::cli
