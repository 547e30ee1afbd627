#include "cli/config_output.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "cli/terminal.h"
#include "value/plain.h"
#include "value/text.h"

namespace inlay::cli {
namespace {

using layers::Explanation;
using layers::Step;
using layers::StepEffect;
using Status = StepEffect::Status;

/// `kOriginColumn` says where origins start, unless a setting is longer.
constexpr size_t kOriginColumn = 64;

std::string text_of(const Value& value, Disclosure secrets) {
  return secrets == Disclosure::kReveal ? layers::one_line(value) : layers::safe_line(value);
}

Value text_or_null(std::string_view text) { return text.empty() ? Value() : Value::text(text); }

void add_place(const Range& where, std::vector<Entry>& entries) {
  const Position position = where ? where.file->position(where.begin) : Position{};
  const auto number = [&](size_t n) { return where ? Value::integer(static_cast<int64_t>(n)) : Value(); };
  entries.push_back({"file", where ? Value::text(where.file->name()) : Value()});
  entries.push_back({"line", number(position.line)});
  entries.push_back({"column", number(position.column)});
}

size_t count_used(const Explanation& explanation) {
  const auto status = [](const Explanation::Line& line) { return line.effect.status; };
  return static_cast<size_t>(std::ranges::count(explanation.lines, Status::kUsed, status));
}

std::string outcome(const StepEffect& effect, size_t used) {
  const std::string_view unwritten = effect.step->role == Step::Role::kForces ? " (not written there)" : "";
  if (effect.status == Status::kIgnored) return "ignored";
  if (effect.status == Status::kReplaced)
    return fmt::format("replaced by {}{}", effect.by->origin.describe(), unwritten);
  return fmt::format("{}{}", used > 1 ? "joined" : "wins", unwritten);
}

std::string reason(const Explanation& explanation) {
  if (explanation.differs()) return std::string(explanation.cause().fault->why.view());
  if (count_used(explanation) > 1) return "the lists of all layers are joined";
  const Step& last = *explanation.lines.back().effect.step;
  if (last.deferred && last.deferred->unset_variable)
    return "the last explicit value wins; it uses a variable that has no value";
  if (last.deferred) return "the last explicit value wins; it is read when it is needed";
  return last.origin.layer == layers::LayerKind::kDefault ? "no layer sets it" : "the last explicit value wins";
}

Value layer_json(const Explanation::Line& line, Disclosure secrets) {
  static constexpr std::array kLayers = {"default", "environment", "file", "flag"};
  static constexpr std::array kStatuses = {"used", "replaced", "ignored"};
  const Step& step = *line.effect.step;
  std::vector<Entry> entries = {{"layer", Value::text(kLayers.at(static_cast<size_t>(step.origin.layer)))},
                                {"origin", Value::text(step.origin.describe())}};
  add_place(step.origin.where, entries);
  entries.push_back({"value", disclosed(line.value, secrets)});
  entries.push_back({"written", Value::boolean(step.role != Step::Role::kForces)});
  entries.push_back({"outcome", Value::text(kStatuses.at(static_cast<size_t>(line.effect.status)))});
  return Value::map(std::move(entries));
}

}  // namespace

std::string list_values(const std::vector<Explanation>& explanations, Disclosure secrets) {
  std::string text;
  for (const Explanation& explanation : explanations) {
    if (explanation.value.is_null() && !explanation.differs()) continue;
    const std::string setting = explanation.key + " = " + text_of(explanation.value, secrets);
    std::string origin = styled(Stream::kOut, Style::kDim, "# " + explanation.origins());
    if (explanation.differs()) {
      const std::string_view separator = explanation.origins().empty() ? "" : "; ";
      origin += styled(Stream::kOut, Style::kYellow,
                       fmt::format("{}intended: {}", separator, text_of(explanation.intended, secrets)));
    }
    text += fmt::format("{:<{}}  {}\n", setting, kOriginColumn - 2, origin);
  }
  return text;
}

std::string explanation_text(const std::vector<Explanation>& explanations, Disclosure secrets) {
  std::vector<std::string> parts;
  for (const Explanation& explanation : explanations) {
    const size_t used = count_used(explanation);
    std::vector<std::vector<std::string>> rows;
    rows.reserve(explanation.lines.size());
    for (const auto& [effect, value] : explanation.lines) {
      rows.push_back({effect.step->origin.describe(), text_of(value, secrets), outcome(effect, used)});
    }
    std::string text =
        styled(Stream::kOut, Style::kBold, explanation.key + " = " + text_of(explanation.value, secrets));
    text += fmt::format("\n{}  why: {}\n", tabulate(rows, "  "), reason(explanation));
    if (explanation.differs()) {
      text += fmt::format("  intended: {}\n  to get it: {}\n", text_of(explanation.intended, secrets),
                          explanation.cause().fault->remedy.view());
    }
    parts.push_back(std::move(text));
  }
  return join(parts, "\n");
}

std::string explanation_json(const std::vector<Explanation>& explanations, Disclosure secrets) {
  std::vector<Value> all;
  for (const Explanation& explanation : explanations) {
    std::vector<Value> layers;
    layers.reserve(explanation.lines.size());
    for (const Explanation::Line& line : explanation.lines) layers.push_back(layer_json(line, secrets));
    all.push_back(Value::map({{"key", Value::text(explanation.key)},
                              {"value", disclosed(explanation.value, secrets)},
                              {"intended", disclosed(explanation.intended, secrets)},
                              {"why", Value::text(reason(explanation))},
                              {"layers", Value::seq(std::move(layers))}}));
  }
  return json_report({{"keys", Value::seq(std::move(all))}});
}

std::string findings_json(const std::vector<layers::Finding>& findings, const std::vector<std::string>& notes) {
  std::vector<Value> all;
  bool ok = true;
  for (const auto& [weight, key, diagnostic] : findings) {
    const bool is_error = diagnostic.severity == Severity::kError;
    const bool quotable = !diagnostic.where.is_secret();
    ok = ok && !is_error;
    std::vector<Entry> entries = {{"severity", Value::text(is_error ? "error" : "warning")},
                                  {"key", text_or_null(key)}};
    add_place(diagnostic.where, entries);
    entries.push_back({"summary", Value::text(diagnostic.summary.view())});
    entries.push_back({"detail", quotable ? text_or_null(diagnostic.detail) : Value()});
    entries.push_back({"suggestion", quotable ? text_or_null(diagnostic.suggestion) : Value()});
    entries.push_back({"hint", text_or_null(diagnostic.hint.view())});
    entries.push_back({"notes", list_of_texts(diagnostic.notes)});
    all.push_back(Value::map(std::move(entries)));
  }
  return json_report(
      {{"ok", Value::boolean(ok)}, {"findings", Value::seq(std::move(all))}, {"notes", list_of_texts(notes)}});
}

}  // namespace inlay::cli
