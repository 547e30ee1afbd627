#pragma once
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "net/http.h"
#include "resolve/source.h"

/// What the sources that speak HTTP share.
namespace inlay::sources {

/// Sends the request that `ask` makes for each reference, side by side and the equal ones of one holder once, and has
/// `interpret` read each response. An Error from either is that reference's failure. `interpret` may not use `client`.
std::vector<resolve::Result> exchange(net::Client& client, std::span<const Reference> references,
                                      FunctionRef<net::Request(const Reference&)> ask,
                                      FunctionRef<resolve::Answer(const Reference&, const net::Response&)> interpret);

/// Runs `read`, which takes a reply of `client` apart. A reply of another shape is an outage, not a fault of the input.
void expect_reply(const net::Client& client, FunctionRef<void()> read);

/// A fault of a server or of the settings for it, which no `try` may take for a wrong argument.
Diagnostic unavailable(const Error& error);
Diagnostic unavailable_at(const net::Client& client, Literal summary, const std::string& detail, Literal hint);

/// For a response with no answer, or with a status that means nothing special to `service`. It quotes no body.
Diagnostic general_failure(std::string_view service, const net::Client& client, const net::Response& response,
                           std::string_view what);

/// Allowed, or else denied for want of what is `needed`.
resolve::Access allowed_if(bool allowed, const std::string& needed);

bool body_has(const net::Response& response, std::string_view words);
/// The bytes of a reply's base64 text; Go writes none as null.
Value decoded(const Value& base64);

/// Empty when the reference has no such parameter.
std::string parameter(const Reference& reference, const std::string& name);

}  // namespace inlay::sources
