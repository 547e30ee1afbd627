#include "sources/vault_reply.h"

#include <algorithm>

#include "base/calendar.h"
#include "sources/exchange.h"

namespace inlay::sources {

std::optional<resolve::Lease> lease_of(const Value& reply) {
  using std::chrono::system_clock;

  std::optional<resolve::Lease> lease;
  const auto end_after = [&](system_clock::time_point start, const Value& length) {
    if (!length.is_integer()) return;
    const system_clock::time_point ends = moment_after(length.as_integer(), start);
    if (!lease || ends < lease->ends) lease = {.ends = ends};
  };
  const auto is_positive = [](const Value& number) { return number.is_integer() && number.as_integer() > 0; };

  const Value& data = reply["data"];
  const std::string id = text_or_empty(reply["lease_id"]);
  for (const Value* length : {&reply["lease_duration"], &reply["auth"]["lease_duration"], &data["secret_id_ttl"]}) {
    if (is_positive(*length)) end_after(system_clock::now(), *length);
  }
  if (data.find("rotation_period") != nullptr || data.find("rotation_schedule") != nullptr) {
    end_after(system_clock::now(), data["ttl"]);
  }
  if (is_positive(data["expiration"])) end_after(system_clock::time_point(), data["expiration"]);
  if (!id.empty() && !lease) lease = {.ends = system_clock::now()};
  if (lease) {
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
  if (response.status == 403 && response.body.find("invalid token") == std::string::npos) {
    return {needed.size(), {Verdict::kUnknown, "the token may not ask: it needs update on sys/capabilities-self"}};
  }

  const Value granted = vault.reply_in(response, "sys/capabilities-self")["data"];
  std::vector<resolve::Access> verdicts;
  for (const Capability& capability : needed) {
    const bool allowed = std::ranges::any_of(items_or_none(granted[capability.path]), [&](const Value& name) {
      return name.as_text() == capability.name || name.as_text() == "root";
    });
    verdicts.push_back({allowed ? Verdict::kAllowed : Verdict::kDenied,
                        allowed ? "" : fmt::format("needs {} on {}", capability.name, capability.path)});
  }
  return verdicts;
}

}  // namespace inlay::sources
