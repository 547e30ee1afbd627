#pragma once
#include <span>
#include <vector>

#include "files/project.h"

namespace inlay::files {

/// The references among `inputs` that create something.
std::vector<Reference> issues_in(const Inputs& inputs);

/// Sorts files, given by their inputs, into groups that share no issue with one another: a certificate and its key are
/// written together or not at all. Gives their indices, with the groups in the order of their first files.
std::vector<std::vector<size_t>> groups_by_issue(std::span<const Inputs* const> files);

}  // namespace inlay::files
