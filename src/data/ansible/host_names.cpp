#include <algorithm>

#include "base/strings.h"
#include "data/ansible/inventory.h"
#include "formats/ip.h"
#include "formats/regex.h"

namespace inlay::data::ansible {
namespace {

constexpr std::string_view kRangeLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool is_host_label(std::string_view label) {
  const auto is_allowed = [](char c) { return (c & 0x80) != 0 || is_alphanumeric_or(c, "_-"); };
  return !label.empty() && label.front() != '-' && label.back() != '-' && label.back() != '_' &&
         std::ranges::all_of(label, is_allowed);
}

bool is_name_or_address(std::string_view host) {
  if (host.find('[') == std::string_view::npos)
    return std::ranges::all_of(split(host, "."), is_host_label) || formats::parse_ip_address(host);
  static const formats::Regex of_name(R"(\[([a-zA-Z]:[a-zA-Z]|\d+:\d+)(:\d+)?\])");
  static const formats::Regex of_address(R"(\[[\da-fA-F]+:[\da-fA-F]+(:\d+)?\])");
  const std::string name = of_name.replace_all(host, "0");
  return std::ranges::all_of(split(name, "."), is_host_label) ||
         formats::parse_ip_address(of_address.replace_all(host, "0"));
}

bool has_colon_outside_brackets(std::string_view text) {
  for (size_t at = text.find_first_of(":["); at != std::string_view::npos;
       at = text.find_first_of(":[", text.find(']', at))) {
    if (text[at] == ':') return true;
  }
  return false;
}

/// What stands between the brackets of `[01:20]`, `[a:f]` or `[0:8:2]`.
class NameRange {
 public:
  NameRange(std::string_view text, const Range& where) : where_(where) {
    const std::vector<std::string_view> bounds = split(text, ":");
    if (bounds.size() < 2 || bounds.size() > 3) refuse("a range is not BEGIN:END or BEGIN:END:STEP");
    const std::string_view begin = bounds[0].empty() ? "0" : bounds[0];
    const std::string_view end = bounds[1];
    if (begin.size() > 1 && begin.front() == '0') width_ = begin.size();
    if (width_ != 0 && end.size() != width_) refuse("the ends of a range with leading zeros differ in length");
    if (bounds.size() == 3) step_ = number(bounds[2]);
    has_letters_ = begin.size() == 1 && end.size() == 1 && is_letter(begin[0]) && is_letter(end[0]);
    first_ = has_letters_ ? static_cast<int64_t>(kRangeLetters.find(begin)) : number(begin);
    last_ = has_letters_ ? static_cast<int64_t>(kRangeLetters.find(end)) : number(end);
    if (step_ <= 0 || (has_letters_ && first_ > last_)) refuse("a range does not go upwards");
  }

  void for_each(FunctionRef<void(std::string_view)> visit) const {
    for (int64_t at = first_; at <= last_; at += step_)
      visit(has_letters_ ? std::string(1, kRangeLetters[static_cast<size_t>(at)]) : fmt::format("{:0>{}}", at, width_));
  }

 private:
  [[noreturn]] void refuse(std::string detail) const {
    refuse_inventory(where_, std::move(detail), "write it like web[01:20], db-[a:f] or node[0:8:2]");
  }

  int64_t number(std::string_view digits) const {
    constexpr size_t kMostDigits = 18;
    if (!is_digits(digits) || digits.size() > kMostDigits) refuse("a range has neither two numbers nor two letters");
    return *number_from<int64_t>(digits);
  }

  const Range& where_;
  bool has_letters_ = false;
  size_t width_ = 0;
  int64_t first_ = 0;
  int64_t last_ = 0;
  int64_t step_ = 1;
};

}  // namespace

std::optional<HostAndPort> parse_address(std::string_view text) {
  HostAndPort address{text};
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && is_digits(text.substr(colon + 1))) {
    const std::string_view host = text.substr(0, colon);
    const int64_t port = number_from<int64_t>(text.substr(colon + 1)).value_or(-1);
    if (host.size() > 2 && host.front() == '[' && host.back() == ']') {
      address = {host.substr(1, host.size() - 2), port};
    } else if (!has_colon_outside_brackets(host)) {
      address = {host, port};
    }
  }
  return address.port >= 0 && is_name_or_address(address.host) ? std::optional(address) : std::nullopt;
}

std::vector<std::string> expand_ranges(std::string_view pattern, const Range& where, FunctionRef<void(size_t)> count) {
  std::vector<std::string> names = {std::string(take_front(pattern, pattern.find('[')))};
  while (skip_prefix(pattern, "[")) {
    const std::string_view inside = take_front(pattern, pattern.find(']'));
    if (!skip_prefix(pattern, "]")) refuse_inventory(where, "a [ in a host's name is not closed", "add the ]");
    const NameRange range(inside, where);
    const std::string_view after = take_front(pattern, pattern.find('['));
    for (const std::string& start : std::exchange(names, {})) {
      range.for_each([&](std::string_view part) {
        count(start.size() + part.size() + after.size());
        names.push_back(std::string(start).append(part).append(after));
      });
    }
  }
  return names;
}

}  // namespace inlay::data::ansible
