#pragma once
#include <optional>

#include "base/error.h"
#include "value/reference.h"

namespace inlay::sources {

/// consul-template writes options inside a name, as in `secret/a?version=1` and `http.web@dc2`. For a path that reads
/// so, this gives the failure that shows inlay's spelling. It takes the place of an absence, which `try` would catch.
std::optional<Diagnostic> foreign_spelling(const Reference& reference);

}  // namespace inlay::sources
