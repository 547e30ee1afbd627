#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/functional.h"
#include "net/net.h"
#include "sources/service.h"

/// What the services that speak HTTP share.
namespace inlay::sources {

/// Where Kubernetes gives a pod its `token`, `ca.crt` and `namespace`.
inline constexpr std::string_view kPodAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Gives a token or an id without what editors and `echo` put around it.
std::string credential(std::string_view text);
std::string credential_in(const std::string& path);

/// Gives an empty text if the reference has no such parameter.
std::string parameter(const Reference& reference, const std::string& name);

/// Sends the request that `ask` makes for each reference, side by side, and has `interpret` read each response. Equal
/// requests of one holder are sent once. An Error from either function is the failure of that reference. `interpret`
/// may not use `client`.
std::vector<resolve::Result> exchange(
    net::Client& client, References references, FunctionRef<net::HttpRequest(const Reference&)> ask,
    FunctionRef<resolve::SourceAnswer(const Reference&, const net::HttpResponse&)> interpret);

/// Runs `read`, which takes a reply of `client` apart. A reply of another shape is an outage, not a fault of the input.
void expect_reply(const net::Client& client, FunctionRef<void()> read);
/// Parses the body under `expect_reply`.
Value json_reply(const net::Client& client, const net::HttpResponse& response);
bool body_has(const net::HttpResponse& response, std::string_view words);
/// Gives the bytes of a reply's base64 text. Go writes no bytes as null.
Value decoded(const Value& base64);
/// For a kind that only Go templates read: its function has a name and no body.
constexpr call::Function unlisted_function(std::string_view signature) {
  return {.signature = signature, .marking = call::Marking::kPublicAnswer};
}
/// Gives `object` with one entry added or replaced.
Value with_entry(const Value& object, std::string key, Value value);

/// Gives a service's instances in the order of their nodes, then their ids. `entries` are the server's own, which
/// become the raw view, and `instance_of` makes the plain view of one.
resolve::SourceAnswer instances_answer(std::span<const Value> entries, Value (*instance_of)(const Value& entry));

/// The fault of a server, which no `try` may catch.
Diagnostic unavailable_at(const net::Client& client, Literal summary, const std::string& detail, Literal hint);
/// A server's answer that it has no such thing, which `try` may catch.
Diagnostic absent_at(const net::Client& client, Literal summary, const std::string& detail, Literal hint);
/// The fault for a response with no answer, or with a status that means nothing special to `service`. It quotes no
/// body.
Diagnostic general_failure(std::string_view service, const net::Client& client, const net::HttpResponse& response,
                           std::string_view what);

/// Allows a read, or else denies it for want of what is `needed`.
resolve::ReadPermission allowed_if(bool allowed, const std::string& needed);

}  // namespace inlay::sources
