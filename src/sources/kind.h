#pragma once
#include <memory>
#include <string>

#include "call/call.h"
#include "resolve/source.h"

namespace inlay::sources {

class Services;

/// What an answer looks like, so that a stand-in can look the same.
enum class Shape {
  kText,
  kTexts,      ///< An object of texts.
  kFields,     ///< An object of anything.
  kInstances,  ///< A list of a service's instances.
};

/// All that inlay knows of a source, which is registered under the name of its function. The source's own file defines
/// `Kind NAME_kind()`, and `table.cpp` lists it.
struct Kind {
  call::Function function;
  Shape shape;
  std::shared_ptr<resolve::Source> (*open)(Services& services, const std::string& cluster);
};

/// For `Kind::open`, when the source's constructor takes the same.
template <typename Source>
std::shared_ptr<resolve::Source> open(Services& services, const std::string& cluster) {
  return std::make_shared<Source>(services, cluster);
}

}  // namespace inlay::sources
