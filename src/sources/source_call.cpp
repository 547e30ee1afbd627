#include "sources/source_call.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "sources/exchange.h"
#include "sources/sources.h"
#include "typing/number.h"
#include "typing/typing.h"
#include "value/plain.h"
#include "value/unknown.h"

namespace inlay::sources {
namespace {

constexpr size_t kMostFieldsListed = 20;

[[noreturn]] void refuse_option(std::string_view name, std::string_view wanted, const Range& where) {
  throw Error({.summary = "an option has the wrong type",
               .where = where,
               .detail = fmt::format("{} takes {}", name, wanted),
               .hint = "give it a value of that type"});
}

/// Gives the one spelling that an option's value has among the parameters of a reference.
std::string option_text(const OptionRow& option, const Value& value, const Range& where) {
  std::string text = text_or_empty(value);
  if (option.type == OptionRow::Type::kBool) {
    if (value.is_bool()) return value.as_bool() ? "true" : "false";
    if (text != "true" && text != "false") refuse_option(option.name, "true or false", where);
  } else if (option.type == OptionRow::Type::kCount ||
             (option.type == OptionRow::Type::kVersion && value.is_number())) {
    const Value number = value.is_text() ? typing::parse_number(text).value_or(Value()) : value;
    const int64_t count = number.is_number() ? typing::to_int64(number).value_or(-1) : -1;
    if (count < 0) refuse_option(option.name, "a whole number from 0 up", where);
    return std::to_string(count);
  }
  if (text.empty()) refuse_option(option.name, "a string that is not empty", where);
  return text;
}

[[noreturn]] void refuse_field(const call::Call& call, const Reference& reference, const Value& answer,
                               const std::string& field) {
  std::vector<std::string_view> names;
  for (const Entry* entry : answer.sorted_entries()) names.emplace_back(entry->key);
  std::string detail = fmt::format("{} has no field \"{}\"", reference.path, field);
  if (!names.empty() && names.size() <= kMostFieldsListed) detail += "; it has " + join(names, ", ");
  throw Error({.summary = "no such field",
               .where = call.where(1),
               .detail = detail,
               .suggestion = suggest(field, names),
               .hint = "add the field, or give a default with try(..., DEFAULT)",
               .cause = Cause::kAbsent});
}

bool is_option_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == ',';
  });
}

/// Takes consul-template's options out of a path, from its end to its start.
class Respelling {
 public:
  explicit Respelling(Reference reference) : reference_(std::move(reference)) {
    const std::string& source = reference_.source;
    const bool is_service = source.ends_with("_service");
    if (is_service) take_filters();
    if (source.starts_with("consul_")) take_suffix('@', "datacenter");
    if (source == "nomad_service" && cut('@')) unserved_.emplace_back("a region");
    if (source == "nomad_var") take_namespace();
    take_query();
    if (is_service) take_tag();
  }

  const Reference& reference() const { return reference_; }
  /// What the name asks for that is no option of the call.
  const std::vector<std::string>& unserved() const { return unserved_; }

 private:
  /// Removes `sign` and the one word after it, and gives that word.
  std::optional<std::string> cut(char sign) {
    const size_t at = reference_.path.rfind(sign);
    if (at == std::string::npos || at == 0 || !is_option_word(reference_.path.substr(at + 1))) return std::nullopt;
    std::string word = reference_.path.substr(at + 1);
    reference_.path.resize(at);
    return word;
  }

  void take_suffix(char sign, const std::string& option) {
    if (const std::optional<std::string> word = cut(sign)) reference_.params[option] = *word;
  }

  void take_filters() {
    if (cut('|').value_or("passing") != "passing") unserved_.emplace_back("instances that are not healthy");
    if (cut('~')) unserved_.emplace_back("an order by distance");
  }

  /// Reads `PATH@NAMESPACE.REGION`.
  void take_namespace() {
    if (reference_.path.find('@') < reference_.path.rfind('.') && reference_.path.find('.') != std::string::npos &&
        cut('.')) {
      unserved_.emplace_back("a region");
    }
    take_suffix('@', "namespace");
  }

  void take_query() {
    const size_t at = reference_.path.find('?');
    if (at == std::string::npos || reference_.path.find('=', at) == std::string::npos) return;
    const std::string query = reference_.path.substr(at + 1);
    reference_.path.resize(at);
    for (const std::string_view pair : split(query, "&")) {
      constexpr std::string_view kVersion = "version=";
      if (reference_.source == "vault" && pair.starts_with(kVersion)) {
        reference_.params["version"] = pair.substr(kVersion.size());
      } else {
        unserved_.emplace_back(pair);
      }
    }
  }

  /// Reads `TAG.NAME`, also with the ending that Consul's DNS gives it.
  void take_tag() {
    constexpr std::string_view kDomain = ".service.consul";
    std::string& path = reference_.path;
    if (path.ends_with(kDomain)) path.resize(path.size() - kDomain.size());
    const size_t dot = path.rfind('.');
    if (dot == std::string::npos || dot == 0 || dot + 1 == path.size()) return;
    reference_.params["tag"] = path.substr(0, dot);
    path.erase(0, dot + 1);
  }

  Reference reference_;
  std::vector<std::string> unserved_;
};

}  // namespace

