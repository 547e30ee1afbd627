#include <algorithm>

#include "base/strings.h"
#include "formats/dotenv.h"
#include "render/stages.h"
#include "value/text.h"
#include "vars/document.h"
#include "vars/vars.h"

namespace inlay::render {
namespace {

using formats::DotenvDialect;
using vars::Data;
using vars::Dialect;
using Read = Data (*)(const SourcePtr&, Dialect);

/// The shape of `plain`, with each value that the SOPS file leaves in the clear taken from `stored`. Those stay public,
/// and may be templates.
Data with_clear_values(const Data& plain, const Data& stored) {
  if (plain.is_map()) {
    std::vector<vars::Member> members = plain.members();
    const std::vector<vars::Member> twins = stored.members();
    for (size_t i = 0; i < members.size(); ++i) {
      auto& [key, value] = members[i];
      // SOPS keeps the order of keys, so a search of the whole map is rare.
      const bool in_step = i < twins.size() && twins[i].key.same_key(key);
      const std::optional<Data> twin = in_step ? twins[i].value : stored.find(key.text());
      if (twin) value = with_clear_values(value, *twin);
    }
    return Data::map(members, stored.where());
  }
  if (!plain.is_list()) return stored.text().starts_with("ENC[") ? plain : stored;
  std::vector<Data> items = plain.items();
  const std::vector<Data> twins = stored.items();
  if (items.size() != twins.size()) return plain;  // SOPS stores a comment in a list as an item.
  for (size_t i = 0; i < items.size(); ++i) items[i] = with_clear_values(items[i], twins[i]);
  return Data::list(items, stored.where());
}

/// Marks the keys that an earlier stage made of a secret. One that the file itself spells out stays public.
Data with_secret_keys(const StageCall& step, const Payload& payload, const SourcePtr& source, const Data& data) {
  if (payload.kind != Input::Kind::kValue || !source->secret()) return data;
  std::vector<Run> secrets;
  // The source may lack a byte-order mark or have one more line, so offsets agree only from the end.
  size_t left = payload.text.as_text().size();
  const auto offset = [&] { return source->text().size() - std::min(left, source->text().size()); };
  for (const Segment& part : segments(payload.text)) {
    const size_t begin = offset();
    left -= part.bytes.size();
    if (part.mark.secret() && begin < offset()) secrets.push_back({begin, offset(), part.mark});
  }
  size_t last_found = 0;
  const auto is_written = [&](std::string_view key) {
    size_t at = step.written.find(key, last_found);
    if (at == std::string_view::npos) at = step.written.find(key);
    if (at != std::string_view::npos) last_found = at;
    return at != std::string_view::npos;
  };
  return vars::with_keys_marked(data, [&](const Range& key) {
    const auto first = std::ranges::upper_bound(secrets, size_t{key.begin}, {}, &Run::end);
    return first != secrets.end() && first->begin < key.end && !is_written(key.text()) ? first->mark : Mark();
  });
}

/// As in Ansible, a blank file holds no variables.
Data read_json_or_blank(const SourcePtr& source, Dialect dialect) {
  return trim(source->text()).empty() ? Data() : vars::read_json(source, dialect);
}

Data read_dotenv(const SourcePtr& source, DotenvDialect dialect, Mark of_values) {
  const auto document = std::make_shared<vars::Document>();
  const vars::Datum whole = document->at({source});
  const vars::DatumSource* marked = document->at({source}, of_values).origin;
  std::vector<vars::Datum> parts;
  for (const auto& [name, value, where] : formats::parse_dotenv(source, dialect)) {
    for (const auto& [origin, text] : {std::pair{whole.origin, &name}, std::pair{marked, &value}}) {
      const vars::Datum place{.begin = where.begin, .end = where.end, .origin = origin};
      parts.push_back(document->text(place, vars::Datum::Kind::kText, *text));
    }
  }
  return finish(document, document->map(whole, parts));
}

Payload parse(const StageCall& step, const Payload& payload, Read read) {
  const Dialect dialect = step.renderer.variables().dialect;
  if (dialect == Dialect::kAnsible) step.refuse_live_values(payload, {"{{", "{%", "{#"});
  const SourcePtr source = step.source(payload, "\n");
  const auto read_all = [&] {
    if (payload.sops.is_null()) return with_secret_keys(step, payload, source, read(source, dialect));
    const Data plain = read(source, Dialect::kSalt);  // In which no string is a template.
    return with_clear_values(plain, read(step.source({.text = payload.sops}, ""), dialect));
  };
  const std::string how = fmt::format("{} {}", step.stage.name, static_cast<int>(dialect));
  return {.data = step.renderer.runtime().data(source, how, read_all), .source = source, .syntax = step.stage.name};
}

Payload run_yaml(const StageCall& step, Payload payload) { return parse(step, payload, vars::read_yaml); }

Payload run_json(const StageCall& step, Payload payload) { return parse(step, payload, read_json_or_blank); }

Payload run_dotenv(const StageCall& step, Payload payload) {
  const SourcePtr source = step.source(payload, "\n");
  const auto read = [&] {
    const DotenvDialect dialect = payload.sops.is_null() ? DotenvDialect::kCommon : DotenvDialect::kSops;
    return with_secret_keys(step, payload, source, read_dotenv(source, dialect, payload.text.deep_mark()));
  };
  return {.data = step.renderer.runtime().data(source, "dotenv", read), .source = source, .syntax = step.stage.name};
}

constexpr Stage kDataStages[] = {
    {"yaml", Stage::Kind::kParser, Form::kText, Form::kData, "", run_yaml},
    {"json", Stage::Kind::kParser, Form::kText, Form::kData, "", run_json},
    {"dotenv", Stage::Kind::kParser, Form::kText, Form::kData, "", run_dotenv},
};

}  // namespace

StageRows data_stages() { return kDataStages; }

}  // namespace inlay::render
