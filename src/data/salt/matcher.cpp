#include <algorithm>

#include "base/limits.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "data/salt/salt.h"
#include "formats/ip.h"
#include "formats/pcre.h"

namespace inlay::data::salt {
namespace {

using vars::Data;
using Test = bool (*)(const std::string& pattern, const std::string& text);

/// `regex_matches` works as Python's `re.match`: from the start, but not to the end.
bool regex_matches(const std::string& pattern, const std::string& text) {
  return formats::Pcre(pattern).find(text, formats::Pcre::Anchor::kStart).has_value();
}

/// Salt's `subdict_match`: any `:` of the target may be the one that ends the keys, and letter case does not count.
class Lookup {
 public:
  Lookup(Test test, const Minion& minion) : test_(test), minion_(minion) {}

  bool in_map(const Data& map, const std::string& target) const {
    for (size_t colon = target.find(':'); colon != std::string::npos; colon = target.find(':', colon + 1)) {
      const std::string key = target.substr(0, colon);
      for (const auto& [name, value] : map.members()) {
        if ((key == "*" || name.text() == key) && in_value(value, target.substr(colon + 1))) return true;
      }
    }
    return false;
  }

 private:
  bool in_value(const Data& data, const std::string& pattern) const {
    if (data.is_map())
      return (pattern == "*" && !data.members().empty()) || data.find(pattern) || in_map(data, pattern);
    if (data.is_list()) {
      return std::ranges::any_of(data.items(), [&](const Data& item) { return in_value(item, pattern); });
    }
    if (!data.is_deferred()) return test_(ascii_lower(pattern), ascii_lower(data.text()));
    const Value value = minion_.evaluate(data);
    return value.is_known() && in_value(Data::of(value), pattern);
  }

  Test test_;
  const Minion& minion_;
};

bool in_network(const std::string& target, const Minion& minion) {
  std::optional<formats::IpPrefix> network = formats::parse_ip_prefix(target);
  if (const auto address = formats::parse_ip_address(target)) network = {*address, address->width()};
  if (!network) {
    throw Error(
        {.summary = "a target is not an address or a network", .detail = target, .hint = "write it like 10.0.0.0/8"});
  }
  const Data own =
      minion.grains.find(network->address.family == formats::IpFamily::kV4 ? "ipv4" : "ipv6").value_or(Data());
  return std::ranges::any_of(own.is_list() ? own.items() : std::vector{own}, [&](const Data& written) {
    const auto address = formats::parse_ip_address(written.text());
    return address && network->contains(*address);
  });
}

bool in_list(const std::string& target, const Minion& minion) {
  return std::ranges::any_of(split(target, ","), [&](std::string_view name) { return trim(name) == minion.host.name; });
}

struct Matcher {
  std::string_view name;
  /// This is the matcher's prefix in a compound target.
  std::string_view prefix;
  bool (*run)(const std::string& target, const Minion& minion);
};

using Text = const std::string&;
constexpr Matcher kMatchers[] = {
    {"glob", "", [](Text target, const Minion& minion) { return glob_matches(target, minion.host.name); }},
    {"pcre", "E@", [](Text target, const Minion& minion) { return regex_matches(target, minion.host.name); }},
    {"list", "L@", in_list},
    {"grain", "G@",
     [](Text target, const Minion& minion) { return Lookup(glob_matches, minion).in_map(minion.grains, target); }},
    {"grain_pcre", "P@",
     [](Text target, const Minion& minion) { return Lookup(regex_matches, minion).in_map(minion.grains, target); }},
    {"pillar", "I@",
     [](Text target, const Minion& minion) { return Lookup(glob_matches, minion).in_map(minion.pillar, target); }},
    {"pillar_pcre", "J@",
     [](Text target, const Minion& minion) { return Lookup(regex_matches, minion).in_map(minion.pillar, target); }},
    {"ipcidr", "S@", in_network},
    {"nodegroup", "N@",
     [](Text target, const Minion& minion) { return std::ranges::count(minion.host.groups, target) > 0; }},
};

/// A term about grains is undecided if nobody gave them. `and` gives the least of its operands, and `or` the greatest.
enum class TargetFit { kNo, kUndecided, kYes };

TargetFit fit_of(bool matches) { return matches ? TargetFit::kYes : TargetFit::kNo; }

TargetFit fit_of(const Matcher& matcher, const std::string& target, const Minion& minion) {
  const bool matches = matcher.run(target, minion);
  const bool reads_grains =
      matcher.name == "ipcidr" || (matcher.name.starts_with("grain") && !target.starts_with("id:"));
  return reads_grains && !minion.has_grains && !matches ? TargetFit::kUndecided : fit_of(matches);
}

/// `not` binds tightest, then `and`, then `or`. `a not b` is `a and not b`.
class Compound {
 public:
  Compound(const std::string& target, const Minion& minion) : rest_(target), minion_(minion) { advance(); }

