#pragma once
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "files/files.h"
#include "files/inputs.h"
#include "resolve/resolve.h"
#include "watch/planner/timing.h"

/// What the planner asks for, and what it is told. Each action stands before the event that reports its end.
namespace inlay::watch {

/// Orders references so that those which one answer serves are equal: a watcher keeps every value fresh, for one host.
struct ByAnswer {
  bool operator()(const Reference& a, const Reference& b) const {
    const auto key = [](const Reference& one) {
      return std::tie(one.path, one.source, one.cluster, one.params, one.effect, one.connection, one.spelling);
    };
    return key(a) < key(b);
  }
};

using ReferenceSet = std::set<Reference, ByAnswer>;

/// One kind of source, and one of its clusters.
using SourceName = std::pair<std::string, std::string>;

// Answers.

/// The references are of one source.
struct ReadAnswers {
  uint64_t serial = 0;
  std::vector<Reference> references;
};

struct AnswersRead {
  ReadAnswers asked;
  std::vector<resolve::Result> results;
};

/// Answers that were read before the planner began.
struct AnswersKnown {
  std::map<Reference, resolve::Result> results;
};

/// Keeps queries open for just these references of the source, which are in the order of their paths.
struct Subscribe {
  SourceName source;
  std::vector<Reference> references;
};

struct Subscribed {
  SourceName source;
};

/// Says whether a query tells of each change to the references. Those that none covers are polled.
struct CoverageChanged {
  std::vector<Reference> references;
  bool is_covered = false;
};

/// The server of the references' query gives no answer. The query keeps trying, and tells of them all when it is back.
struct ServerAway {
  std::vector<Reference> references;
};

/// A query of the source has ended, or needs other credentials.
struct QueryLost {
  SourceName source;
};

struct PossibleChange {
  Reference reference;
  /// What the server holds, if it said so. It is null for a reference that the server does not list.
  std::optional<Value> value;
};

struct ChangesHeard {
  std::vector<PossibleChange> changes;
  /// When the query was sent.
  Time asked;
};

// Leases and Vault tokens.

/// What Vault grants. `kNever` is for a term that has no end.
struct GrantedTerm {
  Time ends = kNever;
  bool is_renewable = false;
};

struct VaultOutcome {
  GrantedTerm term;
  std::optional<Diagnostic> failure;
  /// Whether the failure is Vault's own refusal, which another try would not change.
  bool is_refusal = false;
};

struct RenewLease {
  Reference reference;
  std::string id;
};

struct LeaseRenewed {
  RenewLease asked;
  VaultOutcome reply;
};

/// An answer that Vault has issued.
struct IssuedAnswer {
  Reference reference;
  Site site;
  resolve::SourceAnswer answer;
};

struct RevokeIssues {
  std::vector<IssuedAnswer> issues;
};

struct LookAtTokens {};

/// What one Vault client knows of its token. It also comes, for every client, before the end of each request.
struct TokenSeen {
  std::string client;
  std::string address;
  /// The number grows with each new token, and is 0 while there is none.
  uint64_t number = 0;
  /// The term is unset until Vault has told it.
  std::optional<GrantedTerm> term;
  bool can_log_in = false;
  bool is_from_file = false;
  bool needs_login = false;
  bool has_new_credentials = false;
  bool risks_lockout = false;
};

struct TendToken {
  enum class Step { kLookUp, kRenew, kLogIn };

  std::string client;
  Step step;
  uint64_t number = 0;
};

struct TokenTended {
  TendToken asked;
  VaultOutcome reply;
};

// Outputs, which are what is made from answers and local files.

/// A managed file has its path as its name.
using OutputName = std::string;
/// The list of the managed files, or the bundle that stands in their place.
inline constexpr const char* kRootOutput = "files";
/// The values of the program.
inline constexpr const char* kProgramOutput = "program";

/// Changes are gathered until they have paused for `pause`, or for `longest` after the first.
struct Gathering {
  Duration pause{};
  Duration longest{};
};

struct OutputSpec {
  OutputName name;
  /// Outputs of different lanes share no action, so that one which runs a slow program holds no other back.
  std::string lane;
  files::Argv on_change;
  /// The path of its template, for the trace.
  std::string source;
  /// An output without a wait of its own gathers with all others.
  std::optional<Gathering> gathering;
  /// Whether its block gives something else than at the last listing.
  bool is_changed = true;
};

/// How far the rendering or the delivery of one output got.
struct OutputResult {
  OutputName name;
  std::shared_ptr<const files::Inputs> inputs;
  /// The answers without which it cannot go on.
  std::vector<Reference> lacking;
  std::shared_ptr<const Error> failure;
  /// For a delivered output that holds something which nothing renews: when to make it again, and when that ends.
  Time due = kNever;
  Time expires = kNever;

  bool is_complete() const { return lacking.empty() && !failure; }
};

/// Renders from the answers at hand. A file's issues are left for its delivery.
struct RenderOutputs {
  std::vector<OutputName> names;
};

struct OutputsRendered {
  std::vector<OutputResult> results;
  /// All managed files, if the list of them was made.
  std::optional<std::vector<OutputSpec>> listing;
};

/// References of which a call takes the server's whole reply, so that any change to that counts.
struct RawViewsUsed {
  std::vector<Reference> references;
};

/// Outputs that share an issue, and so are delivered together or not at all.
using OutputGroup = std::vector<OutputName>;

struct DeliverOutputs {
  std::vector<OutputGroup> groups;
};

struct OwedCommand {
  files::Argv argv;
  /// The place of its first file among all files.
  size_t rank = 0;
};

struct OutputsDelivered {
  std::vector<OutputResult> results;
  std::vector<OwedCommand> commands;
  bool has_changed_files = false;
  bool has_changed_values = false;
};

// Files on this machine.

/// Names all the local files that outputs read.
struct WatchPaths {
  std::set<std::string> paths;
};

/// Looks at each of those files, for the changes of which nothing tells.
struct LookAtPaths {};

struct PathsChanged {
  std::set<std::string> paths;
};

/// Something has touched a managed file that is to be mended at once.
struct ManagedFileTouched {};

/// Compares managed files with what was delivered, and puts back those that are to be.
struct InspectFiles {
  bool is_for_all = false;
};

struct FilesInspected {
  std::vector<OwedCommand> commands;
};

struct SaveState {};

struct RunCommand {
  files::Argv argv;
};

struct CommandEnded {
  files::Argv argv;
  std::optional<Diagnostic> failure;
};

// The program, and the watcher itself.

struct ControlProgram {
  enum class Step { kStart, kReload, kStopForRestart, kStop, kKill };

  Step step;
  /// Whether the end of a lease is the reason.
  bool is_for_lease = false;
};

/// The program has ended, or could not be started.
struct ProgramEnded {};

/// The program was passed a signal that ends programs, so it must not be started again.
struct ProgramToldToEnd {
  /// Whether some programs live on after it, as Java's do after SIGQUIT. Then it counts only for `stop_timeout`.
  bool may_survive = false;
};

struct StopRequested {};

using WatchAction =
    std::variant<ReadAnswers, Subscribe, RenewLease, RevokeIssues, LookAtTokens, TendToken, RenderOutputs,
                 DeliverOutputs, WatchPaths, LookAtPaths, InspectFiles, SaveState, RunCommand, ControlProgram>;
using WatchActions = std::vector<WatchAction>;

}  // namespace inlay::watch
