#include "sources/kubernetes/kubernetes.h"

#include <unistd.h>

#include <algorithm>

#include "base/strings.h"
#include "formats/json.h"
#include "sources/diagnosis.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "sources/watch_query.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// Without `KUBECONFIG` a program would turn to another cluster, so `exec` does not withhold it.
constexpr SettingRow kKubernetesSettings[] = {
    {"kubeconfig",
     "This file describes the cluster. Without it, inlay uses `~/.kube/config`, or else the pod's own service account.",
     SettingType::kPath, "KUBECONFIG"},
    {"context", "inlay uses this context of the file, in place of its current one."},
    {"timeout", kUsualMeaning, SettingType::kDuration},
    {"max_retries", kUsualMeaning, SettingType::kInteger},
};

std::string wait_beyond_version(const std::string& position, std::chrono::seconds longest) {
  return fmt::format("watch=1&resourceVersion={}&timeoutSeconds={}", net::escape(position), longest.count());
}

/// The first request lists one Secret, and each later one waits for one event.
WatchReply read_watch_event(const WatchQuery& /*query*/, const net::HttpResponse& response,
                            const std::string& position) {
  if (!response.ok()) throw Error({.summary = "the watch failed"});
  std::string version = position;
  if (position.empty()) {
    version = formats::parse_json(response.body)["metadata"]["resourceVersion"].as_text();
  } else if (!response.body.empty()) {
    const Value event = formats::parse_json(std::string_view(response.body).substr(0, response.body.find('\n')));
    if (event["type"].as_text() == "ERROR") throw Error({.summary = "the resource version is too old"});
    version = event["object"]["metadata"]["resourceVersion"].as_text();
  }
  return {version, std::hash<std::string>()(version)};
}

constexpr WatchProtocol kSecretWatch = {wait_beyond_version, read_watch_event, net::ResponseEnd::kWithFirstLine,
                                        "Kubernetes does not let inlay watch a Secret, so it is polled",
                                        "add the verbs list and watch to the Role"};

std::string untrusted_file(const Services& services, const ClusterBlock& block) {
  const Range where = block.where("kubeconfig");
  return services.inputs().refuses_programs && where ? where.file->name() : "";
}

class KubernetesClient final : public ServiceClient {
 public:
  explicit KubernetesClient(KubernetesAccess access) : access_(std::move(access)), http_(access_.connection) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) {
    return exchange(
        http_, references, [&](const Reference& secret) { return ask(access_.name_of(secret.path)); },
        [&](const Reference& secret, const net::HttpResponse& response) {
          return interpret(access_.name_of(secret.path), response);
        });
  }

  std::vector<resolve::ReadPermission> check(std::span<const Reference> references) {
    const std::vector<resolve::Result> reviews = exchange(
        http_, references, [&](const Reference& secret) { return review(access_.name_of(secret.path)); },
        [&](const Reference& secret, const net::HttpResponse& response) -> resolve::SourceAnswer {
          if (!response.ok()) throw Error(failure(access_.name_of(secret.path), response));
          return {Value::boolean(formats::parse_json(response.body)["status"]["allowed"].as_bool())};
        });
    std::vector<resolve::ReadPermission> verdicts;
    for (const resolve::Result& result : reviews) {
      if (const auto* failed = std::get_if<Diagnostic>(&result)) throw Error(*failed);
      const bool allowed = std::get<resolve::SourceAnswer>(result).value.as_bool();
      verdicts.push_back(allowed_if(allowed, "get on that Secret"));
    }
    return verdicts;
  }

  std::vector<WatchQuery> watch(References references) const {
    std::vector<WatchQuery> queries;
    for (const Reference& secret : references) {
      const auto [name_space, name] = access_.name_of(secret.path);
      const std::string selector = net::query_text({{"fieldSelector", "metadata.name=" + name}});
      const net::HttpRequest list{
          .path = fmt::format("/api/v1/namespaces/{}/secrets{}", net::escape(name_space), selector),
          .headers = access_.headers};
      queries.push_back({&kSecretWatch, access_.connection, list, {secret}});
    }
    return queries;
  }

 private:
  static std::string describe(const SecretName& secret) {
    return fmt::format("Secret \"{}\" in namespace {}", secret.name, secret.name_space);
  }

  net::HttpRequest ask(const SecretName& secret) const {
    return {.path = fmt::format("/api/v1/namespaces/{}/secrets/{}", net::escape(secret.name_space),
                                net::escape(secret.name)),
            .headers = access_.headers};
  }

  net::HttpRequest review(const SecretName& secret) const {
    const Value question = Value::map({{"verb", Value::text("get")},
                                       {"resource", Value::text("secrets")},
                                       {"namespace", Value::text(secret.name_space)},
                                       {"name", Value::text(secret.name)}});
    return {.method = "POST",
            .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            .headers = access_.headers,
            .body = formats::to_json(Value::map({{"spec", Value::map({{"resourceAttributes", question}})}}))};
  }

  resolve::SourceAnswer interpret(const SecretName& secret, const net::HttpResponse& response) const {
    if (!response.ok()) throw Error(failure(secret, response));
    const Value object = formats::parse_json(response.body);
    if (text_or_empty(object["kind"]) != "Secret") throw Error({.summary = "it is not a Secret"});
    std::vector<Entry> keys;
    for (const Entry& entry : entries_or_none(object["data"])) keys.push_back({entry.key, decoded(entry.value)});
    // The raw view is the whole object, for Ansible's lookup.
    return {.value = Value::map(std::move(keys)), .raw = object};
  }

  Diagnostic failure(const SecretName& secret, const net::HttpResponse& response) const {
    if (response.status == 404 && formats::parse_json(response.body)["details"]["name"].is_text()) {
      return absent_at(http_, "no such Secret in Kubernetes", describe(secret) + " does not exist",
                       "check the namespace and the name");
    }
    if (response.status == 401) {
      return unavailable_at(http_, "the Kubernetes credentials are not valid", "they are expired or unknown",
                            "check that 'kubectl auth whoami' works");
    }
    if (response.status == 403) {
      return unavailable_at(http_, "Kubernetes denies permission", describe(secret) + " is forbidden",
                            "bind a Role that may get this Secret");
    }
    return general_failure("Kubernetes", http_, response, describe(secret));
  }

  KubernetesAccess access_;
  net::Client http_;
};

