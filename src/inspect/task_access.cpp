#include "inspect/task_access.h"

#include <algorithm>

#include "sources/consul/consul.h"
#include "sources/exchange.h"
#include "sources/nomad/nomad.h"
#include "sources/vault/roles.h"
#include "sources/vault/vault.h"
#include "value/plain.h"

namespace inlay::inspect {
namespace {

using Verdict = resolve::ReadPermission::Verdict;

void add_cluster_reads(const Value& value, job::Delivery delivery, std::vector<Placeholder>& reads) {
  if (value.is_wholly_known()) return;
  if (value.is_seq()) {
    for (const Value& item : value.items()) add_cluster_reads(item, delivery, reads);
  } else if (value.is_map()) {
    for (const Entry& entry : value.entries()) add_cluster_reads(entry.value, delivery, reads);
  } else if (value.is_unknown()) {
    for (const auto& part : outline_of(value)) {
      const Placeholder* call = std::get_if<Placeholder>(&part);
      if (call != nullptr && job::cluster_reads(call->reference, delivery)) reads.push_back(*call);
    }
  }
}

bool is_of(const sources::Service& service, const Reference& reference) {
  return sources::kind_of(reference).service == &service;
}

std::string namespace_read_by(const sources::Workload& task, const Reference& reference) {
  const std::string own = sources::parameter(reference, "namespace");
  return own.empty() ? task.name_space : own;
}

}  // namespace

job::Identity placed_identity(project::Session& session, const job::Identity& identity) {
  if (!identity.name_space.empty()) return identity;
  try {
    return {identity.id, sources::one_namespace(session.services().block(sources::kNomadService).constant("namespace")),
            identity.region};
  } catch (const Error&) {
    return identity;
  }
}

std::vector<Placeholder> cluster_reads_of(const job::JobBlock& task, job::Delivery delivery) {
  std::vector<Placeholder> reads;
  std::vector<const job::JobBlock*> blocks = {&task};
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (const job::JobAttribute& attribute : blocks[i]->attributes)
      add_cluster_reads(attribute.value, delivery, reads);
    for (const job::JobBlock& inner : blocks[i]->blocks) blocks.push_back(&inner);
  }
  return reads;
}

sources::Workload workload_of(const job::Task& task, const job::Identity& identity, job::Delivery delivery) {
  sources::Workload workload{identity.name_space, identity.id, task.group.name(), task.block.name()};
  const job::JobBlock* vault = task.inherited.within(task.block).vault;
  // inlay adds the block where the task's HCL has the cluster read Vault.
  workload.has_vault_block =
      vault != nullptr || std::ranges::any_of(cluster_reads_of(task.block, delivery), [](const Placeholder& call) {
        return is_of(sources::kVaultService, call.reference);
      });
  if (vault == nullptr) return workload;
  workload.vault_role = vault->text("role");
  workload.vault_namespace = vault->text("namespace");
  if (const job::JobAttribute* policies = vault->attribute_named("policies");
      policies != nullptr && policies->value.is_seq()) {
    for (const Value& name : policies->value.items()) workload.vault_policies.push_back(text_or_empty(name));
  }
  return workload;
}

Reference in_cluster_of(const job::Task& task, Reference reference) {
  const job::Inherited blocks = task.inherited.within(task.block);
  if (is_of(sources::kVaultService, reference) && blocks.vault != nullptr)
    reference.cluster = blocks.vault->text("cluster", kDefaultCluster);
  if (is_of(sources::kConsulService, reference) && blocks.consul != nullptr)
    reference.cluster = blocks.consul->text("cluster", kDefaultCluster);
  return reference;
}

bool needs_no_rule(const sources::Workload& task, const Reference& reference) {
  const sources::Kind* kind = &sources::kind_of(reference);
  const std::string name_space = namespace_read_by(task, reference);
  if (kind == &sources::kNomadServiceKind || kind == &sources::kNomadServicesKind) return name_space == task.name_space;
  return kind == &sources::kNomadVarKind && sources::is_tasks_own_variable(task, name_space, reference.path);
}

resolve::ReadPermission TaskAccess::check(const sources::Workload& task, const Reference& reference) {
  if (needs_no_rule(task, reference)) return {Verdict::kAllowed};
  if (is_of(sources::kVaultService, reference) && !task.has_vault_block)
    return sources::allowed_if(false, "a vault block");
  if (task.name_space.empty() || task.job.empty() || task.group.empty() || task.task.empty())
    return {Verdict::kUnknown, "the task's names are not known yet"};
  if (is_of(sources::kVaultService, reference))
    return ask(sources::kVaultService, [&] { return check_vault(task, reference); });
  if (&sources::kind_of(reference) != &sources::kNomadVarKind)
    return {Verdict::kUnknown, "the workload's token reads it, not yours"};
  return ask(sources::kNomadService, [&] {
    return services_.shared<sources::TaskPolicies>().check(task, namespace_read_by(task, reference), reference.path,
                                                           "read");
  });
}

std::optional<Value> TaskAccess::listed_for(const sources::Workload& task, const Value& variables) {
  std::vector<Value> seen;
  for (const Value& variable : items_or_none(variables)) {
    const Verdict verdict = ask(sources::kNomadService, [&] {
                              return services_.shared<sources::TaskPolicies>().check(
                                  task, variable["Namespace"].as_text(), variable["Path"].as_text(), "list");
                            }).verdict;
    if (verdict == Verdict::kUnknown) return std::nullopt;
    if (verdict == Verdict::kAllowed) seen.push_back(variable);
  }
  return Value::seq(std::move(seen));
}

resolve::ReadPermission TaskAccess::ask(const sources::Service& service,
                                        FunctionRef<resolve::ReadPermission()> question) {
  try {
    if (!failures_.contains(&service)) return question();
  } catch (const Error& error) {
    if (error.cause() != Cause::kUnavailable) return {Verdict::kUnknown, error.what()};
    failures_[&service] = error.what();
  }
  return {Verdict::kUnknown, failures_.at(&service)};
}

resolve::ReadPermission TaskAccess::check_vault(sources::Workload task, const Reference& reference) {
  const Value vault = agents_vault(reference.cluster);
  if (task.vault_role.empty()) task.vault_role = text_or_empty(vault["Role"]);
  const std::string mount = text_or_empty(vault["JWTAuthBackendPath"]);
  return services_.shared<sources::VaultRoles>().check(task, reference, mount.empty() ? "jwt-nomad" : mount);
}

Value TaskAccess::agents_vault(const std::string& cluster) {
  if (!agent_config_) {
    agent_config_.emplace();
    ask(sources::kNomadService, [&]() -> resolve::ReadPermission {
      auto& nomad = services_.shared<sources::NomadClient>();
      const net::HttpResponse response = nomad.send(nomad.request("GET", "agent/self"));
      if (response.ok()) agent_config_ = sources::json_reply(nomad.http(), response)["config"];
      return {Verdict::kAllowed};
    });
  }
  for (const Value& vault : items_or_none((*agent_config_)["Vaults"])) {
    if (text_or_empty(vault["Name"]) == cluster) return vault;
  }
  return {};
}

}  // namespace inlay::inspect
