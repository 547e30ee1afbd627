#include <algorithm>
#include <set>

#include "base/strings.h"
#include "base/suggest.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "sources/exchange.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

using formats::YamlNode;

constexpr std::string_view kVersion = "1";

/// Gives `[CLUSTER:]PATH`, where a command's path is its words.
std::string plain_key(const Reference& reference) {
  const PathForm form = kind_of(reference).path_form;
  if (form == PathForm::kCiphertext || reference.path == "*") return "*";
  if (form == PathForm::kCommand) return join(texts_or_none(formats::parse_json(reference.path)), " ");
  return reference.cluster == kDefaultCluster ? reference.path : reference.cluster + ":" + reference.path;
}

/// Gives the plain key, followed by `?NAME=VALUE&...` for the parameters that select an answer.
std::string full_key(const Reference& reference) {
  const std::span<const OptionRow> options = kind_of(reference).options;
  std::vector<std::string> params;
  for (const auto& [name, value] : reference.params) {
    const auto option = std::ranges::find(options, name, &OptionRow::name);
    if (option == options.end() || option->selects) params.push_back(fmt::format("{}={}", name, trim(value, "\"")));
  }
  return plain_key(reference) + (params.empty() ? "" : "?" + join(params, "&"));
}

std::string normal_key(const Kind& kind, const std::string& key) {
  return kind.mock.normal_key != nullptr ? kind.mock.normal_key(key) : key;
}

[[noreturn]] void refuse_shape(const YamlNode& node, Literal hint) {
  throw Error({.summary = "a mock answer has the wrong shape", .where = node.where, .hint = hint});
}

/// Takes a scalar as it is written, so that `007` and `1.10` stay what they are.
Value text_in(const YamlNode& node) {
  if (!node.resolved().is_scalar()) refuse_shape(node, "this source gives a string here");
  return Value::text(node.resolved().text);
}

Value texts_in(const YamlNode& node, const Value& merged) {
  std::vector<Entry> entries;
  for (const Entry& entry : merged.entries()) {
    const YamlNode* own = node.find(entry.key);
    const bool as_written = own != nullptr && !entry.value.is_text();
    entries.push_back({entry.key, as_written ? text_in(*own) : entry.value});
  }
  return Value::map(std::move(entries));
}

Value instance(const std::string& service, std::span<const Entry> given) {
  std::vector<Entry> fields = {
      {"id", Value::text(service)},       {"name", Value::text(service)}, {"address", Value::text("192.0.2.1")},
      {"port", Value::integer(80)},       {"tags", Value::seq({})},       {"node", Value::text("node")},
      {"datacenter", Value::text("dc1")}, {"meta", Value::map({})}};
  fields.insert(fields.end(), given.begin(), given.end());
  return Value::map(std::move(fields));
}

Value answer_in(const YamlNode& node, AnswerShape shape) {
  Value value = formats::yaml_core_value(node);
  if (value.is_null() || shape == AnswerShape::kAny) return value;
  if (shape == AnswerShape::kTextOrJson && value.is_map()) return Value::text(formats::to_json(texts_in(node, value)));
  if (shape == AnswerShape::kText || shape == AnswerShape::kTextOrJson) return text_in(node);
  if (shape == AnswerShape::kInstances) {
    const bool fits = value.is_seq() && std::ranges::all_of(value.items(), &Value::is_map);
    if (!fits) refuse_shape(node, "write a list such as [{address: 10.0.0.1, port: 80}]");
    return value;
  }
  if (!value.is_map()) refuse_shape(node, "write its fields, such as {password: stand-in}");
  return shape == AnswerShape::kTexts ? texts_in(node, value) : value;
}

const Kind& kind_named(const YamlNode& name) {
  if (const Kind* kind = find_kind(name.text)) return *kind;
  Suggester suggester(name.text);
  for (const Service* service : all_services()) {
    for (const Kind* kind : service->kinds) suggester.consider(kind->function.name());
  }
  throw Error({.summary = "no such source",
               .where = name.where,
               .suggestion = suggester.best(),
               .hint = "'inlay refs -mock-template FILE' writes a mock file to start from"});
}

