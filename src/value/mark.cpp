#include "value/mark.h"

#include <cstdlib>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace inlay {
namespace {

/// Gives each description of an origin a number, for the life of the process.
class OriginNumbers {
 public:
  int32_t number_of(const std::string& description) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = numbers_.try_emplace(description, static_cast<int32_t>(descriptions_.size() + 1));
    if (is_new) descriptions_.push_back(&entry->first);
    return entry->second;
  }

  std::string description_of(int32_t number) {
    const std::scoped_lock lock(mutex_);
    return *descriptions_.at(static_cast<size_t>(number - 1));
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, int32_t> numbers_;
  std::vector<const std::string*> descriptions_;
};

OriginNumbers& origin_numbers() {
  static OriginNumbers numbers;
  return numbers;
}

}  // namespace

Mark::Mark(Secrecy secrecy, const std::string& what, const Range& where)
    : origin_(origin_numbers().number_of(where ? what + " at " + where.place() : what)) {
  if (secrecy == Secrecy::kSecret) origin_ = -origin_;
}

std::string Mark::describe() const {
  return empty() ? std::string() : origin_numbers().description_of(std::abs(origin_));
}

Mark mark_of(const SourcePtr& source) {
  if (!source || !source->secret()) return {};
  return {Secrecy::kSecret, "the decrypted text of " + source->name()};
}

}  // namespace inlay
