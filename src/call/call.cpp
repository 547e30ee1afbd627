#include "call/call.h"

#include <algorithm>
#include <mutex>

#include "base/file.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "call/signature.h"
#include "formats/unicode.h"
#include "typing/number.h"
#include "value/guard.h"
#include "value/text.h"

namespace inlay::call {
namespace {

bool reads_a_source(const Function& function) {
  return function.marking == Marking::kPublicAnswer || function.marking == Marking::kSecretAnswer;
}

Reach reach_of(const Function& function) {
  if (function.marking == Marking::kElements) return Reach::kShallow;
  if (function.marking == Marking::kExact) return Reach::kExact;
  return function.marking == Marking::kCopied ? Reach::kCopying : Reach::kDeep;
}

/// `vault("secret/web", "password")`, as far as the arguments are public strings.
std::string origin_of(const Function& function, std::span<const Value> arguments) {
  std::vector<std::string> shown;
  for (const Value& argument : arguments) {
    const bool quotable = reads_a_source(function) && argument.is_text() && !argument.has_secret();
    shown.push_back(quotable ? fmt::format("\"{:.200}\"", argument.as_text()) : "...");
  }
  return fmt::format("{}({})", function.name(), join(shown, ", "));
}

Value mark_fields(const Value& answer, Mark mark) {
  if (!answer.is_map()) return answer.marked(mark);
  return answer.with_parts([&](const Value& field) { return field.marked(mark); }).marked(answer.mark());
}

Value finish(const Function& function, std::span<const Value> arguments, const Range& where, const Value& result) {
  if (result.is_pending()) return result;
  const auto mark = [&](Secrecy secrecy) { return Mark(secrecy, origin_of(function, arguments), where); };
  switch (function.marking) {
    case Marking::kWhole:
    case Marking::kCopied: return normalized(result);
    case Marking::kElements:
    case Marking::kExact: return result;
    case Marking::kPublicAnswer: return result.marked(mark(Secrecy::kPublic));
    case Marking::kSecretAnswer: return mark_fields(result, mark(Secrecy::kSecret));
    case Marking::kSecret: return result.marked(mark(Secrecy::kSecret));
    // The argument still says which of its bytes the user wrote.
    case Marking::kCleared: return (result.is_wholly_known() ? arguments.front() : result).revealed();
  }
  return result;
}

bool is_normal(const Value& value) {
  if (!value.mark().empty()) return true;
  if (value.is_text()) return formats::is_nfc(value.as_text());
  if (value.is_seq()) return std::ranges::all_of(value.items(), is_normal);
  const auto is_normal_entry = [](const Entry& entry) { return formats::is_nfc(entry.key) && is_normal(entry.value); };
  return !value.is_map() || std::ranges::all_of(value.entries(), is_normal_entry);
}

}  // namespace

int64_t Call::integer(size_t index) const {
  if (const std::optional<int64_t> whole = typing::to_int64(arguments_[index])) return *whole;
  throw Error({.summary = "not a whole number of at most 64 bits",
               .where = where(index),
               .detail = fmt::format("found {:.80}", typing::number_text(arguments_[index])),
               .hint = "round it with floor() or ceil()"});
}

std::string Call::path(size_t index) const {
  const std::string& written = text(index);
  const std::optional<std::string> home = environment("HOME");
  if (home && (written == "~" || written.starts_with("~/"))) return *home + written.substr(1);
  return path_from(context_.folder, written);
}

Mark Call::origin(Secrecy secrecy) const { return {secrecy, origin_of(function_, arguments_), where()}; }

Value Call::once(FunctionRef<Value()> make) const {
  std::string key = site_.where.place();
  for (const size_t turn : context_.loop_path) key += fmt::format("/{}", turn);
  for (const Value& argument : arguments_) {
    if (argument.is_text()) key += fmt::format(" {}:{}", argument.as_text().size(), argument.as_text());
    if (argument.is_integer()) key += fmt::format(" {}", argument.as_integer());
  }
  return context_.reader->once(key, make);
}

/// A run calls few functions, and parsing every signature would slow its start.
struct Library::Row {
  explicit Row(const Function& function) : function_(function) {}

