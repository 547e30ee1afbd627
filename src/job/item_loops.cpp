#include "job/item_loops.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/strings.h"
#include "job/task_template.h"
#include "job/template_writer.h"
#include "sources/exchange.h"

namespace inlay::job {
namespace {

/// Follows the items of one Nomad Variable through a template's tree, to the first place that takes them all.
class ItemTracker {
 public:
  /// `calls` are the offsets of the calls of `nomadVar` that may read the variable.
  ItemTracker(const gotpl::TemplateFile& file, std::set<uint32_t> calls) : file_(file), calls_(std::move(calls)) {}

  /// Gives no place if there is none.
  Range first_use() && {
    std::set<size_t> holders;
    follow(file_.main.body, {false, holders});
    for (const auto& [name, definition] : file_.definitions) follow_definition(name, false);
    return use_;
  }

 private:
  /// What stands for the items at one place: the dot, and the variables in these slots.
  struct Holders {
    bool dot;
    std::set<size_t>& slots;
  };

  void use_at(const Range& where) {
    if (!use_) use_ = where;
  }

  void follow_definition(const std::string& name, bool gets_items) {
    const auto definition = file_.definitions.find(name);
    if (definition == file_.definitions.end() || !followed_.emplace(name, gets_items).second) return;
    std::set<size_t> slots;
    if (gets_items) slots.insert(0);
    follow(definition->second.body, {gets_items, slots});
  }

  void follow(const std::vector<gotpl::Action>& body, const Holders& holders) {
    using enum gotpl::Action::Kind;
    for (const gotpl::Action& action : body) {
      const bool is_items = gives_items(action.pipeline, holders);
      if (is_items && (action.kind == kRange || (action.kind == kPrint && action.pipeline.targets.empty())))
        use_at(action.pipeline.where);
      if (action.kind == kTemplate) follow_definition(action.text, is_items);
      follow(action.body, {action.kind == kIf ? holders.dot : is_items, holders.slots});
      follow(action.otherwise, holders);
    }
  }

  bool gives_items(const gotpl::Pipeline& pipeline, const Holders& holders) {
    bool is_items = false;
    for (const gotpl::Invocation& command : pipeline.commands) {
      const gotpl::Operand& first = command.operands.front();
      bool takes_items = is_items;
      for (const gotpl::Operand& argument : std::span(command.operands).subspan(1))
        takes_items = gives_items(argument, holders) || takes_items;
      is_items = takes_items ? passes_items_on(first) : gives_items(first, holders);
    }
    if (is_items) holders.slots.insert(pipeline.targets.begin(), pipeline.targets.end());
    return is_items;
  }

  /// `function` is given the items.
  bool passes_items_on(const gotpl::Operand& function) {
    constexpr std::array kPassing = {"and", "or", "sprig_default", "sprig_coalesce", "sprig_ternary"};
    constexpr std::array kTakingSome = {"index",       "len",       "not",          "eq",        "ne",
                                        "sprig_empty", "sprig_get", "sprig_hasKey", "sprig_dig", "sprig_pick"};
    if (std::ranges::count(kPassing, function.function) > 0) return true;
    if (std::ranges::count(kTakingSome, function.function) == 0) use_at(function.where);
    return false;
  }

  bool gives_items(const gotpl::Operand& operand, const Holders& holders) {
    using enum gotpl::Operand::Kind;
    bool is_items = (operand.kind == kDot && holders.dot) ||
                    (operand.kind == kVariable && holders.slots.contains(operand.slot)) ||
                    (operand.kind == kFunction && calls_.contains(operand.where.begin)) ||
                    (operand.kind == kPipeline && gives_items(operand.pipeline, holders));
    for (const std::string_view field : operand.fields) {
      if (is_items && (field == "Keys" || field == "Values" || field == "Tuples")) use_at(operand.where);
      is_items = is_items && (field == "ItemsMap" || field == "Parent" || field == "Items");
    }
    return is_items;
  }

  const gotpl::TemplateFile& file_;
  std::set<uint32_t> calls_;
  std::set<std::pair<std::string, bool>> followed_;
  Range use_;
};

bool looks_out_for_our_items(std::string_view text, const gotpl::Delimiters& delimiters) {
  return std::ranges::any_of(gotpl::scan(text, delimiters), [](const gotpl::Lexeme& token) {
    return token.kind == gotpl::Lexeme::Kind::kString && trim_start(token.contents(), "^").starts_with("inlay");
  });
}

/// A path that is not known counts only beside a listing that would name the variable.
std::set<uint32_t> calls_that_read(const std::string& path, const std::string& name_space,
                                   std::span<const sources::ListedCall> calls) {
  const auto may_reach = [&](const sources::ListedCall& call, std::string_view source) {
    const std::string own = sources::parameter(call.reference, "namespace");
    return call.reference.source == source && path.starts_with(call.path_parts.front()) &&
           (own.empty() || own == "*" || own == "?" || name_space.empty() || own == name_space);
  };
  const bool is_listed =
      std::ranges::any_of(calls, [&](const auto& call) { return may_reach(call, "nomad_var_list"); });
  std::set<uint32_t> offsets;
  for (const sources::ListedCall& call : calls) {
    if (may_reach(call, "nomad_var") && (call.path_known() ? call.reference.path == path : is_listed))
      offsets.insert(call.where.begin);
  }
  return offsets;
}

Range use_of_all_items(const JobBlock& block, const Task& task, const WrittenTexts& texts) {
  const Identity job = identity_of(task.job);
  const TaskNames names(task, job);
  const TaskTemplate own(block, names, texts);
  const gotpl::TemplateFile* file = own.parsed();
  if (file == nullptr || !file->functions.contains("nomadVar") ||
      looks_out_for_our_items(file->source->text(), delimiters_of(block)))
    return {};
  std::vector<sources::Unseen> unseen;
  const Range use =
      ItemTracker(*file, calls_that_read(task.variable_path(), job.name_space, own.list(names, unseen))).first_use();
  return use ? own.place(use) : use;
}

}  // namespace

std::vector<Range> uses_of_all_items(const Task& task, const WrittenTexts& texts) {
  std::vector<Range> uses;
  for (const JobBlock& block : task.block.blocks) {
    try {
      if (const Range use = block.type == "template" ? use_of_all_items(block, task, texts) : Range())
        uses.push_back(use);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `check_templates` reports a syntax error
    }
  }
  return uses;
}

}  // namespace inlay::job
