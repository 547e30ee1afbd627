// Reads a job in JSON into the syntax tree of HCL, with the place of each value.
#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "formats/json.h"
#include "hcl/hcl.h"
#include "job/job.h"

namespace inlay::job {
namespace {

using formats::hcl1::Item;
using formats::hcl1::Term;

/// How the API spells a block or an attribute, as `json_key` gives it, and how HCL does.
struct ApiSpelling {
  std::string_view api;
  std::string_view hcl;
  bool has_label = false;
};

constexpr ApiSpelling kApiBlocks[] = {{"taskgroups", "group", true},
                                      {"tasks", "task", true},
                                      {"secrets", "secret", true},
                                      {"templates", "template"},
                                      {"artifacts", "artifact"},
                                      {"vault", "vault"},
                                      {"consul", "consul"},
                                      {"periodic", "periodic"},
                                      {"parameterizedjob", "parameterized"},
                                      {"env", "env"},
                                      {"meta", "meta"},
                                      {"config", "config"}};
constexpr ApiSpelling kApiAttributes[] = {{"embeddedtmpl", "data"},          {"sourcepath", "source"},
                                          {"destpath", "destination"},       {"leftdelim", "left_delimiter"},
                                          {"rightdelim", "right_delimiter"}, {"envvars", "env"},
                                          {"metarequired", "meta_required"}, {"metaoptional", "meta_optional"}};

bool has_own_keys(std::string_view block_type) {
  return block_type == "env" || block_type == "meta" || block_type == "config" || block_type == "locals" ||
         block_type == "variables";
}

const Term* member_of(const Term& object, std::string_view key) {
  const auto found = std::ranges::find(object.items, key, [](const Item& item) { return json_key(item.keys[0].text); });
  return found != object.items.end() ? &found->value : nullptr;
}

/// A block is an object, or each object of a list.
std::span<const Term> objects_in(const Term& term) {
  return term.kind == Term::Kind::kList ? std::span(term.elements) : std::span(&term, 1);
}

hcl::ExprPtr made_at(const Range& where, auto node) {
  return std::make_unique<hcl::Expr>(hcl::Expr{std::move(node), where});
}

/// In the API's form a string is a constant. In HCL's it is a template, but for the default of a variable.
enum class JsonStrings { kConstant, kTemplate };

hcl::ExprPtr template_of(const Term& string) {
  try {
    const SourcePtr text = make_source(fmt::format("<the string at {}>", string.where.place()), string.text);
    return made_at(string.where, hcl::Enclosed{hcl::parse_template(text)});
  } catch (Error& error) {
    for (Diagnostic& diagnostic : error.diagnostics()) diagnostic.where = string.where;
    throw;
  }
}

hcl::ExprPtr expression_of(const Term& term, JsonStrings strings) {
  if (term.kind == Term::Kind::kList) {
    hcl::Tuple list;
    for (const Term& element : term.elements) list.items.push_back(expression_of(element, strings));
    return made_at(term.where, std::move(list));
  }
  if (term.kind == Term::Kind::kObject) {
    hcl::ObjectExpr object;
    for (const auto& [keys, value] : term.items) {
      hcl::ExprPtr key = made_at(keys[0].where, hcl::Constant{Value::text(keys[0].text)});
      object.items.push_back({std::move(key), expression_of(value, strings)});
    }
    return made_at(term.where, std::move(object));
  }
  if (term.kind != Term::Kind::kString)
    return made_at(term.where, hcl::Constant{formats::parse_json(term.where.text())});
  const bool has_sequence = term.text.find("${") != std::string::npos || term.text.find("%{") != std::string::npos;
  return strings == JsonStrings::kTemplate && has_sequence ? template_of(term)
                                                           : made_at(term.where, hcl::Constant{Value::text(term.text)});
}

Range opening_of(const Term& object) {
  return Range::of(object.where.file, object.where.begin, object.where.begin + 1);
}

hcl::Block block_of_api(const ApiSpelling& kind, const Term& object, std::string_view label_key = "name") {
  hcl::Block block{.type = std::string(kind.hcl), .where = opening_of(object)};
  const Term* label = member_of(object, label_key);
  if (kind.has_label) block.labels.push_back(label != nullptr ? label->text : "");
  for (const auto& [keys, value] : object.items) {
    if (value.kind == Term::Kind::kNull ||
        (value.kind == Term::Kind::kString && value.text.empty() && !has_own_keys(kind.hcl)))
      continue;
    std::string name = has_own_keys(kind.hcl) ? keys[0].text : json_key(keys[0].text);
    const auto* const inner = std::ranges::find(kApiBlocks, name, &ApiSpelling::api);
    if (!has_own_keys(kind.hcl) && inner != std::end(kApiBlocks) && !value.is_scalar()) {
      for (const Term& each : objects_in(value)) block.body.blocks.push_back(block_of_api(*inner, each));
      continue;
    }
    const auto* const renamed = std::ranges::find(kApiAttributes, name, &ApiSpelling::api);
    if (kind.hcl != "env" && renamed != std::end(kApiAttributes)) name = renamed->hcl;
    block.body.attributes.push_back({std::move(name), keys[0].where, expression_of(value, JsonStrings::kConstant)});
  }
  return block;
}

hcl::Body body_of_hcl_json(const Term& object, std::string_view block_type);

void add_hcl_blocks(const Item& item, bool has_label, hcl::Body& body) {
  const auto& [type, where] = item.keys[0];
  for (const Term& object : objects_in(item.value)) {
    if (!has_label) {
      body.blocks.push_back({type, {}, where, body_of_hcl_json(object, type)});
      continue;
    }
    for (const auto& [labels, inner] : object.items) {
      for (const Term& each : objects_in(inner))
        body.blocks.push_back({type, {labels[0].text}, labels[0].where, body_of_hcl_json(each, type)});
    }
  }
}

hcl::Body body_of_hcl_json(const Term& object, std::string_view block_type) {
  const bool declares = block_type == "variable" || block_type == "variables";
  hcl::Body body;
  for (const Item& item : object.items) {
    const std::string& key = item.keys[0].text;
    if (key == "//" || (block_type == "variable" && key != "default")) continue;
    const auto* const kind = std::ranges::find(kApiBlocks, key, &ApiSpelling::hcl);
    if (block_type.empty()) {
      add_hcl_blocks(item, key == "job" || key == "variable", body);
    } else if (!has_own_keys(block_type) && kind != std::end(kApiBlocks) && !item.value.is_scalar()) {
      add_hcl_blocks(item, kind->has_label, body);
    } else {
      body.attributes.push_back(
          {key, item.keys[0].where,
           expression_of(item.value, declares ? JsonStrings::kConstant : JsonStrings::kTemplate)});
    }
  }
  return body;
}

}  // namespace

hcl::Body body_of_json(const SourcePtr& source) {
  const bool is_for_api = !JsonJob::read(source)->api_job.is_null();
  const Term root = formats::hcl1::parse_plain_json(source);
  if (!is_for_api) return body_of_hcl_json(root, "");
  const Term* wrapped = member_of(root, "job");
  hcl::Body body;
  const bool is_wrapped = wrapped != nullptr && member_of(*wrapped, "id") != nullptr;
  body.blocks.push_back(block_of_api({"job", "job", true}, is_wrapped ? *wrapped : root, "id"));
  return body;
}

}  // namespace inlay::job
