#pragma once
#include <span>
#include <string>

#include "sources/kind.h"

namespace inlay::sources {

std::span<const Kind> kinds();
/// Null for a source that is not in the table.
const Kind* find_kind(std::string_view name);

/// Whether `command()` runs its program, or says how to allow that.
enum class Commands { kAllowed, kRefused };

call::Group source_functions(Commands commands);

/// `services` must outlive `sources`.
void add_sources(resolve::Sources& sources, Services& services);

/// The call that makes a reference, less its field: `vault("secret/web", { version = 2 })`.
std::string describe(const Reference& reference);

}  // namespace inlay::sources
