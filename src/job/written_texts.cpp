#include "job/written_texts.h"

#include <algorithm>
#include <string>

#include "base/strings.h"

namespace inlay::job {
namespace {

/// A shorter constant from elsewhere in the file would be found in a text by chance.
constexpr size_t kShortestShared = 8;

std::string_view trimmed_constant(const hcl::Expr& constant) {
  return trim(constant.as<hcl::Constant>()->value.as_text());
}

std::vector<const hcl::Expr*> operands_of(const hcl::Expr& expression) {
  std::vector<const hcl::Expr*> operands;
  const auto add_each = [&](const std::vector<hcl::ExprPtr>& list) {
    for (const hcl::ExprPtr& each : list) operands.push_back(each.get());
  };
  if (const auto* joined = expression.as<hcl::TemplateExpr>()) add_each(joined->parts);
  if (const auto* call = expression.as<hcl::FunctionCall>()) add_each(call->arguments);
  if (const auto* list = expression.as<hcl::Tuple>()) add_each(list->items);
  if (const auto* enclosed = expression.as<hcl::Enclosed>()) return {enclosed->inner.get()};
  if (const auto* traversal = expression.as<hcl::Traversal>()) return {traversal->root.get()};
  if (const auto* choice = expression.as<hcl::Conditional>()) return {choice->if_true.get(), choice->if_false.get()};
  if (const auto* loop = expression.as<hcl::For>()) return {loop->collection.get(), loop->value.get()};
  if (const auto* object = expression.as<hcl::ObjectExpr>()) {
    for (const hcl::ObjectExpr::Item& item : object->items) operands.push_back(item.value.get());
  }
  return operands;
}

/// Gives `text` as a heredoc, a quoted string, and Go's JSON write it.
std::vector<std::string> spellings_of(std::string_view text) {
  const auto quoted = [](std::string_view plain) {
    return replace_all(replace_all(replace_all(plain, "\\", "\\\\"), "\"", "\\\""), "\t", "\\t");
  };
  const std::string in_heredoc = replace_all(replace_all(text, "${", "$${"), "%{", "%%{");
  return {in_heredoc, quoted(in_heredoc),
          replace_all(replace_all(replace_all(quoted(text), "<", "\\u003c"), ">", "\\u003e"), "&", "\\u0026")};
}

/// Gives the place of `size` bytes at `offset` of a trimmed constant. It looks for their line in the source, since
/// indentation and escapes move the offsets.
Range place_in_constant(const hcl::Expr& constant, size_t offset, size_t size) {
  const std::string_view value = trimmed_constant(constant);
  const size_t line_end = std::min(value.find_first_of("\r\n", offset), value.size());
  const size_t line_start = offset == 0 ? 0 : value.rfind('\n', offset - 1) + 1;
  const size_t begin = std::min(value.find_first_not_of(" \t", line_start), offset);
  const std::string_view line = value.substr(begin, line_end - begin);
  if (line.empty()) return constant.where;
  const size_t earlier = count_occurrences(value.substr(0, begin), line);
  const std::vector<std::string> lines = spellings_of(line);
  const std::string& source = constant.where.file->text();
  size_t nearest = std::string::npos;
  Range place = constant.where;
  for (size_t way = 0; way < lines.size(); ++way) {
    size_t at = source.find(lines[way], constant.where.begin);
    for (size_t i = 0; i < earlier && at != std::string::npos; ++i)
      at = source.find(lines[way], at + lines[way].size());
    if (at >= nearest) continue;
    nearest = at;
    const auto written = [&](size_t end) { return at + spellings_of(line.substr(0, end - begin))[way].size(); };
    place = Range::of(constant.where.file, written(offset), written(offset + size));
  }
  return place;
}

/// The longest constant that covers the start of `part` wins. Equal ones are taken to stand in `text` in their order.
Range place_among(const std::vector<const hcl::Expr*>& constants, size_t shortest, std::string_view text,
                  std::string_view part) {
  const auto offset = static_cast<size_t>(part.data() - text.data());
  std::vector<const hcl::Expr*> best;
  size_t start = 0;
  for (const hcl::Expr* constant : constants) {
    const std::string_view value = trimmed_constant(*constant);
    if (!best.empty() && value == trimmed_constant(*best.front())) best.push_back(constant);
    if (value.size() < shortest) continue;
    const size_t from = offset - std::min(offset, value.size() - 1);
    const size_t at = text.substr(from, offset - from + value.size()).find(value);
    if (at == std::string_view::npos) continue;
    best = {constant};
    start = from + at;
    shortest = value.size() + 1;
  }
  if (best.empty()) return {};
  const size_t earlier = count_occurrences(text.substr(0, start), trimmed_constant(*best.front()));
  return place_in_constant(*best[earlier % best.size()], offset - start, part.size());
}

}  // namespace

void WrittenTexts::Constants::add(const hcl::Expr& expression) {
  const auto* constant = expression.as<hcl::Constant>();
  if (constant != nullptr && constant->value.is_text()) all.push_back(&expression);
  const auto* call = expression.as<hcl::FunctionCall>();
  if (call != nullptr && (call->name == "file" || call->name == "templatefile")) {
    reads_files = true;
    return;
  }
  for (const hcl::Expr* operand : operands_of(expression)) add(*operand);
}

void WrittenTexts::Constants::add(const hcl::Body& body) {
  for (const hcl::Attribute& attribute : body.attributes) add(*attribute.value);
}

const WrittenTexts::Constants& WrittenTexts::shared() const {
  if (shared_) return *shared_;
  shared_ = Constants();
  std::vector<const hcl::Body*> bodies = {&file_};
  for (size_t i = 0; i < bodies.size(); ++i) {
    for (const hcl::Block& block : bodies[i]->blocks) {
      const bool is_shared = (i == 0 && block.type != "job") || block.type == "dynamic";
      if (is_shared) shared_->add(block.body);
      bodies.push_back(&block.body);
    }
  }
  return *shared_;
}

Range WrittenTexts::find(const hcl::Expr& source, std::string_view text, std::string_view part) const {
  Constants own;
  own.add(source);
  Range place = place_among(own.all, 2, text, part);
  if (!place) place = place_among(shared().all, kShortestShared, text, part);
  // A template in a JSON string has a source of its own.
  return !place || place.file == source.where.file ? place : source.where;
}

bool WrittenTexts::may_add(const hcl::Expr& source, std::string_view text, std::string_view opener) const {
  Constants own;
  own.add(source);
  const auto adds = [&](const Constants& constants) {
    return constants.reads_files || std::ranges::any_of(constants.all, [&](const hcl::Expr* constant) {
             const std::string_view value = trimmed_constant(*constant);
             return value.find(opener) != std::string_view::npos && text.find(value) == std::string_view::npos;
           });
  };
  return adds(own) || adds(shared());
}

}  // namespace inlay::job
