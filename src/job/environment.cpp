#include <algorithm>
#include <set>

#include "base/strings.h"
#include "formats/unicode.h"
#include "job/task_secrets.h"

namespace inlay::job {
namespace {

struct EnvEntry {
  std::string name;
  Value value;
  Range where;
};

/// A map whose keys are secret is left whole, for the check of the whole job to refuse.
bool is_open_map(const Value& value) { return value.is_map() && !value.mark().secret(); }

/// `env` is a block or an attribute.
std::vector<EnvEntry> variables_of(const JobBlock& task) {
  std::vector<EnvEntry> variables;
  for (const JobBlock& block : task.blocks) {
    if (block.type != "env") continue;
    for (const JobAttribute& own : block.attributes)
      variables.push_back({std::string(own.name), own.value, own.where()});
  }
  for (const JobAttribute& attribute : task.attributes) {
    if (attribute.name != "env" || !is_open_map(attribute.value)) continue;
    for (const Entry& entry : attribute.value.entries())
      variables.push_back({entry.key, entry.value, attribute.where()});
  }
  std::erase_if(variables, [](const EnvEntry& one) { return !is_scalar(one.value) && !one.value.is_unknown(); });
  return variables;
}

void remove_variables(JobBlock& task, const MovedVariables& removed) {
  for (JobBlock& block : task.blocks) {
    if (block.type == "env")
      std::erase_if(block.attributes, [&](const JobAttribute& own) { return removed.contains(own.name); });
  }
  std::erase_if(task.blocks, [](const JobBlock& block) {
    return block.type == "env" && block.attributes.empty() && block.blocks.empty() && block.labels.empty();
  });
  for (JobAttribute& attribute : task.attributes) {
    if (attribute.name != "env" || !is_open_map(attribute.value)) continue;
    std::vector<Entry> entries;
    for (const Entry& entry : attribute.value.entries()) {
      if (!removed.contains(entry.key)) entries.push_back(entry);
    }
    attribute.value = Value::map(std::move(entries));
  }
}

void check_name(const std::string& name) {
  if (!name.empty() && (is_letter(name[0]) || name[0] == '_') && is_alphanumeric_or(name, "_.")) return;
  throw Error({.summary = "Nomad cannot set an environment variable of this name from a template",
               .detail = fmt::format("\"{}\" needs one, to get its value unseen and unchanged", name),
               .hint = "rename it: use letters, digits, _ and . only, and start with a letter or _"});
}

Pieces with_run_time_names(Pieces pieces) {
  Pieces all;
  for (Piece& piece : pieces) {
    if (piece.kind != Piece::Kind::kWritten) {
      all.push_back(std::move(piece));
      continue;
    }
    for (Piece& part : split_run_time_names(piece.bytes)) all.push_back(std::move(part));
  }
  return all;
}

class EnvironmentMover {
 public:
  EnvironmentMover(JobBlock& task, const Splitter& splitter, Findings& findings)
      : task_(task),
        splitter_(splitter),
        findings_(findings),
        variables_(variables_of(task)),
        names_(variable_names(task)) {}

  MovedVariables move() && {
    for (const EnvEntry& variable : variables_) {
      if (is_plain(variable.value)) continue;
      attempt(variable, [&] {
        Pieces pieces = with_run_time_names(splitter_.to_pieces(variable.value));
        if (const auto warning = unfilled_name(pieces, variable.where)) findings_.warn(*warning);
        if (must_move(variable.value, pieces)) moved_[variable.name] = std::move(pieces);
      });
    }
    if (moved_.empty()) return {};
    const MovedVariables direct = moved_;
    for (const EnvEntry& variable : variables_) {
      if (!failed_.contains(variable.name)) attempt(variable, [&] { fill_in(variable, direct); });
    }
    for (const EnvEntry& variable : variables_) {
      if (!failed_.contains(variable.name)) attempt(variable, [&] { finish(variable); });
    }
    remove_variables(task_, moved_);
    add_variables(task_, helpers_);
    return std::move(moved_);
  }

 private:
  /// A variable that fails counts as moved, so that nothing else reports it.
  void attempt(const EnvEntry& variable, FunctionRef<void()> step) {
    if (findings_.attempt(variable.where, step)) return;
    moved_[variable.name].clear();
    failed_.insert(variable.name);
  }

