#include "watch/status.h"

#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/signals.h"
#include "base/strings.h"

namespace inlay::watch {
namespace {

/// A connection beyond these closes the oldest, so idle connections cannot keep a probe out.
constexpr size_t kMostClients = 32;
constexpr size_t kLongestRequest = 8192;

Descriptor listen_on(const std::string& address) {
  const size_t colon = address.rfind(':');
  const std::string port = address.substr(colon + 1);
  std::string host(trim(address.substr(0, colon == std::string::npos ? 0 : colon), "[]"));
  if (host.empty() || host == "localhost") host = "127.0.0.1";

  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (!number_from<uint16_t>(port) || ::getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) {
    throw Error({.summary = "not an address to listen on",
                 .detail = fmt::format("\"{}\"", address),
                 .hint = "give a port, which listens on 127.0.0.1, or IP:PORT"});
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> place(found, ::freeaddrinfo);
  Descriptor listener(::socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!listener || ::setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(listener.get(), place->ai_addr, place->ai_addrlen) != 0 || ::listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno("cannot listen for health checks", address, "choose another address with -listen");
  }
  return listener;
}

std::string reply(std::string_view status, std::string_view type, std::string_view body) {
  return fmt::format("HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}", status,
                     type, body.size(), body);
}

}  // namespace

const char* WatchStatus::word() const {
  if (!ready) return "starting";
  return problems == 0 ? "ok" : "failing";
}

std::string health_json(const WatchStatus& status) {
  return fmt::format("{{\"status\":\"{}\",\"problems\":{}}}\n", status.word(), status.problems);
}

std::string metrics_text(const WatchStatus& status) {
  std::string text;
  const auto add = [&](std::string_view name, std::optional<int64_t> value, std::string_view help) {
    if (!value) return;
    text += fmt::format("# HELP inlay_{0} {1}\n# TYPE inlay_{0} {2}\ninlay_{0} {3}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge", *value);
  };
  add("ready", status.ready, "Whether every file has been put in place since the start.");
  add("problems", status.problems, "Things that are wrong at present.");
  add("errors_total", status.errors, "Problems that have arisen.");
  add("last_success_timestamp_seconds", status.last_success.value_or(0), "When nothing was last wrong.");
  add("next_expiry_timestamp_seconds", status.next_expiry, "When the first credential, certificate or bundle ends.");
  add("token_expiry_timestamp_seconds", status.token_expiry, "When the first Vault token ends.");
  add("config_last_reload_successful", status.configuration_loaded, "Whether the last SIGHUP took effect.");
  add("bundle_serial", status.bundle_serial, "The serial of the bundle last applied.");
  add("files", status.files, "Managed files.");
  add("references", status.references, "Values that are kept fresh.");
  add("queries", status.queries, "Blocking queries and watches.");
  add("renders_total", status.renders, "Renderings of a file.");
  add("writes_total", status.writes, "Changes to a file.");
  return text;
}

struct StatusServer::Client {
  Descriptor socket;
  std::string request;
};

StatusServer::StatusServer(const std::string& address) : listener_(listen_on(address)) {
  const BlockedSignals for_the_main_thread = BlockedSignals::that_end_a_program();
  thread_ = std::thread([this] { serve(); });
}

StatusServer::~StatusServer() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

std::string StatusServer::address() const {
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(reinterpret_cast<sockaddr*>(&bound), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return bound.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                     : fmt::format("{}:{}", host.data(), port.data());
}

void StatusServer::publish(const WatchStatus& status) {
  const std::scoped_lock lock(mutex_);
  status_ = status;
}

void StatusServer::serve() {
  std::vector<Client> clients;
  for (;;) {
    std::vector<pollfd> polled = {{listener_.get(), POLLIN, 0}};
    for (const Client& client : clients) polled.push_back({client.socket.get(), POLLIN, 0});
    ::poll(polled.data(), polled.size(), -1);
    if ((polled.front().revents & POLLHUP) != 0) return;
    for (Client& client : clients) {
      if (read_request(client)) client.socket = Descriptor();
    }
    std::erase_if(clients, [](const Client& client) { return !client.socket; });
    Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (socket) clients.push_back({std::move(socket)});
    if (clients.size() > kMostClients) clients.erase(clients.begin());
  }
}

bool StatusServer::read_request(Client& client) {
  std::array<char, kLongestRequest> buffer;
  const ssize_t count = ::recv(client.socket.get(), buffer.data(), buffer.size(), 0);
  if (count <= 0) return count == 0 || errno != EAGAIN;
  client.request.append(buffer.data(), static_cast<size_t>(count));
  if (client.request.size() > kLongestRequest) return true;
  if (client.request.find("\n\r\n") == std::string::npos && !client.request.ends_with("\n\n")) return false;

  std::string text = answer(client.request);
  if (client.request.starts_with("HEAD ")) text.resize(text.find("\r\n\r\n") + 4);
  // Every answer fits in an empty socket buffer.
  ::send(client.socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
  return true;
}

std::string StatusServer::answer(std::string_view request) {
  const std::vector<std::string_view> words = split(request, " ");
  if (words.size() < 3 || (words[0] != "GET" && words[0] != "HEAD")) {
    return reply("405 Method Not Allowed\r\nAllow: GET, HEAD", "text/plain", "only GET and HEAD are answered\n");
  }
  const std::string_view path = words[1].substr(0, words[1].find('?'));
  const std::scoped_lock lock(mutex_);
  if (path == "/metrics") return reply("200 OK", "text/plain; version=0.0.4", metrics_text(status_));
  if (path != "/health" && path != "/ready") {
    return reply("404 Not Found", "text/plain", "ask for /health, /ready or /metrics\n");
  }
  const bool passes = path == "/ready" ? status_.ready : status_.is_healthy();
  return reply(passes ? "200 OK" : "503 Service Unavailable", "application/json", health_json(status_));
}

}  // namespace inlay::watch
