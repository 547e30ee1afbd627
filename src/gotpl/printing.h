#pragma once
#include <span>

#include "value/text.h"

/// Go's `fmt`. Each byte of a result has the mark of the value that it came from. Where Go would print a complaint such
/// as `%!d(string=a)`, or an address, these throw.
namespace inlay::gotpl {

/// What an action prints. Nil is an error there.
void print_result(const Value& value, TextBuilder& out);
/// `%v`
Value printed(const Value& value);
Value sprint(std::span<const Value> values);
Value sprintln(std::span<const Value> values);
Value sprintf(const Value& format, std::span<const Value> values);

}  // namespace inlay::gotpl
