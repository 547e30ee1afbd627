#include "formats/ini.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/pcre.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"

/// The lookup `ini`, which reads files as Python's `configparser` does by default.
namespace inlay::jinja {
namespace {

constexpr std::string_view kDefaultSection = "DEFAULT";

/// One section of a file, which inherits the keys of `[DEFAULT]`.
class IniSection {
 public:
  IniSection(const BuiltinCall& call, const Table& options)
      : file_(option(options, "file")),
        case_sensitive_(option_is_on(options, "case_sensitive")),
        allows_no_value_(option_is_on(options, "allow_no_value") || option_is_on(options, "allow_none")),
        interpolates_(option_is_on(options, "interpolation", true)) {
    const std::string type = str(option(options, "type"));
    if (type != "ini" && type != "properties") throw_bad_argument("`type` is ini or properties");
    const std::string name = type == "ini" ? str(option(options, "section")) : "java_properties";
    open_section(kDefaultSection);
    current_ = type == "ini" ? nullptr : open_section(name);
    const SourcePtr source =
        make_source(str(file_), with_lf_line_ends(content_of(call, file_).as_text()), Secrecy::kSecret);
    for (const formats::IniItem& item : formats::parse_ini(source, formats::IniDialect::kPython)) {
      line_ = source->position(item.start).line;
      add(item);
    }
    if (sections_.find(name) == nullptr) {
      throw Error({.summary = "an INI file has no such section",
                   .detail = fmt::format("{} has no section [{}]", str(file_), name),
                   .hint = "name one with section='...', or give type='properties' for a file that has none"});
    }
    update(values_, option(sections_, kDefaultSection));
    update(values_, option(sections_, name));
  }

  const Table& keys() const { return values_; }
  std::string folded(std::string_view key) const { return case_sensitive_ ? std::string(key) : lower(key); }

  /// Gives None for a key that has no value.
  Object value(std::string_view key, int depth = 0) const {
    const Object text = option(values_, key);
    return text.is_none() || !interpolates_ ? text : Object::text(interpolated(text.as_text(), depth));
  }

 private:
  [[noreturn]] void fail(std::string_view fault) const {
    throw Error({.summary = "an INI file cannot be read",
                 .detail = fmt::format("{}:{}: {}", str(file_), line_, fault),
                 .hint = "correct that line"});
  }

  Table* open_section(std::string_view name) {
    if (sections_.find(name) == nullptr) {
      sections_.add(Object::text(name), Object::dict({}));
    } else if (name != kDefaultSection) {
      fail("the section is there twice");
    }
    return &option(sections_, name).as_dict().table;
  }

  void add(const formats::IniItem& item) {
    spend(1);
    if (item.kind == formats::IniItem::Kind::kSection) {
      current_ = open_section(item.name);
      return;
    }
    if (current_ == nullptr) fail("no [section] comes before this line; for such a file give type='properties'");
    const bool has_value = item.kind == formats::IniItem::Kind::kEntry;
    if (item.name.empty() || (!has_value && !allows_no_value_)) fail("expected `key = value`");
    Object key = Object::text(folded(item.name));
    if (current_->find(key) != nullptr) fail("the key is there twice");
    current_->add(std::move(key), has_value ? Object::text(item.value) : Object());
  }

  /// Fills in `%%` and `%(key)s`.
  std::string interpolated(std::string_view text, int depth) const {
    constexpr int kDeepest = 10;
    std::string result;
    for (size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
      result += text.substr(0, at);
      text.remove_prefix(at);
      if (text.starts_with("%%")) {
        result += '%';
        text.remove_prefix(2);
        continue;
      }
      const size_t close = text.starts_with("%(") ? text.find(")s") : std::string_view::npos;
      const bool named = close != std::string_view::npos && depth < kDeepest;
      const Object other = named ? value(folded(text.substr(2, close - 2)), depth + 1) : Object();
      if (other.is_none()) {
        throw Error({.summary = "a % in an INI value names no other key, or the keys go in a circle",
                     .detail = str(file_),
                     .hint = "write %% for a percent sign, or give interpolation=false"});
      }
      result += other.as_text();
      check_text_size(static_cast<double>(result.size()));
      text.remove_prefix(close + 2);
    }
    return result.append(text);
  }

  Object file_;
  bool case_sensitive_;
  bool allows_no_value_;
  bool interpolates_;
  /// Each section is a dict of its values.
  Table sections_;
  Table values_;

  Table* current_ = nullptr;
  size_t line_ = 0;
};

/// Gives the key of `key name=value ...`, and sets the options. The key and the values may hold spaces.
std::string take_key(std::string_view term, Table& options) {
  std::vector<std::string> phrases(1);
  for (const std::string_view word : split(trim(term), " ")) {
    if (word.empty()) continue;
    if (word.find('=') != std::string_view::npos) phrases.emplace_back();
    phrases.back().append(phrases.back().empty() ? "" : " ").append(word);
  }
  if (phrases.front().empty()) throw_bad_argument("the key to look up comes first");
  for (const std::string_view phrase : std::span(phrases).subspan(1)) {
    const size_t equals = phrase.find('=');
    options.set(Object::text(phrase.substr(0, equals)), Object::text(phrase.substr(equals + 1)));
  }
  return phrases.front();
}

void add_matches(const IniSection& section, std::string_view pattern, Items& found) {
  formats::Pcre regex(pattern);
  for (const Pair& pair : section.keys()) {
    const std::string_view key = pair.key.as_text();
    if (regex.find(key, formats::Pcre::Anchor::kStart)) found.emplace_back(section.value(key));
  }
  spend(regex.steps());
}

Slot ini(const BuiltinCall& call) {
  Items found;
  for (const Object& term : look_at_all(call.rest())) {
    Table options;
    options.set("type", Object::view("ini"));
    options.set("file", Object::view("ansible.ini"));
    options.set("section", Object::view("global"));
    options.set("default", Object::view(""));
    update(options, Object::dict(call.options()));
    const std::string key = take_key(term.as_text(), options);
    check_options(options, {"type", "file", "section", "re", "encoding", "default", "case_sensitive", "allow_no_value",
                            "allow_none", "interpolation"});
    const Object encoding = option(options, "encoding");
    if (!encoding.is_none() && replace_all(ascii_lower(str(encoding)), "-", "") != "utf8") {
      throw_unserved_option("the encoding is utf-8");
    }
    const IniSection section(call, options);
    if (option_is_on(options, "re")) {
      add_matches(section, key, found);
      continue;
    }
    const std::string name = section.folded(key);
    const Object value = section.keys().find(name) != nullptr ? section.value(name) : option(options, "default");
    if (!value.is_none()) found.emplace_back(value);
  }
  return Object::list(std::move(found));
}

constexpr Builtin kIniLookups[] = {
    {"ini(*, **)",
     "Gives the value of a key in an INI file, which `file` and `section` name. It also takes `default`, `re`, "
     "`type='properties'`, `case_sensitive`, `allow_no_value` and `interpolation`.",
     ini},
};

}  // namespace

Builtins ini_lookups() { return kIniLookups; }

}  // namespace inlay::jinja
