#include "net/transfer.h"

#include <fcntl.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "net/ca_certificates.h"
#include "net/proxy.h"

namespace inlay::net {
namespace {

constexpr std::chrono::milliseconds kConnectTimeout = std::chrono::seconds(10);
constexpr size_t kMaxHeaders = 200;

/// What this thread's transfers hold. They share one limit, or a hundred endless answers would each reach it.
constinit thread_local size_t bytes_in_flight = 0;

/// In plain words where libcurl's are about its own workings.
std::string failure_text(CURLcode code, std::string_view curl_reason) {
  switch (code) {
    case CURLE_WRITE_ERROR: return fmt::format("it sends over {} MiB at once, which is the limit", kMaxBodyBytes >> 20);
    case CURLE_PARTIAL_FILE: return "its answer was cut short";
    case CURLE_GOT_NOTHING: return "it hung up without an answer";
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY: return "its answer is not HTTP";
    default: break;
  }
  const bool may_quote_a_password = curl_reason.find('@') != std::string_view::npos;
  return std::string(curl_reason.empty() || may_quote_a_password ? curl().easy_strerror(code) : curl_reason);
}

bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7F; });
}

int close_on_exec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  return ::fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

}  // namespace

Transfer::Transfer(CURLM* multi, const Connection& connection, const Destination& destination, const Request& request)
    : multi_(multi) {
  if (!easy_) throw std::bad_alloc();
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_TIMEOUT_MS, long{connection.timeout.count()});
  set(CURLOPT_CONNECTTIMEOUT_MS, long{kConnectTimeout.count()});
  aim(connection, destination);
  if (destination.url.secure()) secure(connection.tls);
  compose(request);
  curl().multi_add_handle(multi_, handle());
}

Transfer::~Transfer() {
  curl().multi_remove_handle(multi_, handle());
  bytes_in_flight -= received_;
}

template <typename T>
void Transfer::set(CURLoption option, T value) {
  const CURLcode code = curl().easy_setopt(handle(), option, value);
  if (code == CURLE_OK) return;
  throw Error({.summary = "libcurl refuses a setting",
               .detail = fmt::format("option {}: {}", static_cast<int>(option), curl().easy_strerror(code)),
               .hint = "look for a path of megabytes; otherwise, inlay needs libcurl 7.84 or later, built with OpenSSL",
               .cause = Cause::kUnavailable});
}

/// An empty text clears the option's default.
void Transfer::set_text(CURLoption option, const std::string& text) {
  set(option, text.empty() ? nullptr : text.c_str());
}

void Transfer::set_bytes(CURLoption option, const std::string& bytes) {
  curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_COPY};
  if (!bytes.empty()) set(option, &blob);
}

void Transfer::aim(const Connection& connection, const Destination& destination) {
  Url url = destination.url;
  // Both are always set, or libcurl would go by the environment under rules of its own.
  set(CURLOPT_PROXY, destination.socket.empty() ? proxy_for(url, connection.proxy).c_str() : "");
  set(CURLOPT_NOPROXY, "");
  if (url.secure() && !connection.tls.server_name.empty()) {
    // libcurl verifies the URL's host, so the server name goes there and the connection goes to the real one.
    append(connect_to_, fmt::format("::{}:{}", url.host, url.port_or_default()));
    set(CURLOPT_CONNECT_TO, connect_to_.get());
    append(headers_, "Host: " + url.authority());
    url.host = escape(connection.tls.server_name);
  }
  const std::string credentials = url.credentials.empty() ? "" : url.credentials + "@";
  set_text(CURLOPT_URL, url.scheme + "://" + credentials + url.authority() + url.path);
  set(CURLOPT_PATH_AS_IS, 1L);
  set_text(CURLOPT_UNIX_SOCKET_PATH, destination.socket);
  by_socket_ = !destination.socket.empty();
  if (!connection.basic_auth.empty()) set_text(CURLOPT_USERPWD, connection.basic_auth);
}

