#include <algorithm>

#include "base/strings.h"
#include "formats/pcre.h"
#include "jinja/builtins/builtins.h"

/// The test `version`. Each scheme turns a version into a list that Python's order sorts rightly.
namespace inlay::jinja {
namespace {

using formats::Pcre;

Object number_of(std::string_view digits) { return digits.empty() ? Object::integer(0) : *parse_int(digits, 10); }

Pcre::Groups parts_of(std::string_view version, std::string_view pattern) {
  std::optional<Pcre::Groups> groups = Pcre(pattern).find(version, Pcre::Anchor::kWhole);
  if (!groups) throw_bad_argument(fmt::format("\"{:.80}\" is no version of this type", version));
  return *std::move(groups);
}

Items loose_key(std::string_view version) {
  Items key;
  Pcre("[0-9]+|[a-z]+|[^0-9a-z.]+").find_each(version, [&](const Pcre::Groups& groups) {
    key.emplace_back(is_digits(groups[0]) ? number_of(groups[0]) : Object::text(groups[0]));
    return true;
  });
  return key;
}

Items strict_key(std::string_view version) {
  const Pcre::Groups parts = parts_of(version, R"(([0-9]+)\.([0-9]+)(?:\.([0-9]+))?(?:([ab])([0-9]+))?)");
  return {number_of(parts[1]), number_of(parts[2]), number_of(parts[3]),
          Object::text(parts[4].empty() ? "z" : parts[4]), number_of(parts[5])};
}

Items semantic_key(std::string_view version) {
  const Pcre::Groups parts = parts_of(
      version, R"((0|[1-9][0-9]*)\.(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?)");
  Items key{number_of(parts[1]), number_of(parts[2]), number_of(parts[3]), Object::boolean(parts[4].empty())};
  for (const std::string_view label : split(parts[4], ".")) {
    key.emplace_back(
        Object::tuple({Object::boolean(!is_digits(label)), is_digits(label) ? number_of(label) : Object::text(label)}));
  }
  return key;
}

Items pep440_key(std::string_view version) {
  const std::string text = ascii_lower(trim(version));
  const Pcre::Groups parts = parts_of(
      text, R"(v?(?:([0-9]+)!)?([0-9]+(?:\.[0-9]+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?([0-9]*))?)"
            R"((?|-([0-9]+)|[-_.]?(?:post|rev|r)[-_.]?([0-9]*))?(?:[-_.]?dev[-_.]?([0-9]*))?(?:\+([a-z0-9._-]+))?)");
  auto release = vector_of<Slot>(split(parts[2], "."), [&](const std::string_view part) { return number_of(part); });
  while (!release.empty() && !truth(look(release.back()))) release.pop_back();
  const bool is_post = parts[5].data() != nullptr;
  const bool is_dev = parts[6].data() != nullptr;
  // The stages sort in this order: a bare development release, a, b, a candidate, the release itself.
  char stage = is_dev && !is_post ? '0' : 'z';
  if (!parts[3].empty()) stage = std::min(parts[3][0], 'c');
  return {number_of(parts[1]),      Object::list(std::move(release)),
          Object::integer(stage),   number_of(parts[4]),
          Object::boolean(is_post), number_of(parts[5]),
          Object::boolean(!is_dev), number_of(parts[6]),
          Object::text(parts[7])};
}

Object key_of(const Object& version, std::string_view type) {
  if (!truth(version)) throw_bad_argument("a version is empty");
  const std::string text = str(version);
  if (type == "loose") return Object::list(loose_key(text));
  if (type == "strict") return Object::list(strict_key(text));
  if (type == "semver" || type == "semantic") return Object::list(semantic_key(text));
  if (type != "pep440") throw_bad_argument("version_type is loose, strict, semver or pep440");
  return Object::list(pep440_key(text));
}

Slot is_version(const BuiltinCall& call) {
  if (call.given(3) && call.given(4)) throw_bad_argument("give strict or version_type, not both");
  const std::string_view type = call.flag(3) ? "strict" : call.text(4, "loose");
  const std::partial_ordering result = order(key_of(call[0], type), key_of(call[1], type));
  const std::string_view sign = call.text(2, "eq");
  if (sign == "eq" || sign == "==" || sign == "=") return Object::boolean(result == 0);
  if (sign == "ne" || sign == "!=" || sign == "<>") return Object::boolean(result != 0);
  if (sign == "lt" || sign == "<") return Object::boolean(result < 0);
  if (sign == "le" || sign == "<=") return Object::boolean(result <= 0);
  if (sign == "gt" || sign == ">") return Object::boolean(result > 0);
  if (sign != "ge" && sign != ">=") throw_bad_argument("the operator is one of <, <=, ==, !=, >= and >");
  return Object::boolean(result >= 0);
}

constexpr Builtin kVersionTests[] = {
    {"version|version_compare(value, version, operator?, strict?, version_type?)",
     "Compares two versions with an `operator` such as `>=`. `version_type` is `loose`, which is the default, "
     "`strict`, `semver` or `pep440`.",
     is_version},
};

}  // namespace

Builtins version_tests() { return kVersionTests; }

}  // namespace inlay::jinja
