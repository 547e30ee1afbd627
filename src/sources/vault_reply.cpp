#include "sources/vault_reply.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/strings.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/ssh_certificate.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr size_t kMostQuotedBytes = 400;
/// Shorter texts of a request are names, and would match ordinary words of a message.
constexpr size_t kShortestCredential = 8;

std::chrono::system_clock::time_point from_now(int64_t seconds) {
  return moment_after(seconds, std::chrono::system_clock::now());
}

}  // namespace

std::string errors_of(const net::Response& response, const std::string& token) {
  std::vector<std::string_view> lines;
  Value reply;
  try {
    reply = formats::parse_json(response.body);
    for (const Value& error : items_or_none(reply["errors"])) {
      for (const std::string_view raw : split(error.as_text(), "\n")) {
        const std::string_view line = trim(raw, " \t\r*");
        if (!line.empty() && !line.ends_with("occurred:")) lines.push_back(line);
      }
    }
  } catch (const Error&) {
    return "";
  }
  return without_credential(join(lines, "; "), token).substr(0, kMostQuotedBytes);
}

std::string without_credential(std::string message, const std::string& sent) {
  return sent.size() < kShortestCredential ? std::move(message) : replace_all(message, sent, "(sensitive)");
}

Term term_of(const Value& seconds, const Value& renewable) {
  Term term{.renewable = renewable.is_bool() && renewable.as_bool()};
  if (seconds.as_integer() > 0) term.ends = from_now(seconds.as_integer());
  return term;
}

std::optional<int64_t> uses_of(const Value& num_uses) {
  if (!num_uses.is_integer() || num_uses.as_integer() == 0) return std::nullopt;
  return std::max<int64_t>(num_uses.as_integer(), 0);
}

bool is_from_cache(const net::Response& response) {
  const auto cache = response.headers.find("x-cache");
  return cache != response.headers.end() && cache->second == "HIT";
}

std::optional<resolve::Lease> lease_of(const Value& reply) {
  std::optional<resolve::Lease> lease;
  const auto end_by = [&](std::chrono::system_clock::time_point ends) {
    if (!lease || ends < lease->ends) lease = {.ends = ends};
  };
  const auto is_positive = [](const Value& number) { return number.is_integer() && number.as_integer() > 0; };

  const Value& data = reply["data"];
  const std::string id = text_or_empty(reply["lease_id"]);
  for (const Value* length : {&reply["lease_duration"], &reply["auth"]["lease_duration"], &data["secret_id_ttl"]}) {
    if (is_positive(*length)) end_by(from_now(length->as_integer()));
  }
  const bool rotates = data.find("rotation_period") != nullptr || data.find("rotation_schedule") != nullptr;
  const bool is_identity_token = data["token"].is_text() && data["client_id"].is_text();
  if ((rotates || is_identity_token) && data["ttl"].is_integer()) end_by(from_now(data["ttl"].as_integer()));
  for (const Value* time : {&data["expiration"], &data["expires_at_seconds"]}) {
    if (is_positive(*time)) end_by(moment_after(time->as_integer()));
  }
  if (const auto time = end_of_ssh_certificate(text_or_empty(data["signed_key"]))) end_by(moment_after(*time));
  if (!id.empty() && !lease) end_by(from_now(0));
  if (lease) {
    const Value& is_orphan = reply["auth"]["orphan"];
    lease->bound_to_token = !id.empty() || (is_orphan.is_bool() && !is_orphan.as_bool());
    lease->id = id;
    lease->renewable = !id.empty() && reply["renewable"].is_bool() && reply["renewable"].as_bool();
  }
  return lease;
}

Capability capability_to_issue(const Reference& reference) {
  return {reference.path, reference.params.empty() ? "read" : "update"};
}

std::vector<resolve::Access> check_capabilities(VaultClient& vault, std::span<const Capability> needed) {
  using Verdict = resolve::Access::Verdict;
  std::vector<Value> paths;
  for (const Capability& capability : needed) paths.push_back(Value::text(capability.path));
  const net::Response response =
      vault.http().send(vault.request("POST", "sys/capabilities-self", Value::map({{"paths", Value::seq(paths)}})));
  if (response.status == 403 && !body_has(response, "invalid token")) {
    return {needed.size(), {Verdict::kUnknown, "the token may not ask: it needs update on sys/capabilities-self"}};
  }

  const Value granted = vault.reply_in(response, "sys/capabilities-self")["data"];
  std::vector<resolve::Access> verdicts;
  for (const Capability& capability : needed) {
    const bool allowed = std::ranges::any_of(items_or_none(granted[capability.path]), [&](const Value& name) {
      return name.as_text() == capability.name || name.as_text() == "root";
    });
    verdicts.push_back(allowed_if(allowed, fmt::format("{} on {}", capability.name, capability.path)));
  }
  return verdicts;
}

}  // namespace inlay::sources
