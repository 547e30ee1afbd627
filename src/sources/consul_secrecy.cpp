#include "sources/consul_secrecy.h"

#include <algorithm>

#include "base/credential_name.h"
#include "base/strings.h"
#include "sources/source_call.h"
#include "value/unknown.h"

namespace inlay::sources {
namespace {

/// Gives the mark of the key `prefix` + `name`: an empty one for a public key.
class KeyMarker {
 public:
  KeyMarker(const call::Call& call, const Reference& reference, std::string prefix)
      : globs_(call.secret_keys(reference.cluster)), prefix_(std::move(prefix)), where_(call.where()) {}

  Mark operator()(const std::string& name) const {
    const std::string key = prefix_ + name;
    const auto matches = [&](const std::string& glob) { return glob_matches(std::string(trim_start(glob, "/")), key); };
    if (!names_credential(key) && std::ranges::none_of(globs_, matches)) return {};
    return {Secrecy::kSecret, fmt::format("the secret Consul key \"{:.200}\"", key), where_};
  }

 private:
  std::vector<std::string> globs_;
  std::string prefix_;
  Range where_;
};

/// A secret argument makes the whole result secret, and no mark may quote it.
bool needs_no_mark(const call::Call& call, const Value& answer) {
  return answer.is_pending() || std::ranges::any_of(call.arguments(), &Value::has_secret);
}

}  // namespace

Value read_consul_key(const call::Call& call, const Reference& key) {
  const Value value = read_by_name(call, key);
  return needs_no_mark(call, value) ? value : value.marked(KeyMarker(call, key, "")(key.path));
}

Value read_consul_tree(const call::Call& call, const Reference& tree) {
  Value values = read_by_name(call, tree);
  if (needs_no_mark(call, values)) return values;
  const KeyMarker mark_of(call, tree, tree.path + "/");
  if (values.is_unknown()) {
    Unknown unread = values.as_unknown();
    for (auto& piece : unread.pieces) {
      if (Hole* hole = std::get_if<Hole>(&piece)) hole->mark_of_member = mark_of;
    }
    return Value::unknown(std::move(unread));
  }
  std::vector<Entry> entries;
  entries.reserve(values.entries().size());
  for (const auto& [name, value] : values.entries()) entries.push_back({name, value.marked(mark_of(name))});
  return Value::map(std::move(entries), values.map_kind(), values.declared_type());
}

}  // namespace inlay::sources
