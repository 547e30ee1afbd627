#include "job/readable.h"

#include <algorithm>

#include "base/strings.h"
#include "job/driver_config.h"
#include "job/go_template.h"
#include "job/template_writer.h"

namespace inlay::job {
namespace {

std::string_view stand_in_for(std::string_view variable) {
  return variable.starts_with(kWatchedPublicPrefix) ? kWatchedStandIn : kHidden;
}

std::string without_config_variables(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, fmt::format("${{{}", kConfigVariablePrefix));
  std::string shown(parts.front());
  for (const std::string_view part : std::span(parts).subspan(1)) {
    shown.append(kHidden).append(part.substr(part.find('}') + 1));
  }
  return shown;
}

}  // namespace

bool is_declaration(std::string_view line) {
  const size_t variable = line.find(kVariablePrefix);
  return variable != std::string::npos &&
         line.substr(std::min(line.find(' ', variable), line.size())).starts_with(R"( := "" )");
}

bool has_stand_in(std::string_view text) {
  return text.find(kVariablePrefix) != std::string::npos || text.find(kConfigVariablePrefix) != std::string::npos;
}

std::string readable(std::string_view text) {
  std::string shown;
  for (size_t begin = text.find(kVariablePrefix); begin != std::string::npos; begin = text.find(kVariablePrefix)) {
    const size_t end = std::min(text.find_first_of(" )", begin), text.size());
    const std::string_view stand_in = stand_in_for(text.substr(begin));
    std::string_view before = text.substr(0, begin);
    text.remove_prefix(end);
    for (const std::string_view close : {" }}", " | toJSON }}"}) {
      if (!before.ends_with("{{ ") || !text.starts_with(close)) continue;
      before.remove_suffix(3);
      text.remove_prefix(close.size());
    }
    shown.append(before).append(stand_in);
  }
  return without_config_variables(shown.append(text));
}

std::string readable_assignment(std::string_view line) {
  const size_t equals = line.find('=');
  if (equals == std::string::npos) return std::string(line);
  std::string value;
  bool at_run_time_name = false;
  for (const go::Token& token : go::scan(line.substr(equals + 1), {})) {
    if (token.text == "envOrDefault") {
      at_run_time_name = true;  // Its default, which follows, is the name as the user wrote it.
    } else if (token.kind == go::Token::Kind::kString && !std::exchange(at_run_time_name, false)) {
      value += token.contents();
    } else if (token.text.starts_with(kVariablePrefix)) {
      value += stand_in_for(token.text);
    }
  }
  return fmt::format("{} = \"{}\"", line.substr(0, equals), value);
}

}  // namespace inlay::job
