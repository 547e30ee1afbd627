#pragma once
#include <string>

#include "net/http.h"
#include "sources/settings.h"

namespace inlay::sources {

struct SecretName {
  std::string name_space;
  std::string name;
};

/// A Kubernetes API server, and who we are to it.
struct KubernetesAccess {
  net::Connection connection;
  net::Headers headers;
  /// For a name that gives none.
  std::string name_space = "default";

  /// `path` is `NAMESPACE/NAME` or `NAME`.
  SecretName name_of(const std::string& path) const;
};

/// As kubectl finds it: from the kubeconfig files, or else from inside a pod. It runs the user's exec plugin, if any.
KubernetesAccess find_kubernetes(const KubernetesSettings& settings);

}  // namespace inlay::sources
