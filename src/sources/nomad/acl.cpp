// Nomad's ACLs: what a token may do, and what a task may.
#include <algorithm>
#include <iterator>
#include <limits>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/nomad/nomad.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// What a Nomad token may do. Nomad has no request that asks this, so it is worked out from the token's policies.
class NomadAcl {
 public:
  /// Throws when Nomad gives no answer, or does not know the token.
  explicit NomadAcl(NomadClient& nomad);
  explicit NomadAcl(std::span<const Value> policies) {
    for (const Value& policy : policies) add(policy);
  }

  bool is_off() const { return is_off_; }
  bool is_management() const { return unrestricted_ && !is_off_; }

  /// Whether the policies are known. They are not for a workload's identity, or if Nomad would not show a policy.
  bool known() const { return known_; }
  bool in_namespace(const std::string& name_space, std::string_view capability) const;
  bool on_variable(const std::string& name_space, const std::string& path, std::string_view capability) const;
  bool on_host_volume(const std::string& name, std::string_view capability) const;
  bool reads_plugins() const { return unrestricted_ || (reads_plugins_ && !denies_plugins_); }

 private:
  struct Rule {
    /// Both names may hold `*`. A name is empty in a kind of rule that has none.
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
  bool is_off_ = false;
};

/// In a policy only `*` is special.
bool matches(const std::string& pattern, const std::string& text) {
  return glob_matches(replace_all(replace_all(pattern, "[", "[[]"), "?", "[?]"), text);
}

/// Nomad obeys the exact rule, or else the pattern whose stars stand for the fewest characters.
size_t distance(const std::string& pattern, const std::string& text) {
  const auto stars = static_cast<size_t>(std::ranges::count(pattern, '*'));
  return stars == 0 ? 0 : 1 + text.size() + stars - pattern.size();
}

bool has(const Value& capabilities, std::string_view name) {
  return std::ranges::any_of(items_or_none(capabilities), [&](const Value& held) { return held.as_text() == name; });
}

NomadAcl::NomadAcl(NomadClient& nomad) {
  const net::HttpResponse self = nomad.send(nomad.request("GET", "acl/token/self"));
  unrestricted_ = is_off_ = body_has(self, "ACL support disabled") && !self.ok();
  if (unrestricted_) return;
  if (!self.ok()) throw Error(nomad.failure(self, "the token's own description"));
  expect_reply(nomad.http(), [&] {
    const Value token = formats::parse_json(self.body);
    const std::string type = text_or_empty(token["Type"]);
    is_off_ = text_or_empty(token["AccessorID"]) == "acls-disabled";
    unrestricted_ = type == "management" || is_off_;
    known_ = unrestricted_ || type == "client";
    if (type != "client") return;
    for (const Value& name : items_or_none(token["Policies"])) add(get(nomad, "acl/policy/" + name.as_text()));
    for (const Value& link : items_or_none(token["Roles"])) {
      const Value role = get(nomad, "acl/role/" + link["ID"].as_text());
      for (const Value& policy : items_or_none(role["Policies"]))
        add(get(nomad, "acl/policy/" + policy["Name"].as_text()));
    }
  });
}

/// Gives null for a policy or a role that does not exist, and so grants nothing.
Value NomadAcl::get(NomadClient& nomad, const std::string& path) {
  const net::HttpResponse response = nomad.send(nomad.request("GET", net::escape_path(path)));
  if (!response.ok() && response.status != 404) known_ = false;
  return response.ok() ? formats::parse_json(response.body) : Value();
}

void NomadAcl::add(const Value& policy) {
  if (policy.is_map() && !policy["RulesJSON"].is_map()) known_ = false;
  const Value& rules = policy["RulesJSON"];
  for (const Value& name_space : items_or_none(rules["Namespaces"])) {
    namespaces_.push_back({name_space["Name"].as_text(), "", name_space["Capabilities"]});
    for (const Value& path : items_or_none(name_space["Variables"]["Paths"])) {
      variables_.push_back({name_space["Name"].as_text(), path["PathSpec"].as_text(), path["Capabilities"]});
    }
  }
  for (const Value& volume : items_or_none(rules["HostVolumes"])) {
    host_volumes_.push_back({"", volume["Name"].as_text(), volume["Capabilities"]});
  }
  const std::string plugins = text_or_empty(rules["Plugin"]["Policy"]);
  reads_plugins_ = reads_plugins_ || plugins == "read" || plugins == "write";
  denies_plugins_ = denies_plugins_ || plugins == "deny";
}

bool NomadAcl::in_namespace(const std::string& name_space, std::string_view capability) const {
  return grants(namespaces_, name_space, "", capability);
}

bool NomadAcl::on_variable(const std::string& name_space, const std::string& path, std::string_view capability) const {
  return grants(variables_, name_space, path, capability);
}

bool NomadAcl::on_host_volume(const std::string& name, std::string_view capability) const {
  return grants(host_volumes_, "", name, capability);
}

bool NomadAcl::grants(const std::vector<Rule>& rules, const std::string& name_space, const std::string& name,
                      std::string_view capability) const {
  if (unrestricted_) return true;
  size_t closest = std::numeric_limits<size_t>::max();
  bool granted = false;
  bool denied = false;
  for (const Rule& rule : rules) {
    if (!matches(rule.name_space, name_space) || !matches(rule.name, name)) continue;
    const size_t how_far = distance(rule.name_space + rule.name, name_space + name);
    if (how_far > closest) continue;
    if (how_far < closest) granted = denied = false;
    closest = how_far;
    granted = granted || has(rule.capabilities, capability);
    denied = denied || has(rule.capabilities, "deny");
  }
  return granted && !denied;
}

/// Gives what `acl` lacks to run a job in `name_space`, each as a policy would spell it.
std::vector<std::string> lacking_to_run(const NomadAcl& acl, const std::string& name_space, const JobNeeds& job) {
  std::vector<std::string> lacking;
  const auto has = [&](std::string_view capability) { return acl.in_namespace(name_space, capability); };
  const auto need = [&](bool held, std::string what) {
    if (!held) lacking.push_back(std::move(what));
  };
  need(has("submit-job") || has("register-job"), "submit-job");
  need(has("submit-job") || !has("register-job") || has("parse-job") || job.is_parsed, "parse-job");
  need(has("read-job"), "read-job");
  need(!job.mounts_csi_volumes || has("csi-mount-volume"), "csi-mount-volume");
  need(!job.mounts_csi_volumes || acl.reads_plugins(), R"(plugin { policy = "read" })");
  need(!job.registers_csi_plugins || has("csi-register-plugin"), "csi-register-plugin");
  for (const std::string& path : job.task_variables) {
    for (const std::string_view capability : {"read", "write"}) {
      need(acl.on_variable(name_space, path, capability), fmt::format("{} on the variable {}", capability, path));
    }
  }
  for (const std::string& name : job.read_host_volumes) {
    need(acl.on_host_volume(name, "mount-readonly") || acl.on_host_volume(name, "mount-readwrite"),
         "mount-readonly on the host volume " + name);
  }
  for (const std::string& name : job.written_host_volumes) {
    need(acl.on_host_volume(name, "mount-readwrite"), "mount-readwrite on the host volume " + name);
  }
  return lacking;
}

resolve::ReadPermission hidden_policies() {
  return {resolve::ReadPermission::Verdict::kUnknown, "Nomad does not show this token's policies"};
}

}  // namespace

