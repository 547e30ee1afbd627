#include "secrets/sops/cloud_keys.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/json.h"
#include "secrets/sops/policy.h"

namespace inlay::secrets::sops {
namespace {

Value text_field(const Value& holder, std::string_view name) { return Value::text(text_of(holder[name])); }

/// SOPS writes `aws_profile` even if it is empty.
Value aws_fields_of_entry(const Value& entry) {
  std::vector<Entry> fields = {{"arn", text_field(entry, "arn")}, {"aws_profile", text_field(entry, "aws_profile")}};
  if (!text_of(entry["role"]).empty()) fields.push_back({"role", text_field(entry, "role")});
  if (Value context = encryption_context(entry["context"]); !context.is_null())
    fields.push_back({"context", std::move(context)});
  return Value::map(std::move(fields));
}

/// Reads `ARN` or `ARN+ROLE_ARN`.
Value aws_fields(std::string_view recipient) {
  const std::string text = replace_all(recipient, " ", "");
  const size_t plus = text.find("+arn:");
  return aws_fields_of_entry(
      Value::map({{"arn", Value::text(text.substr(0, plus))},
                  {"role", Value::text(plus == std::string::npos ? "" : text.substr(plus + 1))}}));
}

std::string aws_key_name(const Value& fields) {
  const std::string role = text_of(fields["role"]);
  return text_of(fields["arn"]) + (role.empty() ? "" : "+" + role);
}

SopsKeyKind aws_key_spelling() {
  return {.name = "kms",
          .name_in_rule = "kms",
          .variable = "SOPS_KMS_ARN",
          .flag = {"kms", "ARNS", "The keys of AWS KMS, with commas between them; ARN+ROLE_ARN assumes that role"},
          .is_recipient = [](std::string_view recipient) { return recipient.starts_with("arn:"); },
          .fields_of = aws_fields,
          .fields_of_entry = aws_fields_of_entry,
          .recipient_of = aws_key_name};
}

SopsKeyKind google_key_spelling() {
  return {.name = "gcp_kms",
          .name_in_rule = "gcp_kms",
          .variable = "SOPS_GCP_KMS_IDS",
          .flag = {"gcp-kms", "IDS", "The keys of Google Cloud KMS, with commas between them"},
          .is_recipient = [](std::string_view recipient) { return recipient.starts_with("projects/"); },
          .field = "resource_id"};
}

/// A creation rule spells the parts of a key otherwise than a file does.
Value azure_fields_of_entry(const Value& entry) {
  return Value::map({{"vault_url", text_field(entry, "vaultUrl")},
                     {"name", text_field(entry, "key")},
                     {"version", text_field(entry, "version")}});
}

/// Reads `VAULT/keys/NAME[/VERSION]`. The cloud's own check refuses what any other text becomes.
Value azure_fields(std::string_view recipient) {
  constexpr std::string_view kKeys = "/keys/";
  const size_t keys = std::min(recipient.find(kKeys), recipient.size());
  const std::string_view rest = recipient.substr(std::min(keys + kKeys.size(), recipient.size()));
  const size_t slash = std::min(rest.find('/'), rest.size());
  return Value::map({{"vault_url", Value::text(recipient.substr(0, keys))},
                     {"name", Value::text(rest.substr(0, slash))},
                     {"version", Value::text(trim(rest.substr(slash), "/"))}});
}

std::string azure_key_url(const Value& fields) {
  const std::string version = text_of(fields["version"]);
  return fmt::format("{}/keys/{}{}{}", trim_end(text_of(fields["vault_url"]), "/"), text_of(fields["name"]),
                     version.empty() ? "" : "/", version);
}

SopsKeyKind azure_key_spelling() {
  return {.name = "azure_kv",
          .name_in_rule = "azure_keyvault",
          .variable = "SOPS_AZURE_KEYVAULT_URLS",
          .flag = {"azure-kv", "URLS", "The keys of Azure Key Vault, with commas between them"},
          .is_recipient = is_azure_key,
          .fields_of = azure_fields,
          .fields_of_entry = azure_fields_of_entry,
          .recipient_of = azure_key_url};
}

}  // namespace

SopsKeyKind cloud_key_kind(std::string_view name, const KeyService& service) {
  SopsKeyKind kind = name == "kms"       ? aws_key_spelling()
                     : name == "gcp_kms" ? google_key_spelling()
                                         : azure_key_spelling();
  kind.wrap = [wrap = service.wrap](const Value& key, std::string_view share, Keyring& /*keys*/) {
    Keyring::require_own_thread();
    return wrap(key, share);
  };
  // A failure is not remembered, so that `watch` gets past an outage.
  kind.unwrap = [unwrap = service.unwrap](const Value& key, Keyring& keys) {
    return keys.remembered(formats::to_json(key), [&] {
      Keyring::require_own_thread();
      return unwrap(key);
    });
  };
  if (!service.complete) return kind;
  kind.complete = [complete = service.complete](const Value& key) {
    Keyring::require_own_thread();
    return complete(key);
  };
  return kind;
}

bool is_azure_key(std::string_view recipient) {
  const std::vector<std::string_view> parts = split(recipient, "/");
  return recipient.starts_with("https://") && parts.size() > 4 && parts[3] == "keys";
}

Value encryption_context(const Value& written) {
  std::vector<Entry> pairs;
  if (written.is_map()) {
    for (const Entry& pair : written.entries()) pairs.push_back({pair.key, Value::text(text_of(pair.value))});
  } else if (const std::string text = text_of(written); !text.empty()) {
    for (const std::string_view pair : split(text, ",")) {
      const size_t colon = pair.find(':');
      if (colon == 0 || colon == std::string_view::npos) {
        throw Error(
            {.summary = "not an encryption context", .detail = text, .hint = "write it like app:web,stage:prod"});
      }
      pairs.push_back({std::string(pair.substr(0, colon)), Value::text(pair.substr(colon + 1))});
    }
  }
  std::ranges::sort(pairs, {}, &Entry::key);
  return pairs.empty() ? Value() : Value::map(std::move(pairs));
}

}  // namespace inlay::secrets::sops
