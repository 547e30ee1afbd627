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

/// Evaluates once, reading no source, and gives every call that may read one, in the order of their places.
std::vector<ListedCall> list_calls(FunctionRef<void(Reader&)> evaluate);

/// What running a job asks of a Nomad token, beyond submitting and reading it. In a name, `*` is a part not known yet.
struct JobNeeds {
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
  /// The namespace that the job names, if the file is a job that names one.
  std::string job_namespace;
  /// Set if the token also runs the job.
  std::optional<JobNeeds> job;
};

/// The least policy that lets a token make some calls.
struct PolicyText {
  /// The policy, as the service takes it.
  std::string text;
  /// Each says where the policy is wider or narrower than the calls need, or rests on a guess.
  std::vector<Diagnostic> warnings;

  void warn(Literal summary, const ListedCall& call, Literal hint);
  /// Whether `call` gets a rule: its whole path is known, or `enough` of it. Warns unless the whole path is.
  bool admit(const ListedCall& call, bool enough);
};

using Capabilities = std::set<std::string_view>;

/// Quotes a string for a policy in HCL 1.
std::string policy_string(std::string_view text);
/// Gives `capabilities = ["read"]`.
std::string capabilities_text(const Capabilities& capabilities);

}  // namespace inlay::sources
