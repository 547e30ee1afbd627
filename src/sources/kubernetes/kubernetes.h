#pragma once
#include <string>

#include "net/net.h"
#include "sources/service.h"

/// Kubernetes: its Secrets, reached as kubectl would reach them. Other folders know only its rows.
namespace inlay::sources {

extern const Service kKubernetesService;
extern const Kind kKubernetesSecretKind;

struct SecretName {
  std::string name_space;
  std::string name;
};

/// A Kubernetes API server, and who we are to it.
struct KubernetesAccess {
  net::Connection connection;
  net::Headers headers;
  /// The namespace of a Secret whose name gives none.
  std::string name_space = "default";

  /// Takes `NAMESPACE/NAME` or `NAME` apart.
  SecretName name_of(const std::string& path) const;
};

/// Finds the server as kubectl does: from the kubeconfig files, or else from inside a pod. It runs the user's exec
/// plugin, unless `untrusted_file` is given: that is the configuration file which names the kubeconfig, and may start
/// no program.
KubernetesAccess find_kubernetes(const ServiceSettings& settings, const std::string& untrusted_file);

}  // namespace inlay::sources
