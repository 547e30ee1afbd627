#include "secrets/inline/values.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "formats/yaml.h"
#include "secrets/age/encodings.h"
#include "secrets/ansible_vault/ansible_vault.h"
#include "secrets/cipher/cipher.h"
#include "secrets/document/document.h"
#include "secrets/document/key_path.h"
#include "secrets/document/yaml.h"
#include "secrets/openpgp/openpgp.h"
#include "secrets/sops/leaves.h"

namespace inlay::secrets {
namespace {

using Place = InlineValue::Place;

struct MessageMarker {
  Format format;
  std::string_view first;
  /// The last line is empty for ansible-vault, which ends with its hexadecimal lines.
  std::string_view last;
};

constexpr std::array<MessageMarker, 3> kMarkers = {{{Format::kAnsibleVault, kAnsibleVaultMagic, ""},
                                                    {Format::kOpenPgp, openpgp::kArmorBegin, openpgp::kArmorEnd},
                                                    {Format::kAge, age::kArmorBegin, age::kArmorEnd}}};

bool is_hexadecimal(std::string_view line) {
  return !line.empty() && line.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
}

std::string unindented(std::string_view message) {
  std::string lines;
  const std::string unescaped = replace_all(message, "\\n", "\n");
  for (const std::string_view line : split(unescaped, "\n")) lines.append(trim(line)).push_back('\n');
  return lines;
}

std::string_view last_word(std::string_view text) { return text.substr(text.find_last_of(" \t\n[{,") + 1); }

/// Gives the line up to a `|` or a `>` that only a comment follows, or else nothing. A quoted key may hold what looks
/// like a comment.
std::string_view up_to_block_indicator(std::string_view line) {
  const size_t key = line.find_first_not_of(" -");
  const bool is_quoted = key != std::string::npos && (line[key] == '"' || line[key] == '\'');
  const size_t key_end = is_quoted ? closing_quote(line, key) : 0;
  for (size_t comment = line.find(" #", key_end);; comment = line.find(" #", comment + 1)) {
    const std::string_view code = trim_end(line.substr(0, comment));
    const std::string_view indicator = trim_end(last_word(code), "+-123456789");
    if (indicator == "|" || indicator == ">") return code;
    if (comment == std::string::npos) return "";
  }
}

class InlineValueFinder {
 public:
  InlineValueFinder(std::string_view text, const std::string& name)
      : text_(text), is_data_(is_named_as_data(name)), holds_sops_(text.find(sops::kTokenStart) != std::string::npos) {}

  std::optional<InlineValue> value_at(size_t start, const MessageMarker& marker) const {
    const bool is_scalar_syntax = is_data_ || marker.format == Format::kAnsibleVault;
    std::optional<InlineValue> value = is_scalar_syntax ? in_quotes(start, marker) : std::nullopt;
    if (!value) value = bare(start, marker);
    if (!value) return std::nullopt;
    if (value->place == Place::kSpan) find_place(*value, is_scalar_syntax);
    if (value->place != Place::kSpan) take_tag(*value);
    if (value->place == Place::kScalar) take_json_wrapper(*value);
    if (is_commented_out(value->begin) || is_sops_data_key(*value)) return std::nullopt;
    return value;
  }

  bool is_commented_out(size_t offset) const {
    // The search goes back far enough for any indentation and no further, since one line of JSON can hold every value.
    const std::string_view near = text_.substr(0, offset).substr(offset - std::min<size_t>(offset, 1024));
    return is_data_ && trim_start(line_before(near, near.size())).starts_with('#');
  }

 private:
  /// A SOPS file inside another text has armored keys, which are no values and must never be printed.
  bool is_sops_data_key(const InlineValue& value) const {
    return holds_sops_ && trim_end(text_.substr(0, value.begin), " \"':=\\").ends_with("enc");
  }

  std::optional<InlineValue> in_quotes(size_t start, const MessageMarker& marker) const {
    if (start == 0 || (text_[start - 1] != '"' && text_[start - 1] != '\'')) return std::nullopt;
    const size_t close = closing_quote(text_, start - 1);
    if (close == std::string::npos) return std::nullopt;
    std::string content;
    try {
      const std::string token(text_.substr(start - 1, close - start + 2));
      content = trim(formats::parse_yaml(make_source("", token)).at(0).text);
      if (!marker.last.empty() && content.ends_with("\\n")) content.resize(content.size() - 2);
    } catch (const Error&) {
      return std::nullopt;
    }
    const bool is_one_message =
        marker.last.empty() ? content.find_first_of(" \n") != std::string::npos && is_hexadecimal(last_word(content))
                            : content.find(marker.last) != std::string::npos && content.ends_with(marker.last) &&
                                  content.find(marker.first, 1) == std::string::npos;
    if (!is_one_message) return std::nullopt;
    return InlineValue{marker.format, Place::kScalar, unindented(content), start - 1, close + 1, start - 1};
  }

