#pragma once
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/strings.h"

namespace inlay::sources {

/// Where Kubernetes gives a pod its `token`, `ca.crt` and `namespace`.
inline constexpr std::string_view kPodAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A token or an id, less what editors and `echo` put around it.
inline std::string credential(std::string_view text) { return std::string(trim(without_byte_order_mark(text))); }

inline std::string credential_in(const std::string& path) { return credential(read_file(path)); }

}  // namespace inlay::sources
