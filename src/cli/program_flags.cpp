#include "cli/program_flags.h"

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "formats/go/duration.h"

namespace inlay::cli {
namespace {

constexpr Flag kProgramFlags[] = {
    {"export", "NAME=EXPRESSION", "Sets a variable to the value of an HCL expression; repeatable"},
    {"export-file", "NAME=EXPRESSION", "Puts the value in a file in memory, and its path in the variable; repeatable"},
    {"env-from", "FILE", "Sets each variable of a dotenv, YAML or JSON file, encrypted or not; repeatable"},
    {"pass-key", "ID", "Hands Ansible the vault password with this id; repeatable"},
    {"pass-env", "NAME", "Hands on a credential that inlay used, such as VAULT_TOKEN; a glob; repeatable"},
    kMaskFlag,
    {"on-change", "none|restart|signal",
     "What a change does to the program (default: none for exec, restart for watch)"},
    {"splay", "DURATION", "Waits a random time, up to this long, before each restart or signal (default: 0s)"},
    {"on-expiry", "stop|restart|signal",
     "What the end of a lease does to the program, if -on-change is none (default: stop)"},
    {"reload-signal", "SIGNAL", "The signal that tells the program of a change (default: SIGHUP)"},
    {"stop-signal", "SIGNAL", "The signal that asks the program to end, for a restart or a stop (default: SIGTERM)"},
    {"stop-timeout", "DURATION", "How long the program may take to end before it is killed (default: 30s)"},
};

/// Each sets a key of the `watch` block: see `cli/flags.cpp`.
constexpr Flag kFollowingFlags[] = {
    {"gather", "DURATION", "Renders once changes have paused for this long; 0s is at once (default: 250ms)"},
    {"poll", "DURATION", "How often to read the sources that cannot announce a change, such as Vault (default: 30s)"},
};

/// The keys of the `exec` block, each under the flag of the same name.
class ProgramOptions {
 public:
  ProgramOptions(const Arguments& arguments, const config::MergedBlock& block) : arguments_(arguments), block_(block) {}

  exec::ProgramSettings settings(const watch::ProgramPolicy& policy) const {
    const bool follows = policy.on_change != watch::Reaction::kNone;
    return {.inherited = block_.setting("inherit_env") ? block_.texts("inherit_env") : std::vector<std::string>{"*"},
            .dropped = block_.texts("drop_env"),
            .passed_credentials = list("pass_env", "pass-env"),
            .output = exec::OutputPaths{block_.text("stdout"), block_.text("stderr")},
            .masking = masking(),
            .may_reload = (follows ? policy.on_change : policy.on_expiry) == watch::Reaction::kSignal,
            .reload_signal = signal("reload_signal"),
            .stop_signal = is_given("stop_signal") ? std::optional(signal("stop_signal")) : std::nullopt,
            .reach = block_.is_true("signal_group") ? exec::SignalReach::kGroup : exec::SignalReach::kProgram};
  }

  watch::ProgramPolicy policy(watch::Reaction usual) const {
    return {
        .on_change = is_given("on_change") ? on_change() : usual,
        .on_expiry = on_expiry(),
        .splay = std::max(formats::parse_duration(block_.text("splay")).value_or(watch::Duration()), watch::Duration()),
        .stop_timeout = stop_timeout()};
  }

  std::vector<std::string> list(std::string_view key, std::string_view flag) const {
    std::vector<std::string> all = block_.texts(key);
    for (std::string& value : arguments_.values(flag)) all.push_back(std::move(value));
    return all;
  }

 private:
  static std::string flag_of(const std::string& key) { return replace_all(key, "_", "-"); }

  bool is_given(const std::string& key) const {
    return arguments_.value(flag_of(key)) || (block_.setting(key) && block_.setting(key)->origin() != "default");
  }

  std::string text(const std::string& key) const { return arguments_.value(flag_of(key)).value_or(block_.text(key)); }

  Range where(const std::string& key) const {
    return arguments_.value(flag_of(key)) ? Range() : block_.setting(key)->where();
  }

  int signal(const std::string& key) const { return exec::signal_named(text(key), where(key)); }

  exec::Masking masking() const {
    if (!is_given("mask")) return exec::Masking::kIfLog;
    return arguments_.is_set("mask", block_.is_true("mask")) ? exec::Masking::kOn : exec::Masking::kOff;
  }

  /// Gives the two reactions that both keys take, and `third` for its word.
  std::optional<watch::Reaction> reaction(const std::string& key, std::string_view word, watch::Reaction third) const {
    if (text(key) == "restart") return watch::Reaction::kRestart;
    if (text(key) == "signal") return watch::Reaction::kSignal;
    return text(key) == word ? std::optional(third) : std::nullopt;
  }

  watch::Reaction on_change() const {
    if (const auto chosen = reaction("on_change", "none", watch::Reaction::kNone)) return *chosen;
    throw Error({.summary = "unknown action for a change",
                 .where = where("on_change"),
                 .detail = text("on_change"),
                 .hint = "choose restart, signal or none"});
  }

  watch::Reaction on_expiry() const {
    if (const auto chosen = reaction("on_expiry", "stop", watch::Reaction::kStop)) return *chosen;
    throw Error({.summary = "unknown action for an expiring lease",
                 .where = where("on_expiry"),
                 .detail = text("on_expiry"),
                 .hint = "choose restart, signal or stop"});
  }

  watch::Duration stop_timeout() const {
    // A clock can add a year, and no stop takes longer.
    constexpr watch::Duration kLongest = std::chrono::years(1);
    if (const auto timeout = formats::parse_duration(text("stop_timeout"))) return std::min(*timeout, kLongest);
    throw Error({.summary = "-stop-timeout is not a duration", .hint = "write it like 30s or 1m30s"});
  }

  const Arguments& arguments_;
  config::MergedBlock block_;
};

}  // namespace

FlagGroup program_flags() { return {"The program", kProgramFlags}; }

FlagGroup following_flags() { return {"Following changes", kFollowingFlags}; }

std::vector<std::string> program_words(const Arguments& arguments, const config::Configuration& configuration) {
  if (!arguments.operands().empty()) return arguments.operands();
  const config::MergedBlock block = *configuration.root().block("exec");
  std::vector<std::string> words = block.texts("command");
  if (!words.empty() && words.front().find('/') != std::string::npos) {
    words.front() = path_from(block.setting("command")->folder(), words.front());
  }
  return words;
}

ProgramSetup::ProgramSetup(const Arguments& arguments)
    : arguments_(arguments),
      session_(session_options(arguments)),
      settings_(config::watch_settings(session_.configuration())) {}

void ProgramSetup::add_program(exec::UserProgram& program, watch::Reaction usual) {
  const ProgramOptions options(arguments_, *session_.configuration().root().block("exec"));
  values_.emplace(session_, project::ExecOptions{data_options(arguments_), arguments_.values("env-from"),
                                                 arguments_.values("export"), arguments_.values("export-file")});
  const watch::ProgramPolicy policy = options.policy(usual);
  watch::ProgramRecipe recipe{.settings = options.settings(policy),
                              .policy = policy,
                              .evaluate = [this](Reader& reader) { return values_->evaluate(reader); },
                              .forget_texts = [this] { values_->forget_texts(); }};
  recipe.settings.argv = program_words(arguments_, session_.configuration());
  for (const std::string& id : options.list("pass_keys", "pass-key")) {
    recipe.settings.passwords.emplace_back(id, session_.keyring().password(id));
  }
  program_.emplace(std::move(recipe), program);
}

}  // namespace inlay::cli
