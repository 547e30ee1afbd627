#include "base/suggest.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace inlay {
namespace {

constexpr size_t kLongestName = 128;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Ignores case, and counts two swapped neighbours as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]);
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

Suggester::Suggester(std::string_view typed)
    : typed_(typed), distance_to_beat_(std::min<size_t>((typed.size() + 1) / 3, 3) + 1) {}

void Suggester::consider(std::string_view known) {
  if (typed_.size() > kLongestName || known.size() > kLongestName || known == typed_) return;
  const size_t distance = edit_distance(typed_, known);
  if (distance >= distance_to_beat_) return;
  distance_to_beat_ = distance;
  best_ = known;
}

}  // namespace inlay
