#pragma once
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "call/call.h"

/// What the functions that read a source share.
namespace inlay::sources {

/// The first argument as a path: no slash at either end, and no empty, `.` or `..` part.
std::string path_argument(const call::Call& call);

/// The last argument, when that is an object.
class Options {
 public:
  Options() = default;
  /// Throws for a name that is not `known`.
  Options(const call::Call& call, std::initializer_list<std::string_view> known);

  /// The reference to `path`. `cluster`, `connection` and `watch` go to their fields, and the other options become its
  /// parameters.
  Reference reference(std::string source, std::string path) const;

 private:
  Value given_;
  Range where_;
};

/// Sets the field of `reference` that the option `name` stands for, if it is `cluster` or `watch`; else gives false.
bool take_shared_option(Reference& reference, const std::string& name, const Value& value, const Range& where);

/// As `Call::read`, but a name in consul-template's spelling is never merely absent: see `foreign_spelling`.
Value read_by_name(const call::Call& call, const Reference& reference);

/// Reads an object. If the second argument is a text, gives that field of it, whose lack is an absence.
Value read_field(const call::Call& call, const Reference& reference);

/// Reads a service's instances, and holds them against the option `min`.
Value read_instances(const call::Call& call, const Reference& reference);

/// Puts a service's instances in the order of their nodes, then their ids.
Value in_stable_order(std::vector<Value> instances);

}  // namespace inlay::sources
