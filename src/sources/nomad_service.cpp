#include <algorithm>
#include <set>

#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/services.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// An allocation's id, and the name of one of its services.
using Registration = std::pair<std::string, std::string>;

bool has_tag(const Value& entry, const std::string& tag) {
  return tag.empty() ||
         std::ranges::any_of(items_or_none(entry["Tags"]), [&](const Value& own) { return own.as_text() == tag; });
}

Value registration_of(const Value& entry) {
  const auto tags = items_or_none(entry["Tags"]);
  return Value::map({
      {"id", entry["ID"]},
      {"name", entry["ServiceName"]},
      {"address", entry["Address"]},
      {"port", entry["Port"]},
      {"tags", Value::seq({tags.begin(), tags.end()}, SeqKind::kList, Type::string())},
      {"node", entry["NodeID"]},
      {"datacenter", entry["Datacenter"]},
  });
}

class NomadServiceSource final : public resolve::Source {
 public:
  NomadServiceSource(Services& services, const std::string& /*cluster*/) : nomad_(services.settings().nomad()) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    std::vector<resolve::Result> results = registrations(references);
    expect_reply(nomad_.http(), [&] {
      const std::set<Registration> unhealthy = not_passing(references, results);
      for (size_t i = 0; i < references.size(); ++i) {
        auto* answer = std::get_if<resolve::Answer>(&results[i]);
        if (answer == nullptr) continue;
        std::vector<Value> instances;
        for (const Value& entry : answer->value.items()) {
          if (!unhealthy.contains({entry["AllocID"].as_text(), references[i].path}))
            instances.push_back(registration_of(entry));
        }
        answer->value = in_stable_order(std::move(instances));
      }
    });
    return results;
  }

  /// Registrations are not secret, so reading them is the question.
  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    std::vector<resolve::Access> verdicts;
    for (const Reference& service : references) {
      const net::Response response = nomad_.send(ask(service));
      if (!response.ok() && response.status != 403) throw Error(nomad_.failure(response, describe(service)));
      verdicts.push_back(allowed_if(response.ok(), "read-job"));
    }
    return verdicts;
  }

 private:
  static std::string describe(const Reference& service) { return fmt::format("service \"{}\"", service.path); }

  net::Request ask(const Reference& service) const {
    return nomad_.request("GET", "service/" + net::escape(service.path), nomad_.scope_of(service));
  }

  /// Each answer is Nomad's own list, less those that lack the tag.
  std::vector<resolve::Result> registrations(std::span<const Reference> references) {
    return exchange(
        nomad_.http(), references, [&](const Reference& service) { return ask(service); },
        [&](const Reference& service, const net::Response& response) -> resolve::Answer {
          if (!response.ok()) throw Error(nomad_.failure(response, describe(service)));
          const Value all = formats::parse_json(response.body);
          std::vector<Value> tagged;
          for (const Value& entry : all.items()) {
            if (has_tag(entry, parameter(service, "tag"))) tagged.push_back(entry);
          }
          return {Value::seq(std::move(tagged))};
        });
  }

  /// Nomad lists a service whatever its checks say: only the client that runs it knows them. An allocation whose client
  /// gives no answer stays listed, as it does for Nomad's own templates.
  std::set<Registration> not_passing(std::span<const Reference> references,
                                     const std::vector<resolve::Result>& results) {
    std::map<std::string, net::Query> scopes;
    for (size_t i = 0; i < results.size(); ++i) {
      const auto* answer = std::get_if<resolve::Answer>(&results[i]);
      if (answer == nullptr) continue;
      for (const Value& entry : answer->value.items())
        scopes[entry["AllocID"].as_text()] = nomad_.scope_of(references[i]);
    }
    std::vector<std::string> allocations;
    std::vector<net::Request> requests;
    for (const auto& [id, scope] : scopes) {
      allocations.push_back(id);
      requests.push_back(nomad_.request("GET", "client/allocation/" + net::escape(id) + "/checks", scope));
    }
    std::set<Registration> found;
    nomad_.http().send_all(requests, [&](size_t i, const net::Response& response) {
      const Value checks = response.ok() ? formats::parse_json(response.body) : Value();
      for (const Entry& check : entries_or_none(checks)) {
        if (check.value["Status"].as_text() != "success")
          found.emplace(allocations[i], text_or_empty(check.value["Service"]));
      }
    });
    return found;
  }

  NomadClient nomad_;
};

Value nomad_service(const call::Call& call) {
  const Options options(call, {"tag", "min", "namespace", "watch"});
  return read_instances(call, options.reference("nomad_service", path_argument(call)));
}

}  // namespace

Kind nomad_service_kind() {
  return {{.signature = "nomad_service(name: string, options?: object) -> any",
           .doc = "The healthy instances of a Nomad service, in a stable order. Each has `id`, `name`, `address`, "
                  "`port`, `tags`, `node` and `datacenter`. Options: `tag`, `min`, `namespace`, `watch`.",
           .example = {R"(nomad_service("redis", { min = 1 })[0].port)"},
           .run = nomad_service,
           .marking = call::Marking::kPublicAnswer},
          Shape::kInstances,
          open<NomadServiceSource>};
}

}  // namespace inlay::sources
