#include "value/mark.h"

#include <array>
#include <mutex>
#include <unordered_map>

namespace inlay {

Mark::Mark(Secrecy secrecy, const std::string& what, const Range& where) {
  static std::mutex mutex;
  static std::array<std::unordered_map<std::string, Origin>, 2> origins;

  const bool is_secret = secrecy == Secrecy::kSecret;
  const std::string description = where ? what + " at " + where.place() : what;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = origins[is_secret ? 1 : 0].try_emplace(description);
  if (is_new) entry->second = {is_secret, description};
  origin_ = &entry->second;
}

std::string Mark::describe() const { return origin_ != nullptr ? origin_->description : std::string(); }

Mark mark_of(const SourcePtr& source) {
  if (!source || !source->secret()) return {};
  return {Secrecy::kSecret, "the decrypted text of " + source->name()};
}

}  // namespace inlay