  /// Reads a message that is not in quotes. It gives nothing when the first line is only mentioned, with no message
  /// after it.
  std::optional<InlineValue> bare(size_t start, const MessageMarker& marker) const {
    size_t end = std::string::npos;
    if (marker.last.empty()) {
      for (size_t line = next_line_start(text_, start); line < text_.size(); line = next_line_start(text_, line)) {
        const std::string_view content = trim_end(line_after(text_, line));
        if (!content.empty() && !is_hexadecimal(trim_start(content))) break;
        if (!content.empty()) end = line + content.size();
      }
    } else {
      const std::string_view next = trim_start(text_.substr(start + marker.first.size()), " \t\r");
      const size_t last = next.starts_with('\n') || next.starts_with("\\n") ? text_.find(marker.last, start) : start;
      if (last != start) end = last == std::string::npos ? text_.size() : last + marker.last.size();
    }
    if (end == std::string::npos) return std::nullopt;
    return InlineValue{marker.format, Place::kSpan, unindented(text_.substr(start, end - start)), start, end, start};
  }

  /// Armor on one line has a last `\n`, which is its own if nothing else of the value follows.
  void find_place(InlineValue& value, bool is_scalar_syntax) const {
    InlineValue longer = value;
    longer.end = end_of_armor(text_, value.begin, value.end);
    if (ends_its_line(longer)) value.end = longer.end;
    if (!take_block_header(value) && is_scalar_syntax && is_plain_scalar(value)) value.place = Place::kScalar;
  }

  bool ends_its_line(const InlineValue& value) const {
    const std::string_view rest = trim_start(text_.substr(value.end), " \t\r");
    return rest.empty() || rest[0] == '\n';
  }

  bool is_plain_scalar(const InlineValue& value) const {
    if (!ends_its_line(value)) return false;
    const std::string_view before = trim_end(text_.substr(0, value.begin));
    return before.size() < value.begin && (before.ends_with(':') || last_word(before) == "-" ||
                                           is_tag(last_word(before)) || is_anchor(last_word(before)));
  }

  /// Makes the value a block if a `|` or a `>` comes before it, and nothing of the scalar after it.
  bool take_block_header(InlineValue& value) const {
    const size_t before = trim_end(text_.substr(0, value.body)).size();
    if (!ends_its_line(value) || before == 0 || next_line_start(text_, before) > value.body) return false;
    const size_t next = text_.find_first_not_of(kWhitespace, value.end);
    if (next != std::string::npos && column_of(text_, next) >= column_of(text_, value.body)) return false;

    const size_t line = line_start(text_, before);
    const std::string_view whole = line_after(text_, line);
    const std::string_view code = up_to_block_indicator(whole);
    if (code.empty()) return false;
    const std::string_view indicator = last_word(code);
    value.place = Place::kBlock;
    value.begin = line + code.size() - indicator.size();
    value.header = indicator;
    value.comment = header_comment(whole.substr(code.size()));
    return true;
  }

  static bool is_tag(std::string_view word) { return word == kVaultTag || word == "!vault-encrypted"; }

  static bool is_anchor(std::string_view word) { return word.size() > 1 && word[0] == '&'; }

  void take_tag(InlineValue& value) const {
    std::string_view before = trim_end(text_.substr(0, value.begin));
    const std::string_view anchor = is_anchor(last_word(before)) ? last_word(before) : "";
    before = trim_end(before.substr(0, before.size() - anchor.size()));
    if (!is_tag(last_word(before))) return;
    const size_t tag = before.size() - last_word(before).size();
    value.header.insert(0, text_.substr(tag, value.begin - tag));
    value.begin = tag;
    if (!anchor.empty()) value.anchor = std::string(anchor) + " ";
  }

  void take_json_wrapper(InlineValue& value) const {
    std::string_view before = text_.substr(0, value.begin);
    for (const std::string& part : {std::string(":"), double_quoted(kVaultKey), std::string("{")}) {
      before = trim_end(before);
      if (!before.ends_with(part)) return;
      before.remove_suffix(part.size());
    }
    const size_t close = text_.find_first_not_of(kWhitespace, value.end);
    if (close == std::string::npos || text_[close] != '}') return;
    value.header = text_.substr(before.size(), value.begin - before.size());
    value.trailer = text_.substr(value.end, close + 1 - value.end);
    value.begin = before.size();
    value.end = close + 1;
  }

