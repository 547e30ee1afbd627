#include <algorithm>

#include "formats/json.h"
#include "net/url.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/kubeconfig.h"
#include "sources/services.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

class KubernetesSecretSource final : public resolve::Source {
 public:
  KubernetesSecretSource(Services& services, const std::string& cluster)
      : access_(find_kubernetes(services.settings().kubernetes(cluster))), http_(access_.connection) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    return exchange(
        http_, references, [&](const Reference& secret) { return ask(access_.name_of(secret.path)); },
        [&](const Reference& secret, const net::Response& response) {
          return interpret(access_.name_of(secret.path), response);
        });
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    const std::vector<resolve::Result> reviews = exchange(
        http_, references, [&](const Reference& secret) { return review(access_.name_of(secret.path)); },
        [&](const Reference& secret, const net::Response& response) -> resolve::Answer {
          if (!response.ok()) throw Error(failure(access_.name_of(secret.path), response));
          return {Value::boolean(formats::parse_json(response.body)["status"]["allowed"].as_bool())};
        });
    std::vector<resolve::Access> verdicts;
    for (const resolve::Result& result : reviews) {
      if (const auto* failed = std::get_if<Diagnostic>(&result)) throw Error(*failed);
      const bool allowed = std::get<resolve::Answer>(result).value.as_bool();
      verdicts.push_back(allowed_if(allowed, "get on that Secret"));
    }
    return verdicts;
  }

 private:
  static std::string describe(const SecretName& secret) {
    return fmt::format("Secret \"{}\" in namespace {}", secret.name, secret.name_space);
  }

  net::Request ask(const SecretName& secret) const {
    return {.path = fmt::format("/api/v1/namespaces/{}/secrets/{}", net::escape(secret.name_space),
                                net::escape(secret.name)),
            .headers = access_.headers};
  }

  net::Request review(const SecretName& secret) const {
    const Value question = Value::map({{"verb", Value::text("get")},
                                       {"resource", Value::text("secrets")},
                                       {"namespace", Value::text(secret.name_space)},
                                       {"name", Value::text(secret.name)}});
    return {.method = "POST",
            .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            .headers = access_.headers,
            .body = formats::to_json(Value::map({{"spec", Value::map({{"resourceAttributes", question}})}}))};
  }

  resolve::Answer interpret(const SecretName& secret, const net::Response& response) const {
    if (!response.ok()) throw Error(failure(secret, response));
    const Value object = formats::parse_json(response.body);
    if (text_or_empty(object["kind"]) != "Secret") throw Error({.summary = "it is not a Secret"});
    std::vector<Entry> keys;
    for (const Entry& entry : entries_or_none(object["data"])) keys.push_back({entry.key, decoded(entry.value)});
    return {Value::map(std::move(keys))};
  }

  Diagnostic failure(const SecretName& secret, const net::Response& response) const {
    if (response.status == 404 && formats::parse_json(response.body)["details"]["name"].is_text()) {
      return {.summary = "no such Secret in Kubernetes",
              .detail = fmt::format("{} does not exist at {}", describe(secret), http_.address()),
              .hint = "check the namespace and the name",
              .cause = Cause::kAbsent};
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
  return read_field(call, Options(call, {"cluster"}).reference("kubernetes_secret", path));
}

}  // namespace

Kind kubernetes_secret_kind() {
  return {{.signature = "kubernetes_secret(name: string, key?: string | object, options?: object) -> any",
           .doc = "A key of the Kubernetes Secret `NAMESPACE/NAME`, or all its keys. Option: `cluster`.",
           .example = {R"(kubernetes_secret("ops/db", "password"))"},
           .run = kubernetes_secret,
           .marking = call::Marking::kSecretAnswer},
          Shape::kTexts,
          open<KubernetesSecretSource>};
}

}  // namespace inlay::sources
