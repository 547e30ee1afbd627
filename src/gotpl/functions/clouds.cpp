// inlay's own functions for the clouds' stores and systemd's credentials. Each calls HCL's function of its name.
#include <algorithm>

#include "gotpl/functions/functions.h"
#include "gotpl/functions/support.h"

namespace inlay::gotpl::functions {
namespace {

/// Takes Go's types off an argument, and off the values of a dict of options.
Value without_go_types(const Value& argument) {
  const auto plain = [](const Value& value) { return value.content().marked(value.mark()); };
  refuse_missing(argument);
  return plain(argument).with_parts(plain).marked(argument.mark());
}

Value call_own_source(const Call& call, std::string_view name) {
  const call::Library* sources = state_of(call).inputs.sources;
  if (sources == nullptr) return Value::unknown({.lost_at = call.where()});
  std::vector<Value> arguments = vector_of<Value>(call.arguments(), without_go_types);
  const Value answer = sources->call(*sources->find(name), std::move(arguments), {}, call.where(), call.context());
  return answer.is_map() ? typed(kStringMapType, answer) : answer;
}

constexpr Function own_source(std::string_view signature, std::string_view doc, std::string_view example,
                              Value (*run)(const Call&)) {
  return {.signature = signature, .doc = doc, .example = {example}, .run = run, .marking = Marking::kPublicAnswer};
}

constexpr Function kOwnSourceRows[] = {
    own_source("aws_secretsmanager(name: string, key?: any, options?: any) -> string",
               "A secret of AWS Secrets Manager, or one key of its JSON.", R"(aws_secretsmanager "prod/db" "password")",
               [](const Call& call) { return call_own_source(call, "aws_secretsmanager"); }),
    own_source("aws_secretsmanager_raw(name: string, options?: any) -> string",
               "The whole text or the bytes of such a secret.",
               R"(aws_secretsmanager_raw "prod/db" (sprig_dict "region" "eu-west-1"))",
               [](const Call& call) { return call_own_source(call, "aws_secretsmanager_raw"); }),
    own_source("aws_secretsmanager_all(prefix: string, options?: any) -> map[string]string",
               "The secrets whose names start with `prefix`, by their full names.", R"(aws_secretsmanager_all "prod/")",
               [](const Call& call) { return call_own_source(call, "aws_secretsmanager_all"); }),
    own_source("aws_parameter(name: string, options?: any) -> string", "A value of AWS Parameter Store.",
               R"(aws_parameter "/prod/db/password")",
               [](const Call& call) { return call_own_source(call, "aws_parameter"); }),
    own_source("aws_parameters(path: string, options?: any) -> map[string]string",
               "The values below a path, by the rest of their names.", R"(aws_parameters "/prod/web")",
               [](const Call& call) { return call_own_source(call, "aws_parameters"); }),
    own_source("gcp_secret(name: string, options?: any) -> string", "A secret of Google Secret Manager.",
               R"(gcp_secret "db-password")", [](const Call& call) { return call_own_source(call, "gcp_secret"); }),
    own_source("azure_secret(vault: string, name: string, options?: any) -> string", "A secret of Azure Key Vault.",
               R"(azure_secret "ops" "db-password")",
               [](const Call& call) { return call_own_source(call, "azure_secret"); }),
    own_source("systemd_credential(name: string) -> string", "A credential that systemd has given the service.",
               R"(systemd_credential "db-password")",
               [](const Call& call) { return call_own_source(call, "systemd_credential"); }),
};

}  // namespace

Rows own_source_rows() { return kOwnSourceRows; }

bool is_inlays_own(std::string_view name) { return std::ranges::count(kOwnSourceRows, name, &Function::name) > 0; }

}  // namespace inlay::gotpl::functions
