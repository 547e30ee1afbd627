#include "secrets/inline_values.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "base/strings.h"
#include "formats/yaml.h"
#include "secrets/age_armor.h"
#include "secrets/ansible_vault.h"
#include "secrets/document.h"
#include "secrets/openpgp.h"
#include "secrets/sops_leaves.h"
#include "secrets/yaml_text.h"

namespace inlay::secrets {
namespace {

using Place = InlineValue::Place;

struct Marker {
  Format format;
  std::string_view first;
  /// Empty for ansible-vault, which ends with its hexadecimal lines.
  std::string_view last;
};

constexpr std::array<Marker, 3> kMarkers = {{{Format::kAnsibleVault, kAnsibleVaultMagic, ""},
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

/// Empty unless a `|` or a `>` ends the line, but for a comment. A quoted key may hold what looks like one.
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

class Finder {
 public:
  Finder(std::string_view text, const std::string& name)
      : text_(text), is_data_(is_named_as_data(name)), holds_sops_(text.find(sops::kTokenStart) != std::string::npos) {}

  std::optional<InlineValue> value_at(size_t start, const Marker& marker) const {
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
    // Far enough for any indentation, and no further, since one line of JSON can hold every value.
    const std::string_view near = text_.substr(0, offset).substr(offset - std::min<size_t>(offset, 1024));
    return is_data_ && trim_start(line_before(near, near.size())).starts_with('#');
  }

 private:
  /// A SOPS file inside another text has armored keys, which are no values and must never be printed.
  bool is_sops_data_key(const InlineValue& value) const {
    return holds_sops_ && trim_end(text_.substr(0, value.begin), " \"':=\\").ends_with("enc");
  }

  std::optional<InlineValue> in_quotes(size_t start, const Marker& marker) const {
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

  /// Nothing when the marker is only mentioned, with no message after it.
  std::optional<InlineValue> bare(size_t start, const Marker& marker) const {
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

/// In the text's order, less each that lies in the comment after another's `|`.
std::vector<InlineValue> outside_headers(std::vector<InlineValue> values) {
  std::ranges::sort(values, {}, &InlineValue::begin);
  std::vector<InlineValue> kept;
  for (InlineValue& value : values) {
    if (kept.empty() || value.begin >= kept.back().body) kept.push_back(std::move(value));
  }
  return kept;
}

/// A block that is tagged but holds no message is a damaged value, or a secret that was never encrypted.
void refuse_stray_tag(std::string_view text, const Finder& finder, const std::vector<InlineValue>& values) {
  constexpr std::string_view kTaggedBlock = " !vault |";
  for (size_t at = text.find(kTaggedBlock); at != std::string::npos; at = text.find(kTaggedBlock, at + 1)) {
    const bool is_header = trim(line_after(text, at + kTaggedBlock.size()), "+- \t").empty();
    if (!is_header || std::ranges::binary_search(values, at + 1, {}, &InlineValue::begin)) continue;
    if (finder.is_commented_out(at)) continue;
    throw_damaged(fmt::format("the !vault value on line {} is not whole ansible-vault data",
                              std::ranges::count(text.substr(0, at), '\n') + 1));
  }
}

}  // namespace

bool is_named_as_data(std::string_view name) {
  const std::string_view file = name.substr(name.rfind('/') + 1);
  const Syntax syntax = syntax_by_ending(file);
  return syntax == Syntax::kYaml || syntax == Syntax::kJson || file.ends_with(".sls") ||
         file.find('.') == std::string::npos || name.find("_vars/") != std::string::npos;
}

std::vector<InlineValue> find_inline_values(std::string_view text, const std::string& name) {
  const Finder finder(text, name);
  std::vector<InlineValue> values;
  for (const Marker& marker : kMarkers) {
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

}  // namespace inlay::secrets
