#pragma once
#include <optional>
#include <string>

#include "sources/service.h"

/// What the functions that read a source share.
namespace inlay::sources {

/// Gives the first argument as a path with no slash at either end. Throws for an empty, `.` or `..` part.
std::string path_argument(const call::Call& call);

/// Gives the reference to `path`. If the last argument is an object, it holds options of `kind`: `cluster`,
/// `connection` and `watch` go to their own fields, and the others become parameters.
Reference make_reference(const call::Call& call, const Kind& kind, std::string path);
/// Applies one option, whose value is not null.
void set_option(Reference& reference, const OptionRow& option, const Value& value, const Range& where);

/// consul-template writes options inside a name, as in `secret/a?version=1` and `http.web@dc2`. For a path that reads
/// so, this gives the failure that shows inlay's spelling. It takes the place of an absence, which `try` would catch.
std::optional<Diagnostic> foreign_spelling(const Reference& reference);

/// Reads as `Call::read` does, but a name in consul-template's spelling is never merely absent.
Value read_by_name(const call::Call& call, const Reference& reference);
/// Gives the second argument, unless that is null, missing or the options.
std::optional<std::string> field_argument(const call::Call& call);
/// Gives one field of an object that may be Pending or Unknown. Its lack is an absence.
Value field_of_answer(const call::Call& call, const Reference& reference, const Value& answer, const std::string& name);
/// Reads an object. If the second argument is a text, gives that field of it, whose lack is an absence.
Value read_field(const call::Call& call, const Reference& reference);
/// Reads a service's instances, and throws if there are fewer than the option `min` asks for.
Value read_instances(const call::Call& call, const Reference& reference);

}  // namespace inlay::sources
