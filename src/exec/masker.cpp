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

std::string inside_json_quotes(std::string_view text, formats::JsonStyle::Escapes escapes) {
  const std::string quoted = formats::to_json(Value::text(text), {.escapes = escapes});
  return quoted.substr(1, quoted.size() - 2);
}

/// As Python writes JSON: in ASCII, with UTF-16 units for the rest.
std::string with_unicode_escapes(std::string_view json) {
  std::string ascii;
  for (const uint32_t c : formats::code_points(json)) {
    if (c < 0x7F) {
      ascii += static_cast<char>(c);
    } else if (c <= 0xFFFF) {
      ascii += fmt::format("\\u{:04x}", c);
    } else {
      ascii += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((c - 0x10000) >> 10U), 0xDC00 + (c & 0x3FFU));
    }
  }
  return ascii;
}

void add_forms(std::vector<std::string>& patterns, std::string_view secret) {
  const std::string_view core = trim(secret).size() < Secrets::kShortest ? secret : trim(secret);
  if (core.size() < Secrets::kShortest) return;
  patterns.emplace_back(core);
  if (formats::is_utf8(core)) {
    const std::string json = inside_json_quotes(core, formats::JsonStyle::Escapes::kFewest);
    patterns.insert(patterns.end(),
                    {json, with_unicode_escapes(json), inside_json_quotes(core, formats::JsonStyle::Escapes::kHtml)});
  }
  if (core.find('\n') == std::string_view::npos) return;
  patterns.push_back(replace_all(core, "\n", "\r\n"));
  for (const std::string_view line : split(core, "\n")) {
    if (trim(line).size() >= kShortestLine) patterns.emplace_back(trim(line));
  }
}

}  // namespace

void Secrets::add(const std::vector<std::string>& secrets) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& secret : secrets) add_forms(patterns_, secret);
  std::ranges::sort(patterns_);
  patterns_.erase(std::ranges::unique(patterns_).begin(), patterns_.end());
  for (const std::string& pattern : patterns_) starts_.set(start_of(pattern));
}

bool Secrets::empty() const {
  const std::scoped_lock lock(mutex_);
  return patterns_.empty();
}

std::string Masker::feed(std::string_view bytes) {
  waiting_ += bytes;
  return scan(End::kToCome);
}

Masker::Match Masker::match(std::string_view rest, size_t known) const {
  Match found;
  if (rest.size() >= 2 && !secrets_.starts_[start_of(rest)]) return found;
  const std::string_view start = rest.substr(0, Secrets::kShortest);
  const std::vector<std::string>& patterns = secrets_.patterns_;
  for (auto each = std::lower_bound(patterns.begin(), patterns.end(), start);
       each != patterns.end() && each->starts_with(start); ++each) {
    if (each->size() <= known) continue;
    if (rest.starts_with(*each)) found.length = std::max(found.length, each->size());
    found.is_open = found.is_open || (each->size() > rest.size() && each->starts_with(rest));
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
    }
    if (found.is_open && end == End::kToCome) break;
    if (at >= hidden_) shown += bytes[at];
  }
  waiting_.erase(0, at);
  hidden_ -= std::min(hidden_, at);
  return shown;
}

}  // namespace inlay::exec
