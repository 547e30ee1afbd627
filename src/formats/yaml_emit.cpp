#include <yaml.h>

#include <new>

#include "base/error.h"
#include "base/limits.h"
#include "formats/yaml.h"

namespace inlay::formats {
namespace {

using Style = YamlNode::Style;

const yaml_char_t* yaml_chars(const std::string& text) { return reinterpret_cast<const yaml_char_t*>(text.c_str()); }

const yaml_char_t* or_null(const std::string& text) { return text.empty() ? nullptr : yaml_chars(text); }

yaml_scalar_style_t scalar_style(Style style) {
  switch (style) {
    case Style::kSingleQuoted: return YAML_SINGLE_QUOTED_SCALAR_STYLE;
    case Style::kDoubleQuoted: return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    case Style::kLiteral: return YAML_LITERAL_SCALAR_STYLE;
    case Style::kFolded: return YAML_FOLDED_SCALAR_STYLE;
    default: return YAML_PLAIN_SCALAR_STYLE;
  }
}

class Emitter {
 public:
  explicit Emitter(const YamlStyle& style) : style_(style) {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    yaml_emitter_set_output(&emitter_, append, &out_);
    yaml_emitter_set_indent(&emitter_, style.indent);
    yaml_emitter_set_width(&emitter_, style.width);
    yaml_emitter_set_unicode(&emitter_, 1);
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { yaml_emitter_delete(&emitter_); }

  std::string write(std::span<const YamlNode> documents) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    for (const YamlNode& root : documents) {
      emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, style_.explicit_start ? 0 : 1));
      write_node(root);
      emit(yaml_document_end_event_initialize(&event_, style_.explicit_end ? 0 : 1));
    }
    emit(yaml_stream_end_event_initialize(&event_));
    return std::move(out_);
  }

 private:
  static int append(void* target, unsigned char* bytes, size_t size) noexcept {
    auto& out = *static_cast<std::string*>(target);
    if (out.size() + size > limits::kTextBytes) return 0;
    out.append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  void write_node(const YamlNode& node) {
    const yaml_char_t* anchor = or_null(node.anchor);
    // libyaml itself writes `!` before a quoted scalar that is untagged only when plain.
    const yaml_char_t* tag = node.tag == "!" ? nullptr : or_null(node.tag);
    const int untagged = tag == nullptr ? 1 : 0;
    const bool flow = node.style == Style::kFlow;
    switch (node.kind) {
      case YamlNode::Kind::kAlias: emit(yaml_alias_event_initialize(&event_, yaml_chars(node.anchor))); break;
      case YamlNode::Kind::kScalar:
        emit(yaml_scalar_event_initialize(&event_, anchor, tag, yaml_chars(node.text),
                                          static_cast<int>(node.text.size()), untagged, node.tag.empty() ? 1 : 0,
                                          scalar_style(node.style)));
        break;
      case YamlNode::Kind::kSequence:
        emit(yaml_sequence_start_event_initialize(&event_, anchor, tag, untagged,
                                                  flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE));
        for (const YamlNode& child : node.children) write_node(child);
        emit(yaml_sequence_end_event_initialize(&event_));
        break;
      case YamlNode::Kind::kMapping:
        emit(yaml_mapping_start_event_initialize(&event_, anchor, tag, untagged,
                                                 flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE));
        for (const YamlNode& child : node.children) write_node(child);
        emit(yaml_mapping_end_event_initialize(&event_));
        break;
    }
  }

  /// `initialized` is what the call that filled `event_` returned.
  void emit(int initialized) {
    if (initialized == 0) {
      throw Error({.summary = "YAML cannot hold bytes that are not UTF-8", .hint = "encode them as base64 first"});
    }
    if (yaml_emitter_emit(&emitter_, &event_) != 0) return;
    if (emitter_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (emitter_.error == YAML_WRITER_ERROR) refuse_past_limit("the YAML is too long", limits::kTextBytes, "bytes");
    throw Error({.summary = "cannot write this as YAML",
                 .detail = emitter_.problem,
                 .hint = "encode binary data as base64 first"});
  }

  const YamlStyle& style_;
  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string out_;
};

}  // namespace

std::string emit_yaml(std::span<const YamlNode> documents, const YamlStyle& style) {
  return Emitter(style).write(documents);
}

}  // namespace inlay::formats
