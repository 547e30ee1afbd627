#include "job/concealer.h"

#include <algorithm>

#include "base/strings.h"
#include "job/go_template.h"
#include "typing/convert.h"
#include "value/text.h"

namespace inlay::job {
namespace {

constexpr size_t kShortestSought = 4;

bool has_unknown_secret(const Block& block) {
  const auto is_one = [](const Attribute& own) { return own.value.has_secret() && !own.value.is_wholly_known(); };
  return std::ranges::any_of(block.attributes, is_one) || std::ranges::any_of(block.blocks, has_unknown_secret);
}

}  // namespace

void Concealer::learn(const Block& block) {
  if (block.type == "config" && has_unknown_secret(block)) config_has_unknown_secrets_ = true;
  for (const Value& label : block.labels) learn(label);
  for (const Attribute& attribute : block.attributes) learn(attribute.value);
  for (const Block& inner : block.blocks) learn(inner);
}

void Concealer::learn(const Value& value) {
  if (!value.has_secret()) return;
  has_secrets_ = true;
  if (value.is_seq()) {
    for (const Value& item : value.items()) learn(item);
  } else if (value.is_map()) {
    for (const Entry& entry : value.entries()) {
      learn(entry.value);
      if (value.mark().secret()) learn_secret(entry.key);
    }
  } else if (value.is_unknown()) {
    for (const auto& piece : pieces_of(value)) {
      if (const Value* text = std::get_if<Value>(&piece)) learn(*text);
    }
  } else if (is_scalar(value)) {
    const Value text = typing::convert(value, Type::string());
    if (!text.as_text().empty()) redactions_.emplace(text.as_text(), redacted_text(text));
    for (const Segment& segment : segments(text)) {
      if (segment.mark.secret()) learn_secret(segment.bytes);
    }
  }
}

void Concealer::learn_secret(std::string_view bytes) {
  if (bytes.size() < kShortestSought) return;
  secrets_.emplace(bytes);
  // Go programs quote what they complain of.
  const std::string quoted = go::quote(bytes);
  secrets_.insert(quoted.substr(1, quoted.size() - 2));
  if (bytes.find_first_of("\"\\\n\r\t") == std::string_view::npos) return;
  std::string escaped(bytes);
  for (const auto& [from, to] :
       {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}, {"\t", "\\t"}}) {
    escaped = replace_all(escaped, from, to);
  }
  secrets_.insert(std::move(escaped));
}

std::string Concealer::conceal(std::string_view text) const {
  if (const auto known = redactions_.find(text); known != redactions_.end()) return known->second;
  std::vector<bool> hidden(text.size());
  for (const std::string& secret : secrets_) {
    for (size_t at = text.find(secret); at != std::string_view::npos; at = text.find(secret, at + secret.size())) {
      std::fill_n(hidden.begin() + static_cast<ptrdiff_t>(at), secret.size(), true);
    }
  }
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!hidden[i]) {
      shown += text[i];
    } else if (i == 0 || !hidden[i - 1]) {
      shown += kHidden;
    }
  }
  return shown;
}

}  // namespace inlay::job
