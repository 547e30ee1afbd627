#pragma once
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "job/delivery.h"
#include "job/tree.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::job {

/// A stretch of a string, by the way in which it gets to the task.
struct Piece {
  enum class Kind {
    kWritten,  ///< The user wrote it, so Nomad may interpret it.
    kData,     ///< It stands in the job, and must stay text: public data, or an inline secret.
    kStored,   ///< It goes into the task's Nomad Variable.
    kWatched,  ///< The Nomad client reads `placeholder`.
    kRunTime,  ///< `${NAME}` in an environment value; `bytes` is the name.
  };

  Kind kind;
  std::string bytes;
  Mark mark;
  std::shared_ptr<const Placeholder> placeholder;

  /// `needs_template` says whether only a template can bring it to the task.
  bool needs_template() const { return kind == Kind::kStored || kind == Kind::kWatched; }
};

using Pieces = std::vector<Piece>;

inline bool is_plain(const Value& value) { return value.deep_mark().empty() && value.is_wholly_known(); }
/// `is_all_plain` says whether that holds for each label and attribute in `block`, at any depth.
bool is_all_plain(const JobBlock& block);

/// Takes the values of one run apart.
class Splitter {
 public:
  /// Throws if a reference that the cluster reads is itself secret.
  Splitter(Delivery delivery, std::span<const resolve::Use> used);

  Delivery delivery() const { return delivery_; }

  /// `value` is a scalar or an Unknown, for a place where Nomad interprets what starts with `opener`. Throws for one
  /// that the Nomad client cannot work out, or in which the user's own `opener` cannot be told from data.
  Pieces to_pieces(const Value& value, std::string_view opener = "${") const;
  /// `is_unissued` says whether an Unknown is so only because a preview issues nothing, or reads no secret.
  bool is_unissued(const Value& unknown) const;

 private:
  void add_text(const Value& text, std::string_view opener, Pieces& pieces) const;
  void add_marked(std::span<const Segment> marked, std::string_view opener, Pieces& pieces) const;
  Piece unissued(const std::string& identity, Mark mark) const;

  Delivery delivery_;
  bool leaves_issues_ = false;
  bool leaves_reads_ = false;
  bool leaves_watches_ = false;
};

/// `is_unread` says whether the bytes of a piece only stand for what a preview has not issued or read.
bool is_unread(std::string_view bytes);

/// Says that `unknown`, which the cluster reads, is used at `where` or earlier in a way that needs its value.
Diagnostic needed_too_early(const Value& unknown, const Range& where);

/// `it became secret through vault("a") at web.hcl:3:5`
std::string origin_note(Mark mark);

/// A text with each `${NAME}` that a Nomad client would look up as a piece of its own.
Pieces split_run_time_names(std::string_view written);

/// `is_nomads_own_name` says whether a run-time name tells of the allocation or its node.
bool is_nomads_own_name(std::string_view name);

/// A `${NAME}` whose `${` the user did not write, or may not have.
struct FetchedName {
  std::string name;
  Run opener;
};

/// The first in `text` that a Nomad client is likely to fill. `variables` are the names that the task's `env` sets.
std::optional<FetchedName> fetched_name(const Value& text, const std::set<std::string>& variables);

/// Says that the user's own `opener` went through a function together with data of `mark`.
Diagnostic mixed_with_data(std::string_view opener, Mark mark);

/// A warning if data among `pieces` holds one of Nomad's own run-time names, which stays text.
std::optional<Diagnostic> unfilled_name(std::span<const Piece> pieces, const Range& where);

}  // namespace inlay::job
