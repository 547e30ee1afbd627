#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "crypto/crypto.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "formats/go/go.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "gotpl/functions/support.h"
#include "value/budget.h"

namespace inlay::gotpl::functions {
namespace {

std::string json_float(double number) {
  if (!std::isfinite(number)) refuse_type("a finite number", Value::real(number));
  const double size = std::abs(number);
  if (size == 0 || (size >= 1e-6 && size < 1e21)) return formats::go::float_text(number, 'f');
  return replace_all(formats::go::float_text(number, 'e'), "e-0", "e-");
}

/// Go's `encoding/json`. Each byte has the mark of the value that it came from.
class GoJsonWriter {
 public:
  GoJsonWriter(formats::JsonEscapes escapes, size_t indent) : escapes_(escapes), indent_(indent) {}

  Value write(const Value& value) && {
    add(value, 0);
    return std::move(out_).finish();
  }

 private:
  void add(const Value& value, size_t depth) {
    ValueBudget::spend(1);
    const GoType& type = type_of(value);
    if (type.kind != GoType::Kind::kNil) refuse_missing(value);
    if (value.content().is_null()) return out_.append("null", value.mark());
    if (type.methods == "item" || type.methods == "time")
      return add_string(type.methods == "item" ? type.to_string(value) : value.content().items().back());
    if (value.content().is_text()) return add_string(value.content());
    if (type.kind == GoType::Kind::kFloat) return out_.append(json_float(value.as_real()), value.mark());
    if (type.kind < GoType::Kind::kSlice)
      return out_.append(
          printed(value.content().is_integer() && type.kind == GoType::Kind::kInt ? value.content() : value));
    if (type.kind == GoType::Kind::kChannel || type.name == kYamlMapType.name)
      refuse_type("a value that JSON can hold", value);
    add_collection(value, depth);
  }

  void add_collection(const Value& value, size_t depth) {
    const GoType& type = type_of(value);
    const Mark mark = value.mark();
    bool is_empty = true;
    const auto break_line = [&](size_t level) {
      if (indent_ > 0) out_.append("\n" + std::string(level * indent_, ' '), mark);
    };
    const auto add_part = [&](const std::optional<Value>& key, const Value& part) {
      if (!std::exchange(is_empty, false)) out_.append(",", mark);
      break_line(depth + 1);
      if (key) add_string(printed(*key).marked(mark));
      if (key) out_.append(indent_ > 0 ? ": " : ":", mark);
      add(part, depth + 1);
    };
    out_.append(type.kind == GoType::Kind::kSlice ? "[" : "{", mark);
    if (type.kind == GoType::Kind::kMap) {
      for (const Entry* member : members_of(value)) add_part(key_value(member->key), member->value);
    } else if (type.kind == GoType::Kind::kSlice) {
      for (const Value& element : elements_of(value)) add_part(std::nullopt, element);
    } else {
      for (const StructField& field : type.fields) {
        const Value& part = *find_field(value, field.name);
        if (!field.is_optional || is_true(part)) add_part(Value::text(field.name), part);
      }
    }
    if (!is_empty) break_line(depth);
    out_.append(type.kind == GoType::Kind::kSlice ? "]" : "}", mark);
  }

  void add_string(const Value& text) {
    if (!formats::is_utf8(text.as_text()))
      refuse_text(text.as_text(), "UTF-8 text; base64Encode makes that of any bytes");
    const std::vector<Segment> parts = segments(text);
    const bool are_whole_characters = std::ranges::all_of(parts, formats::is_utf8, &Segment::bytes);
    out_.append("\"", text.mark());
    for (const Segment& part :
         are_whole_characters ? parts : std::vector<Segment>{{text.as_text(), text.deep_mark()}}) {
      std::string escaped;
      formats::append_json_escaped(escaped, part.bytes, escapes_);
      // Go escapes these two even where it leaves HTML alone.
      out_.append(replace_all(replace_all(escaped, "\u2028", "\\u2028"), "\u2029", "\\u2029"), part.mark);
    }
    out_.append("\"", text.mark());
  }

