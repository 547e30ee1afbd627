#include <algorithm>

#include "base/strings.h"
#include "data/ansible/inventory_formats.h"
#include "formats/unicode.h"
#include "jinja/lexer.h"
#include "vars/scalars.h"

namespace inlay::data::ansible {
namespace {

using vars::Datum;

/// Each function gives nothing for text that is no literal.
class PythonLiteral {
 public:
  PythonLiteral(vars::Document& document, std::string_view text, const Datum& content, const Datum& structure)
      : document_(document), rest_(text), content_(content), structure_(structure) {}

  std::optional<Datum> read() {
    const std::optional<Datum> whole = tuple_or_value("");
    if (!whole || !at_end()) return std::nullopt;
    if (!obstacle_.empty())
      refuse_inventory(content_.where(), std::string(obstacle_),
                       "put it in a second pair of quotes if it is a string, or move it to host_vars");
    return whole;
  }

  Datum string(std::string_view text) {
    return document_.text(content_, vars::has_template_marks(text) ? Datum::Kind::kTemplate : Datum::Kind::kText, text);
  }

 private:
  /// Python's own parser gives up beyond this.
  static constexpr size_t kMostBrackets = 200;

  bool at_end() {
    rest_ = trim_start(rest_, " \t\f");
    return rest_.empty() || rest_.front() == '#';
  }

  bool take(std::string_view sign) { return !at_end() && skip_prefix(rest_, sign); }

  bool at(std::string_view closer) { return closer.empty() ? at_end() : !at_end() && rest_.starts_with(closer); }

  /// Reads the items after `first`, up to `closer`.
  std::optional<std::vector<Datum>> items_after(const Datum& first, std::string_view closer) {
    std::vector<Datum> items = {first};
    while (take(",") && !at(closer)) {
      const std::optional<Datum> item = value();
      if (!item) return std::nullopt;
      items.push_back(*item);
    }
    return items;
  }

  std::optional<Datum> list_after(const std::optional<Datum>& first, std::string_view closer) {
    const auto items = first ? items_after(*first, closer) : std::nullopt;
    return items ? std::optional(document_.list(structure_, *items)) : std::nullopt;
  }

  std::optional<Datum> tuple_or_value(std::string_view closer) {
    const std::optional<Datum> first = value();
    return at(",") ? list_after(first, closer) : first;
  }

  std::optional<Datum> value() {
    if (at_end()) return std::nullopt;
    if (!items_.try_spend(1)) items_.refuse(content_.where());
    const char first = rest_.front();
    if (first == '(' || first == '[' || first == '{') return bracketed(first);
    if (take("...")) return string("...");
    if (first == '-' || first == '+' || first == '.' || is_digit(first)) return number();
    const size_t quote = rest_.substr(0, 3).find_first_of("'\"");
    if (quote != std::string_view::npos && is_alphanumeric_or(rest_.substr(0, quote), "")) return strings();
    if (take("None")) return content_;
    if (take("True") || take("False")) return document_.number(content_, Value::boolean(first == 'T'));
    return take("set") && take("(") && take(")") ? std::optional(document_.list(structure_, {})) : std::nullopt;
  }

  std::optional<Datum> bracketed(char opener) {
    const Override depth(depth_, depth_ + 1);
    const std::string_view closer = opener == '(' ? ")" : opener == '[' ? "]" : "}";
    rest_.remove_prefix(1);
    if (depth_ > kMostBrackets) return std::nullopt;
    if (take(closer)) return opener == '{' ? document_.map(structure_, {}) : document_.list(structure_, {});
    const std::optional<Datum> inside = opener == '('   ? tuple_or_value(closer)
                                        : opener == '[' ? list_after(value(), closer)
                                                        : dict_or_set();
    return take(closer) ? inside : std::nullopt;
  }

  std::optional<Datum> dict_or_set() {
    std::optional<Datum> key = value();
    if (key && !at(":")) return set_after(*key);
    std::vector<Datum> parts;
    while (true) {
      const std::optional<Datum> item = key && take(":") ? value() : std::nullopt;
      if (!item) return std::nullopt;
      if (key->is_collection()) obstacle_ = "a key of a Python dict is a collection";
      key->origin = structure_.origin;
      if (key->is_deferred()) key->kind = Datum::Kind::kText;
      parts.insert(parts.end(), {*key, *item});
      if (!take(",") || at("}")) return document_.map(structure_, parts);
      key = value();
    }
  }

  /// The order of a set is that of Python's hash table, which is plain only for the numbers below 8.
  std::optional<Datum> set_after(const Datum& first) {
    std::optional<std::vector<Datum>> items = items_after(first, "}");
    if (!items) return std::nullopt;
    const auto is_small = [](const Datum& item) {
      return item.kind == Datum::Kind::kInteger && item.integer >= 0 && item.integer < 8;
    };
    if (std::ranges::all_of(*items, is_small)) {
      std::ranges::sort(*items, {}, [](const Datum& item) { return item.integer; });
      items->erase(std::unique(items->begin(), items->end(), vars::same_key), items->end());
    } else if (items->size() > 1 || first.is_collection()) {
      obstacle_ = "Ansible reads this value as a Python set, which has no order and holds no collection";
    }
    return document_.list(structure_, *items);
  }

