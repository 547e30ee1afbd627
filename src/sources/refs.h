#pragma once
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/functional.h"
#include "value/reader.h"

/// What `inlay refs` works from: the calls of a file, and the policies that they need.
namespace inlay::sources {

class Services;

/// In the path or a parameter of a reference that is only listed, this word stands for a part that is not known.
inline constexpr std::string_view kUnknownPart = "inlay_unknown_part";

/// A call that would read a source.
struct ListedCall {
  /// A `*` in its path, and a `?` for a parameter, stand for what is secret or not known yet.
  Reference reference;
  /// The stretches of the path around each `*`. There is just one when the whole path is known.
  std::vector<std::string> path_parts;
  /// Whether an argument comes from another reference's answer.
  bool dependent = false;
  Range where;
  /// The fields that the file takes from the answer by name.
  std::set<std::string> fields;

  bool path_known() const { return path_parts.size() == 1; }
};

/// Something that inlay cannot look into, and that may read a source.
struct Unseen {
  Range where;
  std::string reason;
};

/// What a listing finds beside the calls.
struct ListingNotes {
  std::vector<Unseen> unseen;
  /// The local files that were read.
  std::set<std::string> files;
};

/// Evaluates once, reading no source, and gives every call that may read one, in the order of their places.
std::vector<ListedCall> list_calls(FunctionRef<void(Reader&)> evaluate, ListingNotes* notes = nullptr);

/// Tells the Reader of `list_calls` that a text was not looked into. Any other Reader ignores it.
void note_unseen(Reader& reader, const std::string& file, std::string_view reason);

/// A task, as far as that decides what the cluster may read for it.
struct Workload {
  std::string name_space;
  std::string job;
  std::string group;
  std::string task;
  bool has_vault_block = false;
  /// The settings of that block. `vault_policies` counts only before Nomad 1.10.
  std::string vault_role;
  std::string vault_namespace;
  std::vector<std::string> vault_policies;

  auto operator<=>(const Workload&) const = default;
};

/// What running a job asks of a Nomad token, beyond submitting and reading it. In a name, `*` is a part not known yet.
struct JobNeeds {
  /// The namespace is empty if the job names none.
  std::string name_space;
  /// The pattern of the variables that carry the job's secrets. It is empty if none does.
  std::string variables;
  /// The variables of the job's present tasks.
  std::set<std::string> task_variables;
  std::set<std::string> read_host_volumes;
  std::set<std::string> written_host_volumes;
  bool mounts_csi_volumes = false;
  bool registers_csi_plugins = false;
  /// Whether the job is already in the form that Nomad's API takes.
  bool is_parsed = false;
};

/// What `refs -policy` asks of one service.
struct PolicyRequest {
  Services& services;
  std::string cluster;
  /// The calls to that service and cluster which the token makes.
  std::vector<ListedCall> calls;
  /// The flags that were given, in order, each with its value.
  std::vector<std::pair<std::string, std::string>> flags;
  /// The jobs that the token also runs.
  std::vector<JobNeeds> jobs;
  /// The keys of the SOPS files that are decrypted, of every kind, as a user would write them.
  std::set<std::string> sops_keys;
};

/// The least policy that lets a token make some calls.
struct PolicyText {
  /// The policy, as the service takes it.
  std::string text;
  /// Each says where the policy is wider or narrower than the calls need, or rests on a guess.
  std::vector<Diagnostic> warnings;
  /// The calls that got no rule, though they need one.
  std::vector<ListedCall> omitted;
  /// Whether lines that start with `#` may follow the text.
  bool takes_comments = true;

  /// Leaves `call` without a rule, and warns of that.
  void omit(Literal summary, const ListedCall& call, Literal hint);
  /// Whether `call` gets a rule: its whole path is known, or `enough` of it. Warns unless the whole path is.
  bool admit(const ListedCall& call, bool enough);
};

using Capabilities = std::set<std::string_view>;

/// Quotes a string for a policy in HCL 1.
std::string policy_string(std::string_view text);
/// Gives `capabilities = ["read"]`.
std::string capabilities_text(const Capabilities& capabilities);

}  // namespace inlay::sources
