#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <string>

#include "base/shared_library.h"
#include "net/net.h"

/// What the files of this folder share.

namespace inlay::net {

/// The functions of libcurl. It is loaded on first use, since that takes longer than all of a command with no network.
class Curl {
  SharedLibrary library_{"libcurl.so.4", "install libcurl 7.84 or later: on Debian, the package libcurl4"};

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member
#define INLAY_CURL_FUNCTION(name) decltype(&curl_##name) name = library_.function<decltype(curl_##name)>("curl_" #name)
  INLAY_CURL_FUNCTION(global_init);
  INLAY_CURL_FUNCTION(free);
  INLAY_CURL_FUNCTION(url);
  INLAY_CURL_FUNCTION(url_set);
  INLAY_CURL_FUNCTION(url_get);
  INLAY_CURL_FUNCTION(url_cleanup);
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

/// Gives the certificates in `folder` and its subfolders as one PEM text, and throws if there is none. Go's clients
/// take every file of a CA folder, where OpenSSL finds only those named by their hash.
std::string certificates_under(const std::string& folder);

/// Gives the certificates in `bundle`, and directly in `folders`, which are joined by `:`. It skips what cannot be
/// read.
std::string system_certificates(const std::string& bundle, const std::string& folders);

/// Throws for an address that is not valid.
Endpoint parse_address(std::string_view text);

using Multi = std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)>;

/// Makes the handle in which transfers run side by side.
Multi make_multi();

/// One try of one request. It runs in `multi` for as long as it lives, and `request` must outlive it.
class Transfer {
 public:
  Transfer(CURLM* multi, const Connection& connection, const Endpoint& destination, const HttpRequest& request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  CURL* handle() const { return easy_.get(); }
  /// Whether a whole line of the body has arrived.
  bool has_line() const { return response_.body.find('\n') != std::string::npos; }
  /// Gives the response, once `multi` has ended it with `code`.
  HttpResponse finish(CURLcode code);

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <typename T>
  void set(CURLoption option, T value);
  void set_text(CURLoption option, const std::string& text);
  void set_bytes(CURLoption option, const std::string& bytes);
  void set_endpoint(const Connection& connection, const Endpoint& destination);
  void set_tls(const Tls& tls);
  void trust_system();
  void set_request(const HttpRequest& request);

  bool admit(size_t bytes);

  static void append(List& list, const std::string& line);
  static size_t take_header(char* bytes, size_t one, size_t size, void* self);
  static size_t take_body(char* bytes, size_t one, size_t size, void* self);

  CURLM* multi_;
  List headers_{nullptr, curl().slist_free_all};
  List connect_to_{nullptr, curl().slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  bool by_socket_ = false;
  /// The method and the path, as far as the trace may show it.
  std::string traced_;
  HttpResponse response_;
  /// How many bytes of headers and body have arrived.
  size_t received_ = 0;
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl().easy_init(), curl().easy_cleanup};
};

}  // namespace inlay::net
