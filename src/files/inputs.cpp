#include "files/inputs.h"

#include <utility>

namespace inlay::files {

std::vector<Reference> issues_in(const Inputs& inputs) {
  std::vector<Reference> issues;
  for (const auto& [reference, site] : inputs.references) {
    if (reference.effect == Effect::kIssue) issues.push_back(reference);
  }
  return issues;
}

std::vector<std::vector<size_t>> groups_by_issue(std::span<const Inputs* const> files) {
  std::map<Reference, std::vector<size_t>> users;
  for (size_t file = 0; file < files.size(); ++file) {
    for (const Reference& issue : issues_in(*files[file])) users[issue].push_back(file);
  }
  std::vector<std::vector<size_t>> groups;
  std::vector<bool> placed(files.size());
  const auto place = [&](size_t file) {
    if (!placed[file]) groups.back().push_back(file);
    placed[file] = true;
  };
  for (size_t first = 0; first < files.size(); ++first) {
    if (placed[first]) continue;
    const std::vector<size_t>& group = groups.emplace_back();
    place(first);
    for (size_t done = 0; done < group.size();) {
      for (const Reference& issue : issues_in(*files[group[done++]])) {
        for (const size_t user : std::exchange(users[issue], {})) place(user);
      }
    }
  }
  return groups;
}

}  // namespace inlay::files
