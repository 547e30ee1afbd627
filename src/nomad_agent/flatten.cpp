#include "layers/flatten.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "layers/explain.h"
#include "nomad_agent/nomad_agent.h"

namespace inlay::nomad_agent {
namespace {

class AgentFlattener : public Flattener {
 public:
  void leave_out(const Node* attribute) { left_out_.insert(attribute); }

 private:
  bool wants(const Node& attribute) override {
    if (left_out_.contains(&attribute)) return false;
    if (is_explicit(attribute)) return true;
    const Node& block = *attribute.parent();
    // Defaults that must be spelled out, or Nomad would clear them or drop the block.
    if (attribute.key().row->path == "client.template.max_stale") return block.find("wait_bounds") != nullptr;
    return attribute.key().merge() == Merge::kBlockResets &&
           !is_zero(attribute.key().shape(), value_of(attribute, View::kIntended)) && is_written(block);
  }

  static bool is_written(const Node& node) {
    const auto written = [](const auto& child) { return is_written(*child); };
    return !node.openings().empty() || is_explicit(node) || std::ranges::any_of(node.children(), written);
  }

  std::string attribute(const Node& attribute, const std::string& indent) override {
    return item(attribute.name(), value_of(attribute, View::kIntended), indent);
  }

  std::string label(const Node& block) override {
    return formats::hcl1::quote(block.key().name == "keyring" ? split(block.name(), ".").front() : block.name());
  }

  static std::string item(const std::string& key, const Value& value, const std::string& indent) {
    return fmt::format("{}{} {}{}\n", indent, formats::hcl1::is_bare(key) ? key : formats::hcl1::quote(key),
                       value.is_map() ? "" : "= ", term(value, indent));
  }

  static std::string term(const Value& value, const std::string& indent) {
    if (value.is_text()) return formats::hcl1::quote(value.as_text());
    if (value.kind() == Value::Kind::kReal) return fmt::format("{:#}", value.as_real());
    if (!value.is_map() && !value.is_seq()) return one_line(value);
    std::vector<std::string> parts;
    if (value.is_seq()) {
      for (const Value& element : value.items()) parts.push_back(term(element, indent));
      return "[" + join(parts, ", ") + "]";
    }
    for (const Entry& entry : value.entries()) parts.push_back(item(entry.key, entry.value, indent + "  "));
    return "{\n" + join(parts, "") + indent + "}";
  }

  std::set<const Node*> left_out_;
};

}  // namespace

std::string flattened(Layers& layers) {
  // What Nomad makes of a first draft shows which values no file can give.
  AgentFlattener writer;
  const Layers draft = read_layers(make_source("<flattened>", writer.body(*layers.root, "")));
  draft.expect_readable();
  for (const Explanation& explanation : explanations(*draft.root, View::kNomad)) {
    if (!explanation.differs()) continue;
    const Node* attribute = layers.root->follow(parse_address(*layers.root, explanation.key).names);
    writer.leave_out(attribute);
    layers.report(Finding::Weight::kWarning, explanation.key,
                  {.summary = "no file can give Nomad this value, so it is left out",
                   .where = steps_used(*attribute, View::kIntended).back()->origin.where,
                   .detail = fmt::format("{} should be {}, but will be {}", explanation.key,
                                         safe_line(explanation.intended), safe_line(explanation.value)),
                   .hint = "choose a value that Nomad keeps, or take the key out",
                   .notes = {std::string(explanation.cause().fault->why.view())}});
  }
  return writer.body(*layers.root, "");
}

}  // namespace inlay::nomad_agent
