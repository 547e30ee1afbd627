#include "project/trees_by_key.h"

#include <algorithm>

#include "sources/consul/consul.h"

namespace inlay::project {
namespace {

/// With this parameter, the source of trees gives each key an empty value.
constexpr const char* kNamesOnly = "keys";

}  // namespace

bool reads_whole_tree(const Reference& reference) {
  return reference.source == sources::kConsulTreeKind.function.name() && !reference.params.contains(kNamesOnly);
}

Value TreesByKey::read(const Reference& reference, const Site& site) {
  if (!reads_whole_tree(reference) || site.view == AnswerView::kRaw || job::cluster_reads(reference, delivery_))
    return outer_.read(reference, site);
  Reference listing = reference;
  listing.params[kNamesOnly] = "true";
  Value names = outer_.read(listing, site);
  if (!names.is_known()) return names;

  Reference key = reference;
  key.source = sources::kConsulKeyKind.function.name();
  key.params.erase(std::string(sources::kPartialOption.name));
  std::vector<Entry> entries;
  for (const Entry& name : names.entries()) {
    key.path = reference.path + (reference.spelling == PathSpelling::kInlay ? "/" : "") + name.key;
    entries.push_back({name.key, outer_.read(key, site)});
  }
  if (std::ranges::any_of(entries, &Value::is_pending, &Entry::value)) return Value::pending();
  return Value::map(std::move(entries), MapKind::kMap, Type::string());
}

}  // namespace inlay::project
