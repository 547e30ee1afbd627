#pragma once
#include <curl/curl.h>

#include "base/shared_library.h"

/// For `net` alone.
namespace inlay::net {

/// The functions of libcurl. It is loaded on first use, since that takes longer than all of a command with no network.
class Curl {
  SharedLibrary library_{"libcurl.so.4", "install libcurl 7.84 or later: on Debian, the package libcurl4"};

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member
#define INLAY_CURL_FUNCTION(name) decltype(&curl_##name) name = library_.function<decltype(curl_##name)>("curl_" #name)
  INLAY_CURL_FUNCTION(global_init);
  INLAY_CURL_FUNCTION(easy_init);
  INLAY_CURL_FUNCTION(easy_setopt);
  INLAY_CURL_FUNCTION(easy_getinfo);
  INLAY_CURL_FUNCTION(easy_strerror);
  INLAY_CURL_FUNCTION(easy_cleanup);
  INLAY_CURL_FUNCTION(slist_append);
  INLAY_CURL_FUNCTION(slist_free_all);
  INLAY_CURL_FUNCTION(multi_init);
  INLAY_CURL_FUNCTION(multi_setopt);
  INLAY_CURL_FUNCTION(multi_add_handle);
  INLAY_CURL_FUNCTION(multi_remove_handle);
  INLAY_CURL_FUNCTION(multi_perform);
  INLAY_CURL_FUNCTION(multi_poll);
  INLAY_CURL_FUNCTION(multi_info_read);
  INLAY_CURL_FUNCTION(multi_cleanup);
#undef INLAY_CURL_FUNCTION
};

/// Throws when the library is not installed.
const Curl& curl();

}  // namespace inlay::net
