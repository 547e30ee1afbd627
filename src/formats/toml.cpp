#include "formats/toml.h"

#include <algorithm>
#include <sstream>

// The library asserts things of its input that it goes on to check properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "formats/yaml_schema.h"

namespace inlay::formats {
namespace {

constexpr size_t kMostTomlKeyParts = 32;

[[noreturn]] void refuse_toml(const Range& where) {
  throw Error({.summary = "this is not valid TOML",
               .where = where,
               .hint = "check the quotes and brackets, and that no key or table is there twice"});
}

bool is_beyond_ascii(std::string_view text, size_t at) { return at < text.size() && (text[at] & 0x80) != 0; }

/// Gives the offset after the string that starts at `at`. It adds to `to_escape` the offset of each character beyond
/// ASCII with which the string goes on after a backslash has ended a line.
size_t end_of_toml_string(const SourcePtr& source, size_t at, std::vector<size_t>& to_escape) {
  const std::string_view text = source->text();
  const std::string triple(3, text[at]);
  const std::string_view closer = std::string_view(triple).substr(0, text.substr(at).starts_with(triple) ? 3 : 1);
  for (at += closer.size(); at < text.size() && !text.substr(at).starts_with(closer); ++at) {
    if (text[at] != '\\' || closer[0] != '"') continue;
    const size_t next = text.find_first_not_of(kWhitespace, ++at);
    if (!is_beyond_ascii(text, next)) continue;
    const bool ends_line = closer.size() == 3 && text.substr(at, next - at).find('\n') != std::string_view::npos;
    if (!ends_line || !first_code_point(text.substr(next)).valid) refuse_toml(Range::of(source, next, next));
    to_escape.push_back(next);
  }
  return closer.size() == 1 ? at + 1 : std::min(text.find_first_not_of(closer[0], at), text.size());
}

/// Gives the offset after the number, date or switch that starts at `at`. The library sees no string inside one.
size_t end_of_bare_value(const SourcePtr& source, size_t at) {
  const std::string_view text = source->text();
  const size_t end = std::min(text.find_first_of(" \t\r\n]},#", at + 1), text.size());
  for (; at < end; ++at) {
    if (is_beyond_ascii(text, at)) refuse_toml(Range::of(source, at, at));
  }
  return end;
}

/// Follows the punctuation of a document, to tell a key from a value.
class TomlPlace {
 public:
  bool is_value() const { return is_value_; }

  void pass(char c) {
    if (c == '{' || (c == '[' && is_value_)) open_.push_back(c);
    if ((c == '}' || c == ']') && !open_.empty()) open_.pop_back();
    if (c == '=' || c == '}') is_value_ = true;
    if (c == '{' || c == ',' || (c == '\n' && open_.empty())) is_value_ = open_.ends_with('[');
  }

 private:
  std::string open_;
  bool is_value_ = false;
};

std::string with_toml_escapes(std::string_view text, const std::vector<size_t>& offsets) {
  std::string escaped;
  size_t done = 0;
  for (const size_t at : offsets) {
    const CodePoint point = first_code_point(text.substr(at));
    escaped.append(text.substr(done, at - done)).append(fmt::format("\\U{:08X}", uint32_t{point.value}));
    done = at + point.size;
  }
  return escaped.append(text.substr(done));
}

/// Gives the same lines without what the library does not survive, or refuses them. A key of very many parts overflows
/// its stack, and its behaviour is undefined for a character beyond ASCII where it expects white space.
std::string screened_toml(const SourcePtr& source) {
  const std::string_view text = source->text();
  ItemCount items;
  TomlPlace place;
  std::vector<size_t> to_escape;
  size_t dots = 0;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (is_beyond_ascii(text, at)) refuse_toml(Range::of(source, at, at));
    if (c == '.' || c == ',' || c == '=' || c == '[') items.add(source, at);
    if (c == ',' || c == '=' || c == '\n') dots = 0;
    if (c == '.' && ++dots >= kMostTomlKeyParts)
      refuse_past_limit("a TOML key has too many parts", kMostTomlKeyParts, "parts", Range::of(source, at, at));
    place.pass(c);
    if (c == '#') {
      at = text.find('\n', at);
    } else if (c == '"' || c == '\'') {
      at = end_of_toml_string(source, at, to_escape);
    } else {
      const bool is_punctuation = std::string_view(" \t\r\n[]{},=").find(c) != std::string_view::npos;
      at = place.is_value() && !is_punctuation ? end_of_bare_value(source, at) : at + 1;
    }
  }
  return with_toml_escapes(text, to_escape);
}

Range toml_line(const SourcePtr& source, const toml::source_region& region) {
  const size_t last = source->position(source->text().size()).line;
  const std::string_view line = source->line(std::clamp<size_t>(region.begin.line, 1, last));
  const auto begin = static_cast<size_t>(line.data() - source->text().data());
  return Range::of(source, begin, begin + line.size());
}

YamlNode toml_scalar(const toml::node& node) {
  using Style = YamlNode::Style;
  if (const auto* text = node.as_string()) return {.style = Style::kDoubleQuoted, .text = text->get()};
  if (const auto* whole = node.as_integer()) return {.style = Style::kPlain, .text = std::to_string(whole->get())};
  if (const auto* flag = node.as_boolean()) return {.style = Style::kPlain, .text = flag->get() ? "true" : "false"};
  if (const auto* real = node.as_floating_point())
    return {.text = yaml_float_text(real->get()), .tag = std::string(kYamlTagPrefix) + "float"};
  std::ostringstream moment;
  if (node.is_date()) moment << node.as_date()->get();
  if (node.is_time()) moment << node.as_time()->get();
  if (node.is_date_time()) moment << node.as_date_time()->get();
  return {.style = node.is_time() ? Style::kDoubleQuoted : Style::kPlain, .text = moment.str()};
}

YamlNode toml_tree(const SourcePtr& source, const toml::node& node, size_t depth) {
  YamlNode tree = node.is_value() ? toml_scalar(node) : YamlNode{.kind = YamlNode::Kind::kSequence};
  tree.where = toml_line(source, node.source());
  if (depth > limits::kNesting) refuse_past_limit("TOML is nested too deeply", limits::kNesting, "levels", tree.where);
  if (const toml::array* array = node.as_array()) {
    for (const toml::node& item : *array) tree.children.push_back(toml_tree(source, item, depth + 1));
  }
  if (const toml::table* table = node.as_table()) {
    tree.kind = YamlNode::Kind::kMapping;
    std::vector<std::pair<const toml::key*, const toml::node*>> pairs;
    for (const auto& [key, value] : *table) pairs.emplace_back(&key, &value);
    std::ranges::sort(pairs,
                      [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [key, value] : pairs) {
      tree.children.push_back({.style = YamlNode::Style::kDoubleQuoted,
                               .text = std::string(key->str()),
                               .where = toml_line(source, key->source())});
      tree.children.push_back(toml_tree(source, *value, depth + 1));
    }
  }
  return tree;
}

}  // namespace

YamlNode parse_toml(const SourcePtr& source) {
  refuse_utf16(*source);
  const std::string screened = screened_toml(source);
  try {
    return toml_tree(source, toml::parse(screened), 0);
  } catch (const toml::parse_error& error) {
    refuse_toml(toml_line(source, error.source()));
  }
}

}  // namespace inlay::formats
