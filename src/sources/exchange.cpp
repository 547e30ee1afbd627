#include "sources/exchange.h"

#include <map>

#include "crypto/encoding.h"

namespace inlay::sources {

std::vector<resolve::Result> exchange(net::Client& client, std::span<const Reference> references,
                                      FunctionRef<net::Request(const Reference&)> ask,
                                      FunctionRef<resolve::Answer(const Reference&, const net::Response&)> interpret) {
  std::vector<resolve::Result> results(references.size());
  std::vector<net::Request> requests;
  std::vector<std::vector<size_t>> askers;
  std::map<std::string, size_t> request_of;
  for (size_t i = 0; i < references.size(); ++i) {
    try {
      net::Request request = ask(references[i]);
      const std::string identity = fmt::format("{} {} {}", request.path, request.body, references[i].holder);
      const auto [known, is_new] = request_of.try_emplace(identity, requests.size());
      if (is_new) {
        requests.push_back(std::move(request));
        askers.emplace_back();
      }
      askers[known->second].push_back(i);
    } catch (const Error& error) {
      results[i] = unavailable(error);
    }
  }
  client.send_all(requests, [&](size_t request, const net::Response& response) {
    for (const size_t i : askers[request]) {
      try {
        expect_reply(client, [&] { results[i] = interpret(references[i], response); });
      } catch (const Error& error) {
        results[i] = error.first();
      }
    }
  });
  return results;
}

void expect_reply(const net::Client& client, FunctionRef<void()> read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.cause() == Cause::kAbsent || error.cause() == Cause::kUnavailable) throw;
    throw Error({.summary = "a server's answer makes no sense",
                 .detail = fmt::format("{}: {}", client.address(), error.what()),
                 .hint = "check that the address is the service's own, and not a login page or another service",
                 .cause = Cause::kUnavailable});
  }
}

Diagnostic unavailable(const Error& error) {
  Diagnostic failure = error.first();
  failure.cause = Cause::kUnavailable;
  return failure;
}

Diagnostic unavailable_at(const net::Client& client, Literal summary, const std::string& detail, Literal hint) {
  return {.summary = summary, .detail = detail + " at " + client.address(), .hint = hint, .cause = Cause::kUnavailable};
}

Diagnostic general_failure(std::string_view service, const net::Client& client, const net::Response& response,
                           std::string_view what) {
  const auto outage = [&](Literal summary, const std::string& detail, Literal hint) {
    return Diagnostic{.summary = summary,
                      .detail = fmt::format("{} at {}{}", service, client.address(), detail),
                      .hint = hint,
                      .cause = Cause::kUnavailable};
  };
  if (response.status == 0 && response.failure.find("SSL certificate problem") != std::string::npos) {
    return outage("a server is unreachable", ": " + response.failure,
                  "name the CA that signed its certificate: ca_file in its block, or a variable such as VAULT_CACERT");
  }
  if (response.status == 0 && response.failure.find("wrong version number") != std::string::npos) {
    return outage("a server does not speak TLS", ": " + response.failure,
                  "check the port; for a server without TLS, such as a dev server, begin its address with http://");
  }
  if (response.status == 0) {
    return outage("a server is unreachable, or gave no whole answer", ": " + response.failure,
                  "check the address, that the server runs, and the TLS settings");
  }
  if (response.status == 400 && response.body.starts_with("Client sent an HTTP request to an HTTPS server")) {
    return outage("a server expects TLS", " was spoken to in plain HTTP", "begin its address with https://");
  }
  if (response.status == 429) {
    return outage("a server's rate limit is reached", " answered 429", "try again later, or raise the quota");
  }
  return outage("a server did not give what was asked", fmt::format(" answered {} for {}", response.status, what),
                "check the address, and look at the server's log");
}

resolve::Access allowed_if(bool allowed, const std::string& needed) {
  if (allowed) return {resolve::Access::Verdict::kAllowed};
  return {resolve::Access::Verdict::kDenied, "needs " + needed};
}

bool body_has(const net::Response& response, std::string_view words) {
  return response.body.find(words) != std::string::npos;
}

Value decoded(const Value& base64) {
  std::optional<std::string> bytes = base64.is_null() ? "" : crypto::from_base64(base64.as_text());
  if (!bytes) throw Error({.summary = "not valid base64"});
  return Value::text(*std::move(bytes));
}

std::string parameter(const Reference& reference, const std::string& name) {
  const auto found = reference.params.find(name);
  return found == reference.params.end() ? "" : found->second;
}

}  // namespace inlay::sources
