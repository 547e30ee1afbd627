#pragma once
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "sources/survey.h"
#include "sources/vault_mounts.h"

/// The least policy that lets a token make some calls. Calls to other services are passed over.
namespace inlay::sources {

class NomadAcl;

struct PolicyText {
  /// As the service takes it.
  std::string hcl;
  /// Where it is wider or narrower than what the calls need, or rests on a guess.
  std::vector<Diagnostic> warnings;
};

/// A path under none of `mounts` gets the rules of both KV versions, as if mounted at its first part.
PolicyText vault_policy(std::span<const Mention> mentions, const Mounts& mounts);

PolicyText consul_policy(std::span<const Mention> mentions);

/// What running a job asks of a Nomad token, beyond submitting and reading it. In a name, `*` is a part not known yet.
struct JobNeeds {
  /// The pattern of those that carry the job's secrets; empty if none does.
  std::string variables;
  /// Those of the present tasks.
  std::set<std::string> task_variables;
  std::set<std::string> read_host_volumes;
  std::set<std::string> written_host_volumes;
  bool mounts_csi_volumes = false;
  bool registers_csi_plugins = false;
  /// Whether the job is already in the form that Nomad's API takes.
  bool is_parsed = false;
};

/// What a Nomad token does beside the calls.
struct NomadUse {
  /// For a call that names none.
  std::string name_space;
  /// Empty unless it runs a job.
  std::string job_namespace;
  JobNeeds job;
};

/// What `acl` lacks to run a job in `name_space`, each as a policy would spell it.
std::vector<std::string> lacking_to_run(const NomadAcl& acl, const std::string& name_space, const JobNeeds& job);

PolicyText nomad_policy(std::span<const Mention> mentions, const NomadUse& use);

}  // namespace inlay::sources
