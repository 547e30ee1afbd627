#include "sources/exchange.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/file.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "sources/watch_query.h"

namespace inlay::sources {

std::string credential(std::string_view text) { return std::string(trim(without_byte_order_mark(text))); }

std::string credential_in(const std::string& path) { return credential(read_file(path)); }

std::string parameter(const Reference& reference, const std::string& name) {
  const auto found = reference.params.find(name);
  return found == reference.params.end() ? "" : found->second;
}

std::vector<resolve::Result> exchange(
    net::Client& client, std::span<const Reference> references, FunctionRef<net::HttpRequest(const Reference&)> ask,
    FunctionRef<resolve::SourceAnswer(const Reference&, const net::HttpResponse&)> interpret) {
  std::vector<resolve::Result> results(references.size());
  std::vector<net::HttpRequest> requests;
  std::vector<std::vector<size_t>> askers;
  std::map<std::string, size_t> request_of;
  for (size_t i = 0; i < references.size(); ++i) {
    try {
      net::HttpRequest request = ask(references[i]);
      const std::string identity = fmt::format("{} {} {}", request.path, request.body, references[i].holder);
      const auto [known, is_new] = request_of.try_emplace(identity, requests.size());
      if (is_new) {
        requests.push_back(std::move(request));
        askers.emplace_back();
      }
      askers[known->second].push_back(i);
    } catch (const Error& error) {
      results[i] = resolve::unavailable(error);
    }
  }
  client.send_all(requests, [&](size_t request, const net::HttpResponse& response) {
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

Value json_reply(const net::Client& client, const net::HttpResponse& response) {
  Value reply;
  expect_reply(client, [&] { reply = formats::parse_json(response.body); });
  return reply;
}

bool body_has(const net::HttpResponse& response, std::string_view words) {
  return response.body.find(words) != std::string::npos;
}

Value decoded(const Value& base64) {
  std::optional<std::string> bytes = base64.is_null() ? "" : crypto::from_base64(base64.as_text());
  if (!bytes) throw Error({.summary = "not valid base64"});
  return Value::text(*std::move(bytes));
}

Value with_entry(const Value& object, std::string key, Value value) {
  std::vector<Entry> entries(object.entries().begin(), object.entries().end());
  entries.push_back({std::move(key), std::move(value)});
  return Value::map(std::move(entries));
}

resolve::SourceAnswer instances_answer(std::span<const Value> entries, Value (*instance_of)(const Value& entry)) {
  std::vector<std::pair<Value, Value>> views;
  for (const Value& entry : entries) {
    const Value& instance = views.emplace_back(instance_of(entry), entry).first;
    if (!instance["address"].is_text()) throw Error({.summary = "an instance has no address"});
  }
  std::ranges::sort(
      views, {}, [](const auto& both) { return std::tie(both.first["node"].as_text(), both.first["id"].as_text()); });
  std::vector<Value> plain;
  std::vector<Value> raw;
  for (auto& [instance, entry] : views) {
    plain.push_back(std::move(instance));
    raw.push_back(std::move(entry));
  }
  return {.value = Value::seq(std::move(plain)), .raw = Value::seq(std::move(raw))};
}

Diagnostic unavailable_at(const net::Client& client, Literal summary, const std::string& detail, Literal hint) {
  return {.summary = summary, .detail = detail + " at " + client.address(), .hint = hint, .cause = Cause::kUnavailable};
}

Diagnostic absent_at(const net::Client& client, Literal summary, const std::string& detail, Literal hint) {
  return {.summary = summary, .detail = detail + " at " + client.address(), .hint = hint, .cause = Cause::kAbsent};
}

Diagnostic general_failure(std::string_view service, const net::Client& client, const net::HttpResponse& response,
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

resolve::ReadPermission allowed_if(bool allowed, const std::string& needed) {
  if (allowed) return {resolve::ReadPermission::Verdict::kAllowed};
  return {resolve::ReadPermission::Verdict::kDenied, "needs " + needed};
}

std::string wait_beyond_index(const std::string& position, std::chrono::seconds longest) {
  return fmt::format("index={}&wait={}s", position, longest.count());
}

WatchReply read_blocking_reply(const net::HttpResponse& response, const std::string& position, const char* header) {
  if (!response.headers.contains(header) || (!response.ok() && response.status != 404)) {
    throw Error({.summary = "not the answer to a blocking query"});
  }
  // An index falls when a snapshot is restored, and 0 would never block.
  const uint64_t index = std::max<uint64_t>(number_from<uint64_t>(response.header(header)).value_or(0), 1);
  return {index < number_from<uint64_t>(position).value_or(0) ? "" : std::to_string(index),
          std::hash<std::string>()(response.body)};
}

}  // namespace inlay::sources
