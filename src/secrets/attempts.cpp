#include "secrets/attempts.h"

#include <fmt/core.h>

namespace inlay::secrets {
namespace {

constexpr Literal kNoKey = "no key opens this data";

}  // namespace

const std::string* Attempts::load(Key& key) {
  try {
    return &key.text();
  } catch (const Error& error) {
    note(key.origin(), error);
    return nullptr;
  }
}

void Attempts::note(std::string_view key, std::string_view outcome) {
  notes_.push_back(fmt::format("tried {}: {}", key, outcome));
}

void Attempts::note(std::string_view key, const Error& error) {
  const Diagnostic& cause = error.first();
  const bool has_detail = !cause.detail.empty() && !(cause.where && cause.where.file->secret());
  const bool says_more = has_detail && cause.summary.view() != kNoKey.view();
  note(key, fmt::format("{}{}{}", cause.summary.view(), says_more ? ": " : "", says_more ? cause.detail : ""));
  for (const std::string& line : cause.notes) notes_.push_back("  " + line);
}

void Attempts::give_up(std::string detail, Literal hint) const {
  throw Error({.summary = kNoKey,
               .detail = std::move(detail),
               .hint = hint,
               .notes = notes_.empty() ? std::vector<std::string>{"there was no key to try"} : notes_,
               .cause = Cause::kUnavailable});
}

}  // namespace inlay::secrets