  TargetFit evaluate() {
    const TargetFit result = any();
    if (!word_.empty()) refuse();
    return result;
  }

 private:
  void advance() {
    rest_ = trim_start(rest_);
    word_ = rest_.substr(0, rest_.find_first_of(kWhitespace));
    rest_.remove_prefix(word_.size());
  }

  bool take(std::string_view word) {
    if (word_ != word) return false;
    advance();
    return true;
  }

  TargetFit any() {
    TargetFit result = all();
    while (take("or")) result = std::max(all(), result);
    return result;
  }

  TargetFit all() {
    TargetFit result = operand();
    while (take("and") || word_ == "not") result = std::min(operand(), result);
    return result;
  }

  TargetFit operand() {
    bool negated = false;
    while (take("not")) negated = !negated;
    const TargetFit result = take("(") ? bracketed() : term();
    return negated && result != TargetFit::kUndecided ? fit_of(result == TargetFit::kNo) : result;
  }

  TargetFit bracketed() {
    if (++depth_ > limits::kNesting) refuse_past_limit("a target is nested too deeply", limits::kNesting, "levels");
    const TargetFit inside = any();
    --depth_;
    if (!take(")")) refuse();
    return inside;
  }

  TargetFit term() {
    const std::string word(word_);
    const bool has_prefix = word.size() > 2 && word[1] == '@';
    const bool has_stuck_bracket = !has_prefix && (word.starts_with('(') || word.ends_with(')'));
    if (word.empty() || word == "and" || word == "or" || has_stuck_bracket) refuse();
    advance();
    if (!has_prefix) return fit_of(glob_matches(word, minion_.host.name));
    const auto* matcher = std::ranges::find(kMatchers, word.substr(0, 2), &Matcher::prefix);
    if (matcher == std::end(kMatchers)) refuse();
    return fit_of(*matcher, word.substr(2), minion_);
  }

  [[noreturn]] void refuse() const {
    throw Error({.summary = "a target of the top file is malformed",
                 .hint = "join globs and E@, L@, G@, P@, I@, J@, S@ or N@ terms with and, or and not; put spaces "
                         "around each parenthesis"});
  }

  std::string_view rest_;
  std::string_view word_;
  const Minion& minion_;
  size_t depth_ = 0;
};

bool decided(TargetFit fit) {
  if (fit != TargetFit::kUndecided) return fit == TargetFit::kYes;
  throw Error({.summary = "a target depends on grains, and none are given",
               .hint = "give them with -grains FILE, as salt-call --out=json grains.items writes them"});
}

}  // namespace

bool matches(std::string_view matcher, const std::string& target, const Minion& minion) {
  if (matcher == "compound") return decided(Compound(target, minion).evaluate());
  Suggester suggester(matcher);
  suggester.consider("compound");
  for (const Matcher& each : kMatchers) {
    if (each.name == matcher) return decided(fit_of(each, target, minion));
    suggester.consider(each.name);
  }
  throw Error({.summary = "unknown matcher",
               .detail = fmt::format("there is no match: {}", matcher),
               .suggestion = suggester.best(),
               .hint = "use compound, glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, ipcidr or nodegroup"});
}

}  // namespace inlay::data::salt