  /// In `env`, HCL would normalise data, and the client would fill the names in it.
  bool must_move(const Value& value, const Pieces& pieces) const {
    if (value.is_unknown() || std::ranges::any_of(pieces, &Piece::needs_template)) return true;
    if (!value.is_text()) return false;
    // Even a secret that left no byte in the value must not show by the place that the value has.
    if (value.has_secret() && splitter_.delivery() != Delivery::kInline) return true;
    return !formats::is_utf8(value.as_text()) || !formats::is_nfc(value.as_text()) || fetched_name(value, names_);
  }

  /// In its own value, a variable's name means what the client's environment has under it.
  static bool names_another(const Piece& piece, const EnvEntry& own, const MovedVariables& among) {
    return piece.kind == Piece::Kind::kRunTime && piece.bytes != own.name && among.contains(piece.bytes);
  }

  Pieces pieces_of(const EnvEntry& variable) const {
    const auto found = moved_.find(variable.name);
    return found != moved_.end() ? found->second : with_run_time_names(splitter_.to_pieces(variable.value));
  }

  void fill_in(const EnvEntry& variable, const MovedVariables& direct) {
    Pieces filled;
    size_t size = 0;
    bool changed = false;
    for (const Piece& piece : pieces_of(variable)) {
      const bool replaced = names_another(piece, variable, direct);
      changed = changed || replaced;
      for (const Piece& part : replaced ? std::span(direct.find(piece.bytes)->second) : std::span(&piece, 1)) {
        size += part.bytes.size() + 1;
        filled.push_back(part);
      }
      if (replaced && size > kVariableBytes)
        refuse_past_limit("an environment value is too long", kVariableBytes, "bytes");
    }
    if (changed) moved_[variable.name] = std::move(filled);
  }

  void finish(const EnvEntry& variable) {
    for (const Piece& piece : pieces_of(variable)) {
      if (!names_another(piece, variable, moved_)) continue;
      throw Error({.summary = "this value names a secret environment variable that is itself built from another",
                   .detail = fmt::format("Nomad would leave ${{{}}} as it is", piece.bytes),
                   .hint = "build both values from a local"});
    }
    const auto found = moved_.find(variable.name);
    if (found == moved_.end()) return;
    check_name(variable.name);
    check_fits_environment(variable.name, found->second);
    for (Piece& piece : found->second) {
      // Nomad gives the values of its `secret` blocks to `env`, but not to templates.
      if (piece.kind != Piece::Kind::kRunTime || !piece.bytes.starts_with("secret.")) continue;
      helpers_.push_back({fmt::format("INLAY_PART_{}", helpers_.size() + 1), Value::text("${" + piece.bytes + "}")});
      piece.bytes = helpers_.back().key;
    }
  }

  JobBlock& task_;
  const Splitter& splitter_;
  Findings& findings_;
  std::vector<EnvEntry> variables_;
  std::set<std::string> names_;
  std::set<std::string> failed_;
  MovedVariables moved_;
  std::vector<Entry> helpers_;
};

/// Adds the moved variables that the user names in `value`.
void collect_named(const Value& value, const MovedVariables& moved,
                   std::vector<const MovedVariables::value_type*>& named) {
  for (const Value& item : value.is_seq() ? value.items() : std::span<const Value>()) collect_named(item, moved, named);
  for (const Entry& entry : value.is_map() ? value.entries() : std::span<const Entry>()) {
    collect_named(entry.value, moved, named);
  }
  if (value.is_unknown()) {
    for (const auto& piece : pieces_of(value)) {
      if (const Value* text = std::get_if<Value>(&piece)) collect_named(*text, moved, named);
    }
  }
  for (const Segment& segment : value.is_text() ? segments_by_author(value) : std::vector<Segment>()) {
    if (segment.author == Author::kSource && segment.mark.secret()) continue;
    for (const Piece& piece : split_run_time_names(segment.bytes)) {
      const auto found = piece.kind == Piece::Kind::kRunTime ? moved.find(piece.bytes) : moved.end();
      if (found != moved.end()) named.push_back(&*found);
    }
  }
}

/// Finds the uses of moved variables in a task's blocks.
class UseChecker {
 public:
  UseChecker(const MovedVariables& moved, Exposure& exposure, Findings& findings)
      : moved_(moved), exposure_(exposure), findings_(findings) {}

