#include "sources/refs.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/file.h"
#include "base/strings.h"
#include "formats/json.h"
#include "sources/sources.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::sources {
namespace {

bool is_public(const Value& value) { return value.is_wholly_known() && !value.has_secret(); }

std::vector<std::string> exact_parts_of(const Value& path) {
  std::vector<std::string> parts(1);
  const auto gap = [&] {
    if (parts.size() == 1 || !parts.back().empty()) parts.emplace_back();
  };
  const auto add = [&](const Value& text) {
    for (const Segment& segment : segments(text)) {
      if (segment.mark.secret()) {
        gap();
      } else {
        parts.back() += segment.bytes;
      }
    }
  };
  if (path.is_text()) {
    add(path);
  } else if (!path.is_unknown()) {
    gap();
  } else {
    for (const auto& piece : outline_of(path)) {
      if (const Value* text = std::get_if<Value>(&piece)) {
        add(*text);
      } else {
        gap();
      }
    }
  }
  return parts;
}

std::vector<std::string> path_parts_of(const Value& path) {
  std::vector<std::string> parts = exact_parts_of(path);
  parts.front() = std::string(trim_start(parts.front(), "/"));
  parts.back() = std::string(trim_end(parts.back(), "/"));
  return parts;
}

std::vector<std::string> path_parts_of_call(PathForm form, std::span<const Value> arguments) {
  if (form == PathForm::kExactName) return exact_parts_of(arguments.front());
  std::vector<std::string> parts = path_parts_of(arguments.front());
  if (form != PathForm::kTwoNames) return parts;
  const std::vector<std::string> second = path_parts_of(arguments[1]);
  parts.back() += "/" + second.front();
  parts.insert(parts.end(), second.begin() + 1, second.end());
  return parts;
}

/// Gives `reference` as much of its options and parameters as is known and public.
void take_options(Reference& reference, const Value& options) {
  const bool issues = reference.effect == Effect::kIssue;
  if (issues && options.is_unknown()) reference.params["?"] = "?";
  if (!options.is_map()) return;
  for (const auto& [name, value] : options.entries()) {
    const bool is_name = value.is_text() && is_public(value);
    if (options.mark().secret()) {
      reference.params["?"] = "?";
    } else if (name == "watch") {
      if (value.is_bool() && value.as_bool()) reference.freshness = Freshness::kWatch;
    } else if (name == "cluster" && !value.is_null()) {
      reference.cluster = is_name ? value.as_text() : "?";
    } else if (!is_public(value)) {
      reference.params[name] = "?";
    } else if (!value.is_null()) {
      reference.params[name] = is_name && !issues ? value.as_text() : formats::to_json(value);
    }
  }
}

/// Gives a command's words as JSON, with `*` for those that cannot be shown.
std::string words_of(const Value& argv) {
  if (!argv.is_seq() || argv.mark().secret()) return R"(["*"])";
  std::vector<Value> words;
  for (const Value& word : argv.items()) words.push_back(Value::text(join(path_parts_of(word), "*")));
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_public(argv.items()[i]) && argv.items()[i].is_text()) words[i] = argv.items()[i];
  }
  return formats::to_json(Value::seq(std::move(words)));
}

ListedCall with_unknown_parts(const Reference& reference, const Range& where) {
  const std::vector<std::string_view> parts = split(reference.path, kUnknownPart);
  ListedCall call{.reference = reference,
                  .path_parts = {parts.begin(), parts.end()},
                  .dependent = parts.size() > 1,
                  .where = where};
  call.reference.path = join(parts, "*");
  for (const auto& [name, value] : reference.params) {
    if ((name + value).find(kUnknownPart) == std::string::npos) continue;
    call.reference.params.erase(name);
    call.reference.params[name.find(kUnknownPart) == std::string::npos ? name : "?"] = "?";
    call.dependent = true;
  }
  return call;
}

/// In a Go template, the items of a Nomad Variable have methods, which look like fields.
void drop_methods(ListedCall& call) {
  if (call.reference.source != "nomad_var") return;
  for (const char* method : {"Keys", "Values", "Tuples", "ItemsMap", "Metadata", "Parent"}) call.fields.erase(method);
}

Diagnostic warning_of(Literal summary, const ListedCall& call, Literal hint) {
  return {.summary = summary,
          .where = call.where,
          .detail = describe(call.reference),
          .hint = hint,
          .severity = Severity::kWarning};
}

/// A Reader that notes each call and reads nothing.
class CallLister final : public Reader {
 public:
  explicit CallLister(ListingNotes& notes) : notes_(notes) {}

  ListingNotes& notes() { return notes_; }

