#include "secrets/sops/master_keys.h"

#include <algorithm>
#include <ctime>

#include "base/strings.h"
#include "crypto/encoding.h"
#include "crypto/shamir.h"
#include "formats/time.h"
#include "secrets/age/age.h"
#include "secrets/encrypted_file/readers.h"
#include "secrets/keys/keys.h"
#include "secrets/openpgp/openpgp.h"
#include "secrets/sops/cloud_keys.h"
#include "secrets/sops/policy.h"

namespace inlay::secrets::sops {
namespace {

SopsKeyKind age_key_kind() {
  return {.name = "age",
          .name_in_rule = "age",
          .variable = "SOPS_AGE_RECIPIENTS",
          .flag = {"age", "KEYS", "The age recipients, with commas between them, as for sops"},
          .is_recipient = age::is_recipient,
          .format = Format::kAge,
          .field = "recipient",
          .wrap =
              [](const Value& fields, std::string_view share, Keyring& keys) {
                return age::kCipher.seal(share, {.recipients = {text_of(fields["recipient"])}}, keys);
              },
          .unwrap =
              [](const Value& fields, Keyring& keys) {
                return age::open_for(text_of(fields["recipient"]), text_of(fields["enc"]), keys).plaintext;
              },
          .is_dated = false};
}

std::string gpg_program() { return environment("SOPS_GPG_EXEC").value_or("gpg"); }

Value pgp_fields(std::string_view recipient) {
  const bool is_fingerprint = recipient.find_first_not_of("0123456789abcdefABCDEF ") == std::string::npos;
  return Value::map({{"fp", Value::text(is_fingerprint ? replace_all(recipient, " ", "") : std::string(recipient))}});
}

std::string pgp_wrap(const Value& fields, std::string_view share, Keyring& keys) {
  return std::string(trim_end(openpgp::seal_with(gpg_program(), share, {.recipients = {text_of(fields["fp"])}}, keys)));
}

/// The versions of a file mostly share their wrapped key, so a smartcard is asked for it once.
std::string pgp_unwrap(const Value& fields, Keyring& keys) {
  const std::string wrapped = text_of(fields["enc"]);
  return keys.remembered(wrapped, [&] { return openpgp::open_with(gpg_program(), wrapped, keys).plaintext; });
}

SopsKeyKind pgp_key_kind() {
  return {.name = "pgp",
          .name_in_rule = "pgp",
          .variable = "SOPS_PGP_FP",
          .flag = {"pgp", "KEYS", "The OpenPGP keys, with commas between them"},
          .format = Format::kOpenPgp,
          .field = "fp",
          .fields_of = pgp_fields,
          .wrap = pgp_wrap,
          .unwrap = pgp_unwrap};
}

bool is_transit_key(std::string_view recipient) {
  return recipient.starts_with("http://") || (recipient.starts_with("https://") && !is_azure_key(recipient));
}

Value transit_fields(std::string_view uri) {
  const size_t engine = uri.find("/v1/");
  const size_t keys = uri.rfind("/keys/");
  const bool has_login = uri.substr(0, engine).find('@') != std::string_view::npos;
  if (engine == std::string_view::npos || keys == std::string_view::npos || keys < engine + 4 || has_login) {
    // The URL is not quoted, since it may hold a password.
    throw Error({.summary = "a recipient's URL is not that of a transit key",
                 .hint = "write it like https://vault.example.com:8200/v1/transit/keys/NAME"});
  }
  return Value::map({{"vault_address", Value::text(uri.substr(0, engine))},
                     {"engine_path", Value::text(uri.substr(engine + 4, keys - engine - 4))},
                     {"key_name", Value::text(uri.substr(keys + 6))}});
}

std::string transit_url(const Value& fields) {
  return fmt::format("{}/v1/{}/keys/{}", text_of(fields["vault_address"]), text_of(fields["engine_path"]),
                     text_of(fields["key_name"]));
}

/// The file chooses the engine and the key, so they must not lead to any other part of Vault's API.
std::string transit_path(const Value& fields, std::string_view action) {
  const std::string name = text_of(fields["key_name"]);
  std::string path = fmt::format("{}/{}/{}", trim(text_of(fields["engine_path"]), "/"), action, name);
  const std::vector<std::string_view> parts = split(path, "/");
  const bool strays = name.find('/') != std::string::npos || parts[0] == "sys" || parts[0] == "auth" ||
                      std::ranges::any_of(parts, [](std::string_view part) { return trim(part, ".").empty(); });
  if (!strays) return path;
  throw Error({.summary = "not the path of a transit key",
               .detail = path,
               .hint = "write its URL like https://HOST:8200/v1/transit/keys/NAME",
               .cause = Cause::kUnavailable});
}

std::optional<std::string> open_share(KeyGroup group, Keyring& keys, KeyAttempts& attempts) {
  const std::string order = replace_all(environment("SOPS_DECRYPTION_ORDER").value_or("age,pgp"), " ", "");
  const std::vector<std::string_view> kinds = split(order, ",");
  std::ranges::stable_sort(group, {}, [&](const MasterKey& key) { return std::ranges::find(kinds, key.kind->name); });
  for (const MasterKey& key : group) {
    try {
      if (!key.needs_program()) return key.kind->unwrap(key.fields, keys);
    } catch (const Error& error) {
      attempts.note(fmt::format("{} {}", key.kind->name, key.recipient()), error);
    }
  }
  return std::nullopt;
}

}  // namespace

SopsKeyKind transit_key_kind(const std::function<std::string(const TransitRequest&)>& send) {
  const auto ask = [send](const Value& fields, std::string_view action, TransitRequest request, Keyring& keys) {
    request.address = text_of(fields["vault_address"]);
    request.path = transit_path(fields, action);
    return keys.fetched(fmt::format("{} {} {}", request.address, request.path, request.value),
                        [send, request] { return send(request); });
  };
  const auto wrap = [ask](const Value& fields, std::string_view share, Keyring& keys) {
    return ask(fields, "encrypt", {.field = "plaintext", .value = crypto::to_base64(share), .answer = "ciphertext"},
               keys);
  };
  const auto unwrap = [ask](const Value& fields, Keyring& keys) {
    const TransitRequest request{.field = "ciphertext", .value = text_of(fields["enc"]), .answer = "plaintext"};
    return crypto::from_base64(ask(fields, "decrypt", request, keys)).value_or("");
  };
  return {.name = "hc_vault",
          .name_in_rule = "hc_vault_transit_uri",
          .variable = "SOPS_VAULT_URIS",
          .flag = {"hc-vault-transit", "URLS", "The transit keys of Vault, with commas between them"},
          .is_recipient = is_transit_key,
          .fields_of = transit_fields,
          .recipient_of = transit_url,
          .wrap = wrap,
          .unwrap = unwrap,
          .is_hidden_from_program = true};
}

std::vector<SopsKeyKind> standard_key_kinds() {
  const auto refuse = [](const auto&...) -> std::string { throw Error({.summary = "no key service is configured"}); };
  return {
      age_key_kind(),
      pgp_key_kind(),
      transit_key_kind(refuse),
      cloud_key_kind("kms", {refuse, refuse}),
      cloud_key_kind("gcp_kms", {refuse, refuse}),
      cloud_key_kind("azure_kv", {refuse, refuse}),
      {.name = "hckms", .name_in_rule = "hckms", .variable = "SOPS_HUAWEICLOUD_KMS_IDS", .field = "key_id"},
  };
}

std::optional<std::string> open_data_key(const SopsPolicy& policy, Keyring& keys, KeyAttempts& attempts) {
  std::vector<std::string> shares;
  for (const KeyGroup& group : policy.groups) {
    if (std::optional<std::string> share = open_share(group, keys, attempts)) shares.push_back(*std::move(share));
    if (shares.size() == policy.threshold())
      return policy.groups.size() == 1 ? shares[0] : crypto::combine_shares(shares);
  }
  return std::nullopt;
}

SopsPolicy wrap_data_key(SopsPolicy policy, std::string_view data_key, Keyring& keys) {
  const std::vector<std::string> shares =
      policy.groups.size() == 1 ? std::vector{std::string(data_key)}
                                : crypto::split_secret(data_key, policy.groups.size(), policy.threshold());
  for (size_t i = 0; i < shares.size(); ++i) {
    if (policy.groups[i].empty())
      throw Error({.summary = "a key group has no key",
                   .detail = policy.config_path,
                   .hint = "give each of key_groups a recipient"});
    for (MasterKey& key : policy.groups[i]) {
      if (key.kind->complete) key.fields = key.kind->complete(key.fields);
      std::vector<Entry> fields(key.fields.entries().begin(), key.fields.entries().end());
      if (key.kind->is_dated) fields.push_back({"created_at", Value::text(time_now())});
      fields.push_back({"enc", Value::text(key.kind->wrap(key.fields, shares[i], keys))});
      std::ranges::stable_sort(fields, {}, &Entry::key);
      key.fields = Value::map(std::move(fields));
    }
  }
  return policy;
}

SopsPolicy with_added_keys(SopsPolicy old, const SopsPolicy& next, std::string_view data_key, Keyring& keys) {
  if (old.groups.size() > 1) return wrap_data_key(next, data_key, keys);
  SopsPolicy added = next;
  std::erase_if(added.groups[0], [&](const MasterKey& key) {
    return names_reader({.groups = old.recipients()}, key.recipient(), keys);
  });
  std::ranges::move(wrap_data_key(added, data_key, keys).groups[0], std::back_inserter(old.groups[0]));
  return old;
}

std::string time_now() { return formats::rfc3339_text({.unix_seconds = std::time(nullptr)}); }

}  // namespace inlay::secrets::sops
