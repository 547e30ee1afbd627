#pragma once
#include <functional>
#include <string>
#include <string_view>

#include "data/host.h"
#include "vars/vars.h"

namespace inlay::data {

/// What the targets of a top file are held against.
struct Minion {
  const Host& host;
  vars::Data grains;
  vars::Data pillar;
  /// Gives a part of those two its value: see `Renderer::evaluate`.
  std::function<Value(const vars::Data&)> evaluate;
};

/// `matcher` is what `match:` names, such as `compound` or `grain`. Throws an Error with no place for an unknown one,
/// and for a target that is malformed.
bool matches(std::string_view matcher, const std::string& target, const Minion& minion);

}  // namespace inlay::data
