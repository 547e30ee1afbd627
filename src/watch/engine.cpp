#include "watch/engine.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/functional.h"
#include "watch/requests.h"

namespace inlay::watch {
namespace {

/// A wait does not count the time for which the machine sleeps, and leases do.
constexpr std::chrono::seconds kLongestSleep(60);

}  // namespace

WatchPolicy policy_of(WatchSetup& setup) {
  const config::WatchSettings& settings = setup.settings();
  return {.has_files = setup.files() != nullptr,
          .program = setup.program() != nullptr ? std::optional(setup.program()->policy()) : std::nullopt,
          .subscribes = !setup.is_mocked(),
          .gathering = {settings.gather, settings.gather_max},
          .poll = settings.poll,
          .exit_on_failure = settings.exit_on_failure};
}

Diagnostic stopped_for_lease(const WatchPlanner& planner) {
  return {.summary = "the program was stopped, since a lease can be renewed no further",
          .where = planner.fatal_lease(),
          .hint = "give the lease a longer max_ttl, or have it replaced with -on-expiry restart or signal",
          .cause = Cause::kUnavailable};
}

WatchEngine::WatchEngine(std::shared_ptr<WatchSetup> setup, const WatchPolicy& policy, const WatchParts& parts,
                         const sigset_t& signals)
    : parts_(parts),
      follows_changes_(policy.follows_changes),
      signals_(signals),
      planner_(policy, ::arc4random(), clock_.now()),
      loaded_(std::make_shared<Loaded>(Loaded{std::move(setup)})),
      queries_(planner_, clock_, workers_, parts.log, ::arc4random()) {}

void WatchEngine::tell_of_tokens() {
  for (const TokenSeen& seen : see_tokens(vaults(), clock_)) tell(seen);
}

void WatchEngine::replace_setup(std::shared_ptr<WatchSetup> setup, std::set<std::string> kept_clusters) {
  const Reloaded reloaded{policy_of(*setup), std::move(kept_clusters)};
  // A setup logs out as it ends, which takes a job.
  start_job([old = std::exchange(loaded_, std::make_shared<Loaded>(Loaded{std::move(setup)}))] {});
  tell(reloaded);
  tell_of_tokens();
}

void WatchEngine::act() {
  for (bool has_more = true; has_more;) {
    WatchActions actions = planner_.plan(clock_.now());
    // Some actions end at once, and may give the planner more to do.
    has_more = !actions.empty();
    for (WatchAction& action : actions) std::visit([&](auto& one) { begin(one); }, action);
  }
}

std::vector<exec::ReceivedSignal> WatchEngine::wait(Time latest) {
  const Time now = clock_.now();
  const Time until = std::clamp(std::min(planner_.due(), latest), now, now + kLongestSleep);
  std::array<pollfd, 4> watched{{{workers_.descriptor(), POLLIN},
                                 {signals_.descriptor(), POLLIN},
                                 {local_files_.descriptor(), POLLIN},
                                 {parts_.placed != nullptr ? parts_.placed->descriptor() : -1, POLLIN}}};
  {
    const Pause pause;
    ::poll(watched.data(), watched.size(),
           static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(until - now).count()));
  }
  const auto& [jobs, signals, inputs, mended] = watched;
  workers_.take();
  if (inputs.revents != 0) tell(PathsChanged{local_files_.take_changes()});
  if (mended.revents != 0) parts_.placed->take_touches();
  if (parts_.placed != nullptr && parts_.placed->has_touches()) tell(ManagedFileTouched());
  if (signals.revents == 0) return {};
  std::vector<exec::ReceivedSignal> received = signals_.take();
  if (std::erase_if(received, [](const exec::ReceivedSignal& one) { return one.number == SIGCHLD; }) > 0)
    reap_program();
  return received;
}

void WatchEngine::begin(ReadAnswers& action) {
  start_job([this, loaded = loaded_, asked = std::move(action)]() mutable {
    const AnswersRead read = read_answers(std::move(asked), loaded->setup->sources(), clock_);
    tell_of_tokens();
    tell(read);
  });
}

void WatchEngine::begin(Subscribe& action) {
  start_job([this, loaded = loaded_, asked = std::move(action)] {
    queries_.subscribe(asked, loaded->setup->services(), loaded->query_clients, loaded->setup->settings().max_queries);
  });
}

