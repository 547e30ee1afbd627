#include "formats/json.h"
#include "sources/consul_client.h"
#include "sources/exchange.h"
#include "sources/foreign_spelling.h"
#include "sources/kind.h"
#include "sources/services.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

using Verdict = resolve::Access::Verdict;

Value instance_of(const Value& entry) {
  const Value& service = entry["Service"];
  const Value& node = entry["Node"];
  const auto tags = items_or_none(service["Tags"]);
  const auto meta = entries_or_none(service["Meta"]);
  return Value::map({
      {"id", service["ID"]},
      {"name", service["Service"]},
      {"address", text_or_empty(service["Address"]).empty() ? node["Address"] : service["Address"]},
      {"port", service["Port"].is_null() ? Value::integer(0) : service["Port"]},
      {"tags", Value::seq({tags.begin(), tags.end()}, SeqKind::kList, Type::string())},
      {"node", node["Node"]},
      {"datacenter", Value::text(text_or_empty(node["Datacenter"]))},
      {"meta", Value::map({meta.begin(), meta.end()}, MapKind::kMap, Type::string())},
  });
}

class ConsulServiceSource final : public resolve::Source {
 public:
  ConsulServiceSource(Services& services, const std::string& cluster) : consul_(services.settings().consul(cluster)) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    std::vector<resolve::Result> results = exchange(
        consul_.http(), references, [&](const Reference& service) { return ask(service); },
        [&](const Reference& service, const net::Response& response) { return interpret(service, response); });
    for (size_t i = 0; i < references.size(); ++i) {
      const auto* answer = std::get_if<resolve::Answer>(&results[i]);
      if (answer == nullptr || !answer->value.items().empty()) continue;
      if (std::optional<Diagnostic> failure = why_empty(references[i])) results[i] = *std::move(failure);
    }
    return results;
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    std::vector<ConsulClient::Resource> resources;
    for (const Reference& service : references) resources.push_back({"service", service.path});
    resources.push_back({"node", ""});
    std::vector<resolve::Access> verdicts = consul_.check(resources);
    const bool nodes_denied = verdicts.back().verdict == Verdict::kDenied;
    verdicts.pop_back();
    for (size_t i = 0; i < references.size(); ++i) {
      if (nodes_denied && verdicts[i].verdict == Verdict::kAllowed && !consul_.accepts_partial(references[i]))
        verdicts[i] = {Verdict::kDenied, "needs read on node_prefix \"\""};
    }
    return verdicts;
  }

 private:
  static std::string describe(const Reference& service) { return fmt::format("service \"{}\"", service.path); }

  /// Nothing when the service really has no healthy instance. A forbidden or misspelt one looks the same.
  std::optional<Diagnostic> why_empty(const Reference& service) {
    if (std::optional<Diagnostic> foreign = foreign_spelling(service); foreign && !is_registered(service))
      return foreign;
    const resolve::Access access = check({&service, 1}).front();
    if (access.verdict != Verdict::kDenied) return std::nullopt;
    Diagnostic denial = consul_.failure({.status = 403}, describe(service));
    denial.detail += ": the token " + access.reason;
    return denial;
  }

  /// Whether it has any instance, healthy or not.
  bool is_registered(const Reference& service) {
    const net::Response response = consul_.http().send(consul_.request(service, "health/service/" + service.path));
    if (!response.ok()) throw Error(consul_.failure(response, describe(service)));
    bool has_any = ConsulClient::is_filtered(response);
    expect_reply(consul_.http(), [&] { has_any = has_any || !formats::parse_json(response.body).items().empty(); });
    return has_any;
  }

  net::Request ask(const Reference& service) const {
    return consul_.request(service, "health/service/" + service.path,
                           {{"passing", "true"}, {"tag", parameter(service, "tag")}});
  }

  resolve::Answer interpret(const Reference& service, const net::Response& response) const {
    if (!response.ok()) throw Error(consul_.failure(response, describe(service)));
    consul_.expect_whole(service, response, describe(service));
    const Value entries = formats::parse_json(response.body);
    std::vector<Value> instances;
    for (const Value& entry : entries.items()) instances.push_back(instance_of(entry));
    return {in_stable_order(std::move(instances))};
  }

  ConsulClient consul_;
};

Value consul_service(const call::Call& call) {
  const Options options(call, {"tag", "min", "datacenter", "partial", "cluster", "watch"});
  return read_instances(call, options.reference("consul_service", path_argument(call)));
}

}  // namespace

Kind consul_service_kind() {
  return {{.signature = "consul_service(name: string, options?: object) -> any",
           .doc = "The healthy instances of a Consul service, in a stable order. Each has `id`, `name`, `address`, "
                  "`port`, `tags`, `node`, `datacenter` and `meta`. Options: `tag`, `min`, `datacenter`, `partial`, "
                  "`cluster`, `watch`.",
           .example = {R"(consul_service("db", { min = 1 })[0].address)"},
           .run = consul_service,
           .marking = call::Marking::kPublicAnswer},
          Shape::kInstances,
          open<ConsulServiceSource>};
}

}  // namespace inlay::sources
