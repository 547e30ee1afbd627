#include "files/evaluation.h"

#include "value/environment.h"
#include "value/plain.h"
#include "value/unknown.h"

namespace inlay::files {
namespace {

bool is_left(const Reference& reference, Issues issues) {
  return issues == Issues::kLeave && reference.effect == Effect::kIssue;
}

Value host_object(const data::Host& host) {
  return Value::map(
      {{"name", Value::text(host.name)}, {"groups", list_of_texts(host.groups)}, {"env", Value::text(host.env)}});
}

}  // namespace

Value InputTracker::read(const Reference& reference, const Site& site) {
  if (reference.effect != Effect::kIssue) return note_and_read(reference, site);
  Reference own = reference;
  own.holder = host_;
  return note_and_read(own, site);
}

Value InputTracker::note_and_read(const Reference& reference, const Site& site) {
  ++reads_;
  const bool is_first = inputs_.references.try_emplace(reference, site).second;
  if (is_left(reference, issues_))
    return Value::unknown({.pieces = {Placeholder{.reference = reference, .where = site.where}}});
  Value answer = reader_.read(reference, site);
  settled_ = settled_ && !answer.is_pending();
  const bool is_first_raw = site.view == AnswerView::kRaw && read_raw_.insert(reference).second;
  if (is_first || is_first_raw) answers_.push_back(answer);
  return answer;
}

Value InputTracker::fail(const Error& error) {
  settled_ = false;
  Error named = error;
  if (!subject_.empty()) named.note("for " + subject_);
  return reader_.fail(named);
}

Value InputTracker::file(const std::string& path) {
  ++reads_;
  const bool is_first = inputs_.paths.insert(path).second;
  Value bytes = reader_.file(path);
  if (is_first) answers_.push_back(bytes);
  return bytes;
}

Value InputTracker::once(const std::string& key, FunctionRef<Value()> make) {
  Value value = reader_.once(key, make);
  if (!key.starts_with(kEnvironmentKey)) return value;
  ++reads_;
  if (inputs_.variables.insert(key.substr(kEnvironmentKey.size())).second) answers_.push_back(value);
  return value;
}

void InputTracker::include(const InputTracker& other) {
  inputs_.variables.insert(other.inputs_.variables.begin(), other.inputs_.variables.end());
  inputs_.references.insert(other.inputs_.references.begin(), other.inputs_.references.end());
  inputs_.paths.insert(other.inputs_.paths.begin(), other.inputs_.paths.end());
  answers_.insert(answers_.end(), other.answers_.begin(), other.answers_.end());
  settled_ = settled_ && other.settled_;
}

void InputTracker::attempt(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.cause() == Cause::kLimit) throw;
    fail(error);
  }
}

void replay(const Inputs& inputs, Issues issues, Reader& reader) {
  for (const auto& [reference, site] : inputs.references) {
    try {
      if (!is_left(reference, issues)) reader.read(reference, site);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the evaluation had a default for it
    }
  }
}

BlockEvaluator::BlockEvaluator(const Project& project, const data::Host& host, render::Variables variables,
                               Reader& reader)
    : renderer_(project.runtime, std::move(variables), reader),
      evaluator_(project.configuration.module(), project.functions, reader, renderer_.hcl_options()),
      host_{"host", host_object(host)} {}

Value BlockEvaluator::evaluate(const config::MergedBlock& block, std::string_view attribute, const Value& each) {
  const std::optional<config::Setting> setting = block.setting(attribute);
  const hcl::Scope with_each{"each", each, &host_};
  return setting ? setting->evaluate(evaluator_, each.is_null() ? &host_ : &with_each) : Value();
}

Range place_of(const config::MergedBlock& block, std::string_view attribute) {
  const std::optional<config::Setting> setting = block.setting(attribute);
  return setting && setting->where() ? setting->where() : block.where();
}

}  // namespace inlay::files
