#include <algorithm>
#include <unordered_set>

#include "base/strings.h"
#include "base/suggest.h"
#include "data/ansible/inventory.h"
#include "formats/pcre.h"
#include "formats/regex.h"

namespace inlay::data::ansible {
namespace {

using HostNumbers = std::vector<size_t>;

/// Commas part the terms. Without one, colons and spaces do, unless they belong to a range or an address.
std::vector<std::string_view> terms_of(std::string_view pattern) {
  std::vector<std::string_view> terms;
  if (pattern.find(',') != std::string_view::npos || parse_address(pattern)) {
    for (const std::string_view term : split(pattern, ",")) terms.push_back(trim(term));
  } else {
    static const formats::Regex term(R"((?:[^\s:\[\]]|\[[^\]]*\])+)");
    for (size_t from = 0; const auto found = term.find(pattern, from);) {
      terms.push_back(found->front());
      from = static_cast<size_t>(terms.back().data() - pattern.data()) + terms.back().size();
    }
  }
  std::erase(terms, "");
  return terms;
}

class TermMatcher {
 public:
  TermMatcher(const AnsibleInventory& inventory, Mismatch mismatch) : inventory_(inventory), mismatch_(mismatch) {}

  /// A term may end in `[0]`, `[-1]`, `[1:3]` or `[1:]`, whose ends both count.
  HostNumbers hosts(std::string_view term) {
    static const formats::Regex subscript(R"(^(.+)\[(?:(-?\d{1,9})|(\d{1,9})[:-](\d{0,9}))\]$)");
    const auto parts = term.starts_with('~') || !term.ends_with(']') ? std::nullopt : subscript.find(term);
    HostNumbers all = named_by(parts ? (*parts)[1] : term);
    if (!parts || all.empty()) return all;
    const int64_t size = std::ssize(all);
    const int64_t first = *number_from<int64_t>((*parts)[(*parts)[2].empty() ? 3 : 2]);
    const int64_t last = (*parts)[3].empty() ? 0 : number_from<int64_t>((*parts)[4]).value_or(size);
    if (last != 0)
      return {all.begin() + std::min(first, size), all.begin() + std::min(std::max(last + 1, first), size)};
    if (first < -size || first >= size) refuse(term, "");
    return {all[static_cast<size_t>(first < 0 ? first + size : first)]};
  }

 private:
  HostNumbers named_by(std::string_view expression) {
    const std::string text(expression);
    std::optional<formats::Pcre> regex;
    if (text.starts_with('~')) regex.emplace(expression.substr(1));
    const auto matches = [&](const std::string& name) {
      work_.spend(1);
      return regex ? regex->find(name, formats::Pcre::Anchor::kStart).has_value() : glob_matches(text, name);
    };
    HostNumbers found;
    bool names_a_group = false;
    for (size_t group = 0; group < inventory_.groups().size(); ++group) {
      if (!matches(inventory_.groups()[group].name)) continue;
      names_a_group = true;
      const HostNumbers members = inventory_.hosts_of(group);
      work_.spend(members.size());
      found.insert(found.end(), members.begin(), members.end());
    }
    if (!names_a_group || regex || text.find_first_of(".?*[") != std::string::npos) {
      for (size_t host = 0; host < inventory_.hosts().size(); ++host) {
        if (matches(inventory_.hosts()[host].name)) found.push_back(host);
      }
    }
    if (found.empty() && !names_a_group && mismatch_ == Mismatch::kRefused)
      refuse(expression, closest_name(expression));
    return found;
  }

  std::string closest_name(std::string_view typed) const {
    Suggester suggester(typed);
    for (const InventoryGroup& group : inventory_.groups()) suggester.consider(group.name);
    for (const InventoryHost& host : inventory_.hosts()) suggester.consider(host.name);
    return suggester.best();
  }

  [[noreturn]] static void refuse(std::string_view term, std::string suggestion) {
    throw Error({.summary = "a pattern names no host and no group",
                 .detail = std::string(term),
                 .suggestion = std::move(suggestion),
                 .hint = "'inlay hosts -json' lists the hosts with their groups"});
  }

  const AnsibleInventory& inventory_;
  Mismatch mismatch_;
  Budget work_{50'000'000, "a pattern of hosts does too much work", "steps"};
};

}  // namespace

// Whatever their order, the plain terms apply first, then those with `&`, and then those with `!`.
std::vector<size_t> hosts_matching(const AnsibleInventory& inventory, std::string_view pattern, Mismatch mismatch) {
  std::vector<std::string_view> terms = terms_of(pattern);
  if (terms.empty()) return {};
  const auto is_plain = [](std::string_view term) { return term.front() != '&' && term.front() != '!'; };
  if (std::ranges::none_of(terms, is_plain)) terms.emplace_back("all");
  std::ranges::stable_partition(terms, is_plain);

  TermMatcher matcher(inventory, mismatch);
  HostNumbers chosen;
  std::unordered_set<size_t> seen;
  for (const std::string_view term : terms) {
    if (is_plain(term)) {
      const std::optional<size_t> named = inventory.find_host(term);
      for (const size_t host : named ? HostNumbers{*named} : matcher.hosts(term)) {
        if (seen.insert(host).second) chosen.push_back(host);
      }
    } else {
      const HostNumbers others = matcher.hosts(term.substr(1));
      const std::unordered_set<size_t> named(others.begin(), others.end());
      std::erase_if(chosen, [&](size_t host) { return named.contains(host) == term.starts_with('!'); });
    }
  }
  return chosen;
}

}  // namespace inlay::data::ansible
