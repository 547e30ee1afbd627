#pragma once
#include <optional>
#include <string>

#include "gotpl/functions/support.h"

/// What the functions that read Vault, Consul and Nomad share.
namespace inlay::gotpl::functions {

/// The form of one function's queries.
struct QueryForm {
  /// A regular expression with one group for each of `names`.
  std::string_view pattern;
  /// Joined by spaces.
  std::string_view names;
  /// How the manual writes it.
  std::string_view usage;
};

/// Makes a reference of a query. The part `path` is its path, and the others are its parameters.
Reference parse_query(std::string source, std::string_view query, const QueryForm& form);
/// All the arguments as one query.
std::string joined_arguments(const Call& call, std::string_view separator = {});

/// What `convert` makes of the answer, which is converted once for each call in the template. Pending and Unknown are
/// passed on.
Value read_as(const Call& call, const Reference& reference, FunctionRef<Value(const Value& answer)> convert);
/// Nothing when the source has no such thing.
std::optional<Value> read_if_present(const Call& call, const Reference& reference);
/// Reads what must exist. `hint` says how a Go template can do without it.
Value read_needed(const Call& call, const Reference& reference, Literal hint);
/// Throws for a `safe` function whose list is empty.
Value unless_none(const Value& list, const Reference& reference);

inline constexpr GoType kTagsType{{}, GoType::Kind::kSlice, "dependency.ServiceTags", &kStringType};
/// Its content is the nanoseconds since 1970, and its text in JSON.
extern const GoType kTimeType;

/// A server's list of texts, in order. Null gives an empty list.
Value sorted_texts(const Value& texts);
/// `items` in the order of the fields `first` and `second`.
Value sorted_by(const GoType& type, std::vector<Value> items, std::string_view first, std::string_view second);
Value time_value(int64_t nanoseconds);
/// A time in a server's JSON.
Value parsed_time(const Value& text);

}  // namespace inlay::gotpl::functions
