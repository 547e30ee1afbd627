#include "vars/vars.h"

#include <algorithm>

#include "base/strings.h"
#include "secrets/secrets.h"
#include "vars/document.h"
#include "vars/scalars.h"

namespace inlay::vars {
namespace {

constexpr Datum kNull{};

Datum from_plain_value(Document& document, const Value& value, const Range& where) {
  Datum place = document.at(where, value.mark());
  std::vector<Datum> parts;
  if (value.is_seq()) {
    for (const Value& item : value.items()) parts.push_back(from_plain_value(document, item, where));
    return document.list(place, parts);
  }
  if (value.is_map()) {
    for (const Entry& entry : value.entries()) {
      parts.push_back(document.text(place, Datum::Kind::kText, entry.key));
      parts.push_back(from_plain_value(document, entry.value, where));
    }
    return document.map(place, parts);
  }
  if (value.is_bool() || value.is_number()) return document.number(place, value);
  if (value.is_null()) return place;
  if (value.deep_mark() == value.mark()) return document.text(place, Datum::Kind::kText, value.as_text());
  place.kind = Datum::Kind::kMarkedText;
  place.value = &document.values.emplace_back(value);
  return place;
}

Datum borrowed(Document& document, const Data& data) {
  if (document.kept.empty() || document.kept.back() != data.owner()) document.kept.push_back(data.owner());
  return data.datum();
}

/// YAML takes a comment that is indented as far as a block for a line of it.
std::string_view without_outer_comments(std::string_view text) {
  while (text.starts_with('#')) text = trim_start(text.substr(std::min(text.find('\n'), text.size())));
  while (text.starts_with("-----BEGIN ")) {
    const size_t last_line = text.rfind('\n') + 1;
    if (!trim_start(text.substr(last_line)).starts_with('#')) break;
    text = trim_end(text.substr(0, last_line));
  }
  return text;
}

/// A message with comments around it counts as whole, so that it fails to open and is not taken for plain text.
std::optional<Datum::Kind> armor_in(std::string_view text, Dialect dialect) {
  const std::string_view content = without_outer_comments(trim(text));
  const bool whole =
      (content.starts_with("-----BEGIN ") || content.starts_with("$ANSIBLE_VAULT;")) && secrets::format_of(content);
  if (dialect == Dialect::kAnsible) return whole ? std::optional(Datum::Kind::kEncrypted) : std::nullopt;
  return whole || !secrets::armored_spans(text).empty() ? std::optional(Datum::Kind::kSaltArmor) : std::nullopt;
}

enum class ScalarUse { kKey, kValue };

/// Gives what takes the place of a scalar, or nothing if that stays.
using ScalarChange = FunctionRef<std::optional<Datum>(Document&, const Datum&, ScalarUse)>;

/// Gives nothing when no part of `datum` changes, so that such parts stay shared.
std::optional<Datum> changed(Document& document, const Datum& datum, ScalarUse use, ScalarChange change) {
  if (!datum.is_collection()) return change(document, datum, use);
  const std::span<const Datum> parts = datum.parts();
  const bool is_map = datum.kind == Datum::Kind::kMap;
  std::vector<Datum> copy;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto part = changed(document, parts[i], is_map && i % 2 == 0 ? ScalarUse::kKey : ScalarUse::kValue, change);
    if (!part) continue;
    if (copy.empty()) copy.assign(parts.begin(), parts.end());
    copy[i] = *part;
  }
  if (copy.empty()) return std::nullopt;
  return is_map ? document.map(datum, copy) : document.list(datum, copy);
}

Data with_scalars_changed(const Data& data, ScalarChange change) {
  const auto document = std::make_shared<Document>();
  const std::optional<Datum> root = changed(*document, borrowed(*document, data), ScalarUse::kValue, change);
  return root ? finish(document, *root) : data;
}

std::optional<Datum> written_scalar(Document& document, const Datum& datum, ScalarUse use) {
  const auto text = [&](std::string_view bytes) { return document.text(datum, Datum::Kind::kText, bytes); };
  if (datum.kind == Datum::Kind::kDate) return text(parse_yaml_moment(datum.bytes())->iso_text('T'));
  if (use == ScalarUse::kKey && datum.kind == Datum::Kind::kNull) return text("null");
  if (use == ScalarUse::kKey && datum.kind == Datum::Kind::kBool) return text(datum.integer != 0 ? "true" : "false");
  if (!datum.is_deferred()) return std::nullopt;
  if (datum.kind != Datum::Kind::kEncrypted || !datum.bytes().starts_with("$ANSIBLE_VAULT;"))
    return text(datum.bytes());
  const Datum parts[] = {document.text({}, Datum::Kind::kText, "__ansible_vault"), text(datum.bytes())};
  return document.map(datum, parts);
}

Datum keys_marked(Document& document, const Datum& datum, FunctionRef<Mark(const Range&)> mark_at) {
  if (!datum.is_collection()) return datum;
  std::vector<Datum> parts(datum.parts().begin(), datum.parts().end());
  for (Datum& part : parts) part = keys_marked(document, part, mark_at);
  if (datum.kind == Datum::Kind::kList) return document.list(datum, parts);
  for (size_t i = 0; i < parts.size(); i += 2) {
    const Range where = parts[i].where();
    if (const Mark mark = mark_at(where); !mark.empty()) parts[i].origin = document.at(where, mark).origin;
  }
  return document.map(datum, parts);
}

}  // namespace

