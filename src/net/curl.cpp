#include "net/curl.h"

#include <dlfcn.h>

#include "base/error.h"

namespace inlay::net {
namespace {

void* checked(void* loaded) {
  if (loaded != nullptr) return loaded;
  throw Error({.summary = "cannot load libcurl",
               .detail = ::dlerror(),
               .hint = "install libcurl 7.84 or later: on Debian, the package libcurl4",
               .cause = Cause::kUnavailable});
}

}  // namespace

void* Curl::open() { return checked(::dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL)); }

void* Curl::symbol(const char* name) const { return checked(::dlsym(library_, name)); }

const Curl& curl() {
  static const Curl loaded = [] {
    const Curl functions;
    functions.global_init(CURL_GLOBAL_DEFAULT);
    return functions;
  }();
  return loaded;
}

}  // namespace inlay::net
