#pragma once
#include <memory>
#include <string>

#include "functions/function.h"
#include "resolve/source.h"

namespace inlay::sources {

class Services;

/// What an answer looks like, so that a stand-in can look the same.
enum class Shape {
  kText,
  kTexts,      ///< An object of texts.
  kFields,     ///< An object of anything.
  kInstances,  ///< A list of a service's instances.
};

/// A row of the source table. The source is registered under the name of its function.
struct Kind {
  functions::Function function;
  Shape shape;
  std::shared_ptr<resolve::Source> (*open)(Services& services, const std::string& cluster);
};

Kind vault_kind();
Kind vault_issue_kind();
Kind consul_key_kind();
Kind consul_tree_kind();
Kind consul_service_kind();
Kind nomad_var_kind();
Kind nomad_service_kind();
Kind kubernetes_secret_kind();
Kind command_kind();

/// For `Kind::open`, when the source's constructor takes the same.
template <typename Source>
std::shared_ptr<resolve::Source> open(Services& services, const std::string& cluster) {
  return std::make_shared<Source>(services, cluster);
}

}  // namespace inlay::sources
