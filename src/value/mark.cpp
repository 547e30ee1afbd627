#include "value/mark.h"

#include <map>
#include <mutex>

namespace inlay {

Mark::Mark(Secrecy secrecy, const std::string& what, const Range& where) {
  static std::mutex mutex;
  static std::map<std::pair<Secrecy, std::string>, Origin> origins;

  const std::string description = where ? what + " at " + where.place() : what;
  const std::scoped_lock lock(mutex);
  origin_ =
      &origins.try_emplace({secrecy, description}, Origin{secrecy == Secrecy::kSecret, description}).first->second;
}

std::string Mark::describe() const { return origin_ != nullptr ? origin_->description : std::string(); }

Mark mark_of(const SourcePtr& source) {
  if (!source || !source->secret()) return {};
  return {Secrecy::kSecret, "the decrypted text of " + source->name()};
}

}  // namespace inlay
