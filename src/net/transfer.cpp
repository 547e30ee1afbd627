#include "net/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"
#include "base/trace.h"
#include "net/net.h"
#include "value/text.h"

namespace inlay::net {
namespace {

using Certificates = std::set<std::string>;

constexpr Literal kCaPathHint = "check ca_path, or the variable that sets it";

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

/// Other PEM blocks, such as a key beside its certificate, are left out.
void add_certificates_of_file(const std::string& path, Certificates& found) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  const std::string text = read_file(path);
  const std::vector<std::string_view> parts = split(text, kBegin);
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t end = parts[i].find(kEnd);
    if (end != std::string_view::npos) found.insert(fmt::format("{}{}{}\n", kBegin, parts[i].substr(0, end), kEnd));
  }
}

void add_certificates_under(const std::string& folder, Certificates& found) {
  const std::optional<std::vector<std::string>> names = names_in_folder(folder);
  if (!names) throw_errno("cannot read the folder of CA certificates", folder, kCaPathHint);
  for (const std::string& name : *names) {
    const std::string path = path_from(folder, name);
    if (is_regular_file(path)) add_certificates_of_file(path, found);
    if (is_folder(path) && !is_link(path)) add_certificates_under(path, found);
  }
}

constexpr std::chrono::milliseconds kConnectTimeout = std::chrono::seconds(10);
constexpr size_t kMaxHeaders = 200;

/// The bytes that this thread's transfers hold. They share one limit, or a hundred endless answers would each reach it.
constinit thread_local size_t bytes_in_flight = 0;

/// Says why a transfer failed, in plain words where libcurl's are about its own workings.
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

std::string certificates_under(const std::string& folder) {
  Certificates found;
  add_certificates_under(folder, found);
  if (!found.empty()) return join(found, "");
  throw Error({.summary = "the folder of CA certificates holds none in PEM",
               .detail = folder,
               .hint = kCaPathHint,
               .cause = Cause::kUnavailable});
}

std::string system_certificates(const std::string& bundle, const std::string& folders) {
  Certificates found;
  const auto add = [&](const std::string& path) {
    if (is_regular_file(path) && ::access(path.c_str(), R_OK) == 0) add_certificates_of_file(path, found);
  };
  add(bundle);
  for (const std::string_view folder : split(folders, ":")) {
    for (const std::string& name : names_in_folder(std::string(folder)).value_or(std::vector<std::string>())) {
      add(path_from(folder, name));
    }
  }
  return join(found, "");
}

const Curl& curl() {
  static const Curl loaded = [] {
    const Curl functions;
    functions.global_init(CURL_GLOBAL_DEFAULT);
    return functions;
  }();
  return loaded;
}

Multi make_multi() {
  Multi multi(curl().multi_init(), curl().multi_cleanup);
  if (!multi) throw std::bad_alloc();
  return multi;
}

Transfer::Transfer(CURLM* multi, const Connection& connection, const Endpoint& destination, const HttpRequest& request)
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
  set_endpoint(connection, destination);
  if (destination.url.secure()) set_tls(connection.tls);
  set_request(request);
  if (trace_output != nullptr) {
    traced_ = request.method + " " +
              (trace_withholds_paths || connection.has_secret_paths ? std::string(kHidden) : request.path);
  }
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

void Transfer::set_endpoint(const Connection& connection, const Endpoint& destination) {
  Url url = destination.url;
  // Both options are always set, or libcurl would go by the environment under rules of its own.
  const bool is_direct = connection.bypasses_proxy || !destination.socket.empty();
  set(CURLOPT_PROXY, is_direct ? "" : proxy_for(url, connection.proxy).c_str());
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

void Transfer::set_tls(const Tls& tls) {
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

void Transfer::set_request(const HttpRequest& request) {
  const Headers headers = request.signed_headers ? request.signed_headers() : request.headers;
  for (const auto& [name, value] : headers) {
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
    if (!headers.contains("Content-Type")) append(headers_, "Content-Type: application/json");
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

HttpResponse Transfer::finish(CURLcode code) {
  long status = 0;
  curl_off_t microseconds = 0;
  curl().easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  curl().easy_getinfo(handle(), CURLINFO_TOTAL_TIME_T, &microseconds);
  trace("{}: {} in {} ms", traced_, code == CURLE_OK ? std::to_string(status) : "no answer", microseconds / 1000);
  // libcurl would name localhost and port 80.
  if (code == CURLE_COULDNT_CONNECT && by_socket_) return {.failure = "cannot connect to that socket"};
  if (code != CURLE_OK) return {.failure = failure_text(code, trim(error_.data()))};
  response_.status = static_cast<int>(status);
  return std::move(response_);
}

}  // namespace inlay::net
