#include "job/environment.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "formats/unicode.h"
#include "job/driver_config.h"

namespace inlay::job {
namespace {

struct Variable {
  std::string name;
  Value value;
  Range where;
};

/// A map whose keys are secret is left whole, for the check of the whole job to refuse.
bool is_open_map(const Value& value) { return value.is_map() && !value.mark().secret(); }

/// `env` is a block or an attribute.
std::vector<Variable> variables_of(const Block& task) {
  std::vector<Variable> variables;
  for (const Block& block : task.blocks) {
    if (block.type != "env") continue;
    for (const Attribute& own : block.attributes) variables.push_back({std::string(own.name), own.value, own.where()});
  }
  for (const Attribute& attribute : task.attributes) {
    if (attribute.name != "env" || !is_open_map(attribute.value)) continue;
    for (const Entry& entry : attribute.value.entries())
      variables.push_back({entry.key, entry.value, attribute.where()});
  }
  std::erase_if(variables, [](const Variable& one) { return !is_scalar(one.value) && !one.value.is_unknown(); });
  return variables;
}

void replace_variables(Block& task, const MovedVariables& removed, const std::vector<Entry>& added) {
  for (Block& block : task.blocks) {
    if (block.type == "env")
      std::erase_if(block.attributes, [&](const Attribute& own) { return removed.contains(own.name); });
  }
  // An attribute can have names that inlay makes up, so what is left of a block becomes one if there are any.
  if (!added.empty() && std::ranges::count(task.blocks, "env", &Block::type) == 1) {
    std::vector<Entry> entries;
    for (const Attribute& own : task.find("env")->attributes) entries.push_back({std::string(own.name), own.value});
    task.attributes.push_back({"env", Value::map(std::move(entries))});
    std::erase_if(task.blocks, [](const Block& block) { return block.type == "env"; });
  }
  std::erase_if(task.blocks, [](const Block& block) {
    return block.type == "env" && block.attributes.empty() && block.blocks.empty() && block.labels.empty();
  });
  for (Attribute& attribute : task.attributes) {
    if (attribute.name != "env" || !is_open_map(attribute.value)) continue;
    std::vector<Entry> entries = added;
    for (const Entry& entry : attribute.value.entries()) {
      if (!removed.contains(entry.key)) entries.push_back(entry);
    }
    attribute.value = Value::map(std::move(entries));
  }
}

void check_name(const std::string& name) {
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; };
  if (!name.empty() && (is_letter(name[0]) || name[0] == '_') && std::ranges::all_of(name, allowed)) return;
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
  EnvironmentMover(Block& task, const Cutter& cutter, Findings& findings)
      : task_(task), cutter_(cutter), findings_(findings), variables_(variables_of(task)) {}

  MovedVariables move() && {
    for (const Variable& variable : variables_) names_.insert(variable.name);
    for (const Variable& variable : variables_) {
      if (is_plain(variable.value)) continue;
      attempt(variable, [&] {
        Pieces pieces = with_run_time_names(cutter_.cut(variable.value));
        if (const auto warning = unfilled_name(pieces, variable.where)) findings_.warn(*warning);
        if (must_move(variable.value, pieces)) moved_[variable.name] = std::move(pieces);
      });
    }
    if (moved_.empty()) return {};
    const MovedVariables direct = moved_;
    for (const Variable& variable : variables_) {
      if (!failed_.contains(variable.name)) attempt(variable, [&] { fill_in(variable, direct); });
    }
    for (const Variable& variable : variables_) {
      if (!failed_.contains(variable.name)) attempt(variable, [&] { finish(variable); });
    }
    replace_variables(task_, moved_, helpers_);
    return std::move(moved_);
  }

 private:
  /// A variable that fails counts as moved, so that nothing else reports it.
  void attempt(const Variable& variable, FunctionRef<void()> step) {
    if (findings_.attempt(variable.where, step)) return;
    moved_[variable.name].clear();
    failed_.insert(variable.name);
  }