  const Function& function() const { return function_; }
  const Signature& signature(const Conventions& conventions) const {
    const auto types = conventions.accept != nullptr ? Signature::Types::kAsWritten : Signature::Types::kHcl;
    std::call_once(parsed_, [&] { signature_.emplace(function_.signature, types); });
    return *signature_;
  }

 private:
  const Function& function_;
  mutable std::once_flag parsed_;
  mutable std::optional<Signature> signature_;
};

Library::Library(std::vector<Group> groups, Conventions conventions)
    : groups_(std::move(groups)), conventions_(conventions) {
  for (const Group& group : groups_) {
    for (const Function& function : group.functions) rows_[function.name()] = std::make_shared<const Row>(function);
  }
}

const Function* Library::find(std::string_view name) const {
  const auto row = rows_.find(name);
  return row != rows_.end() ? &row->second->function() : nullptr;
}

std::string Library::suggest(std::string_view name) const {
  Suggester suggester(name);
  auto names = vector_of<std::string_view>(rows_, [](const auto& row) { return row.first; });
  std::ranges::sort(names);
  for (const std::string_view own : names) {
    if (std::ranges::count(split(find(own)->known_as, " "), name) > 0) return std::string(own);
    suggester.consider(own);
  }
  return suggester.best();
}

std::string_view Library::parameter_type(const Function& function, size_t index) const {
  const Signature& signature = rows_.at(function.name())->signature(conventions_);
  return signature.has_parameter(index) ? signature.parameter(index).written_type : "";
}

Value Library::call(const Function& function, std::vector<Value> arguments, std::span<const Range> places,
                    const Range& where, const Context& context) const {
  const Signature& signature = rows_.at(function.name())->signature(conventions_);
  const bool is_hcl = conventions_.accept == nullptr;
  if (!signature.takes(arguments.size())) {
    throw Error({.summary = "wrong number of arguments",
                 .where = where,
                 .hint = "'inlay functions NAME' says what it takes",
                 .notes = {fmt::format("the function is {}", function.signature)},
                 .cause = reads_a_source(function) ? Cause::kMistake : Cause::kInvalid});
  }

  Site site{.where = where, .view = function.view};
  for (const Value& argument : arguments) site.arguments |= argument.deep_mark();
  if (is_hcl && reads_a_source(function) && !std::ranges::all_of(arguments, &Value::is_wholly_known) &&
      std::ranges::none_of(arguments, &Value::is_pending)) {
    context.reader->note_dependent(function.name(), arguments, site);
  }

  const Call call(function, arguments, places, site, context, list_settings_);
  const auto run = [&] {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = signature.parameter(i);
      locating(call.where(i), [&] {
        arguments[i] =
            is_hcl ? parameter.accept(arguments[i]) : conventions_.accept(parameter.written_type, arguments[i]);
      });
    }
    return function.run(call);
  };
  try {
    const Value result = guard(arguments, reach_of(function), where, run);
    return is_hcl || function.marking != Marking::kWhole ? finish(function, arguments, where, result) : result;
  } catch (Error& error) {
    // A fallback stands for what a source lacks, not for a call that could not be made.
    if (reads_a_source(function) && error.cause() == Cause::kInvalid)
      error.diagnostics().front().cause = Cause::kMistake;
    const bool reported_absence = error.cause() == Cause::kAbsent && context.absence == Absence::kReported;
    if (error.cause() != Cause::kUnavailable && !reported_absence) throw;
    return context.reader->fail(error);
  }
}

Value normalized(const Value& value) {
  if (is_normal(value)) return value;
  if (value.is_seq()) return value.with_parts([](const Value& item) { return normalized(item); });
  if (value.is_map()) {
    std::vector<Entry> entries;
    for (const Entry& entry : value.entries()) entries.push_back({formats::to_nfc(entry.key), normalized(entry.value)});
    return Value::map(std::move(entries), value.map_kind(), value.declared_type());
  }
  TextBuilder text;
  for (const Segment& segment : segments_by_author(value)) {
    if (segment.mark.empty()) {
      text.append(formats::to_nfc(segment.bytes));
    } else {
      text.append(segment);
    }
  }
  return std::move(text).finish();
}

}  // namespace inlay::call
