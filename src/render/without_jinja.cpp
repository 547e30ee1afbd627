// Known values only, so that HCL templates render until src/jinja has its bodies. It goes when they come.
#include "jinja/engine.h"

namespace inlay::jinja {
namespace {
[[noreturn]] void refuse() { throw Error({.summary = "this build reads no Jinja and no data files"}); }
}  // namespace

struct Datum {
  Value value;
};
struct Document {
  Datum root;
};
class Interpreter {};

Data::Data() : Data(of({})) {}
Data Data::of(const Value& value, const Range& /*where*/) {
  const auto document = std::make_shared<const Document>(Document{{value}});
  return {document, &document->root};
}
Data Data::list(const std::vector<Data>& items, const Range& /*where*/) {
  std::vector<Value> values;
  for (const Data& item : items) values.push_back(item.datum().value);
  return of(Value::seq(values));
}
Data Data::map(const std::vector<Member>& members, const Range& /*where*/) {
  std::vector<Entry> entries;
  for (const Member& each : members) entries.push_back({each.key.text(), each.value.datum().value});
  return of(Value::map(entries));
}
bool Data::is_null() const { return datum_->value.is_null(); }
bool Data::is_list() const { return datum_->value.is_seq(); }
bool Data::is_map() const { return datum_->value.is_map(); }
bool Data::is_deferred() const { return false; }
Range Data::where() const { return {}; }
std::vector<Data> Data::items() const { refuse(); }
std::vector<Member> Data::members() const {
  std::vector<Member> all;
  if (!is_map()) return all;
  for (const Entry& entry : datum_->value.entries()) all.push_back({of(Value::text(entry.key)), of(entry.value)});
  return all;
}
std::optional<Data> Data::find(std::string_view key) const {
  const Value* found = datum_->value.find(key);
  return found != nullptr ? std::optional(of(*found)) : std::nullopt;
}
std::string Data::text() const { return datum_->value.as_text(); }
bool Data::same_key(const Data& other) const { return text() == other.text(); }
Data read_yaml(const SourcePtr& /*source*/, Dialect /*dialect*/) { refuse(); }
Data read_json(const SourcePtr& /*source*/, Dialect /*dialect*/) { refuse(); }
Data with_armor_opened(const Data& /*data*/, Dialect /*dialect*/) { refuse(); }
Engine::Engine(Environment /*environment*/) {}
Engine::~Engine() = default;
Value Engine::render(const SourcePtr& /*source*/) { refuse(); }
Value Engine::evaluate(const Data& data) { return data.datum().value; }

}  // namespace inlay::jinja
