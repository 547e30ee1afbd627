#include "secrets/sops_rules.h"

#include <unistd.h>

#include <filesystem>

#include "base/file.h"
#include "base/folders.h"
#include "base/strings.h"
#include "formats/json.h"
#include "formats/regex.h"
#include "secrets/key_path.h"
#include "value/plain.h"

namespace inlay::secrets::sops {
namespace {

/// A fingerprint of digits alone is text too.
void read_as_text(Node& node, const Document& document) {
  const bool is_number = node.scalar.type == Scalar::Type::kInt || node.scalar.type == Scalar::Type::kFloat;
  if (is_number && !node.alias && node.begin < node.end)
    node.scalar = {.text = std::string(document.where(node).text())};
  for (Node& child : node.children) read_as_text(child, document);
}

}  // namespace

std::string CreationRule::place() const {
  return fmt::format(
      "{}:{}", std::filesystem::path(absolute_path(config_path)).lexically_relative(working_folder()).string(), line);
}

bool CreationRule::has_path_regex() const { return !text_of(fields["path_regex"]).empty(); }

/// Above the working directory, as for SOPS, or else above the file.
std::string find_config(const std::string& name, const SopsOptions& options) {
  if (!options.config_path.empty()) return options.config_path;
  if (const auto named = environment("SOPS_CONFIG")) return *named;
  for (std::filesystem::path folder : {working_folder(), folder_of(absolute_path(name))}) {
    for (bool at_root = false; !at_root; folder = folder.parent_path()) {
      if (::access((folder / ".sops.yaml").c_str(), F_OK) == 0) return folder / ".sops.yaml";
      at_root = folder == folder.parent_path();
    }
  }
  return "";
}

std::vector<CreationRule> creation_rules_in(const std::string& config_path) {
  std::vector<CreationRule> rules;
  naming(config_path, [&] {
    const std::unique_ptr<Document> document = parse_yaml_document(make_source(config_path, read_file(config_path)));
    Node root = document->roots().front();
    read_as_text(root, *document);
    const Value config = value_of(root);
    for (const Value& fields : items_or_none(config["creation_rules"])) {
      const Node* rule = find_value(*document, KeyPath::parse(fmt::format("creation_rules[{}]", rules.size())));
      rules.push_back({config_path, fields, document->source()->position(rule != nullptr ? rule->start : 0).line});
    }
  });
  return rules;
}

CreationRule find_creation_rule(const std::string& name, const SopsOptions& options) {
  CreationRule rule{find_config(name, options)};
  if (rule.config_path.empty()) return rule;
  const std::string folder = folder_of(absolute_path(rule.config_path));
  std::string path = absolute_path(name);
  if (path.starts_with(folder + "/")) path.erase(0, folder.size() + 1);
  naming(rule.config_path, [&] {
    for (const CreationRule& candidate : creation_rules_in(rule.config_path)) {
      if (!rule.matches() && formats::Regex(text_of(candidate.fields["path_regex"])).search(path)) rule = candidate;
    }
  });
  return rule;
}

std::string text_of(const Value& value) {
  if (value.is_null()) return "";
  return value.is_text() ? value.as_text() : formats::to_json(value);
}

}  // namespace inlay::secrets::sops