void Transfer::secure(const Tls& tls) {
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(CURLOPT_PIPEWAIT, 1L);  // With HTTP/2, one handshake serves a whole batch.
  set(CURLOPT_SSL_VERIFYPEER, tls.skip_verify ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, tls.skip_verify ? 0L : 2L);
  set_text(CURLOPT_SSLCERT, tls.cert_file);
  set_text(CURLOPT_SSLKEY, tls.key_file);
  set_bytes(CURLOPT_SSLCERT_BLOB, tls.cert_bytes);
  set_bytes(CURLOPT_SSLKEY_BLOB, tls.key_bytes);
  if (tls.ca_file.empty() && tls.ca_bytes.empty()) return trust_system();
  set_text(CURLOPT_CAINFO, tls.ca_file);
  set_text(CURLOPT_CAPATH, "");
  if (tls.ca_file.empty()) set_bytes(CURLOPT_CAINFO_BLOB, tls.ca_bytes);
}

void Transfer::trust_system() {
  const auto built_in = [&](CURLINFO which) {
    const char* path = nullptr;
    curl().easy_getinfo(handle(), which, &path);
    return std::string(path != nullptr ? path : "");
  };
  const std::optional<std::string> bundle = environment("SSL_CERT_FILE");
  if (const std::optional<std::string> folders = environment("SSL_CERT_DIR")) {
    static const std::string certificates = system_certificates(bundle.value_or(built_in(CURLINFO_CAINFO)), *folders);
    set_text(CURLOPT_CAINFO, "");
    set_text(CURLOPT_CAPATH, "");
    set_bytes(CURLOPT_CAINFO_BLOB, certificates);
  } else if (bundle || !built_in(CURLINFO_CAPATH).empty()) {
    // The system's folder is looked up by name, which is far quicker than parsing the bundle of the same certificates.
    set_text(CURLOPT_CAINFO, bundle.value_or(""));
  }
}

void Transfer::compose(const Request& request) {
  for (const auto& [name, value] : request.headers) {
    if (has_control(name) || has_control(value)) {
      throw Error({.summary = "a token or another header has a line break or a control character in it",
                   .detail = "in " + name,
                   .hint = "check the variable or the file that it comes from",
                   .cause = Cause::kUnavailable});
    }
    if (!value.empty()) append(headers_, name + ": " + value);
  }
  if (request.method != "GET") {
    set_text(CURLOPT_CUSTOMREQUEST, request.method);
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.c_str());
    append(headers_, "Content-Type: application/json");
    append(headers_, "Expect:");
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_USERAGENT, "inlay");
  // libcurl sends a request again by itself when a connection that it reused breaks.
  if (request.repeat == Repeat::kNever) set(CURLOPT_FRESH_CONNECT, 1L);
}

void Transfer::append(List& list, const std::string& line) {
  curl_slist* head = curl().slist_append(list.get(), line.c_str());
  if (head == nullptr) throw std::bad_alloc();
  if (!list) list.reset(head);
}

bool Transfer::admit(size_t bytes) {
  if (bytes_in_flight + bytes > kMaxBodyBytes) return false;
  bytes_in_flight += bytes;
  received_ += bytes;
  return true;
}

size_t Transfer::take_header(char* bytes, size_t /*one*/, size_t size, void* self) {
  if (!static_cast<Transfer*>(self)->admit(size)) return 0;
  Headers& headers = static_cast<Transfer*>(self)->response_.headers;
  const std::string_view line(bytes, size);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos && headers.size() < kMaxHeaders) {
    headers[ascii_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return size;
}

size_t Transfer::take_body(char* bytes, size_t /*one*/, size_t size, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  if (!transfer.admit(size)) return 0;
  transfer.response_.body.append(bytes, size);
  return size;
}

Response Transfer::finish(CURLcode code) {
  // libcurl would name localhost and port 80.
  if (code == CURLE_COULDNT_CONNECT && by_socket_) return {.failure = "cannot connect to that socket"};
  if (code != CURLE_OK) return {.failure = failure_text(code, trim(error_.data()))};
  long status = 0;
  curl().easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  response_.status = static_cast<int>(status);
  return std::move(response_);
}

}  // namespace inlay::net
