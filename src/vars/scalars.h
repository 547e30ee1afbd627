#pragma once
#include <optional>
#include <string_view>

#include "formats/time.h"
#include "vars/vars.h"

/// Scalars as Python reads and prints them, and the types that PyYAML gives to those of YAML 1.1.
namespace inlay::vars {

/// Python's `date` or `datetime`.
struct Moment {
  formats::CivilTime civil;
  int microsecond = 0;
  /// The offset counts east of UTC, and is unset for a time that names no zone.
  std::optional<int> offset_minutes;
  bool has_time = true;

  /// Since 1970, taking a time without a zone for UTC.
  int64_t microseconds() const;
  /// `2024-03-09T10:11:12+00:00`, with `separator` for the `T`.
  std::string iso_text(char separator) const;
};

/// `parse_yaml_moment` gives nothing when there is no such date.
std::optional<Moment> parse_yaml_moment(std::string_view text);

/// These are Python's `int(text, base)`, as decimal digits, and `float(text)`. The text has no spaces around it.
std::optional<std::string> parse_python_int(std::string_view text, int base);
std::optional<double> parse_python_float(std::string_view text);
std::string float_repr(double number);

/// A first line that starts like this sets options of Ansible's Jinja.
inline constexpr std::string_view kJinjaHeader = "#jinja2:";
/// `has_template_marks` says whether Ansible would run a string as a template.
bool has_template_marks(std::string_view text);

enum class YamlType { kText, kNull, kBool, kInteger, kFloat, kDate };

/// The type of a scalar without quotes or a tag.
YamlType plain_type(std::string_view text);
/// `type` is kBool, kInteger or kFloat. It gives nothing when the text is not of that type.
std::optional<Value> yaml_number(std::string_view text, YamlType type, Dialect dialect);

}  // namespace inlay::vars
