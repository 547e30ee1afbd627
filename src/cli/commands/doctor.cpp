#include "doctor/doctor.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "layers/layers.h"

namespace inlay::cli {
namespace {

using doctor::Check;
using doctor::CheckGroup;
using doctor::CheckStatus;

constexpr Flag kDoctorFlags[] = {
    {"json", "", "Prints the checks as JSON"},
    {"strict", "", "Fails on warnings too"},
};

struct StatusWording {
  std::string_view word;
  Style style;
};

const StatusWording& wording_of(CheckStatus status) {
  static constexpr std::array<StatusWording, 5> kWordings = {{
      {"ok", Style::kGreen},
      {"absent", Style::kDim},
      {"unchecked", Style::kDim},
      {"warning", Style::kYellow},
      {"error", Style::kRed},
  }};
  return kWordings.at(static_cast<size_t>(status));
}

size_t count_with(const std::vector<CheckGroup>& groups, CheckStatus status) {
  size_t count = 0;
  for (const CheckGroup& group : groups)
    count += static_cast<size_t>(std::ranges::count(group.checks, status, &Check::status));
  return count;
}

/// Lays `text` out for a column that starts after `margin`. Only a terminal gets its lines wrapped.
std::string in_column(std::string_view text, const std::string& margin) {
  const size_t width = is_terminal(Stream::kOut) ? page_width() : std::string::npos;
  std::string lines;
  for (const std::string_view line : split(text, "\n")) lines += wrapped(printable(line), width, margin);
  return lines.substr(margin.size());
}

std::string check_group_text(const CheckGroup& group) {
  constexpr size_t kStatusWidth = std::string_view("unchecked").size();
  size_t name_width = 0;
  for (const Check& check : group.checks) name_width = std::max(name_width, count_code_points(check.name));
  const std::string margin(2 + kStatusWidth + 2 + name_width + 2, ' ');

  std::string text = styled(Stream::kOut, Style::kBold, group.title) + "\n";
  for (const Check& check : group.checks) {
    const auto& [word, style] = wording_of(check.status);
    text += fmt::format("  {}  {:<{}}  {}", styled(Stream::kOut, style, fmt::format("{:<{}}", word, kStatusWidth)),
                        printable(check.name), name_width, in_column(check.detail, margin));
    if (!check.hint.view().empty())
      text += margin + styled(Stream::kOut, Style::kCyan, "hint: ") + in_column(check.hint.view(), margin + "      ");
  }
  return text + "\n";
}

Value checks_json(const std::vector<CheckGroup>& groups) {
  std::vector<Value> rows;
  for (const CheckGroup& group : groups) {
    for (const Check& check : group.checks) {
      rows.push_back(Value::map({{"kind", Value::text(group.kind)},
                                 {"name", json_text(check.name)},
                                 {"status", Value::text(wording_of(check.status).word)},
                                 {"detail", json_text(check.detail)},
                                 {"hint", check.hint.view().empty() ? Value() : Value::text(check.hint.view())}}));
    }
  }
  return Value::seq(std::move(rows));
}

int run_doctor(const Arguments& arguments) {
  const std::vector<CheckGroup> groups = doctor::examine([&] { return wary_session_options(arguments); });
  const size_t errors = count_with(groups, CheckStatus::kError);
  const size_t warnings = count_with(groups, CheckStatus::kWarning);
  const bool ok = errors == 0 && (warnings == 0 || !arguments.is_set("strict"));
  if (arguments.is_set("json")) {
    print(Stream::kOut, json_report({{"ok", Value::boolean(ok)}, {"checks", checks_json(groups)}}));
  } else {
    for (const CheckGroup& group : groups) print(Stream::kOut, check_group_text(group));
    print(Stream::kOut, fmt::format("Found {} and {}.\n", counted(errors, "error"), counted(warnings, "warning")));
  }
  return ok ? 0 : 1;
}

}  // namespace

std::vector<Command> doctor_commands() {
  return {
      {.name = "doctor",
       .summary = "Check the servers, tokens, keys and programs that inlay finds",
       .description =
           "Says which servers, tokens, keys and programs inlay finds, what is wrong with them, and what to do next. "
           "It shows no secret, and exits with 1 if it finds an error.\n\nIt contacts only the servers that the "
           "environment or the configuration names. It logs in to none, and it issues and changes nothing. If inlay "
           "found the inlay.hcl by itself, it runs none of that file's programs unless you give -allow-command.",
       .example = R"(
inlay doctor
inlay doctor -config /etc/inlay -identity /etc/ssh/ssh_host_ed25519_key -json)",
       .flags = {{"Flags", kDoctorFlags}, key_flags(), config_flags(), variable_flags(), nomad_flags()},
       .run = run_doctor}};
}

}  // namespace inlay::cli
