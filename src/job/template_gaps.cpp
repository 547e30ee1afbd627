#include "job/template_gaps.h"

#include "base/strings.h"
#include "value/text.h"

namespace inlay::job {
namespace {

constexpr std::string_view kGapStart = "_inlay_gap_";

Value with_gaps_filled(std::string_view text, std::span<const Value> values) {
  TextBuilder filled;
  while (const std::optional<Gap> gap = first_gap(text, values.size())) {
    filled.append(text.substr(0, gap->begin));
    filled.append(values[gap->number]);
    text.remove_prefix(gap->end);
  }
  filled.append(text);
  return std::move(filled).finish();
}

void fill_pipeline(gotpl::Pipeline& pipeline, std::span<const Value> values) {
  for (gotpl::Invocation& command : pipeline.commands) {
    for (gotpl::Operand& operand : command.operands) {
      if (operand.constant.is_text()) operand.constant = with_gaps_filled(operand.constant.as_text(), values);
      fill_pipeline(operand.pipeline, values);
    }
  }
}

void fill_actions(std::vector<gotpl::Action>& body, std::span<const Value> values) {
  for (gotpl::Action& action : body) {
    fill_pipeline(action.pipeline, values);
    fill_actions(action.body, values);
    fill_actions(action.otherwise, values);
    if (action.kind != gotpl::Action::Kind::kText || !first_gap(action.text, values.size())) continue;
    action.kind = gotpl::Action::Kind::kPrint;
    gotpl::Operand& text = action.pipeline.commands.emplace_back().operands.emplace_back();
    text.kind = gotpl::Operand::Kind::kConstant;
    text.constant = with_gaps_filled(action.text, values);
  }
}

}  // namespace

std::string gap_word(size_t number) { return fmt::format("{}{}_", kGapStart, number); }

std::optional<Gap> first_gap(std::string_view text, size_t count) {
  for (size_t at = text.find(kGapStart); at != std::string_view::npos; at = text.find(kGapStart, at + 1)) {
    const std::string_view rest = text.substr(at + kGapStart.size());
    const size_t digits = rest.find('_');
    const std::optional<size_t> number = number_from<size_t>(rest.substr(0, digits));
    if (digits != std::string_view::npos && number && *number < count)
      return Gap{at, at + kGapStart.size() + digits + 1, *number};
  }
  return std::nullopt;
}

void fill_gaps(gotpl::TemplateFile& file, std::span<const Value> values) {
  if (values.empty()) return;
  fill_actions(file.main.body, values);
  for (auto& [name, definition] : file.definitions) fill_actions(definition.body, values);
  // A bare gap passes for a function, which gives an Unknown.
  std::erase_if(file.functions, [](const auto& function) { return function.first.starts_with(kGapStart); });
}

}  // namespace inlay::job
