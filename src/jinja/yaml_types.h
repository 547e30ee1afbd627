#pragma once
#include <optional>
#include <string_view>

#include "jinja/data.h"
#include "jinja/object.h"

/// YAML 1.1 as PyYAML reads it.
namespace inlay::jinja {

enum class YamlType { kText, kNull, kBool, kInteger, kFloat, kDate };

/// The type of a scalar without quotes or a tag.
YamlType plain_type(std::string_view text);
/// `type` is kBool, kInteger or kFloat. Nothing when the text is not of that type.
std::optional<Object> yaml_number(std::string_view text, YamlType type, Dialect dialect);

/// Each document of a YAML text. No string in it is a template.
std::vector<Data> read_plain_yaml(const SourcePtr& source, Dialect dialect);

}  // namespace inlay::jinja