Value kubernetes_secret(const call::Call& call) {
  const std::string path = path_argument(call);
  if (std::ranges::count(call.text(0), '/') > 1 || path != call.text(0)) {
    throw Error({.summary = "not the name of a Secret",
                 .where = call.where(0),
                 .detail = fmt::format("\"{}\"", call.text(0)),
                 .hint = "write NAMESPACE/NAME, and give the key as the second argument"});
  }
  return read_field(call, make_reference(call, kKubernetesSecretKind, path));
}

std::unique_ptr<ServiceClient> connect_kubernetes(Services& services, const ClusterBlock& block) {
  return std::make_unique<KubernetesClient>(find_kubernetes(services.settings(block), untrusted_file(services, block)));
}

/// `~/.kube/config` names no cluster: it is a default, and its current context may be any.
bool names_kubernetes(const ClusterBlock& block) {
  if (block.where("") || !block.origin("kubeconfig").empty() || !block.origin("context").empty()) return true;
  const std::string usual = environment("HOME").value_or("") + "/.kube/config";
  return environment("KUBERNETES_SERVICE_HOST") && ::access(usual.c_str(), F_OK) != 0;
}

void check_kubernetes(ClusterChecks& checks, const ServiceSettings& settings) {
  const KubernetesAccess access = find_kubernetes(settings, untrusted_file(checks.services(), checks.block()));
  net::Client http(access.connection);
  // Every user who has signed in may ask this, and nobody else.
  const net::HttpResponse response = http.send({.path = "/api", .headers = access.headers});
  const bool is_refused = response.status == 401 || response.status == 403;
  if (!response.ok() && !is_refused) throw Error(general_failure("Kubernetes", http, response, "/api"));
  const Range block = checks.block().where("");
  const std::string usual = block ? block.place() : "the pod";
  checks.server_answers(http, settings.values.contains("kubeconfig") ? settings.text("kubeconfig") : usual);
  if (!is_refused) return checks.add(CheckStatus::kOk, "accepted; the namespace is " + access.name_space);
  checks.add(CheckStatus::kError, "the credentials are missing, expired or unknown",
             "check that 'kubectl auth whoami' works");
}

constexpr OptionRow kSecretOptions[] = {kClusterOption};
constexpr const Kind* kKubernetesKinds[] = {&kKubernetesSecretKind};

}  // namespace

const Service kKubernetesService = {
    .name = "kubernetes",
    .doc = "This block says which cluster `kubernetes_secret` reads from. See docs/sources.md.",
    .settings = kKubernetesSettings,
    .kinds = kKubernetesKinds,
    .connect = connect_kubernetes,
    .diagnose = {check_kubernetes, "KUBECONFIG", "the cluster of ~/.kube/config", names_kubernetes},
};

const Kind kKubernetesSecretKind = {
    .function =
        call::Function{.signature = "kubernetes_secret(name: string, key?: string | object, options?: object) -> any",
                       .doc = "A key of the Kubernetes Secret `NAMESPACE/NAME`, or all its keys. Option: `cluster`.",
                       .example = {R"(kubernetes_secret("ops/db", "password"))"},
                       .run = kubernetes_secret,
                       .marking = call::Marking::kSecretAnswer},
    .service = &kKubernetesService,
    .options = kSecretOptions,
    .fetch = [](ServiceClient& client, References secrets) { return client.as<KubernetesClient>().fetch(secrets); },
    .check = [](ServiceClient& client, References secrets) { return client.as<KubernetesClient>().check(secrets); },
    .watch = [](ServiceClient& client, References secrets) { return client.as<KubernetesClient>().watch(secrets); },
    .mock = {AnswerShape::kTexts},
};

}  // namespace inlay::sources