std::string path_argument(const call::Call& call) {
  const std::string_view path = trim(call.text(0), "/");
  for (const std::string_view part : split(path, "/")) {
    if (!part.empty() && part != "." && part != "..") continue;
    throw Error({.summary = "a path has an empty, . or .. part",
                 .where = call.where(0),
                 .detail = fmt::format("\"{}\"", call.text(0)),
                 .hint = "look for a variable that is empty"});
  }
  return std::string(path);
}

Reference make_reference(const call::Call& call, const Kind& kind, std::string path) {
  Reference reference{.source = std::string(kind.function.name()), .path = std::move(path)};
  const size_t last = call.size() - 1;
  if (!call[last].is_map()) return reference;
  for (const auto& [name, value] : call[last].entries()) {
    const auto option = std::ranges::find(kind.options, name, &OptionRow::name);
    if (option == kind.options.end()) {
      std::vector<std::string_view> known;
      for (const OptionRow& row : kind.options) known.push_back(row.name);
      throw Error({.summary = "no such option",
                   .where = call.where(last),
                   .detail = fmt::format("\"{}\" is not one of {}", name, join(known, ", ")),
                   .suggestion = suggest(name, known),
                   .hint = "correct its name, or leave it out"});
    }
    if (!value.is_null()) set_option(reference, *option, value, call.where(last));
  }
  return reference;
}

void set_option(Reference& reference, const OptionRow& option, const Value& value, const Range& where) {
  if (option.type == OptionRow::Type::kConnection) {
    if (!value.is_map()) refuse_option(option.name, "an object", where);
    for (const auto& [key, setting] : value.entries()) {
      if (setting.is_seq() || setting.is_map()) refuse_option(option.name, "strings, numbers and bools", where);
      if (!setting.is_null()) reference.connection[key] = typing::convert(setting, Type::string()).as_text();
    }
  } else if (std::string text = option_text(option, value, where); option.name == kClusterOption.name) {
    reference.cluster = std::move(text);
  } else if (option.name == kWatchOption.name) {
    reference.freshness = text == "true" ? Freshness::kWatch : Freshness::kOnce;
  } else if (text != option.usual) {
    reference.params[std::string(option.name)] = std::move(text);
  }
}

std::optional<Diagnostic> foreign_spelling(const Reference& reference) {
  const Respelling ours(reference);
  if (ours.reference().path == reference.path) return std::nullopt;
  Diagnostic failure{.summary = "nothing has this name, which is written as consul-template writes options",
                     .detail = fmt::format("for \"{}\" write {}", reference.path, describe(ours.reference())),
                     .hint = "inlay takes a name as it is, and options in a last argument",
                     .cause = Cause::kUnavailable};
  if (!ours.unserved().empty()) failure.notes = {"the call has no option for " + join(ours.unserved(), ", ")};
  return failure;
}

Value read_by_name(const call::Call& call, const Reference& reference) {
  try {
    return call.read(reference);
  } catch (const Error& error) {
    const std::optional<Diagnostic> foreign =
        error.cause() == Cause::kAbsent ? foreign_spelling(reference) : std::nullopt;
    if (foreign) throw Error(*foreign);
    throw;
  }
}

std::optional<std::string> field_argument(const call::Call& call) {
  if (call.size() > 2 && call[1].is_map())
    throw Error({.summary = "options go in one object",
                 .where = call.where(2),
                 .hint = "write them together as the last argument, like { version = 2, watch = true }"});
  if (call.size() < 2 || call[1].is_map() || call[1].is_null()) return std::nullopt;
  if (call[1].is_seq()) {
    throw Error({.summary = "a field is named by one string, not by a list",
                 .where = call.where(1),
                 .hint = "leave the field out to get them all, and take those that you need from the answer"});
  }
  return typing::convert(call[1], Type::string()).as_text();
}

Value field_of_answer(const call::Call& call, const Reference& reference, const Value& answer,
                      const std::string& name) {
  if (answer.is_pending()) return answer;
  if (answer.is_unknown()) return unknown_member(answer, name, call.where());
  const Value* field = answer.find(name);
  if (field == nullptr) refuse_field(call, reference, answer, name);
  return *field;
}

Value read_field(const call::Call& call, const Reference& reference) {
  const std::optional<std::string> name = field_argument(call);
  Value answer = read_by_name(call, reference);
  return name ? field_of_answer(call, reference, answer, *name) : answer;
}

Value read_instances(const call::Call& call, const Reference& reference) {
  Value instances = read_by_name(call, reference);
  // Nomad gives no service a name in consul-template's spelling. Consul may, so its source asks the server.
  if (reference.source == "nomad_service" && instances.is_known() && instances.items().empty()) {
    if (const std::optional<Diagnostic> foreign = foreign_spelling(reference)) throw Error(*foreign);
  }
  const size_t least = number_from<size_t>(parameter(reference, "min")).value_or(0);
  if (!instances.is_known() || least == 0 || instances.items().size() >= least) return instances;
  throw Error({.summary = "a service has too few healthy instances",
               .detail = fmt::format("{} has {}, and min is {}", reference.path, instances.items().size(), least),
               .hint = "wait for them; a token that may not read the service or its nodes sees none either",
               .cause = Cause::kUnavailable});
}

}  // namespace inlay::sources