void WatchEngine::begin(RenewLease& action) {
  start_job([this, loaded = loaded_, &own = vaults(), asked = std::move(action)] {
    const LeaseRenewed renewed = renew_lease(asked, own, clock_);
    tell_of_tokens();
    tell(renewed);
  });
}

void WatchEngine::begin(RevokeIssues& action) {
  start_job([this, loaded = loaded_, issues = std::move(action.issues)] {
    const Override<int> to_its_end(interruption, -1);
    for (Diagnostic& warning : revoke_issues(issues, loaded->setup->sources()))
      parts_.log.warn_once(std::move(warning));
  });
}

void WatchEngine::begin(TendToken& action) {
  start_job([this, loaded = loaded_, &vault = *vaults().all().at(action.client), asked = action] {
    const TokenTended tended = tend_token(asked, vault, clock_);
    tell_of_tokens();
    tell(tended);
  });
}

void WatchEngine::begin(RenderOutputs& action) {
  start_job([this, names = std::move(action.names)] {
    RenderRun run = make_run();
    WatchTask* task = names.front() == kProgramOutput ? setup().program() : setup().files();
    const OutputsRendered rendered = task->render(names, run);
    renders_ += static_cast<size_t>(std::ranges::count_if(rendered.results, [](const OutputResult& result) {
      return result.is_complete() && result.name.starts_with('/');
    }));
    tell(rendered);
    tell(run.take_raw_views());
  });
}

void WatchEngine::begin(DeliverOutputs& action) {
  start_job([this, groups = std::move(action.groups)]() mutable {
    size_t programs = 0;
    for (OutputGroup& group : groups) programs += std::erase(group, kProgramOutput);
    std::erase(groups, OutputGroup());
    RenderRun run = make_run();
    OutputsDelivered delivered;
    if (!groups.empty()) setup().files()->deliver(groups, run, delivered);
    if (programs > 0) setup().program()->deliver({}, run, delivered);
    tell(delivered);
    tell(run.take_raw_views());
  });
}

void WatchEngine::begin(InspectFiles& action) {
  start_job([this, action] { tell(parts_.placed->inspect(action)); });
}

void WatchEngine::begin(SaveState& /*action*/) {
  start_job([this] { parts_.placed->save(); });
}

void WatchEngine::begin(RunCommand& action) {
  start_job([this, argv = std::move(action.argv)] { tell(parts_.placed->run(argv)); });
}

void WatchEngine::begin(ControlProgram& action) {
  exec::UserProgram& program = *parts_.program;
  const std::vector<Entry> cause = {{"cause", Value::text(action.is_for_lease ? "lease" : "change")}};
  try {
    switch (action.step) {
      case ControlProgram::Step::kStart:
        program.withhold(setup().services().used_credentials());
        program.start();
        return parts_.log.say({"started", "started the program"});
      case ControlProgram::Step::kReload:
        program.reload();
        return parts_.log.say({"signalled", "signalled the program", cause});
      case ControlProgram::Step::kStopForRestart:
        parts_.log.say({"restarting", "restarting the program", cause});
        return program.ask_to_stop();
      case ControlProgram::Step::kStop: return program.ask_to_stop(stop_signal_);
      case ControlProgram::Step::kKill: return program.kill();
    }
  } catch (const Error&) {
    program_failure_ = std::current_exception();
    action.step == ControlProgram::Step::kStart ? tell(ProgramEnded()) : tell(StopRequested());
  }
}

void WatchEngine::reap_program() {
  if (parts_.program == nullptr || !parts_.program->reap()) return;
  start_job([this] {
    parts_.program->finish();
    tell(ProgramEnded());
  });
}

void WatchEngine::pass_to_program(const exec::ReceivedSignal& signal) {
  const int number = signal.number;
  if (number == SIGINT || number == SIGTERM || number == SIGQUIT)
    tell(ProgramToldToEnd{.may_survive = number == SIGQUIT});
  parts_.program->pass_on(signal);
}

void WatchEngine::stop(const exec::ReceivedSignal& signal) {
  if (signal.number == SIGINT || signal.number == SIGTERM) stop_signal_ = signal;
  tell(StopRequested());
}

}  // namespace inlay::watch
