#include <charconv>
#include <cmath>

#include "formats/unicode.h"
#include "jinja/python.h"
#include "jinja/text.h"

namespace inlay::jinja {
namespace {

bool is_printable(char32_t code_point) {
  if (code_point < 0x80) return code_point >= ' ' && code_point != 0x7F;
  const char group = formats::general_category(code_point).front();
  return group != 'C' && group != 'Z';
}

void append_quoted(std::string& out, std::string_view text) {
  const bool has_single = text.find('\'') != std::string_view::npos;
  const char quote = has_single && text.find('"') == std::string_view::npos ? '"' : '\'';
  out += quote;
  while (!text.empty()) {
    const formats::CodePoint point = formats::first_code_point(text);
    const char first = text.front();
    if (first == quote || first == '\\') {
      out.append({'\\', first});
    } else if (const size_t control = std::string_view("\n\r\t").find(first); control != std::string_view::npos) {
      out.append({'\\', "nrt"[control]});
    } else if (!point.valid) {
      out += code_point_escape(0xDC00 + static_cast<unsigned char>(first));
    } else if (is_printable(point.value)) {
      out.append(text.substr(0, point.size));
    } else {
      check_text_size(static_cast<double>(out.size()));
      out += code_point_escape(point.value);
    }
    text.remove_prefix(point.size);
  }
  out += quote;
}

class Printer {
 public:
  enum class Style { kPython, kAnsible };

  explicit Printer(Style style) : style_(style) {}

  std::string print(const Object& object) && {
    reading_all_of(object, [&] { write(object); });
    return std::move(out_);
  }

 private:
  void write(const Object& object) {
    const Descent descent;
    constexpr size_t kStepsToPrint = 8;
    spend(kStepsToPrint);
    check_text_size(static_cast<double>(out_.size()));
    switch (object.kind()) {
      case Object::Kind::kText: return append_quoted(out_, object.as_text());
      case Object::Kind::kList:
      case Object::Kind::kTuple: return write_sequence(object);
      case Object::Kind::kDict: return write_dict(object.table());
      case Object::Kind::kSpecial: out_ += object.special<Special>()->representation(); break;
      default: out_ += str(object);
    }
  }

  bool dropped(const Object& object) const { return style_ == Style::kAnsible && object.is_omit(); }

  void write_sequence(const Object& sequence) {
    const bool tuple = !sequence.is_list() && style_ == Style::kPython;
    out_ += tuple ? '(' : '[';
    std::string_view separator;
    for (const Slot& slot : sequence.items()) {
      const Object item = look(slot);
      if (dropped(item)) continue;
      out_ += std::exchange(separator, ", ");
      write(item);
    }
    if (tuple && sequence.items().size() == 1) out_ += ',';
    out_ += tuple ? ')' : ']';
  }

  void write_dict(const Table& table) {
    out_ += '{';
    std::string_view separator;
    for (const Pair& pair : table) {
      const Object value = look(pair.value);
      if (dropped(value)) continue;
      out_ += std::exchange(separator, ", ");
      write(pair.key);
      out_ += ": ";
      write(value);
    }
    out_ += '}';
  }

  Style style_;
  std::string out_;
};

}  // namespace

std::string str(const Object& object) {
  switch (object.kind()) {
    case Object::Kind::kNone: return "None";
    case Object::Kind::kBool: return truth(object) ? "True" : "False";
    case Object::Kind::kInteger:
    case Object::Kind::kBigInteger: return object.as_digits();
    case Object::Kind::kFloat: return float_repr(object.as_real());
    case Object::Kind::kText: spend_on_bytes(object.as_text().size()); return std::string(object.as_text());
    case Object::Kind::kSpecial: return object.special<Special>()->text();
    case Object::Kind::kOmit: return "<<Omit>>";
    case Object::Kind::kList:
    case Object::Kind::kTuple:
    case Object::Kind::kDict: return repr(object);
    default: return str(usable(object));
  }
}

std::string repr(const Object& object) { return Printer(Printer::Style::kPython).print(object); }

std::string ansible_str(const Object& object) {
  return object.is_sequence() || object.is_dict() ? Printer(Printer::Style::kAnsible).print(object) : str(object);
}

std::string excerpt(const Object& object) {
  constexpr size_t kCharacters = 80;
  if (object.is_sequence() || object.is_dict() || object.kind() == Object::Kind::kSpecial) {
    return fmt::format("a {}", type_name(object));
  }
  const std::string text = repr(object);
  const std::string_view start = first_characters(text, kCharacters);
  return start.size() == text.size() ? text : std::string(start) + "...";
}

std::string code_point_escape(char32_t code_point) {
  const auto number = static_cast<uint32_t>(code_point);
  if (number <= 0xFF) return fmt::format("\\x{:02x}", number);
  return number <= 0xFFFF ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
}

std::string html_escaped(const Object& object) {
  if (object.is_markup()) return str(object);
  std::string escaped;
  for (const char c : str(object)) {
    check_text_size(static_cast<double>(escaped.size()));
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&#34;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

}  // namespace inlay::jinja
