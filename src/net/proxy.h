#pragma once
#include <string>

#include "net/url.h"

/// For `net` alone. Vault's, Consul's, Nomad's and Kubernetes' clients all choose a proxy by the rules of Go's library.
namespace inlay::net {

/// The proxy of a request to `url`, spelt for libcurl; empty for none. One that is `configured` serves every request.
/// Otherwise `HTTPS_PROXY` or `HTTP_PROXY` names it, unless the host is loopback or matches `NO_PROXY`.
std::string proxy_for(const Url& url, const std::string& configured);

}  // namespace inlay::net
