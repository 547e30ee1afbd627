#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "exec/exec.h"
#include "exec/masker.h"
#include "resolve/resolve.h"
#include "sources/vault/leases.h"
#include "value/text.h"

namespace inlay::exec {
namespace {

void check_variable(const std::string& name, const Value& value) {
  const bool is_named_well = !name.empty() && name.find_first_of(std::string_view("=\0", 2)) == std::string::npos;
  if (is_named_well && (value.is_null() || value.as_text().find('\0') == std::string::npos)) return;
  throw Error({.summary = is_named_well ? Literal("an environment variable cannot hold a NUL byte")
                                        : "the name of an environment variable is empty or has a = in it",
               .detail = is_named_well ? name : "",
               .hint = is_named_well ? Literal("hand the value over as a file, with -export-file")
                                     : "write it like NAME=EXPRESSION, or correct the key that names it"});
}

/// A function marks all of its result, as in `format("%s:%s", user, password)`. Its parts are to be hidden alone too.
void add_parts(std::vector<std::string>& parts, const Value& answer, const std::vector<std::string>& secrets) {
  if (answer.is_seq()) {
    for (const Value& item : answer.items()) add_parts(parts, item, secrets);
  }
  if (answer.is_map()) {
    for (const Entry& entry : answer.entries()) add_parts(parts, entry.value, secrets);
  }
  const auto holds_it = [&](const std::string& secret) { return secret.find(answer.as_text()) != std::string::npos; };
  if (answer.is_text() && std::ranges::any_of(secrets, holds_it)) parts.push_back(answer.as_text());
}

std::vector<std::string> secrets_in(const Value& values, const std::map<Reference, resolve::Result>& answers) {
  std::vector<std::string> secrets;
  for (const Entry& kind : values.entries()) {
    for (const Entry& variable : kind.value.entries()) {
      if (!variable.value.is_text()) continue;
      for (const Segment& part : segments(variable.value)) {
        if (part.mark.secret()) secrets.emplace_back(part.bytes);
      }
    }
  }
  std::vector<std::string> all = secrets;
  for (const auto& entry : answers) {
    const auto* answer = std::get_if<resolve::SourceAnswer>(&entry.second);
    if (answer != nullptr) add_parts(all, answer->value, secrets);
  }
  return all;
}

/// All that the program is given: its environment, its files in memory, and what to hide in its output.
class ProgramInputs {
 public:
  ProgramInputs(const ExecRequest& request, const sources::Services& services, MemoryFiles& files);

  /// Takes what the request's `evaluate` gave, and the answers that those values were made from.
  void take(const Value& values, const std::map<Reference, resolve::Result>& answers);

  const ProgramEnvironment& environment() const { return environment_; }
  const MaskedSecrets& secrets() const { return secrets_; }

 private:
  ProgramEnvironment inherited() const;
  void name_passwords();

  const ExecRequest& request_;
  const sources::Services& services_;
  ProgramEnvironment environment_;
  MemoryFiles& files_;
  std::map<std::string, std::string> password_paths_;
  MaskedSecrets secrets_;
};

ProgramInputs::ProgramInputs(const ExecRequest& request, const sources::Services& services, MemoryFiles& files)
    : request_(request), services_(services), files_(files) {
  for (const auto& [id, password] : request.passwords) {
    if (id.find_first_of(",@") != std::string::npos) {
      throw Error({.summary = "Ansible cannot be given a vault id with , or @ in it",
                   .detail = id,
                   .hint = "give the key another id"});
    }
    password_paths_[id] = files_.set("password=" + id, password);  // No variable has a = in its name.
    if (request.masking != Masking::kOff) secrets_.add({password});
  }
}

void ProgramInputs::take(const Value& values, const std::map<Reference, resolve::Result>& answers) {
  if (request_.masking != Masking::kOff) secrets_.add(secrets_in(values, answers));
  environment_ = inherited();
  const auto set = [&](const std::string& name, const Value& value) {
    check_variable(name, value);
    environment_.erase(name);
    if (!value.is_null()) environment_[name] = value.as_text();
  };
  for (const auto& [name, value] : values["env"].entries()) set(name, value);
  for (const auto& [name, bytes] : values["files"].entries()) {
    set(name, bytes.is_null() ? bytes : Value::text(files_.set(name, bytes.as_text())));
  }
  name_passwords();
}

ProgramEnvironment ProgramInputs::inherited() const {
  ProgramEnvironment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const std::string_view variable : services_.used_credentials()) {
    const std::string name(variable);
    const auto names_it = [&](const std::string& pattern) { return glob_matches(pattern, name); };
    if (std::ranges::none_of(request_.passed_credentials, names_it)) environment.erase(name);
  }
  return environment;
}

/// The passwords are named by path, since ansible-runner saves its environment among its artifacts and hands on no
/// descriptors.
void ProgramInputs::name_passwords() {
  for (const auto& [id, path] : password_paths_) {
    std::string& list = environment_["ANSIBLE_VAULT_IDENTITY_LIST"];
    list = fmt::format("{}@{}{}{}", id, path, list.empty() ? "" : ",", list);
  }
}

using WallClock = std::chrono::system_clock;

constexpr std::chrono::seconds kFirstRetry(1);
constexpr std::chrono::seconds kLongestRetry(30);
/// Leases end by the wall clock, which runs on while the machine sleeps.
constexpr std::chrono::seconds kLongestWait(60);

/// One reading of the sources. Its destructor revokes what was issued for it.
class LeasedValues {
 public:
  LeasedValues(const ExecRequest& request, resolve::Sources& sources) : request_(request), resolver_(sources) {}
  LeasedValues(const LeasedValues&) = delete;
  LeasedValues& operator=(const LeasedValues&) = delete;
  ~LeasedValues() {
    try {
      for (const Diagnostic& warning : resolver_.revoke_issued()) request_.warn(warning);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): all is revoked, and there is nowhere to print
    }
  }

