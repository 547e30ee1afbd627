#include "watch/planner/input_index.h"

#include <algorithm>

namespace inlay::watch {
namespace {

/// Most renderings read what the one before did, and this tells so in one pass.
bool same_inputs(const files::Inputs& a, const files::Inputs& b) {
  const auto same_reference = [](const auto& one, const auto& other) { return one.first == other.first; };
  return a.paths == b.paths && std::ranges::equal(a.references, b.references, same_reference);
}

}  // namespace

const InputIndex::Users& InputIndex::change(const Reference& reference) {
  Usage& usage = references_[reference];
  usage.last_change = ++changes_;
  if (usage.users.empty()) left_references_.insert(reference);
  return usage.users;
}

const InputIndex::Users& InputIndex::change(const std::string& path) {
  Usage& usage = paths_[path];
  usage.last_change = ++changes_;
  if (usage.users.empty()) left_paths_.insert(path);
  return usage.users;
}

uint64_t InputIndex::enter(const OutputName& name, const Reference& reference, const Site& site) {
  Usage& usage = references_[reference];
  usage.users.insert(name);
  answers_.use(reference, site);
  if (reference.effect == Effect::kIssue) outputs_[name].issues.insert(reference);
  has_new_paths_ = has_new_paths_ || is_local_file(reference);
  return usage.last_change;
}

uint64_t InputIndex::enter(const OutputName& name, const std::string& path) {
  const auto [entry, is_new] = paths_.try_emplace(path);
  entry->second.users.insert(name);
  has_new_paths_ = has_new_paths_ || is_new;
  return entry->second.last_change;
}

void InputIndex::leave(const OutputName& name, const files::Inputs& inputs) {
  for (const auto& [reference, site] : inputs.references) {
    Users& users = references_[reference].users;
    users.erase(name);
    if (users.empty()) left_references_.insert(reference);
  }
  for (const std::string& path : inputs.paths) {
    Users& users = paths_[path].users;
    users.erase(name);
    if (users.empty()) left_paths_.insert(path);
  }
}

bool InputIndex::add_tried(const OutputName& name, const files::Inputs& inputs, uint64_t began) {
  OutputInputs& own = outputs_[name];
  if (same_inputs(inputs, *own.delivered)) return false;
  uint64_t last_change = 0;
  for (const auto& [reference, site] : inputs.references) {
    if (own.delivered->references.contains(reference) || !own.tried.references.try_emplace(reference, site).second)
      continue;
    last_change = std::max(last_change, enter(name, reference, site));
  }
  for (const std::string& path : inputs.paths) {
    if (own.delivered->paths.contains(path) || !own.tried.paths.insert(path).second) continue;
    last_change = std::max(last_change, enter(name, path));
  }
  return last_change > began;
}

void InputIndex::drop_tried(const OutputName& name) { set_delivered(name, outputs_[name].delivered); }

void InputIndex::set_delivered(const OutputName& name, std::shared_ptr<const files::Inputs> inputs) {
  OutputInputs& own = outputs_[name];
  if (inputs && own.tried.references.empty() && own.tried.paths.empty() && same_inputs(*inputs, *own.delivered)) return;
  leave(name, *own.delivered);
  leave(name, own.tried);
  if (!inputs) {
    outputs_.erase(name);
    return;
  }
  own = {std::move(inputs)};
  for (const auto& [reference, site] : own.delivered->references) {
    enter(name, reference, site);
    left_references_.erase(reference);
  }
  for (const std::string& path : own.delivered->paths) enter(name, path);
}

const InputIndex::Users& InputIndex::users_of(const Reference& reference) const {
  static const Users none;
  const auto found = references_.find(reference);
  return found == references_.end() ? none : found->second.users;
}

const ReferenceSet& InputIndex::issues_of(const OutputName& name) const {
  static const ReferenceSet none;
  const auto found = outputs_.find(name);
  return found == outputs_.end() ? none : found->second.issues;
}

std::vector<Reference> InputIndex::take_unused() {
  std::vector<Reference> unused;
  for (const Reference& reference : std::exchange(left_references_, {})) {
    if (!users_of(reference).empty()) continue;
    references_.erase(reference);
    has_new_paths_ = has_new_paths_ || is_local_file(reference);
    unused.push_back(reference);
  }
  for (const std::string& path : std::exchange(left_paths_, {})) {
    if (!paths_[path].users.empty()) continue;
    paths_.erase(path);
    has_new_paths_ = true;
  }
  return unused;
}

std::optional<std::set<std::string>> InputIndex::take_new_paths() {
  if (!std::exchange(has_new_paths_, false)) return std::nullopt;
  std::set<std::string> all;
  for (const auto& [path, usage] : paths_) all.insert(all.end(), path);
  for (const auto& [reference, usage] : references_) {
    if (is_local_file(reference)) all.insert(reference.path);
  }
  return all;
}

}  // namespace inlay::watch