  /// In `env`, HCL would normalise data, and the client would fill the names in it.
  bool must_move(const Value& value, const Pieces& pieces) const {
    if (value.is_unknown() || std::ranges::any_of(pieces, &Piece::needs_template)) return true;
    if (!value.is_text()) return false;
    if (!formats::is_utf8(value.as_text()) || !formats::is_nfc(value.as_text())) return true;
    return std::ranges::any_of(pieces, [&](const Piece& piece) {
      if (piece.kind != Piece::Kind::kData) return false;
      const auto is_ours = [&](const Piece& part) {
        return part.kind == Piece::Kind::kRunTime && names_.contains(part.bytes);
      };
      return !likely_run_time_name(piece.bytes).empty() ||
             std::ranges::any_of(split_run_time_names(piece.bytes), is_ours);
    });
  }

  /// In its own value, a variable's name means what the client's environment has under it.
  static bool names_another(const Piece& piece, const Variable& own, const MovedVariables& among) {
    return piece.kind == Piece::Kind::kRunTime && piece.bytes != own.name && among.contains(piece.bytes);
  }

  Pieces pieces_of(const Variable& variable) const {
    const auto found = moved_.find(variable.name);
    return found != moved_.end() ? found->second : with_run_time_names(cutter_.cut(variable.value));
  }

  void fill_in(const Variable& variable, const MovedVariables& direct) {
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

  void finish(const Variable& variable) {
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

  Block& task_;
  const Cutter& cutter_;
  Findings& findings_;
  std::vector<Variable> variables_;
  std::set<std::string> names_;
  std::set<std::string> failed_;
  MovedVariables moved_;
  std::vector<Entry> helpers_;
};

/// The first moved variable that `value` names.
const MovedVariables::value_type* first_named(const Value& value, const MovedVariables& moved) {
  std::vector<Value> parts;
  if (value.is_seq()) parts.assign(value.items().begin(), value.items().end());
  for (const Entry& entry : value.is_map() ? value.entries() : std::span<const Entry>()) parts.push_back(entry.value);
  for (const Value& part : parts) {
    if (const auto* found = first_named(part, moved)) return found;
  }
  for (const Piece& piece : split_run_time_names(value.is_text() && !value.has_secret() ? value.as_text() : "")) {
    const auto found = piece.kind == Piece::Kind::kRunTime ? moved.find(piece.bytes) : moved.end();
    if (found != moved.end()) return &*found;
  }
  return nullptr;
}

void check_uses(const Block& block, bool in_config, const MovedVariables& moved, Findings& findings) {
  for (const Attribute& attribute : block.attributes) {
    const auto* named = attribute.name == "env" && !in_config ? nullptr : first_named(attribute.value, moved);
    if (named == nullptr) continue;
    const auto secret = std::ranges::find_if(named->second, [](const Piece& piece) { return piece.mark.secret(); });
    if (in_config) {
      if (secret != named->second.end()) findings.warn(logged_by_nomad(attribute.where(), secret->mark));
      continue;
    }
    // Scripts run in the task's environment, and in a template's data `${NAME}` is only text.
    if (attribute.name == "command" || attribute.name == "args" || attribute.name == "data") continue;
    findings.refuse({.summary = "this names an environment variable that only the task itself may see",
                     .where = attribute.where(),
                     .detail = fmt::format("{} is set by a template: here Nomad would publish ${{{}}}, or not fill it",
                                           named->first, named->first),
                     .hint = "use a value that is not secret here, or accept the risk with -secrets inline"});
  }
  for (const Block& inner : block.blocks) {
    if (inner.type != "env" || in_config) check_uses(inner, in_config || inner.type == "config", moved, findings);
  }
}

}  // namespace

MovedVariables move_environment(Block& task, const Cutter& cutter, Findings& findings) {
  return EnvironmentMover(task, cutter, findings).move();
}

void check_uses_of_moved(const Block& task, const MovedVariables& moved, Findings& findings) {
  if (!moved.empty()) check_uses(task, false, moved, findings);
}

}  // namespace inlay::job
