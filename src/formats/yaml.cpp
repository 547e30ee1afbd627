#include "formats/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"

namespace inlay::formats {
namespace {

using Kind = YamlNode::Kind;
using Style = YamlNode::Style;

/// Keys count too, and a node is several times the size of a Value.
constexpr size_t kMostYamlNodes = limits::kCollectionValues / 2;

std::string text_of(const yaml_char_t* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

Style style_of(yaml_scalar_style_t style) {
  switch (style) {
    case YAML_SINGLE_QUOTED_SCALAR_STYLE: return Style::kSingleQuoted;
    case YAML_DOUBLE_QUOTED_SCALAR_STYLE: return Style::kDoubleQuoted;
    case YAML_LITERAL_SCALAR_STYLE: return Style::kLiteral;
    case YAML_FOLDED_SCALAR_STYLE: return Style::kFolded;
    default: return Style::kPlain;
  }
}

/// libyaml's events, one at a time, with places in bytes.
class Events {
 public:
  explicit Events(SourcePtr source) : source_(std::move(source)), text_(source_->text()) {
    refuse_utf16(*source_);
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()), text_.size());
  }
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  const yaml_event_t& current() const { return event_; }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail();
    return event_.type;
  }

  Range where() {
    const size_t begin = byte_of(event_.start_mark);
    return Range::of(source_, begin, byte_of(event_.end_mark));
  }

 private:
  /// libyaml's marks count characters. They come nearly in order, so walking from the one before is linear over a file.
  size_t byte_of(const yaml_mark_t& mark) {
    const auto inside_character = [&] { return byte_ < text_.size() && (text_[byte_] & 0xC0) == 0x80; };
    for (; character_ < mark.index && byte_ < text_.size(); ++character_) {
      for (++byte_; inside_character();) ++byte_;
    }
    for (; character_ > mark.index; --character_) {
      for (--byte_; inside_character();) --byte_;
    }
    return byte_;
  }

  /// libyaml's `problem` and `context` are literals of its own.
  [[noreturn]] void fail() {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const bool encoding = parser_.error == YAML_READER_ERROR;
    const size_t at = encoding ? std::min(parser_.problem_offset, text_.size()) : byte_of(parser_.problem_mark);
    Diagnostic diagnostic{.summary = "not valid YAML",
                          .where = Range::of(source_, at, at),
                          .detail = parser_.problem,
                          .hint = "check the indentation, and quote text that holds `: ` or starts with a symbol"};
    if (parser_.context != nullptr) {
      diagnostic.detail += fmt::format(" {} that starts on line {}", parser_.context, parser_.context_mark.line + 1);
    }
    if (encoding) {
      diagnostic.hint = "YAML is UTF-8 text with no control characters";
    } else if (text_.substr(at).starts_with('\t')) {
      diagnostic.hint = "indent with spaces, not tabs";
    }
    throw Error(std::move(diagnostic));
  }

  SourcePtr source_;
  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  size_t character_ = 0;
  size_t byte_ = 0;
};

class TreeBuilder {
 public:
  explicit TreeBuilder(const SourcePtr& source) : events_(source) {}

  std::vector<YamlNode> documents() {
    std::vector<YamlNode> roots;
    events_.advance();
    while (events_.advance() == YAML_DOCUMENT_START_EVENT) {
      anchors_.clear();
      events_.advance();
      roots.push_back(read_node(0));
      events_.advance();
    }
    return roots;
  }

 private:
  /// How much there is with aliases followed.
  struct Size {
    size_t nodes = 0;
    size_t bytes = 0;
  };

  struct Anchor {
    /// `node` is null until the anchored node has ended.
    std::shared_ptr<const YamlNode> node;
    Size size;
    size_t height = 0;
  };

  YamlNode read_node(size_t depth) {
    YamlNode node = start_node();
    if (node.is_alias()) return follow(std::move(node), depth);

    const Size before = total_;
    const size_t deepest_before = std::exchange(deepest_, depth);
    count({1, node.text.size()}, depth, node.where);
    if (!node.anchor.empty()) anchors_[node.anchor] = {};
    if (!node.is_scalar()) read_children(node, depth);
    if (!node.anchor.empty()) define(node, {total_.nodes - before.nodes, total_.bytes - before.bytes}, depth);
    deepest_ = std::max(deepest_, deepest_before);
    return node;
  }

