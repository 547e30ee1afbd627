#include <algorithm>

#include "formats/json.h"
#include "net/url.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/kubeconfig.h"
#include "sources/services.h"
#include "sources/source_call.h"

namespace inlay::sources {
namespace {

class KubernetesSecretSource final : public resolve::Source {
 public:
  KubernetesSecretSource(Services& services, const std::string& cluster)
      : access_(find_kubernetes(services.settings().kubernetes(cluster))), http_(access_.connection) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    return exchange(
        http_, references, [&](const Reference& secret) { return ask(name_of(secret)); },
        [&](const Reference& secret, const net::Response& response) { return interpret(name_of(secret), response); });
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    using Verdict = resolve::Access::Verdict;
    const std::vector<resolve::Result> reviews = exchange(
        http_, references, [&](const Reference& secret) { return review(name_of(secret)); },
        [&](const Reference& secret, const net::Response& response) -> resolve::Answer {
          if (!response.ok()) throw Error(failure(name_of(secret), response));
          return {Value::boolean(formats::parse_json(response.body)["status"]["allowed"].as_bool())};
        });
    std::vector<resolve::Access> verdicts;
    for (const resolve::Result& result : reviews) {
      if (const auto* failed = std::get_if<Diagnostic>(&result)) throw Error(*failed);
      const bool allowed = std::get<resolve::Answer>(result).value.as_bool();
      verdicts.push_back({allowed ? Verdict::kAllowed : Verdict::kDenied, allowed ? "" : "needs get on that Secret"});
    }
    return verdicts;
  }

 private:
  struct Name {
    std::string name_space;
    std::string name;

    std::string describe() const { return fmt::format("Secret \"{}\" in namespace {}", name, name_space); }
  };

  Name name_of(const Reference& secret) const {
    const size_t slash = secret.path.find('/');
    if (slash == std::string::npos) return {access_.name_space, secret.path};
    return {secret.path.substr(0, slash), secret.path.substr(slash + 1)};
  }

  net::Request ask(const Name& secret) const {
    return {.path = fmt::format("/api/v1/namespaces/{}/secrets/{}", net::escape(secret.name_space),
                                net::escape(secret.name)),
            .headers = access_.headers};
  }

  net::Request review(const Name& secret) const {
    const Value question = Value::map({{"verb", Value::text("get")},
                                       {"resource", Value::text("secrets")},
                                       {"namespace", Value::text(secret.name_space)},
                                       {"name", Value::text(secret.name)}});
    return {.method = "POST",
            .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
            .headers = access_.headers,
            .body = formats::to_json(Value::map({{"spec", Value::map({{"resourceAttributes", question}})}}))};
  }

  resolve::Answer interpret(const Name& secret, const net::Response& response) const {
    if (!response.ok()) throw Error(failure(secret, response));
    const Value object = formats::parse_json(response.body);
    if (text_or_empty(object["kind"]) != "Secret") throw Error({.summary = "it is not a Secret"});
    std::vector<Entry> keys;
    for (const Entry& entry : entries_or_none(object["data"])) keys.push_back({entry.key, decoded(entry.value)});
    return {Value::map(std::move(keys))};
  }

  Diagnostic failure(const Name& secret, const net::Response& response) const {
    const auto at_server = [&](std::string_view fact) {
      return fmt::format("{} {} at {}", secret.describe(), fact, http_.address());
    };
    if (response.status == 404 && formats::parse_json(response.body)["details"]["name"].is_text()) {
      return {.summary = "no such Secret in Kubernetes",
              .detail = at_server("does not exist"),
              .hint = "check the namespace and the name",
              .cause = Cause::kAbsent};
    }
    if (response.status == 401) {
      return {.summary = "the Kubernetes credentials are not valid",
              .detail = "they are expired or unknown at " + http_.address(),
              .hint = "check that 'kubectl auth whoami' works",
              .cause = Cause::kUnavailable};
    }
    if (response.status == 403) {
      return {.summary = "Kubernetes denies permission",
              .detail = at_server("is forbidden"),
              .hint = "bind a Role that may get this Secret",
              .cause = Cause::kUnavailable};
    }
    return general_failure("Kubernetes", http_, response, secret.describe());
  }

  KubernetesAccess access_;
  net::Client http_;
};

Value kubernetes_secret(const functions::Call& call) {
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
           .marking = functions::Marking::kSecretAnswer},
          Shape::kTexts,
          open<KubernetesSecretSource>};
}

}  // namespace inlay::sources
