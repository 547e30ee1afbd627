#include "sources/diagnosis.h"

#include "base/strings.h"
#include "formats/json.h"
#include "formats/time.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// A token that ends within this time gets a warning.
constexpr std::chrono::minutes kSoon(15);

bool is_plain_http_to_another_host(std::string_view address) {
  const std::optional<net::Url> url = net::Url::parse(address);
  return url && !url->secure() && !url->is_loopback();
}

}  // namespace

ClusterChecks::ClusterChecks(std::vector<Check>& checks, Services& services, const ClusterBlock& block)
    : checks_(checks), services_(services), block_(block), name_(block.service().name) {
  if (block.name() != kDefaultCluster) name_ += fmt::format(" \"{}\"", block.name());
}

void ClusterChecks::add(CheckStatus status, std::string detail, Literal hint) {
  checks_.push_back({name_, status, std::move(detail), hint});
}

void ClusterChecks::server_answers(net::Client& client, std::string_view origin) {
  const std::string detail = fmt::format("{}, from {}", client.address(), origin);
  if (client.connection().tls.skip_verify) {
    add(CheckStatus::kWarning, detail + "; its certificate is not checked", "name its CA, and turn the check on again");
  } else if (is_plain_http_to_another_host(client.address())) {
    add(CheckStatus::kWarning, detail + "; tokens and secrets travel unencrypted", "give it an https:// address");
  } else {
    add(CheckStatus::kOk, detail);
  }
  name_ += " token";
}

void ClusterChecks::check_leader(std::string_view service, net::Client& client, net::HttpRequest request) {
  request.headers.clear();
  const net::HttpResponse response = client.send(request);
  if (!response.ok() && !response.body.starts_with("No cluster leader")) {
    throw Error(general_failure(service, client, response, "its leader"));
  }
  std::string leader;
  if (response.ok()) expect_reply(client, [&] { leader = formats::parse_json(response.body).as_text(); });
  if (!leader.empty()) return server_answers(client, block_.origin("address"));
  throw Error({.summary = "the cluster has no leader",
               .detail = client.address(),
               .hint = "check that most of its servers run, and look at their logs"});
}

void ClusterChecks::token_is_valid(std::string_view origin, std::string_view rights, const Value& expiration) {
  const std::string detail = fmt::format("from {}; {}; ", origin, rights);
  const std::optional<formats::Timestamp> time = formats::parse_rfc3339(text_or_empty(expiration));
  if (!time || time->unix_seconds <= 0) return add(CheckStatus::kOk, detail + "never expires");
  const resolve::Lease term{.ends = std::chrono::system_clock::from_time_t(time->unix_seconds)};
  const bool ends_soon = term.ends < std::chrono::system_clock::now() + kSoon;
  add(ends_soon ? CheckStatus::kWarning : CheckStatus::kOk, detail + "expires at " + resolve::describe_end(term),
      ends_soon ? Literal("renew it, or get a new one") : Literal());
}

bool ClusterChecks::needs_no_token(const net::HttpResponse& response) {
  if (!body_has(response, "ACL support disabled") && !body_has(response, "acls-disabled")) return false;
  add(CheckStatus::kOk, "none is needed, since ACLs are off");
  return true;
}

void ClusterChecks::refuse_token(std::string_view origin) {
  throw Error({.summary = "the token is not valid",
               .detail = fmt::format("the one from {} is expired, revoked or unknown", origin),
               .hint = "get a new one, and check that it is for this cluster"});
}

std::string describe_policies(const Value& policies) {
  std::vector<std::string> names;
  for (const Value& policy : items_or_none(policies)) {
    names.push_back(text_or_empty(policy.is_map() ? policy["Name"] : policy));
  }
  return names.empty() ? "no policy of its own" : "policies " + join(names, ", ");
}

}  // namespace inlay::sources