  std::string_view text_;
  bool is_data_;
  bool holds_sops_;
};

/// Sorts the values by their place, and drops each that lies in the comment after another's `|`.
std::vector<InlineValue> outside_headers(std::vector<InlineValue> values) {
  std::ranges::sort(values, {}, &InlineValue::begin);
  std::vector<InlineValue> kept;
  for (InlineValue& value : values) {
    if (kept.empty() || value.begin >= kept.back().body) kept.push_back(std::move(value));
  }
  return kept;
}

/// Gives the lines of the block whose header is on the line of `header`.
std::string_view block_below(std::string_view text, size_t header) {
  const size_t indent = std::max(indent_after(text, header), parent_indent(text, header) + 1);
  const size_t begin = next_line_start(text, header);
  size_t end = begin;
  while (end < text.size() && line_after(text, end).find_first_not_of(' ') >= indent) end = next_line_start(text, end);
  return text.substr(begin, end - begin);
}

/// A block that is tagged but holds no message is a damaged value, or a secret that was never encrypted.
void refuse_stray_tag(std::string_view text, const InlineValueFinder& finder, const std::vector<InlineValue>& values) {
  constexpr std::string_view kTaggedBlock = " !vault |";
  for (size_t at = text.find(kTaggedBlock); at != std::string::npos; at = text.find(kTaggedBlock, at + 1)) {
    const bool is_header = trim(line_after(text, at + kTaggedBlock.size()), "+- \t").empty();
    if (!is_header || std::ranges::binary_search(values, at + 1, {}, &InlineValue::begin)) continue;
    if (finder.is_commented_out(at)) continue;
    const std::string place =
        fmt::format("the !vault value on line {}", std::ranges::count(text.substr(0, at), '\n') + 1);
    const std::string_view block = block_below(text, at + 1);
    if (block.find(kAnsibleVaultMagic) != std::string::npos) refuse_comment_in(block, place);
    throw_damaged(place + " is not whole ansible-vault data");
  }
}

[[noreturn]] void refuse_unreadable(const Range& where) {
  throw Error({.summary = "this value would not read back as it is, so nothing is written",
               .where = where,
               .hint = "put it in double quotes, on a line of its own"});
}

std::vector<const TextNode*> values_of(const TextDocument& document) {
  std::vector<const TextNode*> values;
  for_each_value(document, [&](const std::string& /*path*/, const TextNode& node) { values.push_back(&node); });
  return values;
}

}  // namespace

bool is_named_as_data(std::string_view name) {
  const std::string_view file = name.substr(name.rfind('/') + 1);
  const FileSyntax syntax = syntax_by_ending(file);
  return syntax == FileSyntax::kYaml || syntax == FileSyntax::kJson || file.ends_with(".sls") ||
         file.find('.') == std::string::npos || name.find("_vars/") != std::string::npos;
}

std::vector<InlineValue> find_inline_values(std::string_view text, const std::string& name) {
  const InlineValueFinder finder(text, name);
  std::vector<InlineValue> values;
  for (const MessageMarker& marker : kMarkers) {
    for (size_t at = text.find(marker.first); at != std::string::npos; at = text.find(marker.first, at + 1)) {
      std::optional<InlineValue> value = finder.value_at(at, marker);
      if (!value) continue;
      at = value->end - 1;
      values.push_back(*std::move(value));
    }
  }
  values = outside_headers(std::move(values));
  if (is_named_as_data(name)) refuse_stray_tag(text, finder, values);
  return values;
}

std::string without_layout(std::string_view message) {
  std::string bare = replace_all(message, "\\n", "");
  std::erase_if(bare, is_space);
  return bare;
}

void require_messages(std::string_view text, const std::string& name, const std::vector<WrittenValue>& written) {
  std::set<std::string> found;
  for (const InlineValue& value : find_inline_values(text, name)) found.insert(without_layout(value.message));
  for (const WrittenValue& value : written) {
    if (!found.contains(without_layout(value.message))) refuse_unreadable(value.where);
  }
}

void require_values_of_draft(const EditableText& draft, const EditableText& file,
                             const std::vector<WrittenValue>& written) {
  const std::vector<InlineValue> values = find_inline_values(file.text(), file.source()->name());
  // A span's plaintext is not indented or escaped in a draft, which then reads as other YAML.
  if (std::ranges::count(values, InlineValue::Place::kSpan, &InlineValue::place) > 0) return;
  const std::unique_ptr<TextDocument> before = empty_on_error([&] { return parse_yaml_document(draft); });
  const std::unique_ptr<TextDocument> after = empty_on_error([&] { return parse_yaml_document(file); });
  if (!before || !after) return;
  std::map<std::string, std::string_view> plaintexts;
  for (const WrittenValue& value : written) plaintexts[without_layout(value.message)] = value.plaintext;

  const std::vector<const TextNode*> wanted = values_of(*before);
  const std::vector<const TextNode*> found = values_of(*after);
  const auto [one, other] = std::ranges::mismatch(wanted, found, [&](const TextNode* a, const TextNode* b) {
    const auto opened = plaintexts.find(without_layout(b->scalar.text));
    return opened != plaintexts.end() ? opened->second == a->scalar.text : a->scalar == b->scalar;
  });
  if (one != wanted.end()) refuse_unreadable(before->where(**one));
  if (other != found.end()) refuse_unreadable({});
}

}  // namespace inlay::secrets
