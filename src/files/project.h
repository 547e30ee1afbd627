#pragma once
#include <functional>
#include <map>
#include <set>
#include <string>

#include "config/config.h"
#include "data/host.h"
#include "render/renderer.h"
#include "resolve/resolve.h"

namespace inlay::files {

/// What listing and rendering work from. All that it refers to must outlive it and what is made with it.
struct Project {
  const config::Configuration& configuration;
  /// For the configuration's own expressions.
  const call::Library& functions;
  render::Workbench& workbench;
  /// Called once for each host and round.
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
};

}  // namespace inlay::files