  YamlNode start_node() {
    const auto& data = events_.current().data;
    const auto collection = [&](Kind kind, const auto& start, bool flow) {
      return YamlNode{.kind = kind,
                      .style = flow ? Style::kFlow : Style::kBlock,
                      .tag = text_of(start.tag),
                      .anchor = text_of(start.anchor),
                      .where = events_.where()};
    };
    switch (events_.current().type) {
      case YAML_ALIAS_EVENT:
        return {.kind = Kind::kAlias, .anchor = text_of(data.alias.anchor), .where = events_.where()};
      case YAML_SEQUENCE_START_EVENT:
        return collection(Kind::kSequence, data.sequence_start, data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE);
      case YAML_MAPPING_START_EVENT:
        return collection(Kind::kMapping, data.mapping_start, data.mapping_start.style == YAML_FLOW_MAPPING_STYLE);
      default:
        return {.style = style_of(data.scalar.style),
                .text = std::string(reinterpret_cast<const char*>(data.scalar.value), data.scalar.length),
                .tag = text_of(data.scalar.tag),
                .anchor = text_of(data.scalar.anchor),
                .where = events_.where()};
    }
  }

  void read_children(YamlNode& node, size_t depth) {
    const yaml_event_type_t end = node.is_sequence() ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT;
    while (events_.advance() != end) node.children.push_back(read_node(depth + 1));
    const Range closing = events_.where();
    const bool has_bracket = node.style == Style::kFlow && closing.end > closing.begin;
    node.where.end = has_bracket || node.children.empty() ? closing.end : node.children.back().where.end;
  }

  void define(const YamlNode& node, Size size, size_t depth) {
    Anchor& anchor = anchors_[node.anchor];
    // A node inside this one took the name over, and the later in the text wins.
    if (anchor.node) return;
    copied_ = {copied_.nodes + size.nodes, copied_.bytes + size.bytes};
    count({}, depth, node.where);
    anchor = {std::make_shared<const YamlNode>(node), size, deepest_ - depth};
  }

  YamlNode follow(YamlNode alias, size_t depth) {
    const auto found = anchors_.find(alias.anchor);
    if (found == anchors_.end()) {
      throw Error({.summary = "a YAML alias names no anchor",
                   .where = alias.where,
                   .hint = "define it above with `&name`, or quote text that starts with `*`"});
    }
    const Anchor& anchor = found->second;
    if (!anchor.node) {
      throw Error({.summary = "a YAML alias is inside the value that it stands for",
                   .where = alias.where,
                   .hint = "a value cannot contain itself"});
    }
    count(anchor.size, depth + anchor.height, alias.where);
    alias.target = anchor.node;
    return alias;
  }

  void count(Size size, size_t depth, const Range& where) {
    total_ = {total_.nodes + size.nodes, total_.bytes + size.bytes};
    deepest_ = std::max(deepest_, depth);
    if (depth > limits::kNesting) refuse_past_limit("YAML is nested too deeply", limits::kNesting, "levels", where);
    if (total_.nodes + copied_.nodes > kMostYamlNodes) {
      refuse_past_limit("YAML holds too many values, counting what its aliases repeat", kMostYamlNodes,
                        "keys and values", where);
    }
    if (total_.bytes + copied_.bytes > limits::kFileBytes) {
      refuse_past_limit("YAML holds too much text, counting what its aliases repeat", limits::kFileBytes, "bytes",
                        where);
    }
  }

  Events events_;
  std::map<std::string, Anchor> anchors_;
  Size total_;
  /// This is the size of the anchors' own copies.
  Size copied_;
  /// The greatest depth reached inside the node being read.
  size_t deepest_ = 0;
};

}  // namespace

const YamlNode* YamlNode::find(std::string_view key_text) const {
  for (size_t pair = is_mapping() ? pair_count() : 0; pair-- > 0;) {
    const YamlNode& name = key(pair).resolved();
    if (name.is_scalar() && name.text == key_text) return &value(pair);
  }
  return nullptr;
}

std::vector<YamlNode> parse_yaml(const SourcePtr& source) { return TreeBuilder(source).documents(); }

}  // namespace inlay::formats