  std::string_view take_number_word() {
    const bool is_hex = ascii_lower(rest_.substr(0, 2)) == "0x";
    const auto is_exponent_sign = [&](size_t at) {
      return (rest_[at] == '+' || rest_[at] == '-') && at > 0 && (rest_[at - 1] | 0x20) == 'e' && !is_hex;
    };
    size_t size = 0;
    while (size < rest_.size() && (is_alphanumeric_or(rest_[size], "_.") || is_exponent_sign(size))) ++size;
    return take_front(rest_, size);
  }

  static std::optional<double> real_of(std::string_view word) {
    return word.find_first_not_of("0123456789_.eE+-") == std::string_view::npos ? vars::parse_python_float(word)
                                                                                : std::nullopt;
  }

  static std::optional<double> imaginary_of(std::string_view word) {
    return word.size() > 1 && (word.back() | 0x20) == 'j' ? real_of(word.substr(0, word.size() - 1)) : std::nullopt;
  }

  std::optional<Datum> number() {
    const bool is_negative = take("-");
    const bool has_sign = is_negative || take("+");
    size_t brackets = 0;
    while (has_sign && take("(")) ++brackets;
    const std::string_view word = at_end() ? "" : take_number_word();
    while (brackets > 0 && take(")")) --brackets;
    if (word.empty() || brackets > 0) return std::nullopt;
    constexpr std::string_view kComplex = "Ansible reads this value as a complex number";
    if (const std::optional<double> imaginary = imaginary_of(word)) {
      if (is_negative) obstacle_ = kComplex;
      const std::string digits = vars::float_repr(*imaginary);
      return string(digits.substr(0, digits.size() - (digits.ends_with(".0") ? 2 : 0)) + "j");
    }
    const std::optional<Datum> real_part = real_number(word, is_negative);
    if (!real_part || (!take("+") && !take("-"))) return real_part;
    obstacle_ = kComplex;
    return !at_end() && imaginary_of(take_number_word()) ? real_part : std::nullopt;
  }

  std::optional<Datum> real_number(std::string_view word, bool is_negative) {
    const bool is_decimal = word.find_first_not_of("0123456789_") == std::string_view::npos;
    if (is_decimal && word.front() == '0' && !trim(word, "0_").empty()) return std::nullopt;
    const std::string text = (is_negative ? "-" : "") + std::string(word);
    if (const auto small = number_from<int64_t>(text)) return document_.number(content_, Value::integer(*small));
    if (const auto real = is_decimal ? std::nullopt : real_of(word))
      return document_.number(content_, Value::real(is_negative ? -*real : *real));
    const auto whole = is_digit(word.front()) && word.find('.') == std::string_view::npos
                           ? vars::parse_python_int(text, 0)
                           : std::nullopt;
    return whole ? std::optional(document_.number(content_, Value::decimal(*whole))) : std::nullopt;
  }

  /// Strings that follow each other are joined.
  std::optional<Datum> strings() {
    std::string text;
    std::optional<bool> are_bytes;
    while (!at_end()) {
      const size_t quote = rest_.substr(0, 3).find_first_of("'\"");
      if (quote == std::string_view::npos || !is_alphanumeric_or(rest_.substr(0, quote), "")) break;
      const std::string prefix = ascii_lower(take_front(rest_, quote));
      const bool is_bytes = prefix == "b" || prefix == "br" || prefix == "rb";
      const std::optional<std::string_view> content = take_quoted();
      if (!content || !(is_bytes || prefix.empty() || prefix == "r" || prefix == "u")) return std::nullopt;
      if (are_bytes.value_or(is_bytes) != is_bytes || (is_bytes && !formats::is_ascii(*content))) return std::nullopt;
      are_bytes = is_bytes;
      if (prefix.find('r') != std::string::npos) {
        text += *content;
      } else if (!append_unescaped(text, *content, is_bytes ? "\\" : "\\N{")) {
        return std::nullopt;
      }
    }
    return string(text);
  }

  std::optional<std::string_view> take_quoted() {
    const std::string quotes(rest_.starts_with(std::string(3, rest_.front())) ? 3 : 1, rest_.front());
    rest_.remove_prefix(quotes.size());
    size_t size = 0;
    while (size < rest_.size() && !rest_.substr(size).starts_with(quotes)) size += rest_[size] == '\\' ? 2 : 1;
    const std::string_view content = take_front(rest_, size);
    return skip_prefix(rest_, quotes) ? std::optional(content) : std::nullopt;
  }

  bool append_unescaped(std::string& text, std::string_view content, std::string_view unserved) {
    if (content.find(unserved) != std::string_view::npos) obstacle_ = "inlay does not read this escape of Python";
    try {
      text += jinja::unescaped(content);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  vars::Document& document_;
  std::string_view rest_;
  const Datum& content_;
  const Datum& structure_;
  size_t depth_ = 0;
  Budget items_{1'000'000, "a file holds too many items", "values, names and lines"};
  /// This says why the literal, if it is one, has no value that inlay can be sure of.
  std::string_view obstacle_;
};

}  // namespace

Datum python_literal(vars::Document& document, std::string_view text, const Datum& content, const Datum& structure) {
  PythonLiteral literal(document, text, content, structure);
  const std::optional<Datum> value = literal.read();
  return value ? *value : literal.string(text);
}

}  // namespace inlay::data::ansible
