#include "job/redactor.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/go/go.h"
#include "gotpl/scanner.h"
#include "job/pieces.h"
#include "typing/typing.h"
#include "value/text.h"

namespace inlay::job {
namespace {

constexpr size_t kShortestSought = 4;

bool takes_values(const Value& value) {
  if (value.has_secret()) return true;
  if (value.is_seq()) return std::ranges::any_of(value.items(), [](const Value& item) { return takes_values(item); });
  if (value.is_map())
    return std::ranges::any_of(value.entries(), [](const Entry& one) { return takes_values(one.value); });
  if (!value.is_text() || value.as_text().find("${") == std::string::npos) return false;
  return std::ranges::any_of(split_run_time_names(value.as_text()), [](const Piece& piece) {
    return piece.kind == Piece::Kind::kRunTime && !is_nomads_own_name(piece.bytes);
  });
}

bool takes_values(const JobBlock& block) {
  return std::ranges::any_of(block.attributes, [](const JobAttribute& own) { return takes_values(own.value); }) ||
         std::ranges::any_of(block.blocks, [](const JobBlock& inner) { return takes_values(inner); });
}

}  // namespace

Redactor Redactor::of_open_values(Mark mark, const JobBlock& job) {
  Redactor redactor(Delivery::kInline);
  redactor.only_ = mark;
  // The running job may hold a value that this one no longer uses.
  redactor.has_secrets_ = true;
  redactor.learn(job);
  return redactor;
}

Redactor Redactor::of_unseen_job() {
  Redactor redactor(Delivery::kVariables);
  redactor.has_secrets_ = redactor.has_unknown_secrets_ = redactor.config_takes_values_ = true;
  return redactor;
}

void Redactor::learn(const JobBlock& block) {
  if (block.type == "config" && !config_takes_values_) config_takes_values_ = takes_values(block);
  for (const Value& label : block.labels) learn(label);
  for (const JobAttribute& attribute : block.attributes) learn(attribute.value);
  for (const JobBlock& inner : block.blocks) learn(inner);
}

void Redactor::learn(const Value& value) {
  if (!value.has_secret()) return;
  has_secrets_ = true;
  if (value.is_seq()) {
    for (const Value& item : value.items()) learn(item);
  } else if (value.is_map()) {
    for (const Entry& entry : value.entries()) {
      learn(entry.value);
      if (value.mark().secret() && (only_.empty() || value.mark() == only_)) learn_secret(entry.key);
    }
  } else if (value.is_unknown()) {
    has_unknown_secrets_ = true;
    for (const auto& piece : pieces_of(value)) {
      if (const Value* text = std::get_if<Value>(&piece)) learn(*text);
    }
  } else if (is_scalar(value)) {
    const Value text = typing::convert(value, Type::string());
    learn_text(text);
    if (only_.empty()) return;
    TextCursor cursor(text);
    const std::vector<std::string_view> lines = split(text.as_text(), "\n");
    for (const std::string_view& line : lines) {
      TextBuilder marked;
      cursor.copy(line.size(), marked);
      learn_text(std::move(marked).finish());
      if (&line != &lines.back()) cursor.skip(1);
    }
  }
}

void Redactor::learn_text(const Value& text) {
  for (const Segment& segment : segments(text)) {
    if (!segment.mark.secret() || (!only_.empty() && segment.mark != only_)) continue;
    learn_secret(segment.bytes);
    if (!text.as_text().empty() && !redactions_.contains(text.as_text()))
      redactions_.emplace(text.as_text(), redacted_text(text));
  }
}

void Redactor::learn_secret(std::string_view bytes) {
  if (bytes.size() < kShortestSought) return;
  secrets_.emplace(bytes);
  // Go programs quote what they complain of.
  const std::string quoted = formats::go::quoted(bytes);
  secrets_.insert(quoted.substr(1, quoted.size() - 2));
  if (bytes.find_first_of("\"\\\n\r\t") == std::string_view::npos) return;
  std::string escaped(bytes);
  for (const auto& [from, to] :
       {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}, {"\t", "\\t"}}) {
    escaped = replace_all(escaped, from, to);
  }
  secrets_.insert(std::move(escaped));
}

std::string Redactor::redact(std::string_view text) const {
  if (const auto known = redactions_.find(text); known != redactions_.end()) return known->second;
  std::string shown;
  size_t hidden_until = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t size = longest_secret_at(text.substr(i));
    if (i >= hidden_until) shown += size > 0 ? kHidden : text.substr(i, 1);
    hidden_until = std::max(hidden_until, i + size);
  }
  return shown;
}

size_t Redactor::longest_secret_at(std::string_view text) const {
  while (text.size() >= kShortestSought) {
    auto nearest = secrets_.upper_bound(text);
    if (nearest == secrets_.begin()) break;
    --nearest;
    if (text.starts_with(*nearest)) return nearest->size();
    // A secret that does start the text sorts earlier still, and so starts this one too.
    text = text.substr(0, static_cast<size_t>(std::ranges::mismatch(text, *nearest).in1 - text.begin()));
  }
  return 0;
}

}  // namespace inlay::job