class MockSource final : public resolve::Source {
 public:
  explicit MockSource(const SourcePtr& file) : name_(file->name()) {
    for (const YamlNode& root : formats::parse_yaml(file)) {
      if (!root.is_mapping()) refuse_shape(root, "a mock file maps each source to its answers");
      for (size_t i = 0; i < root.pair_count(); ++i) add(root.key(i), root.value(i).resolved());
    }
  }

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    std::vector<resolve::Result> results;
    results.reserve(references.size());
    for (const Reference& reference : references) results.push_back(answer(reference));
    return results;
  }

  Schedule schedule() const override { return Schedule::kAlone; }

 private:
  void add(const YamlNode& name, const YamlNode& answers) {
    if (name.text == "version") {
      if (answers.text == kVersion) return;
      throw Error({.summary = "the mock file is for a later release of inlay",
                   .where = answers.where,
                   .detail = fmt::format("this release reads version {}", kVersion),
                   .hint = "upgrade inlay"});
    }
    const Kind& kind = kind_named(name);
    if (answers.is_scalar() && answers.text.empty()) return;
    if (!answers.is_mapping()) refuse_shape(answers, "write a map from each path to its answer");
    for (size_t i = 0; i < answers.pair_count(); ++i) {
      const Entry given{answers.key(i).resolved().text, answer_in(answers.value(i).resolved(), kind.mock.shape)};
      answers_[{&kind, given.key}] = given;
      answers_.try_emplace({&kind, normal_key(kind, given.key)}, given);
    }
  }

  /// Gives the key as the file spells it, and its answer, which is null if there is none.
  Entry find(const Kind& kind, const Reference& reference) const {
    for (const std::string& key : {full_key(reference), plain_key(reference), std::string("*")}) {
      auto found = answers_.find({&kind, key});
      if (found == answers_.end()) found = answers_.find({&kind, normal_key(kind, key)});
      if (found != answers_.end()) return found->second;
    }
    return {};
  }

  resolve::Result answer(const Reference& reference) const {
    const Kind& kind = kind_of(reference);
    auto [key, value] = find(kind, reference);
    // A Go template's `secret` reads first, and learns from this answer that it has to issue.
    if (reference.source == "vault" && reference.spelling == PathSpelling::kConsulTemplate &&
        (value.is_null() || key == "*")) {
      const Entry issued = find(*find_kind("vault_issue"), reference);
      if (!issued.value.is_null() && (value.is_null() || issued.key != "*"))
        return resolve::SourceAnswer{Value::boolean(true)};
    }
    if (value.is_null()) {
      return Diagnostic{
          .summary = "the mock file has no such answer",
          .detail = fmt::format("{} has no \"{}\" under {}", name_, full_key(reference), reference.source),
          .hint = "add it; 'inlay refs -mock-template FILE' lists all that a file needs",
          .cause = Cause::kAbsent};
    }
    if (kind.mock.shape == AnswerShape::kInstances) {
      std::vector<Value> instances;
      for (const Value& given : value.items()) instances.push_back(instance(reference.path, given.entries()));
      value = Value::seq(std::move(instances));
    }
    return kind.mock.answer != nullptr ? kind.mock.answer(reference, key, value) : resolve::SourceAnswer{value};
  }

  std::string name_;
  std::map<std::pair<const Kind*, std::string>, Entry> answers_;
};

YamlNode scalar(std::string_view text, YamlNode::Style style = YamlNode::Style::kAny) {
  return {.style = style, .text = std::string(text)};
}

void add_pair(YamlNode& mapping, std::string_view key, YamlNode value) {
  mapping.children.push_back(scalar(key));
  mapping.children.push_back(std::move(value));
}

/// What the uses of one key need of its answer.
struct PlaceholderNeeds {
  std::string path;
  std::set<std::string> fields;
  size_t instances = 1;
};

YamlNode placeholder(const Kind& kind, const PlaceholderNeeds& needs) {
  // Public values are often counts and ports, and "1" serves as a number too.
  const bool is_public = kind.function.marking == call::Marking::kPublicAnswer;
  YamlNode text = is_public ? scalar("1", YamlNode::Style::kDoubleQuoted) : scalar("stand-in");
  if (kind.mock.shape == AnswerShape::kText || (kind.mock.shape == AnswerShape::kTextOrJson && needs.fields.empty()))
    return text;
  if (kind.mock.shape == AnswerShape::kAny)
    return formats::parse_yaml(make_source("", kind.mock.example != nullptr ? kind.mock.example(needs.path) : "[]"))
        .front();
  YamlNode object{.kind = YamlNode::Kind::kMapping};
  if (kind.mock.shape == AnswerShape::kInstances) {
    add_pair(object, "address", scalar("192.0.2.1"));
    add_pair(object, "port", scalar("80"));
    return {.kind = YamlNode::Kind::kSequence, .children = std::vector(needs.instances, object)};
  }
  YamlNode versioned{.kind = YamlNode::Kind::kMapping};
  for (const std::string& field : needs.fields) {
    const bool is_versioned = field.starts_with("data.") && needs.fields.contains("data");
    if (is_versioned) add_pair(versioned, field.substr(std::string_view("data.").size()), text);
    if (!is_versioned && field != "data") add_pair(object, field, text);
  }
  if (needs.fields.contains("data")) add_pair(object, "data", versioned.children.empty() ? text : versioned);
  return object;
}

}  // namespace

std::shared_ptr<resolve::Source> mock_source(const SourcePtr& file) { return std::make_shared<MockSource>(file); }

std::set<std::string> fields_taken_by_function(const Reference& reference) {
  if (reference.spelling != PathSpelling::kConsulTemplate) return {};
  if (reference.effect == Effect::kIssue && reference.params.contains("common_name"))
    return {"certificate", "issuing_ca", "private_key"};
  return reference.source == "consul_tree" ? std::set<std::string>{"key"} : std::set<std::string>();
}

std::string mock_template(const std::map<Reference, std::set<std::string>>& fields_of) {
  constexpr size_t kMostInstances = 100;
  std::map<std::string, std::map<std::string, PlaceholderNeeds>> by_source;
  for (const auto& [reference, fields] : fields_of) {
    PlaceholderNeeds& needs = by_source[reference.source][full_key(reference)];
    needs.path = reference.path;
    needs.fields.insert(fields.begin(), fields.end());
    const size_t least = number_from<size_t>(parameter(reference, "min")).value_or(0);
    needs.instances = std::clamp(least, needs.instances, kMostInstances);
  }
  YamlNode root{.kind = YamlNode::Kind::kMapping};
  add_pair(root, "version", scalar(kVersion));
  for (const auto& [source, keys] : by_source) {
    YamlNode answers{.kind = YamlNode::Kind::kMapping};
    for (const auto& [key, needs] : keys) add_pair(answers, key, placeholder(*find_kind(source), needs));
    add_pair(root, source, std::move(answers));
  }
  return formats::emit_yaml({&root, 1}, {.width = -1});
}

}  // namespace inlay::sources
