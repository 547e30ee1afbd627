#include "config/config.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/file.h"
#include "base/functional.h"
#include "config/reader.h"
#include "layers/layers.h"
#include "layers/merge.h"
#include "resolve/resolve.h"

namespace inlay::config {
namespace {

const Node* find_known(const Node& block, std::string_view name) {
  if (block.key().find(name) == nullptr) throw std::logic_error("the schema lacks " + std::string(name));
  return block.find(name);
}

/// The attributes that this thread is resolving, each of which needs the next.
thread_local std::vector<const Node*> being_resolved;

Value evaluate_steps(const Node& attribute, FunctionRef<Value(const Deferred&)> evaluate) {
  const std::vector<const Step*> steps = steps_used(attribute, View::kIntended);
  std::vector<Value> values(steps.size());
  // The steps are evaluated from the top down, so that an entry that a later layer replaces reads nothing.
  std::set<std::string> given;
  for (size_t i = steps.size(); i-- > 0;) {
    const std::optional<Deferred>& deferred = steps[i]->deferred;
    if (deferred && deferred->entry && !given.insert(*deferred->entry).second) continue;
    values[i] = deferred ? evaluate(*deferred) : steps[i]->value;
    if (!values[i].is_map()) continue;
    for (const Entry& entry : values[i].entries()) given.insert(entry.key);
  }
  return combine(attribute.key(), values);
}

}  // namespace

Value Setting::evaluate(Reader& reader) const {
  return evaluate_steps(*node_, [&](const Deferred& deferred) { return deferred.evaluate_alone(reader); });
}

Value Setting::evaluate(hcl::Evaluator& evaluator, const hcl::Scope* scope) const {
  return evaluate_steps(*node_, [&](const Deferred& deferred) { return deferred.evaluate(evaluator, scope); });
}

Value Setting::resolve(resolve::Sources& sources) const {
  if (Value value = value_of(*node_, View::kIntended); value.is_known()) return value;
  if (std::ranges::count(being_resolved, node_) > 0) {
    std::string names;
    for (const Node* link : being_resolved) names += link->path() + " needs ";
    throw Error({.summary = "a setting is needed to read itself",
                 .where = where(),
                 .detail = names + node_->path(),
                 .hint = "take it from another source or cluster",
                 .cause = Cause::kUnavailable});
  }
  const inlay::Override restored_afterwards(being_resolved, being_resolved);
  being_resolved.push_back(node_);
  return resolve::Resolver(sources).settle([&](Reader& reader) { return evaluate(reader); }).value;
}

std::optional<Error> Setting::unset_variable() const {
  for (const Step* step : steps_used(*node_, View::kIntended)) {
    if (step->deferred && step->deferred->unset_variable) return step->deferred->unset_variable;
  }
  return std::nullopt;
}

Value Setting::constant() const {
  if (Value value = value_of(*node_, View::kIntended); value.is_known()) return value;
  if (const std::optional<Error> failure = unset_variable()) throw Error(*failure);
  throw Error({.summary = "this setting cannot read a source or a file",
               .where = where(),
               .detail = node_->path(),
               .hint = "write its value, or take it from a variable"});
}

Range Setting::where() const { return node_->steps().back().origin.where; }

std::string Setting::origin() const { return node_->steps().back().origin.describe(); }

std::string Setting::folder() const { return where() ? folder_of(where().file->name()) : ""; }

const std::string& MergedBlock::label() const { return node_->name(); }

Range MergedBlock::where() const { return node_->openings().empty() ? Range() : node_->openings().front().where; }

std::optional<Setting> MergedBlock::setting(std::string_view name) const {
  const Node* attribute = find_known(*node_, name);
  if (attribute == nullptr || attribute->steps().empty()) return std::nullopt;
  return Setting(*attribute);
}

std::optional<MergedBlock> MergedBlock::block(std::string_view name) const {
  const Node* found = find_known(*node_, name);
  return found == nullptr ? std::nullopt : std::optional(MergedBlock(*found));
}

std::optional<MergedBlock> MergedBlock::block(std::string_view name, std::string_view label) const {
  const Node* all = find_known(*node_, name);
  const Node* found = all == nullptr ? nullptr : all->find(label);
  return found == nullptr ? std::nullopt : std::optional(MergedBlock(*found));
}

std::vector<MergedBlock> MergedBlock::blocks(std::string_view name) const {
  std::vector<MergedBlock> sections;
  if (const Node* all = find_known(*node_, name)) {
    for (const auto& instance : all->children()) sections.emplace_back(*instance);
  }
  return sections;
}

std::string MergedBlock::text(std::string_view name) const {
  const std::optional<Setting> found = setting(name);
  return found ? found->constant().as_text() : "";
}

bool MergedBlock::is_true(std::string_view name) const {
  const std::optional<Setting> found = setting(name);
  return found && found->constant().as_bool();
}

std::vector<std::string> MergedBlock::texts(std::string_view name) const {
  std::vector<std::string> all;
  if (const std::optional<Setting> found = setting(name)) {
    const Value list = found->constant();
    for (const Value& item : list.items()) all.push_back(item.as_text());
  }
  return all;
}

Configuration Configuration::load(const Request& request, const call::Library& functions) {
  auto layers = std::make_shared<const InlayLayers>(read_inlay_layers(request, functions));
  layers->expect_readable();
  return Configuration(std::move(layers));
}

const Layers& Configuration::layers() const { return *layers_; }

MergedBlock Configuration::root() const { return MergedBlock(*layers_->root); }

const hcl::Module& Configuration::module() const { return layers_->program->module; }

}  // namespace inlay::config
