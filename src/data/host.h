#pragma once
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "value/reader.h"

namespace inlay::data {

/// Whom data is for. Any part may be empty.
struct Host {
  std::string name;
  std::vector<std::string> groups;
  std::string env;
  /// The public key that its bundles are encrypted to.
  std::string recipient;
  /// Each gives a map, null, Pending or Unknown. They may be unset.
  std::function<Value(Reader&)> vars;
  std::function<Value(Reader&)> grains;
  /// Its block, if it has one.
  Range where;
};

/// The `hosts`, `groups` and `env` of a block: globs. Each list that is not empty must have a match.
struct Target {
  std::vector<std::string> hosts;
  std::vector<std::string> groups;
  std::vector<std::string> envs;

  bool matches(const Host& host) const;
  /// Whether one of `envs` matches.
  bool names_env(const std::string& env) const;
};

}  // namespace inlay::data
