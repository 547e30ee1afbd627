#pragma once
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "config/config.h"
#include "data/data.h"
#include "render/render.h"
#include "resolve/resolve.h"

namespace inlay::files {

/// What listing and rendering work from. All that it refers to must outlive it and what is made with it.
struct Project {
  const config::Configuration& configuration;
  /// The configuration's own expressions call these functions.
  const call::Library& functions;
  render::Runtime& runtime;
  /// `variables` is called once for each host and round.
  std::function<render::Variables(const data::Host&, Reader&)> variables;
  /// The flags that can change what a template gives, in any stable form.
  std::string flags;
};

/// Runs an evaluation in rounds, as `Resolver::settle` does. Steps that are given the same run share its answers.
using Settle = std::function<resolve::Outcome(FunctionRef<Value(Reader&)>)>;

/// What an evaluation read: it need be made again only when one of these changes.
struct Inputs {
  std::map<Reference, Site> references;
  /// Local files, as they were named to `Reader::file`, and folders that were listed.
  std::set<std::string> paths;
  /// The names of environment variables.
  std::set<std::string> variables;
};

/// The references among `inputs` that create something.
std::vector<Reference> issues_in(const Inputs& inputs);

/// Sorts files, given by their inputs, into groups that share no issue with one another: a certificate and its key are
/// written together or not at all. Gives their indices, with the groups in the order of their first files.
std::vector<std::vector<size_t>> groups_by_issue(std::span<const Inputs* const> files);

}  // namespace inlay::files
