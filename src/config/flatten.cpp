#include "config/flatten.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/folders.h"
#include "base/strings.h"
#include "config/account.h"
#include "config/hcl1.h"
#include "config/inlay_reader.h"
#include "config/nomad.h"
#include "formats/json.h"
#include "hcl/print.h"

namespace inlay::config {
namespace {

using Weight = Finding::Weight;

bool is_explicit(const Node& attribute) {
  return std::ranges::any_of(steps_used(attribute, View::kIntended), [](const Step* s) { return s->origin.turn > 0; });
}

/// Lays out the blocks. A syntax says which attributes to write, and how.
class Writer {
 public:
  virtual ~Writer() = default;

  std::string body(const Node& block, const std::string& indent) {
    std::string attributes;
    std::string blocks;
    const auto add_block = [&](const Node& inner) {
      const std::string text = whole_block(inner, indent);
      blocks += (text.empty() || blocks.empty() ? "" : "\n") + text;
    };
    for (const Node* child : in_schema_order(block)) {
      if (child->kind() == Node::Kind::kBlock) add_block(*child);
      if (child->kind() == Node::Kind::kInstances) {
        for (const auto& instance : child->children()) add_block(*instance);
      }
      if (child->kind() != Node::Kind::kAttribute || child->steps().empty()) continue;
      const bool is_cluster_name = block.key().shape() == Shape::kNamedBlock && child->name() == "name";
      if (is_cluster_name ? block.name() != kDefaultCluster : wants(*child)) attributes += attribute(*child, indent);
    }
    return attributes + (attributes.empty() || blocks.empty() ? "" : "\n") + blocks;
  }

 private:
  virtual bool wants(const Node& attribute) = 0;
  virtual std::string attribute(const Node& attribute, const std::string& indent) = 0;
  virtual std::string label(const Node& block) = 0;

  std::string whole_block(const Node& block, const std::string& indent) {
    const std::string inner = body(block, indent + "  ");
    if (inner.empty() && block.openings().empty()) return "";
    const std::string labels = block.key().shape() == Shape::kLabelledBlock ? " " + label(block) : "";
    return fmt::format("{0}{1}{2} {{\n{3}{0}}}\n", indent, block.key().name, labels, inner);
  }
};

class NomadWriter : public Writer {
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
    return hcl1::quote(block.key().name == "keyring" ? split(block.name(), ".").front() : block.name());
  }

  static std::string item(const std::string& key, const Value& value, const std::string& indent) {
    return fmt::format("{}{} {}{}\n", indent, hcl1::is_bare(key) ? key : hcl1::quote(key), value.is_map() ? "" : "= ",
                       term(value, indent));
  }

