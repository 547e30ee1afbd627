#include "secrets/sops_data_key.h"

#include <algorithm>
#include <ctime>

#include "base/strings.h"
#include "crypto/encoding.h"
#include "crypto/shamir.h"
#include "formats/time.h"
#include "secrets/age.h"
#include "secrets/attempts.h"
#include "secrets/openpgp.h"
#include "secrets/readers.h"

namespace inlay::secrets::sops {
namespace {

std::string gpg_program() { return environment("SOPS_GPG_EXEC").value_or("gpg"); }

/// The file chooses the engine and the key, so they must not lead to any other part of Vault's API.
TransitRequest transit_request(const MasterKey& key, std::string_view action) {
  const std::string name = key.field("key_name");
  const std::string path = fmt::format("{}/{}/{}", trim(key.field("engine_path"), "/"), action, name);
  const std::vector<std::string_view> parts = split(path, "/");
  const bool strays = name.find('/') != std::string::npos || parts[0] == "sys" || parts[0] == "auth" ||
                      std::ranges::any_of(parts, [](std::string_view part) { return trim(part, ".").empty(); });
  if (strays)
    throw Error({.summary = "not the path of a transit key",
                 .detail = path,
                 .hint = "write its URL like https://HOST:8200/v1/transit/keys/NAME",
                 .cause = Cause::kUnavailable});
  return {.address = key.field("vault_address"), .path = path};
}

std::string unwrap(const MasterKey& key, Keyring& keys) {
  const std::string wrapped = key.field("enc");
  if (key.kind == kAgeKind) return age::open_for(key.recipient(), wrapped, keys).plaintext;
  if (key.kind == kPgpKind) {
    // The versions of a file mostly share it, and a smartcard is then asked once.
    return keys.remembered(wrapped, [&] { return openpgp::open_with(gpg_program(), wrapped, keys).plaintext; });
  }
  TransitRequest request = transit_request(key, "decrypt");
  request.field = "ciphertext";
  request.value = wrapped;
  request.answer = "plaintext";
  return crypto::from_base64(keys.transit(request)).value_or("");
}

std::string wrap(const MasterKey& key, std::string_view share, Keyring& keys) {
  const Lock lock{.recipients = {key.recipient()}};
  if (key.kind == kAgeKind) return kAge.seal(share, lock, keys);
  if (key.kind == kPgpKind) return std::string(trim_end(openpgp::seal_with(gpg_program(), share, lock, keys)));
  TransitRequest request = transit_request(key, "encrypt");
  request.field = "plaintext";
  request.value = crypto::to_base64(share);
  request.answer = "ciphertext";
  return keys.transit(request);
}

std::optional<std::string> open_share(KeyGroup group, Keyring& keys, Attempts& attempts) {
  const std::string order = environment("SOPS_DECRYPTION_ORDER").value_or("age,pgp");
  std::ranges::stable_sort(group, {}, [&](const MasterKey& key) { return order.find(key.kind); });
  for (const MasterKey& key : group) {
    try {
      if (!key.is_cloud()) return unwrap(key, keys);
    } catch (const Error& error) {
      attempts.note(key.kind + " " + key.recipient(), error);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> open_data_key(const Policy& policy, Keyring& keys, Attempts& attempts) {
  std::vector<std::string> shares;
  for (const KeyGroup& group : policy.groups) {
    if (std::optional<std::string> share = open_share(group, keys, attempts)) shares.push_back(*std::move(share));
    if (shares.size() == policy.threshold())
      return policy.groups.size() == 1 ? shares[0] : crypto::combine_shares(shares);
  }
  return std::nullopt;
}

Policy wrap_data_key(Policy policy, std::string_view data_key, Keyring& keys) {
  const std::vector<std::string> shares =
      policy.groups.size() == 1 ? std::vector{std::string(data_key)}
                                : crypto::split_secret(data_key, policy.groups.size(), policy.threshold());
  for (size_t i = 0; i < shares.size(); ++i) {
    if (policy.groups[i].empty())
      throw Error({.summary = "a key group has no key",
                   .detail = policy.config_path,
                   .hint = "give each of key_groups a recipient"});
    for (MasterKey& key : policy.groups[i]) {
      std::vector<Entry> fields(key.fields.entries().begin(), key.fields.entries().end());
      if (key.kind != kAgeKind) fields.push_back({"created_at", Value::text(time_now())});
      fields.push_back({"enc", Value::text(wrap(key, shares[i], keys))});
      std::ranges::stable_sort(fields, {}, &Entry::key);
      key.fields = Value::map(std::move(fields));
    }
  }
  return policy;
}

Policy with_added_keys(Policy old, const Policy& next, std::string_view data_key, Keyring& keys) {
  if (old.groups.size() > 1) return wrap_data_key(next, data_key, keys);
  Policy added = next;
  std::erase_if(added.groups[0], [&](const MasterKey& key) {
    return names_reader({.groups = old.recipients()}, key.recipient(), keys);
  });
  std::ranges::move(wrap_data_key(added, data_key, keys).groups[0], std::back_inserter(old.groups[0]));
  return old;
}

std::string time_now() { return formats::rfc3339_text({.unix_seconds = std::time(nullptr)}); }

}  // namespace inlay::secrets::sops
