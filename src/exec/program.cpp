#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/strings.h"
#include "base/turn.h"
#include "exec/exec.h"
#include "exec/masker.h"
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

std::vector<std::string> secrets_in(const Value& values, std::span<const Value> answers) {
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
  for (const Value& answer : answers) add_parts(all, answer, secrets);
  return all;
}

void check_vault_id(const std::string& id) {
  if (id.find_first_of(",@") == std::string::npos) return;
  throw Error({.summary = "Ansible cannot be given a vault id with , or @ in it",
               .detail = id,
               .hint = "give the key another id"});
}

bool matches_any(const std::vector<std::string>& globs, const std::string& name) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return glob_matches(glob, name); });
}

}  // namespace

bool UserProgram::offer(const ProgramSettings& settings, const Value& values, std::span<const Value> answers) {
  Offer offer{.settings = settings, .secrets = secrets_in(values, answers)};
  const auto text_of = [](const Value& value) {
    return value.is_null() ? std::nullopt : std::optional(value.as_text());
  };
  for (const auto& [name, value] : values["env"].entries()) {
    check_variable(name, value);
    offer.variables[name] = text_of(value);
  }
  for (const auto& [name, bytes] : values["files"].entries()) {
    check_variable(name, {});
    offer.files[name] = text_of(bytes);
  }
  for (const auto& [id, password] : settings.passwords) {
    check_vault_id(id);
    offer.secrets.push_back(password);
  }
  if (settings.masking == Masking::kOff) offer.secrets.clear();
  const Offer before = std::exchange(offer_, std::move(offer));
  return before.settings != offer_.settings || before.variables != offer_.variables || before.files != offer_.files;
}

ProgramEnvironment UserProgram::inherited() const {
  const ProgramSettings& settings = offer_.settings;
  ProgramEnvironment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    const std::string name(text.substr(0, equals));
    const bool is_withheld = withheld_.contains(name) && !matches_any(settings.passed_credentials, name);
    if (equals == std::string_view::npos || is_withheld || matches_any(settings.dropped, name)) continue;
    if (matches_any(settings.inherited, name)) environment.emplace(name, text.substr(equals + 1));
  }
  return environment;
}

ProgramEnvironment UserProgram::hand_over() {
  secrets_->add(offer_.secrets);
  ProgramEnvironment environment = inherited();
  for (const auto& [name, text] : offer_.variables) {
    environment.erase(name);
    if (text) environment[name] = *text;
  }
  for (const auto& [name, bytes] : offer_.files) {
    environment.erase(name);
    if (bytes) environment[name] = files_.set(name, *bytes);
  }
  // The passwords are named by path, since ansible-runner saves its environment among its artifacts and hands on no
  // descriptors. No variable has a = in its name, so their files have names of their own.
  for (const auto& [id, password] : offer_.settings.passwords) {
    std::string& list = environment["ANSIBLE_VAULT_IDENTITY_LIST"];
    list = fmt::format("{}@{}{}{}", id, files_.set("password=" + id, password), list.empty() ? "" : ",", list);
  }
  return environment;
}

void UserProgram::start() {
  const ProgramSettings& settings = offer_.settings;
  child_.reset();
  secrets_.emplace();
  const ProgramEnvironment environment = hand_over();
  started_with_ = offer_.variables;
  const bool may_get_secret = settings.masking != Masking::kOff && settings.may_reload && !offer_.files.empty();
  child_.emplace(settings.argv, environment, settings.output,
                 !secrets_->empty() || may_get_secret ? &*secrets_ : nullptr, settings.reach);
  if (has_one_offer_ && files_.empty()) files_.close();
}

void UserProgram::reload() {
  hand_over();
  if (offer_.variables != started_with_) {
    warn_once({.summary = "a running program cannot be given a new environment, so it keeps the old values",
               .hint = "hand the value over as a file, or have the program restarted"});
  }
  child_->send(offer_.settings.reload_signal);
}

void UserProgram::ask_to_stop(std::optional<ReceivedSignal> received) {
  const std::optional<int>& own = offer_.settings.stop_signal;
  pass_on(own ? ReceivedSignal{*own} : received.value_or(ReceivedSignal{SIGTERM}));
}

void UserProgram::kill() {
  if (child_) child_->send(SIGKILL);
}

void UserProgram::pass_on(const ReceivedSignal& signal) {
  if (child_) child_->pass_on(signal);
}

bool UserProgram::reap() {
  const std::optional<int> status = child_ ? child_->reap() : std::nullopt;
  if (status) status_ = status;
  return status.has_value();
}

/// The program's own writes went to us and succeeded, so it has seen neither a full disk nor the masking.
void UserProgram::finish() {
  const OutputFaults faults = [&] {
    const Pause pause;
    return child_->finish_output();
  }();
  const auto spoil_output = [&](const Diagnostic& cause) {
    report_(cause);
    output_is_spoilt_ = true;
  };
  if (faults.loss) spoil_output(*faults.loss);
  if (offer_.settings.masking != Masking::kIfLog) return;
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

void UserProgram::warn_once(Diagnostic warning) {
  warning.severity = Severity::kWarning;
  if (warned_.insert(warning.summary.view()).second) report_(warning);
}

}  // namespace inlay::exec
