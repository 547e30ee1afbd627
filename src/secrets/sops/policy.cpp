#include "secrets/sops/policy.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <ranges>

#include "base/file.h"
#include "base/strings.h"
#include "formats/json.h"
#include "formats/regex.h"
#include "secrets/document/key_path.h"
#include "secrets/encrypted_file/readers.h"
#include "secrets/sops/cloud_keys.h"
#include "value/plain.h"

namespace inlay::secrets::sops {
namespace {

/// Turns numbers back into their text, since a fingerprint may be digits alone.
void read_as_text(TextNode& node, const TextDocument& document) {
  const bool is_number = node.scalar.type == ScalarType::kInt || node.scalar.type == ScalarType::kFloat;
  if (is_number && !node.alias && node.begin < node.end)
    node.scalar = {.text = std::string(document.where(node).text())};
  for (TextNode& child : node.children) read_as_text(child, document);
}

/// A file has at most one of these.
constexpr std::array kSelectors = {"unencrypted_suffix", "encrypted_suffix",          "unencrypted_regex",
                                   "encrypted_regex",    "unencrypted_comment_regex", "encrypted_comment_regex"};
constexpr const char* kThreshold = "shamir_threshold";
constexpr const char* kMacOnlyEncrypted = "mac_only_encrypted";
constexpr size_t kMostGroups = 255;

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

void lay_over(SopsPolicy& policy, const std::map<std::string, std::string>& settings) {
  if (selector_count(settings) > 0)
    std::ranges::for_each(kSelectors, [&](const char* name) { policy.settings.erase(name); });
  for (const auto& [name, value] : settings) policy.settings[name] = value;
  if (selector_count(policy.settings) == 0) policy.settings["unencrypted_suffix"] = "_unencrypted";
  if (selector_count(policy.settings) > 1) {
    throw Error({.summary = "more than one setting chooses the values to encrypt",
                 .hint = "keep one of the encrypted and unencrypted suffixes and regexes"});
  }
}

MasterKey key_named(const SopsKeyKind& kind, std::string_view recipient) {
  if (kind.fields_of != nullptr) return {&kind, kind.fields_of(recipient)};
  return {&kind, Value::map({{std::string(kind.field), Value::text(recipient)}})};
}

void add_key(KeyGroup& group, MasterKey key) {
  const auto is_same = [spelling = plain_spelling(key.recipient())](const MasterKey& other) {
    return plain_spelling(other.recipient()) == spelling;
  };
  if (std::ranges::none_of(group, is_same)) group.push_back(std::move(key));
}

/// `listed` is a list, or a text with commas.
void add_keys(KeyGroup& group, const SopsKeyKind& kind, const Value& listed) {
  if (listed.is_map())
    return group.push_back({&kind, kind.fields_of_entry != nullptr ? kind.fields_of_entry(listed) : listed});
  if (listed.is_seq()) {
    for (const Value& item : listed.items()) add_keys(group, kind, item);
    return;
  }
  const std::string text = replace_all(text_of(listed), "\n", ",");
  for (const std::string_view recipient : split(text, ",")) {
    if (!trim(recipient).empty()) add_key(group, key_named(kind, trim(recipient)));
  }
}

void add_keys_of_rule(KeyGroup& group, const Value& holder, KeyKinds kinds) {
  for (const Value& merged : items_or_none(holder["merge"])) add_keys_of_rule(group, merged, kinds);
  for (const SopsKeyKind& kind : kinds) {
    add_keys(group, kind, holder[holder.find(kind.name_in_rule) != nullptr ? kind.name_in_rule : kind.name]);
  }
}

void add_keys_of_metadata(KeyGroup& group, const Value& holder, KeyKinds kinds) {
  for (const SopsKeyKind& kind : kinds) {
    for (const Value& fields : items_or_none(holder[kind.name])) group.push_back({&kind, fields});
  }
}

std::vector<KeyGroup> groups_in(const Value& holder, KeyKinds kinds, void (*add)(KeyGroup&, const Value&, KeyKinds)) {
  const std::span<const Value> listed = items_or_none(holder["key_groups"]);
  std::vector<KeyGroup> groups;
  for (const Value& group : listed.empty() ? std::span(&holder, 1) : listed) add(groups.emplace_back(), group, kinds);
  if (groups.size() > kMostGroups) refuse_past_limit("there are too many key groups", kMostGroups, "groups");
  if (groups.size() == 1 && groups[0].empty()) groups.clear();
  return groups;
}

KeyGroup keys_asked_for(const EncryptionTarget& target, const Keyring& keys) {
  KeyGroup group;
  for (const std::string& recipient : target.recipients) add_key(group, key_named(keys.kind_of(recipient), recipient));
  return group;
}

bool lists(const KeyGroup& group, const std::string& recipient, Keyring& keys) {
  return std::ranges::any_of(group,
                             [&](const MasterKey& key) { return is_same_recipient(key.recipient(), recipient, keys); });
}

/// Sets a field of each key of AWS for which `chooses` holds, unless `value` is null or empty.
void set_in_aws_keys(SopsPolicy& policy, const char* name, const Value& value,
                     FunctionRef<bool(const MasterKey&)> chooses) {
  for (MasterKey& key : policy.groups | std::views::join) {
    if (key.kind->name != "kms" || text_of(value).empty() || !chooses(key)) continue;
    std::vector<Entry> fields(key.fields.entries().begin(), key.fields.entries().end());
    fields.push_back({name, value});
    key.fields = Value::map(std::move(fields));
  }
}

/// Applies `-aws-profile` and `-encryption-context`. If the target adds keys, they are for those alone.
void apply_aws_flags(SopsPolicy& policy, const EncryptionTarget& target) {
  const auto chooses = [&](const MasterKey& key) { return target.added.empty() || key.field("enc").empty(); };
  set_in_aws_keys(policy, "aws_profile", Value::text(target.sops.aws_profile), chooses);
  set_in_aws_keys(policy, "context", encryption_context(Value::text(target.sops.encryption_context)), chooses);
}

/// Whether `group` has `key`, and asks the cloud for it in the same way.
bool keeps(const KeyGroup& group, const MasterKey& key, Keyring& keys) {
  const auto context_of = [](const MasterKey& one) { return text_of(encryption_context(one.fields["context"])); };
  return std::ranges::any_of(group, [&](const MasterKey& other) {
    return other.field("aws_profile") == key.field("aws_profile") && context_of(other) == context_of(key) &&
           is_same_recipient(other.recipient(), key.recipient(), keys);
  });
}

void change_keys(SopsPolicy& policy, const EncryptionTarget& target, Keyring& keys) {
  if (!target.added.empty() && policy.groups.size() != 1) {
    throw Error(
        {.summary = "the file has several key groups", .hint = "add the key in .sops.yaml, and rekey with no flag"});
  }
  for (KeyGroup& group : policy.groups) {
    for (const std::string& recipient : target.added) {
      if (!lists(group, recipient, keys)) group.push_back(key_named(keys.kind_of(recipient), recipient));
    }
    for (const std::string& recipient : target.removed) {
      std::erase_if(group, [&](const MasterKey& key) { return is_same_recipient(key.recipient(), recipient, keys); });
    }
    if (group.empty())
      throw Error({.summary = "no key would be left to open the file", .hint = "add another with -add-recipient"});
  }
}

}  // namespace

std::string CreationRule::place() const {
  return fmt::format(
      "{}:{}", std::filesystem::path(absolute_path(config_path)).lexically_relative(working_folder()).string(), line);
}

bool CreationRule::has_path_regex() const { return !text_of(fields["path_regex"]).empty(); }

std::string named_config(const SopsOptions& options) {
  return options.config_path.empty() ? environment("SOPS_CONFIG").value_or("") : options.config_path;
}

/// The search goes upwards from the working directory, as SOPS's does, and then upwards from the file.
std::string find_config(const std::string& name, const SopsOptions& options) {
  if (std::string named = named_config(options); !named.empty()) return named;
  for (std::filesystem::path folder : {working_folder(), folder_of(absolute_path(name))}) {
    for (bool at_root = false; !at_root; folder = folder.parent_path()) {
      const std::string path = folder / ".sops.yaml";
      if (options.staged_configs.contains(path) || ::access(path.c_str(), F_OK) == 0) return path;
      at_root = folder == folder.parent_path();
    }
  }
  return "";
}

std::vector<CreationRule> creation_rules_in(const std::string& config_path, const SopsOptions& options) {
  const auto staged = options.staged_configs.find(absolute_path(config_path));
  const bool is_staged = staged != options.staged_configs.end();
  const std::string name = is_staged ? config_path + " (as staged)" : config_path;
  std::vector<CreationRule> rules;
  naming(name, [&] {
    const std::unique_ptr<TextDocument> document =
        parse_yaml_document({name, is_staged ? staged->second : read_file(config_path), Secrecy::kPublic});
    TextNode root = document->roots().front();
    read_as_text(root, *document);
    const Value config = value_of(root);
    for (const Value& fields : items_or_none(config["creation_rules"])) {
      const TextNode* rule = find_value(*document, KeyPath::parse(fmt::format("creation_rules[{}]", rules.size())));
      rules.push_back({config_path, fields, document->source()->position(rule != nullptr ? rule->start : 0).line});
    }
  });
  return rules;
}

CreationRule find_creation_rule(const std::string& name, const SopsOptions& options) {
  CreationRule rule{find_config(name, options)};
  if (rule.config_path.empty()) return rule;
  const std::string folder = folder_of(absolute_path(rule.config_path));
  std::string path = absolute_path(name);
  if (path.starts_with(folder + "/")) path.erase(0, folder.size() + 1);
  naming(rule.config_path, [&] {
    for (const CreationRule& candidate : creation_rules_in(rule.config_path, options)) {
      if (!rule.matches() && formats::Regex(text_of(candidate.fields["path_regex"])).search(path)) rule = candidate;
    }
  });
  return rule;
}

std::string text_of(const Value& value) {
  if (value.is_null()) return "";
  return value.is_text() ? value.as_text() : formats::to_json(value);
}

std::string MasterKey::field(std::string_view name) const { return text_of(fields[name]); }

std::string MasterKey::recipient() const {
  return kind->recipient_of != nullptr ? kind->recipient_of(fields) : field(kind->field);
}

SopsPolicy SopsPolicy::of_metadata(const Value& metadata, KeyKinds kinds) {
  SopsPolicy policy{kinds, groups_in(metadata, kinds, add_keys_of_metadata), settings_in(metadata)};
  lay_over(policy, {});
  return policy;
}

std::vector<Entry> SopsPolicy::entries() const {
  const auto lists_of = [&](const KeyGroup& group) {
    std::vector<Entry> lists;
    for (const SopsKeyKind& kind : kinds) {
      std::vector<Value> listed;
      for (const MasterKey& key : group) {
        if (key.kind == &kind) listed.push_back(key.fields);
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

size_t SopsPolicy::threshold() const {
  const std::string text = setting(kThreshold);
  if (groups.size() == 1 || text.empty()) return groups.size();
  const size_t count = number_from<size_t>(text).value_or(0);
  if (count >= 2 && count <= groups.size()) return count;
  throw Error({.summary = "shamir_threshold must be from 2 to the number of key groups",
               .hint = "correct it, or leave it out to need every group"});
}

std::string SopsPolicy::setting(const std::string& name) const {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

bool SopsPolicy::needs_program() const {
  return std::ranges::any_of(groups | std::views::join, &MasterKey::needs_program);
}

std::vector<std::vector<std::string>> SopsPolicy::recipients() const {
  std::vector<std::vector<std::string>> all;
  for (const KeyGroup& group : groups) {
    std::ranges::transform(group, std::back_inserter(all.emplace_back()), &MasterKey::recipient);
  }
  return all;
}

bool SopsPolicy::has_settings_of(const SopsPolicy& other) const {
  return groups.size() == other.groups.size() && threshold() == other.threshold() &&
         selector_text() == other.selector_text() &&
         setting(kMacOnlyEncrypted).empty() == other.setting(kMacOnlyEncrypted).empty();
}

std::string SopsPolicy::selector_text() const {
  const auto* name = std::ranges::find_if(kSelectors, [&](const char* each) { return settings.contains(each); });
  return name == kSelectors.end() ? "" : fmt::format("{}: {}", *name, setting(*name));
}

void SopsPolicy::encrypt_everything() { lay_over(*this, {{"unencrypted_suffix", "_unencrypted"}}); }

SopsPolicy policy_of_rule(const CreationRule& rule, const Keyring& keys) {
  const KeyKinds kinds = keys.settings().sops_key_kinds;
  SopsPolicy policy{kinds, groups_in(rule.fields, kinds, add_keys_of_rule), settings_in(rule.fields), rule.config_path};
  set_in_aws_keys(policy, "aws_profile", Value::text(text_of(rule.fields["aws_profile"])),
                  [](const MasterKey& key) { return key.field("aws_profile").empty(); });
  return policy;
}

KeyChange key_change(const SopsPolicy& old, const SopsPolicy& next, Keyring& keys) {
  if (!old.has_settings_of(next)) return KeyChange::kOther;
  KeyChange change = KeyChange::kNone;
  for (size_t i = 0; i < old.groups.size(); ++i) {
    for (const MasterKey& key : old.groups[i]) {
      if (!keeps(next.groups[i], key, keys)) return KeyChange::kOther;
    }
    for (const MasterKey& key : next.groups[i]) {
      if (lists(old.groups[i], key.recipient(), keys)) continue;
      // The sops program wraps only a data key that it made itself.
      if (key.needs_program() || (old.groups.size() > 1 && old.needs_program())) return KeyChange::kOther;
      change = KeyChange::kOnlyGains;
    }
  }
  return change;
}

std::optional<SopsPolicy> merged_policy(const SopsPolicy& base, const SopsPolicy& ours, const SopsPolicy& theirs,
                                        Keyring& keys) {
  if (!base.has_settings_of(ours) || !base.has_settings_of(theirs)) return std::nullopt;
  SopsPolicy merged = ours;
  for (size_t i = 0; i < base.groups.size(); ++i) {
    KeyGroup& group = merged.groups[i];
    const auto is_in = [&](const SopsPolicy& side, const MasterKey& key) {
      return lists(side.groups[i], key.recipient(), keys);
    };
    std::erase_if(group, [&](const MasterKey& key) { return is_in(base, key) && !is_in(theirs, key); });
    std::ranges::copy_if(theirs.groups[i], std::back_inserter(group),
                         [&](const MasterKey& key) { return !is_in(base, key) && !is_in(ours, key); });
    if (group.empty()) return std::nullopt;
  }
  return merged;
}

SopsPolicy policy_for_new(const std::string& name, const EncryptionTarget& target, const Keyring& keys) {
  SopsPolicy policy = policy_of_rule(find_creation_rule(name, target.sops), keys);
  KeyGroup named = keys_asked_for(target, keys);
  for (const SopsKeyKind& kind : policy.kinds) {
    if (target.recipients.empty()) add_keys(named, kind, Value::text(environment(kind.variable).value_or("")));
  }
  if (!named.empty()) policy.groups = {named};
  apply_aws_flags(policy, target);
  lay_over(policy, target.sops.settings);
  return policy;
}

SopsPolicy policy_after(const SopsPolicy& old, const std::string& name, const EncryptionTarget& target, Keyring& keys) {
  SopsPolicy policy = old;
  if (!target.recipients.empty()) {
    policy.groups = {keys_asked_for(target, keys)};
  } else if (target.added.empty() && target.removed.empty()) {
    if (SopsPolicy ruled = policy_of_rule(find_creation_rule(name, target.sops), keys); !ruled.groups.empty()) {
      policy.groups = std::move(ruled.groups);
      policy.config_path = ruled.config_path;
      policy.settings[kThreshold] = ruled.setting(kThreshold);
    }
  }
  change_keys(policy, target, keys);
  apply_aws_flags(policy, target);
  lay_over(policy, target.sops.settings);
  return policy;
}

}  // namespace inlay::secrets::sops
