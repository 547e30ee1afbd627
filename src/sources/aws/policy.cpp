// The least IAM policy for some calls.
#include "base/strings.h"
#include "formats/json.h"
#include "sources/aws/internal.h"
#include "sources/exchange.h"
#include "sources/refs.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// The resources that each list of actions is allowed on.
using IamRules = std::map<std::vector<std::string>, std::set<std::string>>;

/// Gives the call's path with `*` for what is not known. IAM's own special characters are escaped.
std::string resource_pattern(const ListedCall& call) {
  const auto escaped = [](const std::string& part) {
    return replace_all(replace_all(replace_all(part, "$", "${$}"), "*", "${*}"), "?", "${?}");
  };
  return join(vector_of<std::string>(call.path_parts, escaped), "*");
}

std::string arn_start(const AwsProduct& product, const std::string& region) {
  const bool is_known = !region.empty() && is_alphanumeric_or(region, "-");
  return fmt::format("arn:{}:{}:{}:*:", aws_partition(region), product.name, is_known ? region : "*");
}

void add_secret_rules(const ListedCall& call, const std::string& region, IamRules& rules) {
  const std::string name = resource_pattern(call);
  std::set<std::string>& secrets = rules[{"secretsmanager:GetSecretValue"}];
  if (&kind_of(call.reference) == &kAwsSecretsKind) {
    secrets.insert(arn_start(kSecretsManager, region) + "secret:" + name + "*");
    rules[{"secretsmanager:ListSecrets"}].insert("*");
  } else if (name.starts_with("arn:")) {
    secrets.insert({name, name + "-??????"});  // A call may leave out the six random characters that end an ARN.
  } else {
    secrets.insert(arn_start(kSecretsManager, region) + "secret:" + name + "-??????");
  }
}

void add_parameter_rules(const ListedCall& call, const std::string& region, IamRules& rules) {
  const std::string name = resource_pattern(call);
  std::string arn = name.starts_with("arn:")
                        ? name
                        : fmt::format("{}parameter/{}", arn_start(kParameterStore, region), trim(name, "/"));
  if (&kind_of(call.reference) == &kAwsParametersKind) {
    rules[{"ssm:GetParametersByPath"}].insert({arn, arn + "/*"});
    return;
  }
  arn.resize(std::min(arn.find(':', arn.find('/')), arn.size()));  // A version or a label is no part of the ARN.
  rules[{"ssm:GetParameter", "ssm:GetParameters"}].insert(arn);
}

Value statement(const std::vector<std::string>& actions, const std::set<std::string>& resources) {
  return Value::map({{"Effect", Value::text("Allow")},
                     {"Action", list_of_texts(actions)},
                     {"Resource", list_of_texts({resources.begin(), resources.end()})}});
}

/// A key with a role needs only that role here. IAM takes no alias as a resource, so one gets a statement of its own.
void add_key_rules(const std::string& key, IamRules& rules, std::vector<Value>& statements) {
  if (region_of_arn(key).empty() || !is_alphanumeric_or(key, ":/+=,.@_-")) return;
  const size_t alias = key.find(":alias/");
  if (const size_t role = key.find("+arn:"); role != std::string::npos) {
    rules[{"sts:AssumeRole"}].insert(key.substr(role + 1));
  } else if (alias == std::string::npos) {
    rules[{"kms:Decrypt"}].insert(key);
  } else {
    const Value named = Value::map({{"kms:RequestAlias", Value::text(key.substr(alias + 1))}});
    statements.push_back(with_entry(statement({"kms:Decrypt"}, {key.substr(0, alias) + ":key/*"}), "Condition",
                                    Value::map({{"StringEquals", named}})));
  }
}

}  // namespace

PolicyText aws_policy(const PolicyRequest& request) {
  PolicyText policy;
  IamRules rules;
  for (const ListedCall& call : request.calls) {
    if (!policy.admit(call, !trim(call.path_parts.front(), "/").empty())) continue;
    const std::string region = first_given({parameter(call.reference, "region"), known_setting(request, "region")});
    const Kind* kind = &kind_of(call.reference);
    const bool is_parameter = kind == &kAwsParameterKind || kind == &kAwsParametersKind;
    (is_parameter ? add_parameter_rules : add_secret_rules)(call, region, rules);
  }
  std::vector<Value> statements;
  for (const std::string& key : request.sops_keys) add_key_rules(key, rules, statements);
  for (const auto& [actions, resources] : rules) statements.push_back(statement(actions, resources));
  if (statements.empty()) return policy;

  const Value document =
      Value::map({{"Version", Value::text("2012-10-17")}, {"Statement", Value::seq(std::move(statements))}});
  policy.text = formats::to_json(document, {.indent = 2}) + "\n";
  policy.takes_comments = false;
  return policy;
}

}  // namespace inlay::sources
