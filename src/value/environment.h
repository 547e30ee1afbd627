#pragma once
#include <cstdlib>
#include <string>
#include <string_view>

#include "value/reader.h"

namespace inlay {

/// A key of `Reader::once` that starts with this goes on with the name of an environment variable.
inline constexpr std::string_view kEnvironmentKey = "the environment variable ";

/// Gives an unmarked text, or null if the variable is unset. It passes through `reader`, which so learns that the
/// result depends on it.
inline Value environment_variable(Reader& reader, const std::string& name) {
  return reader.once(std::string(kEnvironmentKey) + name, [&] {
    const char* value = name.find('\0') == std::string::npos ? std::getenv(name.c_str()) : nullptr;
    return value != nullptr ? Value::text(value) : Value();
  });
}

}  // namespace inlay
