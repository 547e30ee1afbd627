#include "watch_simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "watch/planner/planner.h"

namespace inlay::watch {
namespace {

using namespace std::chrono_literals;

constexpr Time kSimulationStart(std::chrono::hours(500'000));
constexpr Duration kRequestTimeout = 60s;
constexpr Gathering kSimulatedGathering{250ms, 1s};
constexpr size_t kSimulatedKeys = 3;

/// A server that is down refuses at once. One that is paused takes requests, and answers when it goes on.
struct ModelServer {
  enum class State { kUp, kDown, kPaused };

  State state = State::kUp;
  /// When the present fault ends, or the last one did.
  Time answers_from = kSimulationStart;

  bool has_answered_for(Duration length, Time now) const { return state == State::kUp && answers_from + length < now; }
};

/// A role of Vault's, or the settings of its login.
struct ModelRole {
  Duration term;
  Duration longest;
  bool is_renewable;
};

struct ModelCredential {
  ModelRole role;
  Time ends;
  Time last_end;
  /// The token that took a lease. A token has its own place.
  size_t token;
};

struct ModelOutput {
  OutputSpec spec;
  std::shared_ptr<files::Inputs> inputs = std::make_shared<files::Inputs>();
  /// How long its `validate` takes.
  Duration delay{};
  bool is_at_work = false;
  /// The answers in it: as rendered, and as delivered.
  std::map<Reference, int64_t> rendered;
  std::map<Reference, int64_t> content;
};

class Simulation {
 public:
  explicit Simulation(const SimulationSettings& settings)
      : settings_(settings), chance_(settings.seed), planner_(policy(), settings.seed, now_), login_(make_role()) {
    for (size_t i = 0; i < kSimulatedKeys; ++i) keys_[{.source = "consul_key", .path = std::to_string(i)}] = {now_};
    for (size_t i = 0; i < 3; ++i) {
      roles_[{.source = "vault_issue", .path = std::to_string(i), .effect = Effect::kIssue}] = make_role();
    }
    for (size_t i = 0; i < 6; ++i) add_output(fmt::format("/{}", i));
    add_output(kProgramOutput);
  }

  SimulationOutcome run() && {
    calm_from_ = now_ + settings_.terms * settings_.shortest_term;
    plan_fault(vault_);
    plan_fault(consul_);
    plan_write();
    while (now_ < calm_from_ + 10min && outcome_.breach.empty()) step();
    if (outcome_.breach.empty()) check_calm();
    return outcome_;
  }

 private:
  bool one_in(int64_t count) { return chance_.between({}, Duration(count - 1)) == Duration(); }
  void after(Duration wait, std::function<void()> event) { events_.emplace(now_ + wait, std::move(event)); }
  void expect(bool holds, std::string_view promise, std::string_view subject = {}) {
    if (holds || !outcome_.breach.empty()) return;
    outcome_.breach = fmt::format("{} {}, after {} ms", promise, subject, (now_ - kSimulationStart) / 1ms);
  }

  template <typename Map>
  const Reference& any_of(const Map& map) {
    return std::next(map.begin(), chance_.between({}, Duration(map.size() - 1)).count())->first;
  }

  WatchPolicy policy() const {
    return {.has_files = true,
            .program =
                ProgramPolicy{.on_change = Reaction::kRestart, .splay = settings_.shortest_term, .stop_timeout = 100ms},
            .gathering = kSimulatedGathering,
            .poll = std::max<Duration>(30s, settings_.shortest_term)};
  }

  ModelRole make_role() {
    const Duration term =
        std::chrono::round<std::chrono::seconds>(chance_.between(settings_.shortest_term, 3 * settings_.shortest_term));
    return {term, std::chrono::round<std::chrono::seconds>(chance_.between(term, 4 * term)), !one_in(3)};
  }

  /// The first file has a slow `validate` and no credential. Each other output has a credential, a key, or both.
  void add_output(const OutputName& name) {
    ModelOutput& output = outputs_[name] = {{.name = name, .on_change = {one_in(2) ? "shared" : name}}};
    const bool is_slow = outputs_.size() == 1;
    if (is_slow) output.delay = chance_.between(1s, 20s);
    if (is_slow) output.spec.lane = name;
    if (!is_slow && !one_in(4)) output.inputs->references[any_of(roles_)];
    if (output.inputs->references.empty() || one_in(2)) output.inputs->references[any_of(keys_)];
  }

  void step() {
    for (WatchAction& action : planner_.plan(now_)) std::visit([&](auto& one) { begin(one); }, action);
    const Time next = std::min(planner_.due(), events_.empty() ? kNever : events_.begin()->first);
    steps_without_time_ = next > now_ ? 0 : steps_without_time_ + 1;
    expect(steps_without_time_ < 100, "the planner rests");
    now_ = std::max(now_, next);
    check_files();
    if (!events_.empty() && events_.begin()->first <= now_) events_.extract(events_.begin()).mapped()();
  }

  // The promises.

  Time end_of(int64_t lease) const {
    const ModelCredential& credential = credentials_.at(static_cast<size_t>(lease));
    return std::min(credential.ends, credentials_.at(credential.token).ends);
  }

  /// After an outage, a login and then an issue may each wait for their next try.
  Duration recovery() const { return 2 * std::clamp<Duration>(3 * settings_.shortest_term / 8, 1s, 5s) + 1s; }

  void check_files() {
    const bool vault_answers = vault_.has_answered_for(recovery(), now_);
    for (const auto& [name, output] : outputs_) {
      for (const auto& [reference, value] : output.content) {
        if (reference.effect == Effect::kIssue) {
          expect(!vault_answers || now_ < end_of(value), "no ended credential is in", name);
        } else if (const std::vector<Time>& writes = keys_.at(reference);
                   static_cast<size_t>(value) + 1 < writes.size()) {
          const Time seen = std::max(writes[static_cast<size_t>(value) + 1], consul_.answers_from);
          const Time latest = seen + kSimulatedGathering.longest + 1s + 2 * output.delay;
          expect(consul_.state != ModelServer::State::kUp || now_ < latest, "a change reaches", name);
        }
      }
    }
    // The program needs a moment more, for its restart.
    for (const auto& [reference, value] : program_has_) {
      const bool is_overdue = vault_.has_answered_for(recovery() + 2s, now_) && reference.effect == Effect::kIssue;
      expect(!is_overdue || now_ < end_of(value) + 2s, "no ended credential is in the running program");
    }
  }

  void check_calm() {
    expect(planner_.is_ready() && planner_.problems().empty(), "all is well once the faults are over");
    expect(outcome_.issues < 20 * static_cast<size_t>(settings_.terms) + 500, "issues are few");
  }

  // The world.

  /// The first reading of each key is undisturbed, since a file cannot be made without it.
  void plan_fault(ModelServer& server) {
    after(chance_.between(1s, 8 * settings_.shortest_term), [this, &server] {
      if (now_ >= calm_from_) return;
      ++outcome_.faults;
      const Duration longest =
          one_in(10) ? 2 * settings_.shortest_term : std::min<Duration>(settings_.shortest_term, 90s);
      server = {one_in(2) ? ModelServer::State::kDown : ModelServer::State::kPaused,
                std::min(now_ + chance_.between(100ms, longest), calm_from_)};
      after(server.answers_from - now_, [this, &server] {
        server.state = ModelServer::State::kUp;
        if (&server == &consul_) tell_of_keys();
        plan_fault(server);
      });
    });
  }

  void plan_write() {
    after(chance_.between({}, one_in(3) ? Duration(200ms) : 2 * settings_.shortest_term), [this] {
      if (now_ >= calm_from_) return;
      keys_[any_of(keys_)].push_back(now_);
      if (consul_.state == ModelServer::State::kUp) tell_of_keys();
      plan_write();
    });
  }

  Value value_of(const Reference& key) const { return Value::integer(static_cast<int64_t>(keys_.at(key).size()) - 1); }

  void tell_of_keys() {
    ChangesHeard heard{.asked = now_ - chance_.between({}, 1s)};
    for (const Reference& key : subscribed_) heard.changes.push_back({key, value_of(key)});
    planner_.take(heard, now_);
  }

  /// Calls `end` once, with whether the server has answered.
  void request(const ModelServer& server, const std::function<void(bool)>& end) {
    const Duration queue = settings_.waits_for_commands ? std::max(commands_end_ - now_, Duration()) : Duration();
    after(queue + chance_.between(1ms, 150ms), [this, &server, end] {
      if (server.state != ModelServer::State::kPaused) return end(server.state == ModelServer::State::kUp);
      const Duration left = server.answers_from - now_;
      after(std::min(left, kRequestTimeout), [end, left] { end(left < kRequestTimeout); });
    });
  }

  static Diagnostic outage() { return {.summary = "no answer", .cause = Cause::kUnavailable}; }

  size_t grant(const ModelRole& role, size_t token) {
    credentials_.push_back({role, now_ + role.term, now_ + role.longest, token});
    return credentials_.size() - 1;
  }

  void log_in() {
    token_ = grant(login_, credentials_.size());
    seen_ = {.number = ++outcome_.logins, .term = GrantedTerm{credentials_[token_].ends, login_.is_renewable}};
  }

  /// Gives whether the token is good, and notes that it is not.
  bool use_token() { return !(seen_.needs_login = seen_.needs_login || credentials_[token_].ends <= now_); }

  VaultOutcome renew(size_t index, bool is_answered) {
    if (!is_answered) return {.failure = outage()};
    if (!use_token() || end_of(static_cast<int64_t>(index)) <= now_) return {.failure = outage(), .is_refusal = true};
    ++outcome_.renewals;
    ModelCredential& credential = credentials_[index];
    credential.ends = std::min(now_ + credential.role.term, credential.last_end);
    return {{credential.ends, true}};
  }

  resolve::Result issue(const Reference& reference) {
    if (seen_.number == 0 && !seen_.needs_login) log_in();
    if (seen_.number == 0 || !use_token()) return outage();
    ++outcome_.issues;
    const auto lease = static_cast<int64_t>(grant(roles_.at(reference), token_));
    return resolve::SourceAnswer{Value::integer(lease), resolve::Lease{.id = std::to_string(lease),
                                                                       .renewable = roles_.at(reference).is_renewable,
                                                                       .ends = end_of(lease),
                                                                       .bound_to_token = true}};
  }

  void tell_of_token() {
    seen_.client = kDefaultCluster;
    seen_.can_log_in = true;
    planner_.take(seen_, now_);
  }

  /// Takes the planner's answers into `output.rendered`, as far as they go.
  OutputResult evaluate(ModelOutput& output, Effect effect) const {
    OutputResult result{output.spec.name, output.inputs};
    for (const auto& [reference, site] : output.inputs->references) {
      if (reference.effect != effect) continue;
      const auto* held = planner_.answers().find(reference);
      if (held == nullptr || !held->second.result) {
        result.lacking.push_back(reference);
      } else if (const resolve::SourceAnswer* answer = held->second.answer()) {
        output.rendered[reference] = answer->value.as_integer();
      } else {
        result.failure = std::make_shared<Error>(outage());
      }
    }
    return result;
  }

  void set_at_work(const OutputName& name, bool is_at_work) {
    if (name == kRootOutput) return;
    expect(std::exchange(outputs_.at(name).is_at_work, is_at_work) != is_at_work, "one action at a time has", name);
  }

  // The actions.

  void begin(const ReadAnswers& action) {
    const bool is_issue = action.references.front().effect == Effect::kIssue;
    request(is_issue ? vault_ : consul_, [this, action, is_issue](bool is_answered) {
      AnswersRead read{action};
      for (const Reference& reference : action.references) {
        read.results.push_back(!is_answered ? outage()
                               : is_issue   ? issue(reference)
                                            : resolve::SourceAnswer{value_of(reference)});
      }
      tell_of_token();
      // The reply takes time too, in which it can be overtaken.
      after(chance_.between({}, 50ms), [this, read] { planner_.take(read, now_); });
    });
  }

  void begin(const Subscribe& action) {
    after(1ms, [this, action] {
      subscribed_ = action.references;
      planner_.take(CoverageChanged{subscribed_, true}, now_);
      planner_.take(Subscribed{action.source}, now_);
      if (consul_.state == ModelServer::State::kUp) tell_of_keys();
    });
  }

  /// Now and then a renewal is lost, though Vault answers all else.
  void request_renewal(const std::function<void(bool)>& end) {
    const bool is_lost = settings_.shortest_term >= 30s && now_ < calm_from_ && one_in(20);
    is_lost ? after(kRequestTimeout, [end] { end(false); }) : request(vault_, end);
  }

  void begin(const RenewLease& action) {
    request_renewal([this, action](bool is_answered) {
      const VaultOutcome reply = renew(std::stoul(action.id), is_answered);
      tell_of_token();
      planner_.take(LeaseRenewed{action, reply}, now_);
    });
  }

  void begin(const TendToken& action) {
    const auto end = [this, action, token = token_](bool is_answered) {
      VaultOutcome reply;
      if (action.step == TendToken::Step::kRenew) {
        reply = renew(token, is_answered);
      } else if (is_answered) {
        log_in();
      } else {
        reply.failure = outage();
      }
      tell_of_token();
      planner_.take(TokenTended{action, reply}, now_);
    };
    action.step == TendToken::Step::kRenew ? request_renewal(end) : request(vault_, end);
  }

  void begin(const RenderOutputs& action) {
    OutputsRendered rendered;
    for (const OutputName& name : action.names) {
      set_at_work(name, true);
      rendered.results.push_back(name == kRootOutput ? OutputResult{name} : evaluate(outputs_.at(name), Effect::kRead));
    }
    if (action.names.front() == kRootOutput) {
      rendered.listing.emplace();
      for (const auto& [name, output] : outputs_) {
        if (name != kProgramOutput) rendered.listing->push_back(output.spec);
      }
    }
    after(chance_.between({}, 20ms), [this, rendered] {
      for (const OutputResult& result : rendered.results) set_at_work(result.name, false);
      planner_.take(rendered, now_);
    });
  }

  void begin(const DeliverOutputs& action) {
    OutputsDelivered delivered;
    Duration delay = chance_.between(1ms, 30ms);
    for (const OutputGroup& group : action.groups) {
      for (const OutputName& name : group) {
        set_at_work(name, true);
        delivered.results.push_back(name == kRootOutput ? OutputResult{name}
                                                        : evaluate(outputs_.at(name), Effect::kIssue));
        if (name != kRootOutput) delay += outputs_.at(name).delay;
      }
    }
    after(delay, [this, delivered] { end_delivery(delivered); });
  }

  void end_delivery(OutputsDelivered delivered) {
    for (const OutputResult& result : delivered.results) {
      set_at_work(result.name, false);
      if (result.name == kRootOutput || !result.is_complete()) continue;
      ModelOutput& output = outputs_.at(result.name);
      if (std::exchange(output.content, output.rendered) == output.rendered) continue;
      (result.name == kProgramOutput ? delivered.has_changed_values : delivered.has_changed_files) = true;
      if (result.name != kProgramOutput) delivered.commands.push_back({output.spec.on_change});
    }
    std::map<Reference, int64_t> issued;
    for (const auto& [name, output] : outputs_) {
      for (const auto& [reference, value] : output.content) {
        const bool agrees =
            reference.effect == Effect::kRead || issued.try_emplace(reference, value).first->second == value;
        expect(agrees, "outputs that share an issue change together with", name);
      }
    }
    planner_.take(delivered, now_);
  }

  void begin(const RunCommand& action) {
    expect(running_.insert(action.argv).second, "no command runs beside itself");
    const bool is_troubled = now_ < calm_from_ && one_in(8);
    const Duration length =
        chance_.between(1ms, is_troubled ? std::min<Duration>(3 * settings_.shortest_term, 5min) : 50ms);
    commands_end_ = std::max(commands_end_, now_ + length);
    after(length, [this, action, fails = is_troubled && one_in(2)] {
      running_.erase(action.argv);
      planner_.take(CommandEnded{action.argv, fails ? std::optional(outage()) : std::nullopt}, now_);
    });
  }

  void begin(const ControlProgram& action) {
    if (action.step == ControlProgram::Step::kStart) {
      expect(std::ranges::none_of(outputs_, [](const auto& one) { return one.second.content.empty(); }),
             "the program starts after its files");
      program_has_ = outputs_.at(kProgramOutput).content;
      return;
    }
    expect(action.step == ControlProgram::Step::kStopForRestart, "the program is only restarted");
    ++outcome_.restarts;
    after(10ms, [this] { planner_.take(ProgramEnded(), now_); });
  }

  void begin(const LookAtTokens& /*action*/) { tell_of_token(); }
  void begin(const InspectFiles& /*action*/) { planner_.take(FilesInspected(), now_); }
  void begin(const RevokeIssues& /*action*/) { expect(false, "nothing is revoked"); }
  void begin(const WatchPaths& /*action*/) {}
  void begin(const LookAtPaths& /*action*/) {}
  void begin(const SaveState& /*action*/) {}

  SimulationSettings settings_;
  SimulationOutcome outcome_;
  PlanClock chance_;
  Time now_ = kSimulationStart;
  Time calm_from_;
  WatchPlanner planner_;
  std::multimap<Time, std::function<void()>> events_;
  size_t steps_without_time_ = 0;

  ModelServer vault_;
  ModelRole login_;
  std::map<Reference, ModelRole> roles_;
  std::vector<ModelCredential> credentials_;
  size_t token_ = 0;
  TokenSeen seen_;

  ModelServer consul_;
  /// The times at which each key was written. Its value is the number of the last write.
  std::map<Reference, std::vector<Time>> keys_;
  std::vector<Reference> subscribed_;

  std::map<OutputName, ModelOutput> outputs_;
  std::set<files::Argv> running_;
  Time commands_end_;
  std::map<Reference, int64_t> program_has_;
};

}  // namespace

SimulationOutcome simulate(const SimulationSettings& settings) { return Simulation(settings).run(); }

}  // namespace inlay::watch