  formats::JsonEscapes escapes_;
  size_t indent_;
  TextBuilder out_;
};

template <formats::JsonEscapes kEscapes, size_t kIndent>
Value to_json(const Call& call) {
  return GoJsonWriter(kEscapes, kIndent).write(call[0]);
}

Value from_json(const Call& call) {
  return decoded(formats::parse_json(without_byte_order_mark(call.text(0))), Numbers::kFloats);
}

std::string with_alphabet(std::string text, std::string_view from, std::string_view to) {
  for (size_t i = 0; i < from.size(); ++i) std::ranges::replace(text, from[i], to[i]);
  return text;
}

Value from_base64(const std::string& text, std::string_view last_letters) {
  const bool has_other_letters = text.find_first_of(last_letters == "+/" ? " \t-_" : " \t+/") != std::string::npos;
  const std::optional<std::string> bytes =
      has_other_letters ? std::nullopt : crypto::from_go_base64(with_alphabet(text, last_letters, "+/"));
  if (!bytes) refuse_text(text, "base64 with its padding");
  return Value::text(*bytes);
}

constexpr std::string_view kBase32Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

/// Reads `units` as numbers of `from` bits, and writes them again in `to` bits each. The last is filled with zeros.
std::string regrouped(std::string_view units, unsigned from, unsigned to) {
  std::string result;
  unsigned held = 0;
  unsigned bits = 0;
  for (const char unit : units) {
    held = (held << from | static_cast<unsigned char>(unit)) & 0xFFFFU;
    for (bits += from; bits >= to; bits -= to) result += static_cast<char>(held >> (bits - to) & ((1U << to) - 1));
  }
  if (bits > 0 && from > to) result += static_cast<char>(held << (to - bits) & ((1U << to) - 1));
  return result;
}

Value to_base32(const Call& call) {
  std::string text = regrouped(call.text(0), 8, 5);
  for (char& digit : text) digit = kBase32Digits[static_cast<size_t>(digit)];
  return Value::text(text.append((8 - text.size() % 8) % 8, '='));
}

Value from_base32(const Call& call) {
  std::string digits(trim_end(call.text(0), "="));
  if (call.text(0).size() % 8 != 0 || digits.find_first_not_of(kBase32Digits) != std::string::npos)
    refuse_text(call.text(0), "base32 with its padding");
  for (char& digit : digits) digit = static_cast<char>(kBase32Digits.find(digit));
  return Value::text(regrouped(digits, 5, 8));
}

template <crypto::Hash kHash>
Value hex_digest(const Call& call) {
  return Value::text(crypto::to_hex(crypto::digest(kHash, call.text(0))));
}

Value adler32(const Call& call) {
  constexpr uint32_t kModulus = 65521;
  uint32_t low = 1;
  uint32_t high = 0;
  for (const char byte : call.text(0)) {
    low = (low + static_cast<unsigned char>(byte)) % kModulus;
    high = (high + low) % kModulus;
  }
  return Value::text(std::to_string(high << 16U | low));
}

Value hash_password(const Call& call) {
  constexpr size_t kLongestPassword = 72;
  constexpr size_t kStepsOfOneHash = 200'000;
  const std::string& password = call.text(call.size() - 1);
  if (password.size() > kLongestPassword || password.find('\0') != std::string::npos)
    refuse_text("", "a password of at most 72 bytes, with no NUL");
  if (call.size() > 1 && call.text(0).find(':') != std::string::npos)
    refuse_text(call.text(0), "a user's name with no colon");
  ValueBudget::spend(kStepsOfOneHash);
  return call.once(
      [&] { return Value::text((call.size() > 1 ? call.text(0) + ":" : "") + crypto::bcrypt(password, 10)); });
}

constexpr Function kEncodingRows[] = {
    {.signature = "toJSON(value: any) -> string",
     .doc = "JSON on one line, with sorted keys, and with `<`, `>` and `&` escaped.",
     .example = {R"(sprig_dict "a" "<" | toJSON)", R"({"a":"\u003c"})"},
     .run = to_json<formats::JsonEscapes::kHtml, 0>,
     .marking = Marking::kExact},
    {.signature = "toJSONPretty(value: any) -> string",
     .doc = "The same, indented by two spaces.",
     .example = {R"(sprig_list 1 | toJSONPretty | printf "%q")", R"("[\n  1\n]")"},
     .run = to_json<formats::JsonEscapes::kHtml, 2>,
     .marking = Marking::kExact},
    {.signature = "toUnescapedJSON(value: any) -> string",
     .doc = "As `toJSON`, but `<`, `>` and `&` stay.",
     .example = {R"(toUnescapedJSON "<")", R"("<")"},
     .run = to_json<formats::JsonEscapes::kFewest, 0>,
     .marking = Marking::kExact},
    {.signature = "toUnescapedJSONPretty(value: any) -> string",
     .doc = "The same, indented by two spaces.",
     .example = {R"(toUnescapedJSONPretty "<")", R"("<")"},
     .run = to_json<formats::JsonEscapes::kFewest, 2>,
     .marking = Marking::kExact},
    {.signature = "toYAML(value: any) -> string",
     .doc = "YAML with sorted keys, and with no last line break.",
     .example = {R"(sprig_dict "on" "yes" | toYAML)", R"("on": "yes")"},
     .run = [](const Call& call) { return Value::text(without_spaces(to_go_yaml(call[0]))); }},
    {.signature = "toTOML(map: any) -> string",
     .doc = "TOML with sorted keys, and with no last line break.",
     .example = {R"(sprig_dict "a" "b" | toTOML)", R"(a = "b")"},
     .run = [](const Call& call) { return Value::text(without_spaces(to_go_toml(call[0]))); }},
    {.signature = "parseJSON(text: string) -> any",
     .doc = "Reads JSON, with every number as a float. An empty string is an empty map.",
     .example = {R"((parseJSON `{"a": 1}`).a)", "1"},
     .run = [](const Call& call) { return call.text(0).empty() ? dict({}) : from_json(call); }},
    {.signature = "parseYAML(text: string) -> any",
     .doc = "Reads the first document of YAML 1.1. An empty string is an empty map. `toJSON` does not take its maps.",
     .example = {R"((parseYAML "tls: yes").tls)", "true"},
     .run = [](const Call& call) { return call.text(0).empty() ? dict({}) : parse_go_yaml(call.text(0)); }},
    {.signature = "base64Encode(bytes: string) -> string",
     .doc = "Base64 with padding.",
     .example = {R"(base64Encode "hi")", "aGk="},
     .run = [](const Call& call) { return Value::text(crypto::to_base64(call.text(0))); }},
    {.signature = "base64Decode(text: string) -> string",
     .doc = "Reads base64 with padding.",
     .example = {R"(base64Decode "aGk=")", "hi"},
     .run = [](const Call& call) { return from_base64(call.text(0), "+/"); }},
    {.signature = "base64URLEncode(bytes: string) -> string",
     .doc = "Base64 with `-` and `_`, and with padding.",
     .example = {R"(base64URLEncode "?>?")", "Pz4_"},
     .run = [](const Call& call) { return Value::text(with_alphabet(crypto::to_base64(call.text(0)), "+/", "-_")); }},
    {.signature = "base64URLDecode(text: string) -> string",
     .doc = "Reads that form.",
     .example = {R"(base64URLDecode "Pz4_")", "?>?"},
     .run = [](const Call& call) { return from_base64(call.text(0), "-_"); }},
    {.signature = "sha256Hex(bytes: string) -> string",
     .doc = "SHA-256 in hexadecimal digits.",
     .example = {R"(sha256Hex "a" | sprig_trunc 8)", "ca978112"},
     .run = hex_digest<crypto::Hash::kSha256>},
    {.signature = "md5sum(bytes: string) -> string",
     .doc = "MD5 in hexadecimal digits.",
     .example = {R"(md5sum "a" | sprig_trunc 8)", "0cc175b9"},
     .run = hex_digest<crypto::Hash::kMd5>},
    {.signature = "hmacSHA256Hex(message: string, key: string) -> string",
     .doc = "HMAC-SHA-256 in hexadecimal digits.",
     .example = {R"("key" | hmacSHA256Hex "message" | sprig_trunc 8)", "6e9ef29b"},
     .run =
         [](const Call& call) {
           return Value::text(crypto::to_hex(crypto::hmac(crypto::Hash::kSha256, call.text(1), call.text(0))));
         }},
    {.signature = "sprig_fromJson(text: string) -> any",
     .doc = "Reads JSON, with every number as a float.",
     .example = {R"(sprig_fromJson "[1]")", "[1]"},
     .run = from_json},
    {.signature = "sprig_b32enc(bytes: string) -> string",
     .doc = "Base32 with padding.",
     .example = {R"(sprig_b32enc "hi")", "NBUQ===="},
     .run = to_base32},
    {.signature = "sprig_b32dec(text: string) -> string",
     .doc = "Reads base32 with padding.",
     .example = {R"(sprig_b32dec "NBUQ====")", "hi"},
     .run = from_base32},
    {.signature = "sprig_sha1sum(bytes: string) -> string",
     .doc = "SHA-1 in hexadecimal digits.",
     .example = {R"(sprig_sha1sum "a" | sprig_trunc 8)", "86f7e437"},
     .run = hex_digest<crypto::Hash::kSha1>},
    {.signature = "sprig_sha512sum(bytes: string) -> string",
     .doc = "SHA-512 in hexadecimal digits.",
     .example = {R"(sprig_sha512sum "a" | sprig_trunc 8)", "1f40fc92"},
     .run = hex_digest<crypto::Hash::kSha512>},
    {.signature = "sprig_adler32sum(bytes: string) -> string",
     .doc = "The Adler-32 checksum in decimal digits.",
     .example = {R"(sprig_adler32sum "a")", "6422626"},
     .run = adler32},
    {.signature = "sprig_bcrypt(password: string) -> string",
     .doc = "A bcrypt hash. Its salt is new in each run.",
     .example = {R"(sprig_bcrypt "a" | sprig_trunc 7)", "$2a$10$"},
     .run = hash_password},
    {.signature = "sprig_htpasswd(user: string, password: string) -> string",
     .doc = "A line for an htpasswd file, with a bcrypt hash.",
     .example = {R"(sprig_htpasswd "me" "a" | sprig_trunc 10)", "me:$2a$10$"},
     .run = hash_password},
};

}  // namespace

Rows encoding_rows() { return kEncodingRows; }

}  // namespace inlay::gotpl::functions
