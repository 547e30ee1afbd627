#include "secrets/reader_report.h"

#include <algorithm>
#include <set>

#include "base/folders.h"
#include "secrets/sops_policy.h"

namespace inlay::secrets {
namespace {

Readers readers_of_rule(const sops::CreationRule& rule) {
  const sops::Policy policy = sops::policy_of_rule(rule);
  return {.groups = policy.recipients(), .threshold = policy.groups.empty() ? 1 : policy.threshold()};
}

std::vector<std::string> named_only_by(const Readers& one, const Readers& other, Keyring& keys) {
  std::vector<std::string> names = one.named(keys);
  std::erase_if(names, [&](const std::string& name) { return names_reader({.groups = other.groups}, name, keys); });
  return names;
}

void compare_with_rule(FileReaders& file, const FileContext& context) {
  Keyring& keys = context.keys;
  file.rule = sops::find_creation_rule(file.path, context.target.sops);
  const Readers wanted = readers_of_rule(file.rule);
  if (wanted.groups.empty()) return;
  file.not_in_rule = named_only_by(file.readers, wanted, keys);
  file.only_in_rule = named_only_by(wanted, file.readers, keys);
  const auto is_same_group = [&](const std::vector<std::string>& a, const std::vector<std::string>& b) {
    return named_only_by({.groups = {a}}, {.groups = {b}}, keys).empty() && a.size() == b.size();
  };
  const bool has_same_readers = file.not_in_rule.empty() && file.only_in_rule.empty();
  file.groups_differ = wanted.threshold != file.readers.threshold ||
                       wanted.groups.size() != file.readers.groups.size() ||
                       (has_same_readers && wanted.groups.size() > 1 &&
                        !std::ranges::is_permutation(wanted.groups, file.readers.groups, is_same_group));
}

}  // namespace

std::vector<FileReaders> survey_readers(const std::vector<FoundFile>& files, const FileContext& context) {
  std::vector<FileReaders> survey(files.size());
  context.keys.for_each(files.size(), [&](size_t i) {
    naming(files[i].path, [&] {
      std::optional<Readers> readers = readers_of_file(files[i], context.for_file(files[i].path));
      if (!readers) return;
      survey[i] = {files[i].path, *std::move(readers)};
      if (!survey[i].readers.groups.empty()) compare_with_rule(survey[i], context);
    });
  });
  std::erase_if(survey, [](const FileReaders& file) { return file.path.empty(); });
  return survey;
}

std::vector<sops::CreationRule> rules_listing(const std::string& recipient, const std::vector<FoundFile>& files,
                                              const FileContext& context) {
  std::set<std::string> folders;
  std::set<std::string> configs;
  for (const FoundFile& file : files) {
    if (absolute_path(file.path).ends_with("/.sops.yaml")) configs.insert(absolute_path(file.path));
    if (!folders.insert(folder_of(file.path)).second) continue;
    const std::string config = sops::find_config(file.path, context.target.sops);
    if (!config.empty()) configs.insert(absolute_path(config));
  }
  std::vector<sops::CreationRule> rules;
  for (const std::string& config : configs) {
    std::ranges::copy_if(
        sops::creation_rules_in(config), std::back_inserter(rules),
        [&](const sops::CreationRule& rule) { return names_reader(readers_of_rule(rule), recipient, context.keys); });
  }
  return rules;
}

}  // namespace inlay::secrets
