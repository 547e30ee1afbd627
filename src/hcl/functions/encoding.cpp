#include "crypto/encoding.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/strings.h"
#include "formats/csv.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "hcl/functions/functions.h"

namespace inlay::hcl::functions {
namespace {

/// An error points at the argument, and says where in its text the fault is.
Value decode_argument(const Call& call, Value (*decode)(const SourcePtr&)) {
  try {
    return decode(make_source("the argument", call.text(0), Secrecy::kSecret));
  } catch (Error& error) {
    for (Diagnostic& diagnostic : error.diagnostics()) {
      if (diagnostic.where) {
        const Position position = diagnostic.where.file->position(diagnostic.where.begin);
        diagnostic.notes.push_back(
            fmt::format("the fault is at line {}, column {} of the text", position.line, position.column));
      }
      diagnostic.where = call.where(0);
    }
    throw;
  }
}

Value base64_decode(const Call& call) {
  std::string bytes = base64_argument(call, 0);
  if (!formats::is_utf8(bytes)) {
    throw Error({.summary = "the decoded bytes are not UTF-8 text",
                 .where = call.where(0),
                 .hint = "keep binary data in base64, and decode it where it is used"});
  }
  return Value::text(std::move(bytes));
}

Value base64_encode(const Call& call) {
  check_text_size(call.text(0).size() / 3 * 4);
  return Value::text(crypto::to_base64(call.text(0)));
}

Value url_encode(const Call& call) {
  std::string encoded = percent_encoded(call.text(0), "-_.~ ");
  check_text_size(encoded.size());
  std::ranges::replace(encoded, ' ', '+');
  return Value::text(std::move(encoded));
}

Type row_type(const formats::CsvRecord& header) {
  std::set<std::string> names;
  for (const std::string& name : header.fields) {
    if (names.insert(name).second) continue;
    throw Error({.summary = "two CSV columns have one name",
                 .where = header.where,
                 .detail = fmt::format("the name is \"{}\"", name),
                 .hint = "rename one in the first line"});
  }
  return Type::object({names.begin(), names.end()}, std::vector(names.size(), Type::string()));
}

Value csv_rows(const SourcePtr& source) {
  std::vector<formats::CsvRecord> records = formats::parse_csv(source);
  if (records.empty()) throw Error({.summary = "the CSV is empty", .hint = "its first line must name the columns"});
  const std::vector<std::string>& names = records.front().fields;
  const Type type = row_type(records.front());
  if (records.front().where.text().size() * records.size() > limits::kFileBytes) {
    refuse_past_limit("the CSV is too large, counting its header for each row", limits::kFileBytes, "bytes");
  }
  std::vector<Value> rows;
  rows.reserve(records.size());
  for (formats::CsvRecord& record : std::span(records).subspan(1)) {
    if (record.fields.size() != names.size()) {
      throw Error({.summary = "a CSV row does not have one field for each column",
                   .where = record.where,
                   .detail = fmt::format("fields: {}, columns: {}", record.fields.size(), names.size()),
                   .hint = "put a field that holds a comma in double quotes"});
    }
    std::vector<Entry> entries;
    entries.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) entries.push_back({names[i], Value::text(std::move(record.fields[i]))});
    rows.push_back(Value::map(std::move(entries)));
  }
  return Value::seq(std::move(rows), SeqKind::kList, type);
}

Value csv_decode(const Call& call) { return decode_argument(call, csv_rows); }

Value json_decode(const Call& call) { return decode_argument(call, formats::parse_json); }

Value json_encode(const Call& call) { return marked_go_json(call[0]); }

Value yaml_decode(const Call& call) { return decode_argument(call, decode_nomad_yaml); }

Value yaml_encode(const Call& call) { return Value::text(encode_nomad_yaml(call[0])); }

constexpr Function kEncodingFunctions[] = {
    {.signature = "base64decode(text: string) -> string",
     .doc = "Decodes padded base64, skipping line breaks. The result must be UTF-8 text.",
     .example = {R"(base64decode("aGk="))", R"("hi")"},
     .run = base64_decode},
    {.signature = "base64encode(text: string) -> string",
     .doc = "Encodes the bytes of `text` as padded base64, on one line.",
     .example = {R"(base64encode("hi"))", R"("aGk=")"},
     .run = base64_encode},
    {.signature = "csvdecode(text: string) -> list(object)",
     .doc = "An object of strings for each row of CSV. The first line names the columns.",
     .example = {R"(csvdecode("host,port\ndb,5432"))", R"([{ host = "db", port = "5432" }])"},
     .run = csv_decode},
    {.signature = "jsondecode(text: string) -> any",
     .doc = "Reads JSON.",
     .example = {R"(jsondecode("{\"ports\": [80, 443]}"))", "{ ports = [80, 443] }"},
     .run = json_decode},
    {.signature = "jsonencode(value: any | null) -> string",
     .doc = "Writes JSON on one line, with sorted keys and with `<`, `>` and `&` escaped.",
     .example = {"jsonencode({ b = [1, null], a = true })", R"("{\"a\":true,\"b\":[1,null]}")"},
     .run = json_encode,
     .marking = Marking::kCopied},
    {.signature = "urlencode(text: string) -> string",
     .doc = "Escapes `text` for a URL's query. A space becomes `+`, which other parts of a URL do not read as a space.",
     .example = {R"(urlencode("a b&c"))", R"("a+b%26c")"},
     .run = url_encode},
    {.signature = "yamldecode(text: string) -> any",
     .doc = "Reads one YAML document, with its aliases and `<<`. Without quotes, `yes`, `no`, `on`, `off`, `y` and `n` "
            "are bools, and a date becomes an RFC 3339 string.",
     .example = {R"(yamldecode("ports: [80, 443]\ntls: on"))", "{ ports = [80, 443], tls = true }"},
     .run = yaml_decode},
    {.signature = "yamlencode(value: any | null) -> string",
     .doc = "Writes YAML in block style, with sorted keys and every string quoted.",
     .example = {"yamlencode({ ports = [80] })", R"("\"ports\":\n- 80\n")"},
     .run = yaml_encode},
};

}  // namespace

Group encoding_functions() { return {"Encodings", kEncodingFunctions}; }

}  // namespace inlay::hcl::functions
