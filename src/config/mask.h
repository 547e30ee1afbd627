#pragma once
#include <span>

#include "base/source.h"

namespace inlay::config {

/// A copy of a configuration file, fit to quote in a message: each byte of a value or a comment outside `quotable` is a
/// star. It works on files that do not parse, where nothing tells a token from an address.
SourcePtr mask_values(const SourceFile& file, std::span<const Range> quotable);

}  // namespace inlay::config
