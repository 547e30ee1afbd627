#include "net/curl.h"

namespace inlay::net {

const Curl& curl() {
  static const Curl loaded = [] {
    const Curl functions;
    functions.global_init(CURL_GLOBAL_DEFAULT);
    return functions;
  }();
  return loaded;
}

}  // namespace inlay::net