  void settle() { outcome_ = resolver_.settle(request_.evaluate); }
  const resolve::Outcome& outcome() const { return outcome_; }
  const resolve::Resolver& resolver() const { return resolver_; }

 private:
  const ExecRequest& request_;
  resolve::Resolver resolver_;
  resolve::Outcome outcome_;
};

class Supervisor {
 public:
  Supervisor(const ExecRequest& request, resolve::Sources& sources, sources::Services& services, MemoryFiles& files)
      : request_(request), sources_(sources), services_(services), files_(files), inputs_(request, services, files) {}

  int run() {
    adopt(read());
    // Only a lease brings another reading.
    if (held_.empty()) request_.forget_keys();
    start();
    if (held_.empty() && files_.empty()) files_.close();
    while (true) {
      if (const std::optional<int> status = child_->wait(next_look())) return finish(*status);
      maintain_leases();
      if (!retry_at_ || WallClock::now() < *retry_at_ || child_->was_told_to_end()) continue;
      if (const std::optional<int> status = replace()) return finish(*status);
    }
  }

 private:
  struct LeaseInUse {
    Range where;
    WallClock::time_point ends;
  };

  std::unique_ptr<LeasedValues> read() const {
    auto reading = std::make_unique<LeasedValues>(request_, sources_);
    reading->settle();
    return reading;
  }

  void adopt(std::unique_ptr<LeasedValues> reading) {
    previous_ = std::exchange(current_, std::move(reading));
    inputs_.take(current_->outcome().value, current_->resolver().results());
    for (const auto& entry : std::exchange(held_, {})) leases_.forget(entry.first);
    for (const resolve::Use& use : current_->outcome().used) {
      if (!use.lease) continue;
      leases_.track(use.reference, *use.lease);
      held_[use.reference] = {use.site.where, use.lease->ends};
    }
    retry_at_.reset();
    retry_after_ = kFirstRetry;
    adopted_at_ = WallClock::now();
    if (!held_.empty()) maintain_leases();
  }

  void start() {
    child_.reset();
    child_.emplace(request_.argv, inputs_.environment(), inputs_.secrets());
  }

  int finish(int status) {
    review_output();
    return output_is_spoilt_ && status == 0 ? 1 : status;
  }

  /// The program's own writes went to us and succeeded, so it has seen neither a full disk nor the masking.
  void review_output() {
    const OutputFaults faults = child_->finish_output();
    if (faults.loss) spoil_output(*faults.loss);
    if (request_.masking != Masking::kIfLog) return;
    constexpr Literal kSettle = "for data, such as a dump or an archive, pass -mask=false; for a log, -mask=true";
    if (faults.alteration == MaskingEffect::kDamaging) {
      spoil_output({.summary = "masking has altered the program's output, which looks like data",
                    .detail = "standard output has (sensitive) where the program wrote a secret",
                    .hint = kSettle});
    }
    if (faults.alteration == MaskingEffect::kDoubtful) {
      warn_once({.summary = "masking has altered the program's standard output", .hint = kSettle});
    }
  }

  void spoil_output(const Diagnostic& cause) {
    request_.warn(cause);
    output_is_spoilt_ = true;
  }

  std::optional<ChildProgram::Clock::time_point> next_look() {
    if (held_.empty()) return std::nullopt;
    WallClock::time_point due = std::min(leases_.next_due(), WallClock::now() + kLongestWait);
    if (retry_at_ && !child_->was_told_to_end()) due = std::min(due, *retry_at_);
    return ChildProgram::Clock::now() + (due - WallClock::now());
  }

