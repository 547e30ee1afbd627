#pragma once
#include <string>
#include <vector>

#include "sources/nomad_client.h"
#include "value/value.h"

namespace inlay::sources {

/// What a Nomad token may read. Nomad has no request that asks this, so it is worked out from the token's policies.
class NomadAcl {
 public:
  /// Throws when Nomad gives no answer, or does not know the token.
  explicit NomadAcl(NomadClient& nomad);

  /// False for a workload's identity, and when Nomad would not show a policy.
  bool known() const { return known_; }
  bool may_read_variable(const std::string& name_space, const std::string& path) const;

 private:
  struct Rule {
    /// Each may hold `*`.
    std::string name_space;
    std::string path;
    Value capabilities;
  };

  Value get(NomadClient& nomad, const std::string& path);
  void add(const Value& policy);

  std::vector<Rule> rules_;
  bool known_ = true;
  bool unrestricted_ = false;
};

}  // namespace inlay::sources
