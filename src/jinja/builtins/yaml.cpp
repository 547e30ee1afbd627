
#include <algorithm>
#include <unordered_map>

#include "formats/yaml_schema.h"
#include "jinja/builtins/builtins.h"
#include "jinja/data_objects.h"
#include "jinja/dates.h"
#include "jinja/text.h"
#include "vars/scalars.h"

namespace inlay::jinja {
namespace {

using formats::YamlNode;

/// Makes the nodes that PyYAML would.
class Representer {
 public:
  explicit Representer(const YamlOptions& options) : options_(options) {}

  YamlNode represent(const Object& root) {
    find_repeats(root);
    return node_of(root);
  }

 private:
  struct Anchor {
    /// `number` is 0 for a collection that is there only once.
    size_t number = 0;
    bool written = false;
  };

  /// A list's items, or a dict's keys and values in turn, less what is omitted.
  std::vector<Object> parts_of(const Object& collection) const {
    std::vector<Object> parts;
    if (collection.is_sequence()) {
      parts = look_at_all(collection.items());
      std::erase_if(parts, [](const Object& item) { return item.is_omit(); });
      return parts;
    }
    for (const Pair* pair : ordered_pairs(collection.table())) {
      const Object value = look(pair->value);
      if (!value.is_omit()) parts.insert(parts.end(), {pair->key, value});
    }
    return parts;
  }

  /// Keys of mixed types stay as they are.
  std::vector<const Pair*> ordered_pairs(const Table& table) const {
    const auto all = [&](bool (Object::*is)() const) {
      return std::all_of(table.begin(), table.end(), [&](const Pair& pair) { return (pair.key.*is)(); });
    };
    if (options_.sort_keys && (all(&Object::is_text) || all(&Object::is_number))) return sorted_pairs(table);
    return vector_of<const Pair*>(table, [&](const Pair& pair) { return &pair; });
  }

  void find_repeats(const Object& object) {
    const Descent descent;
    check_item_count(static_cast<double>(++nodes_));
    if (object.is_text()) check_text_size(static_cast<double>(bytes_ += object.as_text().size()));
    if (!object.is_sequence() && !object.is_dict()) return;
    if (options_.anchors && object.is_variable()) {
      const auto [entry, is_new] = anchors_.try_emplace(object.cell());
      if (!is_new && entry->second.number == 0) entry->second.number = ++repeats_;
      if (!is_new) return;
    }
    for (const Object& part : parts_of(object)) find_repeats(part);
  }

  YamlNode::Style chosen_style() const {
    switch (options_.scalar_style) {
      case '\'': return YamlNode::Style::kSingleQuoted;
      case '"': return YamlNode::Style::kDoubleQuoted;
      case '|': return YamlNode::Style::kLiteral;
      case '>': return YamlNode::Style::kFolded;
      default: return YamlNode::Style::kAny;
    }
  }

  YamlNode scalar_of(const Object& object) const {
    YamlNode node{.style = chosen_style()};
    if (object.is_text()) {
      node.text = object.as_text();
      const bool misread =
          vars::plain_type(node.text) != vars::YamlType::kText || node.text == "<<" || node.text == "=";
      if (misread && node.style == YamlNode::Style::kAny) node.style = YamlNode::Style::kSingleQuoted;
      return node;
    }
    if (object.is_none() || object.is_bool()) {
      node.text = dump_json(object, {});
    } else if (object.is_number() || object.special<Date>() != nullptr) {
      node.text = object.is_float() ? formats::yaml_float_text(object.as_real()) : str(object);
    } else {
      throw_wrong_type("a value that YAML can hold", object);
    }
    if (node.style != YamlNode::Style::kAny) node.tag = "!";  // It says that the quotes do not make a string.
    return node;
  }

  YamlNode node_of(const Object& object) {
    if (!object.is_sequence() && !object.is_dict()) return scalar_of(object);
    YamlNode node{.kind = object.is_dict() ? YamlNode::Kind::kMapping : YamlNode::Kind::kSequence};
    if (const auto entry = anchors_.find(object.cell()); entry != anchors_.end() && entry->second.number > 0) {
      node.anchor = fmt::format("id{:03}", entry->second.number);
      if (std::exchange(entry->second.written, true)) return {.kind = YamlNode::Kind::kAlias, .anchor = node.anchor};
    }
    for (const Object& part : parts_of(object)) node.children.push_back(node_of(part));
    const bool is_leaf = node.children.empty() ||
                         (options_.scalar_style == 0 && std::ranges::all_of(node.children, &YamlNode::is_scalar));
    const bool flows =
        options_.flow == YamlOptions::Flow::kAlways || (options_.flow == YamlOptions::Flow::kLeaves && is_leaf);
    node.style = flows ? YamlNode::Style::kFlow : YamlNode::Style::kBlock;
    return node;
  }

