#include "watch/task.h"

#include "base/strings.h"
#include "value/plain.h"
#include "watch/log.h"

namespace inlay::watch {
namespace {

void log_change(const files::Change& change, Log& log) {
  const std::string& path = change.file.placement.path;
  const auto say = [&](Literal name, std::string_view verb) {
    log.say({name, fmt::format("{} {}", verb, path), {{"path", Value::text(path)}}});
  };
  switch (change.action) {
    case files::Action::kNone: return;
    case files::Action::kCreate: return say("created", "created");
    case files::Action::kUpdate: return say("updated", "updated");
    case files::Action::kAttributes: return say("updated", "set mode and owner of");
    case files::Action::kRemove: return say("removed", "removed");
    case files::Action::kLeave:
      return log.warn_once({.summary = "a file is no longer managed, and stays as it is",
                            .detail = path,
                            .hint = "-prune removes such files unless they were edited, and -forget keeps them"});
  }
}

}  // namespace

std::vector<Diagnostic> deliver(std::span<const files::File> files, files::Others others, Target& target) {
  const files::Plan plan = files::make_plan(files, files::Root(target.root), target.state, others);
  for (const Diagnostic& warning : plan.warnings) target.log.warn_once(warning);
  files::Applied applied = files::apply(plan, target.state, target.disclosure);
  for (const files::Change& change : std::span(plan.changes).first(applied.done)) {
    if (change.touches_file()) ++target.writes;
    log_change(change, target.log);
  }
  for (const files::Argv& command : applied.reloaded) {
    target.log.say({"ran", "ran " + join(command, " "), {{"command", list_of_texts(command)}}});
  }
  return std::move(applied.failures);
}

}  // namespace inlay::watch
