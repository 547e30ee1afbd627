#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/foreign_spelling.h"
#include "sources/kind.h"
#include "sources/nomad_acl.h"
#include "sources/services.h"
#include "sources/source_call.h"

namespace inlay::sources {
namespace {

class NomadVarSource final : public resolve::Source {
 public:
  NomadVarSource(Services& services, const std::string& /*cluster*/) : nomad_(services.settings().nomad()) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    return exchange(
        nomad_.http(), references,
        [&](const Reference& variable) {
          return nomad_.request("GET", "var/" + net::escape_path(variable.path), nomad_.scope_of(variable));
        },
        [&](const Reference& variable, const net::Response& response) { return interpret(variable, response); });
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    using Verdict = resolve::Access::Verdict;
    const NomadAcl acl(nomad_);
    if (!acl.known()) return {references.size(), {Verdict::kUnknown, "Nomad does not show this token's policies"}};
    std::vector<resolve::Access> verdicts;
    for (const Reference& variable : references) {
      const bool allowed = acl.on_variable(namespace_of(variable), variable.path, "read");
      verdicts.push_back(allowed_if(allowed, "read on " + describe(variable)));
    }
    return verdicts;
  }

 private:
  std::string namespace_of(const Reference& variable) const {
    return nomad_.namespace_for(parameter(variable, "namespace"));
  }

  std::string describe(const Reference& variable) const {
    return fmt::format("variable \"{}\" in namespace {}", variable.path, namespace_of(variable));
  }

  resolve::Answer interpret(const Reference& variable, const net::Response& response) const {
    if (response.status == 404 && response.body.starts_with("variable not found")) {
      throw Error({.summary = "no such variable in Nomad",
                   .detail = fmt::format("{} does not exist at {}", describe(variable), nomad_.address()),
                   .hint = "check the path and the namespace, or write it with 'nomad var put'",
                   .cause = Cause::kAbsent});
    }
    if (!response.ok()) throw Error(nomad_.failure(response, describe(variable)));
    const Value items = formats::parse_json(response.body)["Items"];
    if (!items.is_map()) throw Error({.summary = "it holds no items"});
    return {items};
  }

  NomadClient nomad_;
};

Value nomad_var(const call::Call& call) {
  const std::string path = path_argument(call);
  if (!is_variable_path(path)) {
    if (const auto foreign = foreign_spelling({.source = "nomad_var", .path = path})) throw Error(*foreign);
    throw Error({.summary = "not the path of a Nomad variable",
                 .where = call.where(0),
                 .detail = fmt::format("\"{}\"", path),
                 .hint = "Nomad takes up to 128 letters, digits and -_~/, and no dot"});
  }
  return read_field(call, Options(call, {"namespace", "watch"}).reference("nomad_var", path));
}

}  // namespace

Kind nomad_var_kind() {
  return {{.signature = "nomad_var(path: string, item?: string | object, options?: object) -> any",
           .doc = "An item of a Nomad variable, or all its items. Options: `namespace`, `watch`.",
           .example = {R"(nomad_var("apps/web", "api_key"))"},
           .run = nomad_var,
           .marking = call::Marking::kSecretAnswer},
          Shape::kTexts,
          open<NomadVarSource>};
}

}  // namespace inlay::sources
