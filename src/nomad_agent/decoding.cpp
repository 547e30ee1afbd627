#include "nomad_agent/decoding.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/strings.h"
#include "formats/go/duration.h"
#include "formats/go/literals.h"

namespace inlay::nomad_agent {
namespace {

/// These blocks, and all inside them, take any key.
constexpr std::string_view kUnchecked[] = {
    "vault",
    "consul",
    "ui",
    "limits",
    "rpc",
    "reporting",
    "eventlog",
    "sentinel",
    "plugin",
    "keyring",
    "audit.sink",
    "audit.filter",
    "client.template",
    "client.artifact",
    "client.users",
    "client.drain_on_shutdown",
    "client.host_volume",
    "client.host_network",
    "client.fingerprint",
    "server.search",
    "server.raft_boltdb",
    "server.default_scheduler_config",
};

struct Allowance {
  std::string_view block;
  /// Joined by spaces.
  std::string_view words;
  size_t times;
};

constexpr size_t kAlways = 1'000'000'000;

constexpr Allowance kAllowances[] = {
    {"", "options meta chroot_env servers template enabled_schedulers start_join retry_join datadog_tags", 1},
    {"", "server_join", 2},
    {"", "client", 6},
    {"", "server", 4},
    {"", "telemetry", 1},
    {"", "license http_api_response_headers default_identity service_identity task_identity", kAlways},
    {"client", "stats function_denylist disable_file_sandbox max_stale wait wait_bounds block_query_wait", 1},
    {"client", "consul_retry vault_retry nomad_retry", 1},
    {"client", "template", 9},
    {"server", "preemption_config", 1},
};

using formats::hcl1::Term;
using Kind = Term::Kind;

[[noreturn]] void refuse(Literal wanted) { throw Error({.summary = "a value has the wrong type", .hint = wanted}); }

double real_of(const Term& term) {
  const bool is_number = term.kind == Kind::kInteger || term.kind == Kind::kFloat;
  const std::optional<double> number = is_number ? number_from<double>(term.text) : std::nullopt;
  if (!number) refuse("write a decimal number, without quotes");
  return *number;
}

int64_t integer_of(const Term& term, Typing typing) {
  if (typing == Typing::kLoose) {
    if (term.kind == Kind::kBool) return term.text == "true" ? 1 : 0;
    if (term.kind == Kind::kFloat && std::abs(real_of(term)) < 1e18) return static_cast<int64_t>(real_of(term));
    if (term.is_scalar() && term.text.empty()) return 0;
  }
  const bool fits = term.kind == Kind::kInteger || term.kind == Kind::kString;
  const std::optional<int64_t> number = fits ? formats::parse_go_integer(term.text) : std::nullopt;
  if (!number) refuse("write a whole number; one that starts with 0 is octal");
  return *number;
}

bool bool_of(const Term& term, Typing typing) {
  const bool loose = typing == Typing::kLoose;
  if (loose && term.kind == Kind::kInteger) return integer_of(term, typing) != 0;
  if (loose && term.kind == Kind::kFloat) return real_of(term) != 0;
  const std::string word = ascii_lower(term.text);
  // The loose decoder knows "TRUE" and "True", but not "tRue".
  const bool spelled = !loose || term.text == ascii_upper(word) || term.text.ends_with(word.substr(1));
  if (term.is_scalar() && spelled) {
    if (word == "true" || word == "1" || (loose && word == "t")) return true;
    if (word == "false" || word == "0" || (loose && (word == "f" || word.empty()))) return false;
  }
  refuse("write true or false");
}

Value list_of(const Term& term, Typing typing) {
  if (typing == Typing::kLoose && term.is_scalar()) return Value::seq({decode_string(term, typing)});
  const bool is_empty_block = term.kind == Kind::kObject && term.items.empty();
  if (term.kind != Kind::kList && !is_empty_block) refuse("write a list, like [\"a\", \"b\"]");
  return Value::seq(
      vector_of<Value>(term.elements, [&](const Term& element) { return decode_string(element, typing); }));
}

Value duration_of(const Key& key, const Term& term, Typing typing) {
  const Value text = decode_string(term, typing);
  // Nomad keeps an empty artifact timeout, and then refuses it.
  if (text.as_text().empty() && !key.row->path.starts_with("client.artifact.")) return {};
  const bool fails_later = key.shape() == Shape::kLateDuration && !formats::parse_duration(text.as_text());
  return fails_later ? text : parse_setting(key.shape(), text.as_text());
}

}  // namespace

UnexpectedKeys::UnexpectedKeys(const Key& block) {
  const std::string_view path = block.row->path;
  checked_ = std::ranges::none_of(kUnchecked, [&](std::string_view outer) {
    return path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '.');
  });
  for (const Allowance& allowance : kAllowances) {
    if (allowance.block != path) continue;
    for (const std::string_view word : split(allowance.words, " ")) allowed_[std::string(word)] = allowance.times;
  }
}

bool UnexpectedKeys::lets_pass(const std::string& word) {
  if (!checked_) return true;
  size_t& left = allowed_[ascii_lower(word)];
  if (left == 0) return false;
  --left;
  return true;
}

Value decode_string(const Term& term, Typing typing) {
  if (!term.is_scalar()) refuse("write a string");
  if (typing == Typing::kLoose && (term.kind == Kind::kBool || term.kind == Kind::kInteger)) {
    return Value::text(std::to_string(integer_of(term, typing)));
  }
  if (typing == Typing::kLoose && term.kind == Kind::kFloat) return Value::text(fmt::format("{}", real_of(term)));
  return Value::text(term.text);
}

Value decode_any(const Term& term) {
  switch (term.kind) {
    case Kind::kInteger: return Value::integer(integer_of(term, Typing::kWeak));
    case Kind::kFloat: return Value::real(real_of(term));
    case Kind::kBool: return Value::boolean(term.text == "true");
    default: return Value::text(term.text);
  }
}

Value decode(const Key& key, const Term& term, Typing typing) {
  if (term.kind == Kind::kNull && key.shape() == Shape::kString) return {};
  switch (key.shape()) {
    case Shape::kBool: return Value::boolean(bool_of(term, typing));
    case Shape::kInteger: return Value::integer(integer_of(term, typing));
    case Shape::kFloat: return Value::real(real_of(term));
    case Shape::kDuration:
    case Shape::kLateDuration: return duration_of(key, term, typing);
    case Shape::kList: return list_of(term, typing);
    default: return decode_string(term, typing);
  }
}

}  // namespace inlay::nomad_agent
