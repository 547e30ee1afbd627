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

struct PolicyText {
  /// As the service takes it.
  std::string hcl;
  /// Where it is wider or narrower than what the calls need, or rests on a guess.
  std::vector<Diagnostic> warnings;
};

/// A path under none of `mounts` is taken to be in KV v2, mounted at its first part.
PolicyText vault_policy(std::span<const Mention> mentions, const Mounts& mounts);

PolicyText consul_policy(std::span<const Mention> mentions);

/// What a Nomad token does beside the calls.
struct NomadUse {
  /// For a call that names none.
  std::string name_space;
  /// Empty unless it runs a job.
  std::string job_namespace;
  /// The variables that carry the job's secrets.
  std::set<std::string> job_variables;
};

PolicyText nomad_policy(std::span<const Mention> mentions, const NomadUse& use);

}  // namespace inlay::sources
