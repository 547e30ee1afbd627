#pragma once
#include <string>
#include <vector>

#include "sources/nomad_client.h"
#include "value/value.h"

namespace inlay::sources {

/// What a Nomad token may do. Nomad has no request that asks this, so it is worked out from the token's policies.
class NomadAcl {
 public:
  /// Throws when Nomad gives no answer, or does not know the token.
  explicit NomadAcl(NomadClient& nomad);

  /// False for a workload's identity, and when Nomad would not show a policy.
  bool known() const { return known_; }
  bool in_namespace(const std::string& name_space, std::string_view capability) const;
  bool on_variable(const std::string& name_space, const std::string& path, std::string_view capability) const;
  bool on_host_volume(const std::string& name, std::string_view capability) const;
  bool reads_plugins() const { return unrestricted_ || (reads_plugins_ && !denies_plugins_); }

 private:
  struct Rule {
    /// Each may hold `*`, and is empty in a rule of a kind that has none.
    std::string name_space;
    std::string name;
    Value capabilities;
  };

  bool grants(const std::vector<Rule>& rules, const std::string& name_space, const std::string& name,
              std::string_view capability) const;
  Value get(NomadClient& nomad, const std::string& path);
  void add(const Value& policy);

  std::vector<Rule> namespaces_;
  std::vector<Rule> variables_;
  std::vector<Rule> host_volumes_;
  bool reads_plugins_ = false;
  bool denies_plugins_ = false;
  bool known_ = true;
  bool unrestricted_ = false;
};

}  // namespace inlay::sources
