#include "jinja/key_marks.h"

#include "jinja/document.h"

namespace inlay::jinja {
namespace {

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

}  // namespace inlay::jinja