resolve::ReadPermission check_job_run(NomadClient& nomad, const JobNeeds& job) {
  const std::string name_space = nomad.namespace_for(job.name_space);
  const NomadAcl acl(nomad);
  if (!acl.known()) return hidden_policies();
  const std::vector<std::string> lacking = lacking_to_run(acl, name_space, job);
  if (lacking.empty()) return {resolve::ReadPermission::Verdict::kAllowed};
  return {resolve::ReadPermission::Verdict::kDenied,
          fmt::format("in the namespace {}, needs {}", name_space, join(lacking, ", "))};
}

std::vector<resolve::ReadPermission> check_variables(ServiceClient& client, References variables) {
  auto& nomad = client.as<NomadClient>();
  const NomadAcl acl(nomad);
  if (!acl.known()) return {variables.size(), hidden_policies()};
  std::vector<resolve::ReadPermission> verdicts;
  for (const Reference& variable : variables) {
    const bool allowed = acl.on_variable(nomad.namespace_for(parameter(variable, "namespace")), variable.path, "read");
    verdicts.push_back(allowed_if(allowed, "read on " + nomad.describe_variable(variable)));
  }
  return verdicts;
}

bool is_tasks_own_variable(const Workload& task, const std::string& name_space, std::string_view path) {
  const std::string own = fmt::format("nomad/jobs/{}/{}/{}", task.job, task.group, task.task);
  const std::string job = "nomad/jobs/" + task.job;
  return name_space == task.name_space &&
         (path == "nomad/jobs" || path == job || path == job + "/" + task.group || path == own);
}

void TaskPolicies::load() {
  const NomadAcl own(nomad_);
  state_ = own.is_off() ? State::kOff : State::kHidden;
  // Any other token is shown its own policies alone.
  if (!own.is_management()) return;
  const auto get = [&](const std::string& path) {
    const net::HttpResponse response = nomad_.send(nomad_.request("GET", net::escape_path(path)));
    if (!response.ok()) throw Error(nomad_.failure(response, "the policies of tasks"));
    return json_reply(nomad_.http(), response);
  };
  const Value listed = get("acl/policies");
  for (const Value& stub : items_or_none(listed)) {
    // Before 1.10 the list does not say which are for jobs.
    if (stub.find("JobACL") != nullptr && stub["JobACL"].is_null()) continue;
    const Value policy = get("acl/policy/" + stub["Name"].as_text());
    if (!text_or_empty(policy["JobACL"]["Namespace"]).empty()) policies_.push_back(policy);
  }
  state_ = State::kKnown;
}

resolve::ReadPermission TaskPolicies::check(const Workload& task, const std::string& name_space,
                                            const std::string& path, std::string_view capability) {
  using Verdict = resolve::ReadPermission::Verdict;
  if (is_tasks_own_variable(task, name_space, path)) return {Verdict::kAllowed};
  if (state_ == State::kNotLoaded) load();
  if (state_ == State::kOff) return {Verdict::kAllowed};
  std::vector<Value> attached;
  std::ranges::copy_if(policies_, std::back_inserter(attached), [&](const Value& policy) {
    const auto fits = [&](std::string_view key, const std::string& own) {
      return text_or_empty(policy["JobACL"][key]).empty() || policy["JobACL"][key].as_text() == own;
    };
    return fits("Namespace", task.name_space) && fits("JobID", task.job) && fits("Group", task.group) &&
           fits("Task", task.task);
  });
  const NomadAcl acl(attached);
  if (state_ == State::kHidden || !acl.known())
    return {Verdict::kUnknown, "only a management token sees the policies of tasks"};
  return allowed_if(acl.on_variable(name_space, path, capability),
                    fmt::format("a policy for its job with {} on the variable \"{}\"", capability, path));
}

}  // namespace inlay::sources
