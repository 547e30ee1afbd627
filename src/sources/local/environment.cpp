// The source `env`: a variable of inlay's own environment.
#include "base/functional.h"
#include "base/strings.h"
#include "sources/local/local.h"

namespace inlay::sources {
namespace {

/// A CI system gives an empty variable for a secret that it lacks or withholds, so empty counts as absent.
resolve::Result read_environment_variable(const Reference& reference) {
  if (const std::optional<std::string> value = environment(reference.path.c_str())) {
    return resolve::SourceAnswer{Value::text(*value)};
  }
  return Diagnostic{.summary = "an environment variable is empty or not set",
                    .detail = reference.path,
                    .hint = "export it, or give a default with try(..., DEFAULT)",
                    .cause = Cause::kAbsent};
}

std::vector<resolve::Result> read_environment_variables(ServiceClient& /*client*/, References references) {
  return vector_of<resolve::Result>(references, [](const Reference& one) { return read_environment_variable(one); });
}

std::unique_ptr<ServiceClient> connect_environment(Services& /*services*/, const ClusterBlock& /*block*/) {
  return std::make_unique<ServiceClient>();
}

Value env(const call::Call& call) {
  const std::string& name = call.text(0);
  if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
    throw Error({.summary = "not the name of an environment variable",
                 .where = call.where(0),
                 .hint = R"(give the name alone, like env("DB_PASSWORD"))",
                 .cause = Cause::kMistake});
  }
  return call.read({.source = "env", .path = name});
}

/// `job` looks at this list.
constexpr SettingRow kEnvironmentSettings[] = {
    {.key = "allow_env",
     .doc = "A job may read these environment variables with `env()`, and no others.",
     .type = SettingType::kList}};
constexpr const Kind* kEnvironmentKinds[] = {&kEnvironmentKind};

}  // namespace

const Service kEnvironmentService = {
    .name = "env",
    .block = BlockForm::kTopLevel,
    .settings = kEnvironmentSettings,
    .kinds = kEnvironmentKinds,
    .connect = connect_environment,
};

const Kind kEnvironmentKind = {
    .function = {.signature = "env(name: string) -> string",
                 .doc = "A variable of inlay's environment, as a secret. An empty one counts as absent. A job may read "
                        "only the names of `allow_env` and `-allow-env`.",
                 .example = {R"(env("DB_PASSWORD"))"},
                 .run = env,
                 .marking = call::Marking::kSecretAnswer},
    .service = &kEnvironmentService,
    .fetch = read_environment_variables,
};

}  // namespace inlay::sources