  const YamlOptions& options_;
  std::unordered_map<const Cell*, Anchor> anchors_;
  size_t repeats_ = 0;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

int clamped(const Object& number) { return static_cast<int>(std::clamp(number.as_real(), -1.0, 1e9)); }

char scalar_style_of(const Object& style) {
  const std::string_view sign = style.as_text();
  if (sign != "'" && sign != "\"" && sign != "|" && sign != ">")
    throw_unserved_option("default_style is one of ' \" | >");
  return sign.front();
}

Slot dump(const BuiltinCall& call, YamlOptions options) {
  const Table named = call.options();
  check_options(named, {"indent", "width", "default_flow_style", "default_style", "sort_keys", "explicit_start",
                        "explicit_end", "allow_unicode", "line_break"});
  if (const Object indent = option(named, "indent"); !indent.is_none()) options.indent = clamped(indent);
  if (const Object width = option(named, "width"); !width.is_none()) options.width = clamped(width);
  if (const Object style = option(named, "default_style"); truth(style)) options.scalar_style = scalar_style_of(style);
  if (named.find("allow_unicode") != nullptr && !truth(option(named, "allow_unicode"))) {
    throw_unserved_option("allow_unicode is always true");
  }
  if (named.find("sort_keys") != nullptr) options.sort_keys = truth(option(named, "sort_keys"));
  if (named.find("default_flow_style") != nullptr) options.flow = yaml_flow(option(named, "default_flow_style"));
  options.explicit_start = truth(option(named, "explicit_start"));
  options.explicit_end = truth(option(named, "explicit_end"));
  std::string text = dump_yaml(call[0], options);
  if (const Object line_break = option(named, "line_break"); !line_break.is_none()) {
    const std::string_view end = line_break.as_text();
    if (end != "\n" && end != "\r\n" && end != "\r") throw_unserved_option("line_break is LF, CRLF or CR");
    text = replaced(text, "\n", end);
  }
  return Object::text(std::move(text));
}

Slot to_nice_yaml(const BuiltinCall& call) {
  return dump(call, {.flow = YamlOptions::Flow::kNever, .indent = call.given(1) ? clamped(call[1]) : 4});
}

Items documents_in(std::string_view text, Dialect dialect) {
  spend(text.size());
  const SourcePtr source = make_source("the YAML text", std::string(text));
  return vector_of<Slot>(vars::read_plain_yaml(source, dialect),
                         [&](const vars::Data& document) { return to_object(document.datum(), nullptr); });
}

Slot from_yaml(const BuiltinCall& call) {
  return call[0].is_text() ? load_yaml(call.text(0), call.dialect()) : call.slot(0);
}

Slot from_yaml_all(const BuiltinCall& call) {
  if (call[0].is_none()) return Object::list({});
  return call[0].is_text() ? Object::list(documents_in(call.text(0), call.dialect())) : call.slot(0);
}

constexpr Builtin kYamlFilters[] = {
    {"from_yaml(text)", "Parses one YAML document.", from_yaml},
    {"from_yaml_all(text)", "Parses a text with several YAML documents, and gives a list of them.", from_yaml_all},
    {"to_nice_yaml(value, indent?, **)",
     "Writes the value as YAML, with each item on a line of its own and an indent of 4.", to_nice_yaml},
    {"to_yaml(value, **)",
     "Writes the value as YAML. Of PyYAML's options, it takes `indent`, `width`, `default_flow_style`, "
     "`default_style`, `sort_keys`, `explicit_start`, `explicit_end`, `allow_unicode` and `line_break`.",
     [](const BuiltinCall& call) { return dump(call, {}); }},
};

}  // namespace

Builtins yaml_filters() { return kYamlFilters; }

YamlOptions::Flow yaml_flow(const Object& flow_style) {
  if (flow_style.is_none()) return YamlOptions::Flow::kLeaves;
  return truth(flow_style) ? YamlOptions::Flow::kAlways : YamlOptions::Flow::kNever;
}

std::string dump_yaml(const Object& object, const YamlOptions& options) {
  YamlNode root;
  reading_all_of(object, [&] { root = Representer(options).represent(object); });
  return formats::emit_yaml({&root, 1}, {.indent = options.indent,
                                         .width = options.width,
                                         .explicit_start = options.explicit_start,
                                         .explicit_end = options.explicit_end});
}

Object load_yaml(std::string_view text, Dialect dialect) {
  const Items documents = documents_in(text, dialect);
  if (documents.size() > 1)
    throw Error({.summary = "the text holds more than one YAML document", .hint = "read it with from_yaml_all"});
  return documents.empty() ? Object() : look(documents.front());
}

}  // namespace inlay::jinja
