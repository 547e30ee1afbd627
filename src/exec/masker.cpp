#include "exec/masker.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "value/text.h"

namespace inlay::exec {
namespace {

/// A shorter line of a longer secret is mostly syntax.
constexpr size_t kShortestLine = 8;

size_t start_of(std::string_view bytes) {
  return (static_cast<size_t>(static_cast<unsigned char>(bytes[0])) << 8U) | static_cast<unsigned char>(bytes[1]);
}

bool is_boolean(std::string_view text) {
  const std::string word = ascii_lower(text);
  return word == "true" || word == "false";
}

void add_forms(std::vector<std::string>& patterns, std::string_view secret) {
  const std::string_view core = trim(secret).size() < MaskedSecrets::kShortest ? secret : trim(secret);
  if (core.size() < MaskedSecrets::kShortest || is_boolean(core)) return;
  patterns.emplace_back(core);
  if (formats::is_utf8(core)) {
    using enum formats::JsonEscapes;
    for (const auto escapes : {kFewest, kHtml, kAscii})
      formats::append_json_escaped(patterns.emplace_back(), core, escapes);
  }
  if (core.find('\n') == std::string_view::npos) return;
  patterns.push_back(replace_all(core, "\n", "\r\n"));
  for (const std::string_view line : split(core, "\n")) {
    if (trim(line).size() >= kShortestLine) patterns.emplace_back(trim(line));
  }
}

}  // namespace

void MaskedSecrets::add(const std::vector<std::string>& secrets) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& secret : secrets) add_forms(patterns_, secret);
  std::ranges::sort(patterns_);
  patterns_.erase(std::ranges::unique(patterns_).begin(), patterns_.end());
  for (const std::string& pattern : patterns_) starts_.set(start_of(pattern));
}

bool MaskedSecrets::empty() const {
  const std::scoped_lock lock(mutex_);
  return patterns_.empty();
}

std::string Masker::feed(std::string_view bytes) {
  waiting_ += bytes;
  return scan(End::kToCome);
}

Masker::Match Masker::match(std::string_view rest, size_t known) const {
  if (rest.size() >= 2 && !secrets_.starts_[start_of(rest)]) return {};
  const std::vector<std::string>& patterns = secrets_.patterns_;
  auto after = std::upper_bound(patterns.begin(), patterns.end(), rest);
  Match found{.is_open = after != patterns.end() && after->starts_with(rest)};
  // The last pattern that sorts before a text shares the most with it, so no longer one can begin that text.
  while (after != patterns.begin() && rest.size() > known) {
    const std::string& before = *(after - 1);
    if (rest.starts_with(before)) {
      found.length = before.size() > known ? before.size() : 0;
      break;
    }
    rest = rest.substr(0, static_cast<size_t>(std::ranges::mismatch(rest, before).in1 - rest.begin()));
    after = std::upper_bound(patterns.begin(), after - 1, rest);
  }
  return found;
}

std::string Masker::scan(End end) {
  const std::scoped_lock lock(secrets_.mutex_);
  const std::string_view bytes = waiting_;
  std::string shown;
  size_t at = 0;
  for (; at < bytes.size(); ++at) {
    const Match found = match(bytes.substr(at), hidden_ - std::min(hidden_, at));
    if (found.length > 0) {
      if (at >= hidden_) shown += kHidden;
      hidden_ = at + found.length;
      has_masked_ = true;
    }
    if (found.is_open && end == End::kToCome) break;
    if (at >= hidden_) shown += bytes[at];
  }
  waiting_.erase(0, at);
  hidden_ -= std::min(hidden_, at);
  return shown;
}

}  // namespace inlay::exec
