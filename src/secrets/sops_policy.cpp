#include "secrets/sops_policy.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/numbers.h"
#include "base/strings.h"
#include "secrets/age_keys.h"
#include "secrets/readers.h"
#include "secrets/sops_rules.h"
#include "value/plain.h"

namespace inlay::secrets::sops {
namespace {

/// A kind of key, by its names in the metadata, in a creation rule and in the environment.
struct KeyKind {
  std::string_view name;
  std::string_view in_rule;
  const char* variable;
  /// The field that says which key it is.
  std::string_view field;
};

constexpr std::array<KeyKind, 7> kKeyKinds = {{
    {kAgeKind, "age", "SOPS_AGE_RECIPIENTS", "recipient"},
    {kPgpKind, "pgp", "SOPS_PGP_FP", "fp"},
    {kTransitKind, "hc_vault_transit_uri", "SOPS_VAULT_URIS", "key_name"},
    {"kms", "kms", "SOPS_KMS_ARN", "arn"},
    {"gcp_kms", "gcp_kms", "SOPS_GCP_KMS_IDS", "resource_id"},
    {"azure_kv", "azure_keyvault", "SOPS_AZURE_KEYVAULT_URLS", "name"},
    {"hckms", "hckms", "SOPS_HUAWEICLOUD_KMS_IDS", "key_id"},
}};

/// A file has at most one of these.
constexpr std::array kSelectors = {"unencrypted_suffix", "encrypted_suffix",          "unencrypted_regex",
                                   "encrypted_regex",    "unencrypted_comment_regex", "encrypted_comment_regex"};
constexpr const char* kThreshold = "shamir_threshold";
constexpr const char* kMacOnlyEncrypted = "mac_only_encrypted";
constexpr size_t kMostGroups = 255;

const KeyKind& kind_named(std::string_view name) { return *std::ranges::find(kKeyKinds, name, &KeyKind::name); }

std::map<std::string, std::string> settings_in(const Value& holder) {
  std::map<std::string, std::string> settings;
  for (const char* name : kSelectors) settings[name] = text_of(holder[name]);
  for (const char* name : {kThreshold, kMacOnlyEncrypted}) {
    const std::string text = ascii_lower(text_of(holder[name]));
    if (text != "0" && text != "false") settings[name] = text;
  }
  std::erase_if(settings, [](const auto& setting) { return setting.second.empty(); });
  return settings;
}

size_t selector_count(const std::map<std::string, std::string>& settings) {
  return static_cast<size_t>(
      std::ranges::count_if(kSelectors, [&](const char* name) { return settings.contains(name); }));
}

void lay_over(Policy& policy, const std::map<std::string, std::string>& settings) {
  if (selector_count(settings) > 0)
    std::ranges::for_each(kSelectors, [&](const char* name) { policy.settings.erase(name); });
  for (const auto& [name, value] : settings) policy.settings[name] = value;
  if (selector_count(policy.settings) == 0) policy.settings["unencrypted_suffix"] = "_unencrypted";
  if (selector_count(policy.settings) > 1) {
    throw Error({.summary = "more than one setting chooses the values to encrypt",
                 .hint = "keep one of the encrypted and unencrypted suffixes and regexes"});
  }
}

MasterKey transit_key(std::string_view uri) {
  const size_t engine = uri.find("/v1/");
  const size_t keys = uri.rfind("/keys/");
  const bool has_login = uri.substr(0, engine).find('@') != std::string_view::npos;
  if (engine == std::string_view::npos || keys == std::string_view::npos || keys < engine + 4 || has_login) {
    // It is not quoted, since such a URL may hold a password.
    throw Error({.summary = "a recipient's URL is not that of a transit key",
                 .hint = "write it like https://vault.example.com:8200/v1/transit/keys/NAME"});
  }
  return {std::string(kTransitKind),
          Value::map({{"vault_address", Value::text(uri.substr(0, engine))},
                      {"engine_path", Value::text(uri.substr(engine + 4, keys - engine - 4))},
                      {"key_name", Value::text(uri.substr(keys + 6))}})};
}

MasterKey key_named(std::string_view kind, std::string_view recipient) {
  if (kind == kTransitKind) return transit_key(recipient);
  const bool is_fingerprint =
      kind == kPgpKind && recipient.find_first_not_of("0123456789abcdefABCDEF ") == std::string::npos;
  const std::string name = is_fingerprint ? replace_all(recipient, " ", "") : std::string(recipient);
  return {std::string(kind), Value::map({{std::string(kind_named(kind).field), Value::text(name)}})};
}

MasterKey key_named(const std::string& recipient) { return key_named(kind_of_recipient(recipient), recipient); }

void add_key(KeyGroup& group, MasterKey key) {
  const auto is_same = [spelling = plain_spelling(key.recipient())](const MasterKey& other) {
    return plain_spelling(other.recipient()) == spelling;
  };
  if (std::ranges::none_of(group, is_same)) group.push_back(std::move(key));
}

/// `listed` is a list, or a text with commas.
void add_keys(KeyGroup& group, std::string_view kind, const Value& listed) {
  if (listed.is_map()) return group.push_back({std::string(kind), listed});
  if (listed.is_seq()) {
    for (const Value& item : listed.items()) add_keys(group, kind, item);
    return;
  }
  const std::string text = replace_all(text_of(listed), "\n", ",");
  for (const std::string_view recipient : split(text, ",")) {
    if (!trim(recipient).empty()) add_key(group, key_named(kind, trim(recipient)));
  }
}

void add_keys_of_rule(KeyGroup& group, const Value& holder) {
  for (const Value& merged : items_or_none(holder["merge"])) add_keys_of_rule(group, merged);
  for (const KeyKind& kind : kKeyKinds) {
    add_keys(group, kind.name, holder.find(kind.in_rule) != nullptr ? holder[kind.in_rule] : holder[kind.name]);
  }
}

std::vector<KeyGroup> groups_in(const Value& holder, void (*add)(KeyGroup&, const Value&)) {
  const std::span<const Value> listed = items_or_none(holder["key_groups"]);
  std::vector<KeyGroup> groups;
  for (const Value& group : listed.empty() ? std::span(&holder, 1) : listed) add(groups.emplace_back(), group);
  if (groups.size() > kMostGroups) refuse_past_limit("there are too many key groups", kMostGroups, "groups");
  if (groups.size() == 1 && groups[0].empty()) groups.clear();
  return groups;
}

KeyGroup keys_asked_for(const Target& target) {
  KeyGroup group;
  for (const std::string& recipient : target.recipients) add_key(group, key_named(recipient));
  return group;
}

bool lists(const KeyGroup& group, const std::string& recipient, Keyring& keys) {
  return std::ranges::any_of(group,
                             [&](const MasterKey& key) { return is_same_recipient(key.recipient(), recipient, keys); });
}

void change_keys(Policy& policy, const Target& target, Keyring& keys) {
  if (!target.added.empty() && policy.groups.size() != 1) {
    throw Error(
        {.summary = "the file has several key groups", .hint = "add the key in .sops.yaml, and rekey with no flag"});
  }
  for (KeyGroup& group : policy.groups) {
    for (const std::string& recipient : target.added) {
      if (!lists(group, recipient, keys)) group.push_back(key_named(recipient));
    }
    for (const std::string& recipient : target.removed) {
      std::erase_if(group, [&](const MasterKey& key) { return is_same_recipient(key.recipient(), recipient, keys); });
    }
    if (group.empty())
      throw Error({.summary = "no key would be left to open the file", .hint = "add another with -add-recipient"});
  }
}

}  // namespace

std::string_view kind_of_recipient(std::string_view recipient) {
  if (age::is_recipient(recipient)) return kAgeKind;
  return recipient.starts_with("http://") || recipient.starts_with("https://") ? kTransitKind : kPgpKind;
}

std::string MasterKey::field(std::string_view name) const { return text_of(fields[name]); }

std::string MasterKey::recipient() const {
  // A file and a creation rule spell the parts of an Azure key differently.
  if (const std::string vault = field("vault_url") + field("vaultUrl"); !vault.empty()) {
    return fmt::format("{}/keys/{}{}/{}", vault, field("name"), field("key"), field("version"));
  }
  if (const std::string role = field("role"); !role.empty()) return field("arn") + "+" + role;
  if (kind != kTransitKind) return field(kind_named(kind).field);
  return fmt::format("{}/v1/{}/keys/{}", field("vault_address"), field("engine_path"), field("key_name"));
}

Policy Policy::of_metadata(const Value& metadata) {
  const auto add = [](KeyGroup& group, const Value& holder) {
    for (const KeyKind& kind : kKeyKinds) {
      for (const Value& fields : items_or_none(holder[kind.name])) group.push_back({std::string(kind.name), fields});
    }
  };
  Policy policy{groups_in(metadata, add), settings_in(metadata)};
  lay_over(policy, {});
  return policy;
}

std::vector<Entry> Policy::entries() const {
  const auto lists_of = [](const KeyGroup& group) {
    std::vector<Entry> lists;
    for (const KeyKind& kind : kKeyKinds) {
      std::vector<Value> listed;
      for (const MasterKey& key : group) {
        if (key.kind == kind.name) listed.push_back(key.fields);
      }
      if (!listed.empty()) lists.push_back({std::string(kind.name), Value::seq(std::move(listed))});
    }
    return lists;
  };
  std::vector<Entry> all;
  if (groups.size() == 1) {
    all = lists_of(groups[0]);
  } else {
    std::vector<Value> listed;
    listed.reserve(groups.size());
    for (const KeyGroup& group : groups) listed.push_back(Value::map(lists_of(group)));
    all = {{"key_groups", Value::seq(std::move(listed))},
           {kThreshold, Value::integer(static_cast<int64_t>(threshold()))}};
  }
  for (const auto& [name, text] : settings) {
    if (name != kThreshold) all.push_back({name, name == kMacOnlyEncrypted ? Value::boolean(true) : Value::text(text)});
  }
  return all;
}

size_t Policy::threshold() const {
  const std::string text = setting(kThreshold);
  if (groups.size() == 1 || text.empty()) return groups.size();
  const size_t count = number_from<size_t>(text).value_or(0);
  if (count >= 2 && count <= groups.size()) return count;
  throw Error({.summary = "shamir_threshold must be from 2 to the number of key groups",
               .hint = "correct it, or leave it out to need every group"});
}

std::string Policy::setting(const std::string& name) const {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

bool Policy::has_cloud_key() const { return std::ranges::any_of(groups | std::views::join, &MasterKey::is_cloud); }

bool Policy::has_transit_key() const {
  return std::ranges::count(groups | std::views::join, kTransitKind, &MasterKey::kind) > 0;
}

std::vector<std::vector<std::string>> Policy::recipients() const {
  std::vector<std::vector<std::string>> all;
  for (const KeyGroup& group : groups) {
    std::ranges::transform(group, std::back_inserter(all.emplace_back()), &MasterKey::recipient);
  }
  return all;
}

bool Policy::has_settings_of(const Policy& other) const {
  return groups.size() == other.groups.size() && threshold() == other.threshold() &&
         selector_text() == other.selector_text() &&
         setting(kMacOnlyEncrypted).empty() == other.setting(kMacOnlyEncrypted).empty();
}

std::string Policy::selector_text() const {
  const auto* name = std::ranges::find_if(kSelectors, [&](const char* each) { return settings.contains(each); });
  return name == kSelectors.end() ? "" : fmt::format("{}: {}", *name, setting(*name));
}

void Policy::encrypt_everything() { lay_over(*this, {{"unencrypted_suffix", "_unencrypted"}}); }

Policy policy_of_rule(const CreationRule& rule) {
  return {groups_in(rule.fields, add_keys_of_rule), settings_in(rule.fields), rule.config_path};
}

KeyChange key_change(const Policy& old, const Policy& next, Keyring& keys) {
  if (!old.has_settings_of(next)) return KeyChange::kOther;
  KeyChange change = KeyChange::kNone;
  for (size_t i = 0; i < old.groups.size(); ++i) {
    for (const MasterKey& key : old.groups[i]) {
      if (!lists(next.groups[i], key.recipient(), keys)) return KeyChange::kOther;
    }
    for (const MasterKey& key : next.groups[i]) {
      if (lists(old.groups[i], key.recipient(), keys)) continue;
      // The sops program wraps for a cloud's key, and only a data key of its own.
      if (key.is_cloud() || (old.groups.size() > 1 && old.has_cloud_key())) return KeyChange::kOther;
      change = KeyChange::kOnlyGains;
    }
  }
  return change;
}

std::optional<Policy> merged_policy(const Policy& base, const Policy& ours, const Policy& theirs, Keyring& keys) {
  if (!base.has_settings_of(ours) || !base.has_settings_of(theirs)) return std::nullopt;
  Policy merged = ours;
  for (size_t i = 0; i < base.groups.size(); ++i) {
    KeyGroup& group = merged.groups[i];
    const auto is_in = [&](const Policy& side, const MasterKey& key) {
      return lists(side.groups[i], key.recipient(), keys);
    };
    std::erase_if(group, [&](const MasterKey& key) { return is_in(base, key) && !is_in(theirs, key); });
    std::ranges::copy_if(theirs.groups[i], std::back_inserter(group),
                         [&](const MasterKey& key) { return !is_in(base, key) && !is_in(ours, key); });
    if (group.empty()) return std::nullopt;
  }
  return merged;
}

Policy policy_for_new(const std::string& name, const Target& target) {
  Policy policy = policy_of_rule(find_creation_rule(name, target.sops));
  KeyGroup named = keys_asked_for(target);
  for (const KeyKind& kind : kKeyKinds) {
    if (target.recipients.empty()) add_keys(named, kind.name, Value::text(environment(kind.variable).value_or("")));
  }
  if (!named.empty()) policy.groups = {named};
  lay_over(policy, target.sops.settings);
  return policy;
}

Policy policy_after(const Policy& old, const std::string& name, const Target& target, Keyring& keys) {
  Policy policy = old;
  if (!target.recipients.empty()) {
    policy.groups = {keys_asked_for(target)};
  } else if (target.added.empty() && target.removed.empty()) {
    const CreationRule rule = find_creation_rule(name, target.sops);
    if (std::vector<KeyGroup> groups = groups_in(rule.fields, add_keys_of_rule); !groups.empty()) {
      policy.groups = std::move(groups);
      policy.config_path = rule.config_path;
      policy.settings[kThreshold] = settings_in(rule.fields)[kThreshold];
    }
  }
  change_keys(policy, target, keys);
  lay_over(policy, target.sops.settings);
  return policy;
}

}  // namespace inlay::secrets::sops