  /// A lease is replaced at once. A program that is to be stopped may use it until it needs the rest for stopping.
  WallClock::time_point time_to_act(const LeaseInUse& spent) const {
    const WallClock::time_point earliest = adopted_at_ + kFirstRetry;
    if (request_.on_expiry != OnExpiry::kStop) return earliest;
    const WallClock::duration left = std::max(spent.ends - WallClock::now(), WallClock::duration::zero());
    return std::max(earliest, spent.ends - std::min<WallClock::duration>(request_.stop_timeout, left / 3));
  }

  void maintain_leases() {
    const std::vector<Reference> spent = leases_.maintain(services_);
    for (auto& [reference, held] : held_) {
      if (const resolve::Lease* lease = leases_.lease(reference)) held.ends = lease->ends;
    }
    for (const Reference& reference : spent) {
      const WallClock::time_point due = time_to_act(held_[reference]);
      if (retry_at_ && (request_.on_expiry != OnExpiry::kStop || *retry_at_ <= due)) continue;
      spent_at_ = held_[reference].where;
      retry_at_ = due;
    }
    for (const Diagnostic& problem : leases_.problems()) warn_once(problem);
  }

  /// Gives a status if the program has ended and must not start again.
  std::optional<int> replace() {
    if (request_.on_expiry == OnExpiry::kStop) stop_for({});
    std::unique_ptr<LeasedValues> fresh;
    try {
      fresh = read();
    } catch (const Error& error) {
      try_later(error);
      return std::nullopt;
    }
    if (const std::optional<int> status = child_->wait(ChildProgram::Clock::now())) return status;
    if (request_.on_expiry == OnExpiry::kSignal) {
      reload(std::move(fresh));
      return std::nullopt;
    }
    warn("a lease can be renewed no further, so the program is restarted with new values");
    const int status = child_->stop(request_.stop_signal, request_.stop_timeout);
    if (child_->was_told_to_end()) return status;
    review_output();
    adopt(std::move(fresh));
    start();
    previous_.reset();
    return std::nullopt;
  }

  /// The old leases stay until the next time, since the program takes a while to change over.
  void reload(std::unique_ptr<LeasedValues> fresh) {
    const ProgramEnvironment before = inputs_.environment();
    adopt(std::move(fresh));
    if (inputs_.environment() != before) {
      warn_once({.summary = "a running program cannot be given a new environment, so it keeps a value that will expire",
                 .where = spent_at_,
                 .hint = "hand the value over as a file, or have the program restarted"});
    }
    child_->send(request_.reload_signal);
  }

  /// The program runs on for as long as what it has is good.
  void try_later(const Error& error) {
    const auto first = std::ranges::min_element(held_, {}, [](const auto& entry) { return entry.second.ends; });
    if (WallClock::now() >= first->second.ends) stop_for(error.diagnostics());
    for (const Diagnostic& problem : error.diagnostics()) warn_once(problem);
    retry_at_ = std::min(WallClock::now() + retry_after_, first->second.ends);
    retry_after_ = std::min(retry_after_ * 2, kLongestRetry);
  }

  [[noreturn]] void stop_for(std::vector<Diagnostic> causes) {
    child_->stop(request_.stop_signal, request_.stop_timeout);
    review_output();
    causes.push_back({.summary = "the program was stopped, since a lease can be renewed no further",
                      .where = spent_at_,
                      .hint = "give the lease a longer max_ttl, or have it replaced with -on-expiry restart or signal",
                      .cause = Cause::kUnavailable});
    throw Error::all(std::move(causes));
  }

  void warn(Literal summary) const { request_.warn({.summary = summary, .severity = Severity::kWarning}); }

  void warn_once(Diagnostic problem) {
    problem.severity = Severity::kWarning;
    if (warned_.emplace(problem.summary.view(), problem.where.place()).second) request_.warn(problem);
  }

  const ExecRequest& request_;
  resolve::Sources& sources_;
  sources::Services& services_;
  MemoryFiles& files_;
  sources::LeaseKeeper leases_;
  std::map<Reference, LeaseInUse> held_;
  std::set<std::pair<std::string_view, std::string>> warned_;
  /// This is set while a lease waits to be replaced.
  std::optional<WallClock::time_point> retry_at_;
  std::chrono::seconds retry_after_ = kFirstRetry;
  WallClock::time_point adopted_at_;
  Range spent_at_;
  bool output_is_spoilt_ = false;
  // These members are in this order so that the program is gone before what it uses.
  std::unique_ptr<LeasedValues> previous_;
  std::unique_ptr<LeasedValues> current_;
  ProgramInputs inputs_;
  std::optional<ChildProgram> child_;
};

}  // namespace

int supervise(const ExecRequest& request, resolve::Sources& sources, sources::Services& services, MemoryFiles& files) {
  return Supervisor(request, sources, services, files).run();
}

}  // namespace inlay::exec
