#include "job/items.h"

#include <fmt/core.h>

#include "base/functional.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "crypto/random.h"

namespace inlay::job {
namespace {

constexpr size_t kRandomDigits = 12;

constexpr std::string_view kNameStart = "inlay";

/// Visits each word that starts as an item's name does, with its offset.
void for_each_name(std::string_view text, FunctionRef<void(std::string_view, size_t)> visit) {
  for (size_t begin = text.find(kNameStart); begin != std::string_view::npos;) {
    size_t end = begin + kNameStart.size();
    if (format_of(text.substr(begin))) {
      while (end < text.size() && is_alphanumeric_or(text[end], "_")) ++end;
      visit(text.substr(begin, end - begin), begin);
    }
    begin = text.find(kNameStart, end);
  }
}

std::string prefix_of(ItemFormat format) { return fmt::format("{}{}_", kNameStart, static_cast<int>(format)); }

}  // namespace

std::string new_item_name(ItemFormat format, int64_t job_index) {
  return fmt::format("{}{}_{}", prefix_of(format), job_index, crypto::to_hex(crypto::random_bytes(kRandomDigits / 2)));
}

std::string stand_in_name(ItemFormat format, size_t number) {
  return fmt::format("{}standin_{}", prefix_of(format), number);
}

std::optional<ItemFormat> format_of(std::string_view name) {
  for (const ItemFormat format : {ItemFormat::kPlain, ItemFormat::kBase64}) {
    if (name.starts_with(prefix_of(format))) return format;
  }
  return std::nullopt;
}

std::optional<int64_t> written_at(std::string_view name) {
  if (!format_of(name)) return std::nullopt;
  const auto parts = split(name, "_");
  if (parts.size() != 3 || parts[2].size() != kRandomDigits || !crypto::from_hex(parts[2])) return std::nullopt;
  return number_from<int64_t>(parts[1]);
}

std::string secret_in(std::string_view name, const std::string& value) {
  return format_of(name) == ItemFormat::kBase64 ? crypto::from_base64(value).value_or(value) : value;
}

std::vector<std::string> item_names_in(std::string_view text) {
  std::vector<std::string> names;
  for_each_name(text, [&](std::string_view name, size_t /*offset*/) { names.emplace_back(name); });
  return names;
}

void collect_item_names(std::string_view text, ItemNames& names) {
  for_each_name(text, [&](std::string_view name, size_t /*offset*/) { names.emplace(name); });
}

std::string with_item_names(std::string_view text, const std::map<std::string, std::string>& names) {
  std::string replaced;
  size_t done = 0;
  for_each_name(text, [&](std::string_view name, size_t offset) {
    const auto found = names.find(std::string(name));
    if (found == names.end()) return;
    replaced.append(text.substr(done, offset - done)).append(found->second);
    done = offset + name.size();
  });
  return replaced.append(text.substr(done));
}

size_t size_of(const VariableItems& items) {
  size_t size = 0;
  for (const auto& [name, value] : items) size += name.size() + value.size();
  return size;
}

}  // namespace inlay::job
