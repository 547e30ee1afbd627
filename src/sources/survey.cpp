#include "sources/survey.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/file.h"
#include "base/strings.h"
#include "formats/json.h"
#include "sources/decrypt.h"
#include "sources/table.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::sources {
namespace {

bool is_public(const Value& value) { return value.is_wholly_known() && !value.has_secret(); }

std::vector<std::string> path_parts_of(const Value& path) {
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
  parts.front() = std::string(trim_start(parts.front(), "/"));
  parts.back() = std::string(trim_end(parts.back(), "/"));
  return parts;
}

/// As much of a reference's options and parameters as can be told.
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

/// A command's words, with `*` for those that cannot be shown.
std::string words_of(const Value& argv) {
  if (!argv.is_seq() || argv.mark().secret()) return R"(["*"])";
  std::vector<Value> words;
  for (const Value& word : argv.items()) words.push_back(Value::text(join(path_parts_of(word), "*")));
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_public(argv.items()[i]) && argv.items()[i].is_text()) words[i] = argv.items()[i];
  }
  return formats::to_json(Value::seq(std::move(words)));
}

class Surveyor final : public Reader {
 public:
  Value read(const Reference& reference, const Site& site) override {
    Mention mention{.reference = reference, .path_parts = {reference.path}, .where = site.where};
    if (site.arguments.secret() || reference.source == kDecryptText) conceal(mention);
    return Value::unknown({.pieces = {Hole{.reference = reference, .where = site.where, .keys_taken = note(mention)}}});
  }

  void note_dependent(std::string_view function, std::span<const Value> arguments, const Site& site) override {
    Mention mention{.reference = Reference{.source = std::string(function)},
                    .path_parts = path_parts_of(arguments.front()),
                    .dependent = true,
                    .where = site.where};
    Reference& reference = mention.reference;
    reference.path = function == "command" ? words_of(arguments.front()) : join(mention.path_parts, "*");
    if (function == "vault_issue") reference.effect = Effect::kIssue;
    for (const Value& argument : arguments.subspan(1)) take_options(reference, argument);
    if (function == kDecryptText) conceal(mention);
    const auto fields = note(mention);
    if (arguments.size() > 1 && arguments[1].is_text() && is_public(arguments[1]))
      fields->insert(arguments[1].as_text());
  }

  bool explores() const override { return true; }
  Value fail(const Error& error) override { throw error; }
  Value file(const std::string& path) override { return Value::text(read_file(path)); }
  Value once(const std::string& /*key*/, FunctionRef<Value()> make) override { return make(); }

  std::vector<Mention> finish() && {
    std::vector<Mention> mentions;
    mentions.reserve(found_.size());
    for (auto& [place, found] : found_) {
      const Kind* kind = find_kind(found.mention.reference.source);
      const bool is_a_list = kind != nullptr && kind->shape == Shape::kInstances;
      if (!found.concealed && !is_a_list) found.mention.fields = *found.fields;
      mentions.push_back(std::move(found.mention));
    }
    return mentions;
  }

 private:
  using Fields = std::shared_ptr<std::set<std::string>>;
  struct Found {
    Mention mention;
    Fields fields;
    bool concealed;
  };

  static void conceal(Mention& mention) {
    mention.path_parts = {"", ""};
    mention.reference.path = mention.reference.source == "command" ? R"(["*"])" : "*";
    if (!mention.reference.params.empty()) mention.reference.params = {{"?", "?"}};
  }

  Fields note(const Mention& mention) {
    const Range& where = mention.where;
    const auto key = std::tuple(where ? where.file->name() : "", where.begin, mention.reference);
    const bool concealed = !mention.dependent && !mention.path_known();
    return found_.try_emplace(key, mention, std::make_shared<std::set<std::string>>(), concealed).first->second.fields;
  }

  std::map<std::tuple<std::string, uint32_t, Reference>, Found> found_;
};

}  // namespace

std::vector<Mention> survey(FunctionRef<void(Reader&)> evaluate) {
  Surveyor surveyor;
  evaluate(surveyor);
  return std::move(surveyor).finish();
}

}  // namespace inlay::sources