  Value read(const Reference& reference, const Site& site) override {
    ListedCall call = with_unknown_parts(reference, site.where);
    if (site.arguments.secret() || kind_of(reference).path_form == PathForm::kCiphertext) conceal(call);
    Fields fields = note(call);
    const bool is_go = reference.spelling == PathSpelling::kConsulTemplate;
    if (site.view == AnswerView::kRaw && !is_go)
      fields = nullptr;  // The keys of a raw reply are not the secret's fields.
    return Value::unknown({.pieces = {Placeholder{.reference = reference, .where = site.where, .keys_taken = fields}}});
  }

  void note_dependent(std::string_view function, std::span<const Value> arguments, const Site& site) override {
    const Kind& kind = *find_kind(function);
    ListedCall call{.reference = Reference{.source = std::string(function)},
                    .path_parts = path_parts_of_call(kind.path_form, arguments),
                    .dependent = true,
                    .where = site.where};
    Reference& reference = call.reference;
    reference.path = kind.path_form == PathForm::kCommand ? words_of(arguments.front()) : join(call.path_parts, "*");
    if (kind.issue != nullptr) reference.effect = Effect::kIssue;
    const std::span<const Value> others = arguments.subspan(kind.path_form == PathForm::kTwoNames ? 2 : 1);
    for (const Value& argument : others) take_options(reference, argument);
    if (kind.path_form == PathForm::kCiphertext) conceal(call);
    const auto fields = note(call);
    if (!others.empty() && others[0].is_text() && is_public(others[0])) fields->insert(others[0].as_text());
  }

  bool explores() const override { return true; }
  Value fail(const Error& error) override { throw error; }
  Value file(const std::string& path) override {
    notes_.files.insert(path);
    return Value::text(read_file(path));
  }
  Value once(const std::string& /*key*/, FunctionRef<Value()> make) override { return make(); }

  std::vector<ListedCall> finish() && {
    std::vector<ListedCall> calls;
    calls.reserve(found_.size());
    for (auto& [place, found] : found_) {
      const bool is_a_list = kind_of(found.call.reference).mock.shape == AnswerShape::kInstances;
      if (!found.concealed && !is_a_list) found.call.fields = *found.fields;
      if (found.call.reference.spelling == PathSpelling::kConsulTemplate) drop_methods(found.call);
      calls.push_back(std::move(found.call));
    }
    return calls;
  }

 private:
  using Fields = std::shared_ptr<std::set<std::string>>;
  struct Found {
    ListedCall call;
    Fields fields;
    bool concealed;
  };

  static void conceal(ListedCall& call) {
    call.path_parts = {"", ""};
    call.reference.path = kind_of(call.reference).path_form == PathForm::kCommand ? R"(["*"])" : "*";
    if (!call.reference.params.empty()) call.reference.params = {{"?", "?"}};
  }

  Fields note(const ListedCall& call) {
    const Range& where = call.where;
    const auto key = std::tuple(where ? where.file->name() : "", where.begin, call.reference);
    const bool concealed = !call.dependent && !call.path_known();
    return found_.try_emplace(key, call, std::make_shared<std::set<std::string>>(), concealed).first->second.fields;
  }

  ListingNotes& notes_;
  std::map<std::tuple<std::string, uint32_t, Reference>, Found> found_;
};

}  // namespace

std::vector<ListedCall> list_calls(FunctionRef<void(Reader&)> evaluate, ListingNotes* notes) {
  ListingNotes unwanted;
  CallLister lister(notes != nullptr ? *notes : unwanted);
  evaluate(lister);
  return std::move(lister).finish();
}

void note_unseen(Reader& reader, const std::string& file, std::string_view reason) {
  if (auto* lister = dynamic_cast<CallLister*>(&reader))
    lister->notes().unseen.push_back({Range::of(make_source(file, ""), 0, 0), std::string(reason)});
}

void PolicyText::omit(Literal summary, const ListedCall& call, Literal hint) {
  warnings.push_back(warning_of(summary, call, hint));
  omitted.push_back(call);
}

bool PolicyText::admit(const ListedCall& call, bool enough) {
  if (call.path_known()) return true;
  if (enough) {
    warnings.push_back(warning_of("a rule is wider than needed, since part of its path is not known yet", call,
                                  "narrow it by hand to the paths that will be read"));
  } else {
    omit("the policy has no rule for a path that is not known yet", call, "add one by hand");
  }
  return enough;
}

std::string policy_string(std::string_view text) {
  // HCL 1 has JSON's strings, but a `${` would run on to a closing brace.
  return replace_all(formats::to_json(Value::text(text)), "${", "\\u0024{");
}

std::string capabilities_text(const Capabilities& capabilities) {
  return fmt::format(R"(capabilities = ["{}"])", join(capabilities, R"(", ")"));
}

}  // namespace inlay::sources
