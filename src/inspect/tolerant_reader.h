#pragma once
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/tree.h"
#include "project/project.h"

namespace inlay::inspect {

/// Whether a source failed only because this run may not look: it lacks a right, a token, a key or an address. That
/// says nothing of the job. An outage or a token that is not valid is no such failure.
bool is_for_want_of_access(const Diagnostic& failure, sources::Services& services, const sources::Service& service,
                           const std::string& cluster);

/// A Reader under which an evaluation goes on to its end. What it may not read, and what fails, becomes an Unknown.
class TolerantReader final : public Reader {
 public:
  enum class State {
    kAnswered,  ///< The source gave a value, or said that it has none.
    kLeft,      ///< The policy leaves it to the cluster or to a later run.
    kUnread,
  };

  struct Read {
    Site site;
    State state;
    /// Why it is unread. That is empty under `-offline`.
    std::string reason;
  };

  struct Rules {
    resolve::FetchPolicy policy;
    /// Nomad is asked in the namespace and region of this job.
    job::Identity job;
    bool is_offline = false;
    /// A service that the job reaches in another namespace than this run does, or null.
    const sources::Service* unread_service = nullptr;
    /// If this is set, it gives the reference to read for the one that a call makes.
    std::function<Reference(Reference)> redirect;
    /// If this is set, it gives the answer as the evaluation is to see it, or nothing to leave it unread.
    std::function<std::optional<Value>(const Reference&, const Value&)> adjust;
  };

  TolerantReader(Reader& round, project::Session& session, Rules rules)
      : round_(round), session_(session), rules_(std::move(rules)) {}

  Value read(const Reference& asked, const Site& site) override;
  Value fail(const Error& error) override;
  Value file(const std::string& path) override { return round_.file(path); }
  Value once(const std::string& key, FunctionRef<Value()> make) override { return round_.once(key, make); }

  /// Whether the evaluation must be made again in the next round.
  bool is_pending() const { return is_pending_; }
  bool has(State state) const;
  /// Each reference, with the first call that asked for it.
  const std::map<Reference, Read>& reads() const { return reads_; }
  /// Whether a call at this offset asked for anything.
  bool was_called_at(const Range& where) const { return offsets_.contains(where.begin); }
  /// Whether a second call asked for the reference.
  bool was_asked_again(const Reference& reference) const { return asked_again_.contains(reference); }
  const std::vector<Diagnostic>& failures() const { return failures_; }

 private:
  Value not_read(const Reference& reference, const Read& read);

  Reader& round_;
  project::Session& session_;
  Rules rules_;
  std::map<Reference, Read> reads_;
  std::set<uint32_t> offsets_;
  std::set<Reference> asked_again_;
  std::vector<Diagnostic> failures_;
  bool is_pending_ = false;
};

}  // namespace inlay::inspect
