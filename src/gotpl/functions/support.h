#pragma once
#include <span>
#include <string_view>

#include "call/call.h"
#include "gotpl/printing.h"
#include "gotpl/state.h"
#include "gotpl/types.h"

/// What the files of functions share.
namespace inlay::gotpl::functions {

using call::Call;
using call::Function;
using call::Marking;
using Rows = std::span<const Function>;

Rows language_rows();
Rows consul_key_rows();
Rows consul_catalog_rows();
Rows vault_rows();
Rows nomad_rows();
Rows own_source_rows();
Rows time_rows();
Rows host_rows();
Rows text_rows();
Rows number_rows();
Rows encoding_rows();
Rows list_rows();
Rows map_rows();

/// `strings.Split`: an empty separator parts the characters. With `most` above 0, the last part holds the rest.
std::vector<Value> split_text(std::string_view text, std::string_view separator, int64_t most = -1);
/// Without Unicode's white space at either end.
std::string_view without_spaces(std::string_view text);
/// As Sprig makes strings of a list, or of one value. It drops what is nil.
std::vector<Value> texts_of(const Value& value);

/// Throws for text that is not what a function takes. `what` is as in "a whole number".
[[noreturn]] void refuse_text(std::string_view text, std::string_view what);
[[noreturn]] void refuse_index(int64_t index, size_t size);

Value parse_go_yaml(const std::string& text);
std::string to_go_yaml(const Value& value);
std::string to_go_toml(const Value& value);

}  // namespace inlay::gotpl::functions
