#pragma once
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "net/http.h"
#include "resolve/source.h"

/// What the sources that speak HTTP share.
namespace inlay::sources {

/// Sends the request that `ask` makes for each reference, side by side and equal ones once, and has `interpret` read
/// each response. An Error from either is that reference's failure. `interpret` may not use `client`.
std::vector<resolve::Result> exchange(net::Client& client, std::span<const Reference> references,
                                      FunctionRef<net::Request(const Reference&)> ask,
                                      FunctionRef<resolve::Answer(const Reference&, const net::Response&)> interpret);

/// Runs `read`, which takes a reply of `client` apart. A reply of another shape is an outage, not a fault of the input.
void expect_reply(const net::Client& client, FunctionRef<void()> read);

/// For a response with no answer, or with a status that means nothing special to `service`. It quotes no body.
Diagnostic general_failure(std::string_view service, const net::Client& client, const net::Response& response,
                           std::string_view what);

/// A reply's text; empty for null or another kind.
std::string text_or_empty(const Value& value);
/// A reply's list; Go writes an empty one as null.
std::span<const Value> items_or_none(const Value& value);
std::span<const Entry> entries_or_none(const Value& value);
/// The bytes of a reply's base64 text; Go writes none as null.
Value decoded(const Value& base64);

/// Empty when the reference has no such parameter.
std::string parameter(const Reference& reference, const std::string& name);

}  // namespace inlay::sources