Data::Data() : datum_(&kNull) {}

Data Data::of(const Value& value, const Range& where) {
  const auto document = std::make_shared<Document>();
  return finish(document, from_plain_value(*document, value, where));
}

Data Data::encrypted(std::string_view ciphertext, const Range& where) {
  const auto document = std::make_shared<Document>();
  return finish(document, document->text(document->at(where), Datum::Kind::kEncrypted, ciphertext));
}

Data Data::list(const std::vector<Data>& items, const Range& where) {
  const auto document = std::make_shared<Document>();
  const auto parts = vector_of<Datum>(items, [&](const Data& item) { return borrowed(*document, item); });
  return finish(document, document->list(document->at(where), parts));
}

Data Data::map(const std::vector<Member>& members, const Range& where) {
  const auto document = std::make_shared<Document>();
  std::vector<Datum> parts;
  parts.reserve(members.size() * 2);
  for (const Member& member : members) {
    parts.push_back(borrowed(*document, member.key));
    parts.push_back(borrowed(*document, member.value));
  }
  return finish(document, document->map(document->at(where), parts));
}

bool Data::is_null() const { return datum_->kind == Datum::Kind::kNull; }
bool Data::is_list() const { return datum_->kind == Datum::Kind::kList; }
bool Data::is_map() const { return datum_->kind == Datum::Kind::kMap; }
bool Data::is_deferred() const { return datum_->is_deferred(); }
Range Data::where() const { return datum_->where(); }

std::vector<Data> Data::items() const {
  std::vector<Data> all;
  if (!is_list()) return all;
  all.reserve(datum_->size);
  for (const Datum& item : datum_->parts()) all.emplace_back(owner_, &item);
  return all;
}

std::vector<Member> Data::members() const {
  std::vector<Member> all;
  const std::span<const Datum> parts = datum_->parts();
  for (size_t i = 0; is_map() && i < parts.size(); i += 2)
    all.push_back({{owner_, &parts[i]}, {owner_, &parts[i + 1]}});
  return all;
}

std::optional<Data> Data::find(std::string_view key) const {
  const std::span<const Datum> parts = datum_->parts();
  for (size_t i = 0; is_map() && i < parts.size(); i += 2) {
    if (parts[i].kind == Datum::Kind::kText && parts[i].bytes() == key) return Data(owner_, &parts[i + 1]);
  }
  return std::nullopt;
}

std::string Data::text() const {
  switch (datum_->kind) {
    case Datum::Kind::kNull: return "None";
    case Datum::Kind::kBool: return datum_->integer != 0 ? "True" : "False";
    case Datum::Kind::kInteger: return std::to_string(datum_->integer);
    case Datum::Kind::kFloat: return float_repr(datum_->real);
    case Datum::Kind::kDate: return parse_yaml_moment(datum_->bytes())->iso_text(' ');
    case Datum::Kind::kList: return "[...]";
    case Datum::Kind::kMap: return "{...}";
    default: return std::string(datum_->bytes());
  }
}

bool Data::same_key(const Data& other) const { return vars::same_key(*datum_, *other.datum_); }

Data with_armor_opened(const Data& data, Dialect dialect) {
  return with_scalars_changed(data, [&](Document& document, const Datum& datum, ScalarUse use) {
    const bool is_text = datum.kind == Datum::Kind::kText || datum.kind == Datum::Kind::kMarkedText;
    const auto kind = is_text && use == ScalarUse::kValue ? armor_in(datum.bytes(), dialect) : std::nullopt;
    return kind ? std::optional(document.text(datum, *kind, datum.bytes())) : std::nullopt;
  });
}

Data with_templates(const Data& data) {
  return with_scalars_changed(data, [](Document& document, const Datum& datum, ScalarUse use) {
    const bool runs = use == ScalarUse::kValue && datum.kind == Datum::Kind::kText && has_template_marks(datum.bytes());
    return runs ? std::optional(document.text(datum, Datum::Kind::kTemplate, datum.bytes())) : std::nullopt;
  });
}

Data as_written(const Data& data) { return with_scalars_changed(data, &written_scalar); }

Data with_keys_marked(const Data& data, FunctionRef<Mark(const Range&)> mark_at) {
  const auto document = std::make_shared<Document>();
  document->kept.push_back(data.owner());
  return finish(document, keys_marked(*document, data.datum(), mark_at));
}

Mark mark_of_key(const Data& key) { return key.datum().mark(); }

Mark mark_of_keys(const Data& map) {
  Mark mark;
  for (const Member& each : map.members()) mark |= mark_of_key(each.key);
  return mark;
}

}  // namespace inlay::vars
