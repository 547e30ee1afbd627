#include "resolve/source.h"

namespace inlay::resolve {

std::vector<Access> Source::check(std::span<const Reference> references) {
  return {references.size(), {Access::Verdict::kUnknown, "there is no service to ask"}};
}

void Sources::add(const std::string& name, Factory factory) { factories_[name] = std::move(factory); }

Source& Sources::get(const std::string& name, const std::string& cluster) {
  if (stand_in_) return *stand_in_;
  if (const auto made = made_.find({name, cluster}); made != made_.end()) return *made->second;
  const auto factory = factories_.find(name);
  if (factory == factories_.end()) {
    throw Error({.summary = "this source cannot be used here",
                 .detail = name,
                 .hint = "read it in a job or a template instead",
                 .cause = Cause::kUnavailable});
  }
  return *made_.try_emplace({name, cluster}, factory->second(cluster)).first->second;
}

bool Sources::has_used(std::string_view name) const {
  const auto first = made_.lower_bound({std::string(name), ""});
  return first != made_.end() && first->first.first == name;
}

}  // namespace inlay::resolve