  void check(const JobBlock& block) {
    for (const JobAttribute& attribute : block.attributes) {
      const bool is_command = attribute.name == "command" || attribute.name == "args";
      if (is_command && block.type == "check") check_arguments(attribute);
      // Other scripts run in the task's environment as they are, and in a template's data `${NAME}` is only text.
      if (!is_command && attribute.name != "data" && attribute.name != "env") check_published(attribute);
    }
    for (const JobBlock& inner : block.blocks) {
      if (inner.type == "config") {
        check_config(inner);
      } else if (inner.type != "env") {
        check(inner);
      }
    }
  }

  /// Nomad fills the names, and so puts the values on a command line.
  void check_arguments(const JobAttribute& attribute) {
    const auto is_secret = [](const Piece& piece) { return piece.mark.secret(); };
    for (const auto* variable : named_in(attribute.value)) {
      const auto secret = std::ranges::find_if(variable->second, is_secret);
      if (secret != variable->second.end()) exposure_.in_arguments(attribute.where(), secret->mark);
    }
  }

 private:
  void check_config(const JobBlock& block) {
    for (const JobAttribute& attribute : block.attributes) {
      if (block.type != "config" || !is_registry_login(attribute.name)) check_arguments(attribute);
    }
    for (const JobBlock& inner : block.blocks) {
      if (block.type != "config" || !is_registry_login(inner.type)) check_config(inner);
    }
  }

  void check_published(const JobAttribute& attribute) {
    for (const auto* variable : named_in(attribute.value)) {
      findings_.refuse(
          {.summary = "this names an environment variable that only the task itself may see",
           .where = attribute.where(),
           .detail = fmt::format("{0} is set by a template: here Nomad would publish ${{{0}}}, or not fill it",
                                 variable->first),
           .hint = "use a value that is not secret here, or accept the risk with -secrets inline"});
    }
  }

  std::vector<const MovedVariables::value_type*> named_in(const Value& value) const {
    std::vector<const MovedVariables::value_type*> named;
    collect_named(value, moved_, named);
    return named;
  }

  const MovedVariables& moved_;
  Exposure& exposure_;
  Findings& findings_;
};

}  // namespace

std::set<std::string> variable_names(const JobBlock& task) {
  std::set<std::string> names;
  for (const EnvEntry& variable : variables_of(task)) names.insert(variable.name);
  return names;
}

MovedVariables move_environment(JobBlock& task, const Splitter& splitter, Findings& findings) {
  return EnvironmentMover(task, splitter, findings).move();
}

void check_uses_of_moved(const Task& task, const MovedVariables& moved, Exposure& exposure, Findings& findings) {
  if (moved.empty()) return;
  UseChecker checker(moved, exposure, findings);
  checker.check(task.block);
  for (const JobBlock& service : task.group.blocks) {
    if (service.type != "service") continue;
    for (const JobBlock& check : service.blocks) {
      if (check.text("task", service.text("task")) != task.block.name()) continue;
      for (const JobAttribute& attribute : check.attributes) checker.check_arguments(attribute);
    }
  }
}

void add_variables(JobBlock& task, const std::vector<Entry>& added) {
  if (added.empty()) return;
  std::vector<Entry> entries = added;
  // Only an attribute can have names that inlay makes up, so a block becomes one.
  if (const auto block = std::ranges::find(task.blocks, "env", &JobBlock::type); block != task.blocks.end()) {
    for (const JobAttribute& own : block->attributes) entries.push_back({std::string(own.name), own.value});
    task.blocks.erase(block);
  } else if (const auto own = std::ranges::find(task.attributes, "env", &JobAttribute::name);
             own != task.attributes.end()) {
    if (!is_open_map(own->value) && !own->value.is_null()) return;
    if (own->value.is_map()) entries.insert(entries.end(), own->value.entries().begin(), own->value.entries().end());
    own->value = Value::map(std::move(entries));
    return;
  }
  task.attributes.push_back({"env", Value::map(std::move(entries))});
}

}  // namespace inlay::job
