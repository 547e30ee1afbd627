#pragma once
#include <array>
#include <memory>
#include <string>

#include "net/curl.h"
#include "net/http.h"
#include "net/url.h"

/// For `net` alone.
namespace inlay::net {

struct Destination {
  Url url;
  /// The path of a unix socket to use in place of the URL's host.
  std::string socket;
};

/// Throws for an address that is not valid.
Destination parse_address(std::string_view text);

/// One try of one request. It runs in `multi` for as long as it lives, and `request` must outlive it.
class Transfer {
 public:
  Transfer(CURLM* multi, const Connection& connection, const Destination& destination, const Request& request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  CURL* handle() const { return easy_.get(); }
  /// Whether a whole line of the body has arrived.
  bool has_line() const { return response_.body.find('\n') != std::string::npos; }
  /// What came of it, once `multi` has ended it with `code`.
  Response finish(CURLcode code);

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <typename T>
  void set(CURLoption option, T value);
  void set_text(CURLoption option, const std::string& text);
  void set_bytes(CURLoption option, const std::string& bytes);
  void aim(const Connection& connection, const Destination& destination);
  void secure(const Tls& tls);
  void trust_system();
  void compose(const Request& request);

  bool admit(size_t bytes);

  static void append(List& list, const std::string& line);
  static size_t take_header(char* bytes, size_t one, size_t size, void* self);
  static size_t take_body(char* bytes, size_t one, size_t size, void* self);

  CURLM* multi_;
  List headers_{nullptr, curl().slist_free_all};
  List connect_to_{nullptr, curl().slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  bool by_socket_ = false;
  Response response_;
  /// Of the headers and the body.
  size_t received_ = 0;
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl().easy_init(), curl().easy_cleanup};
};

}  // namespace inlay::net