  static std::string term(const Value& value, const std::string& indent) {
    if (value.is_text()) return hcl1::quote(value.as_text());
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

Value absolute(const Value& path) {
  if (path.is_seq()) {
    std::vector<Value> paths;
    std::ranges::transform(path.items(), std::back_inserter(paths), absolute);
    return Value::seq(std::move(paths));
  }
  return path.as_text().empty() ? path : Value::text(path_from(working_folder(), path.as_text()));
}

class InlayWriter : public Writer {
 public:
  explicit InlayWriter(Layers& layers) : layers_(layers) {}

  /// The variables, at their present values, and the locals, if an expression that was written may need them.
  std::string declarations() {
    if (!uses_names_) return "";
    const hcl::Module& module = layers_.program->module;
    std::string text;
    for (const auto& [name, value] : module.variables().entries()) {
      text += fmt::format("variable \"{}\" {{\n  default = {}\n{}}}\n\n", name, hcl::print(value, 2),
                          value.has_secret() ? "  sensitive = true\n" : "");
    }
    for (const hcl::Module::Unset& variable : module.unset_variables()) {
      text += fmt::format("variable \"{}\" {{\n{}{}}}\n\n", variable.name,
                          variable.type ? fmt::format("  type = {}\n", variable.type->describe()) : "",
                          variable.secrecy == Secrecy::kSecret ? "  sensitive = true\n" : "");
    }
    if (module.locals().empty()) return text;
    text += "locals {\n";
    std::set<std::string_view> in_block;
    for (const hcl::Attribute* local : module.locals()) {
      if (!in_block.insert(local->name).second) {
        text += "}\n\nlocals {\n";
        in_block = {local->name};
      }
      text += fmt::format("  {} = {}\n", local->name, expression("local." + local->name, local->value->where));
    }
    return text + "}\n\n";
  }

 private:
  bool wants(const Node& attribute) override { return is_explicit(attribute); }
  std::string label(const Node& block) override { return hcl::quote(block.name()); }

  std::string attribute(const Node& attribute, const std::string& indent) override {
    return fmt::format("{}{} = {}\n", indent, attribute.name(), value(attribute, indent));
  }

  std::string value(const Node& attribute, const std::string& indent) {
    const Key& key = attribute.key();
    const bool is_path = key.shape() == Shape::kPath || key.shape() == Shape::kPathList;
    const auto constant = [&](const Value& known) {
      return hcl::print(is_path ? absolute(known) : known, indent.size());
    };
    if (const Value known = value_of(attribute, View::kIntended); known.is_known()) return constant(known);
    std::vector<std::string> parts;
    for (const Step* step : steps_used(attribute, View::kIntended)) {
      std::string part = step->deferred ? expression(attribute.path(), step->deferred->where) : constant(step->value);
      if (step->deferred && step->deferred->entry)
        part = fmt::format("{{ {} = {} }}", hcl::quote(*step->deferred->entry), part);
      if (step->deferred && is_path) warn_of_moved_path(attribute.path(), step->deferred->where);
      parts.push_back(std::move(part));
    }
    if (parts.size() == 1) return parts.front();
    const std::string line = "\n" + indent + "  ";
    return fmt::format("{}({}{},\n{})", key.is_keyed() ? "merge" : "concat", line, join(parts, "," + line), indent);
  }

  std::string expression(const std::string& key, const Range& where) {
    std::string text(where.text());
    if (hcl1::is_json(where.file->text())) text = from_json(key, where);
    // A heredoc's last line holds nothing else.
    if (text.starts_with("<<")) text = "(" + text + "\n)";
    uses_names_ |= text.find("var.") != std::string::npos || text.find("local.") != std::string::npos;
    if (text.find("file") != std::string::npos) warn_of_moved_path(key, where);
    return text;
  }

  /// JSON reads as HCL too, but for quotes inside `${ }`.
  std::string from_json(const std::string& key, const Range& where) {
    const Value value = formats::parse_json(where.text());
    const std::string_view text = value.is_text() ? value.as_text() : std::string_view();
    if (text.starts_with("${") && text.find('}') == text.size() - 1)
      return std::string(text.substr(2, text.size() - 3));
    if (where.text().find('\\') != std::string_view::npos) {
      warn(key, where, "this JSON template is copied as it stands", "check its escapes in the new file");
    }
    return std::string(where.text());
  }

  void warn(const std::string& key, const Range& where, Literal summary, Literal hint) {
    layers_.report(Weight::kWarning, key, {.summary = summary, .where = where, .detail = key, .hint = hint});
  }

  void warn_of_moved_path(const std::string& key, const Range& where) {
    warn(key, where, "a relative path in this expression will start at the new file's folder",
         "make the path absolute, or keep the new file beside this one");
  }

  Layers& layers_;
  bool uses_names_ = false;
};

}  // namespace

std::string flatten_nomad(Layers& layers) {
  // What Nomad makes of a first draft shows which values no file can give.
  NomadWriter writer;
  const Layers draft = read_nomad_layers(make_source("<flattened>", writer.body(*layers.root, "")));
  draft.expect_readable();
  for (const Account& account : accounts(*draft.root, View::kNomad)) {
    if (!account.differs()) continue;
    const Node* attribute = layers.root->follow(parse_address(*layers.root, account.key).names);
    writer.leave_out(attribute);
    layers.report(Weight::kWarning, account.key,
                  {.summary = "no file can give Nomad this value, so it is left out",
                   .where = steps_used(*attribute, View::kIntended).back()->origin.where,
                   .detail = fmt::format("{} should be {}, but will be {}", account.key, safe_line(account.intended),
                                         safe_line(account.value)),
                   .hint = "choose a value that Nomad keeps, or take the key out",
                   .notes = {std::string(account.cause().fault->why.view())}});
  }
  return writer.body(*layers.root, "");
}

std::string flatten_inlay(Layers& layers) {
  InlayWriter writer(layers);
  const std::string body = writer.body(*layers.root, "");
  return writer.declarations() + body;
}

}  // namespace inlay::config
