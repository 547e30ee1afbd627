#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "jinja/text.h"

/// The lookups that find and read files.
namespace inlay::jinja {
namespace {

std::string required_file(const BuiltinCall& call, const Object& name, std::string_view subfolder) {
  std::optional<std::string> path = call.interpreter().find_file(name.as_text(), subfolder);
  if (!path) call.interpreter().throw_file_not_found(name.as_text(), subfolder);
  return *std::move(path);
}

Slot file(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"lstrip", "rstrip"});
  return for_each_term(call, [&](const Object& name) {
    const Object content = content_of(call, name);
    std::string_view text = content.as_text();
    if (option_is_on(options, "lstrip")) text = stripped(text, Side::kLeft);
    if (option_is_on(options, "rstrip", true)) text = stripped(text, Side::kRight);
    return Object::text(text);
  });
}

Slot unvault_lookup(const BuiltinCall& call) {
  return for_each_term(call, [&](const Object& name) { return content_of(call, name); });
}

Slot render(const BuiltinCall& call) {
  const Table options = call.options();
  // Ansible still takes the last two, which have no meaning since its values keep their types.
  check_options(options, {"variable_start_string", "variable_end_string", "comment_start_string", "comment_end_string",
                          "trim_blocks", "template_vars", "convert_data", "jinja2_native"});
  Syntax syntax = call.interpreter().usual_syntax();
  for (const auto& [name, member] : {std::pair("variable_start_string", &Syntax::variable_start),
                                     {"variable_end_string", &Syntax::variable_end},
                                     {"comment_start_string", &Syntax::comment_start},
                                     {"comment_end_string", &Syntax::comment_end}}) {
    if (const Object text = option(options, name); truth(text)) syntax.*member = text.as_text();
  }
  syntax.trim_blocks = option_is_on(options, "trim_blocks", syntax.trim_blocks);
  Table names;
  if (const Object given = option(options, "template_vars"); !given.is_none()) {
    for (const Pair& pair : given.table()) names.add(pair.key, pair.value.marked(given.mark()));
  }
  return for_each_term(call, [&](const Object& name) {
    return call.interpreter().render_file(required_file(call, name, "templates"), names, syntax);
  });
}

/// A list, or one string with `separators` in it. What is undefined is passed over.
std::vector<std::string> names_in(const Slot& slot, std::string_view separators) {
  const Descent descent;
  const Object value = look_if_defined(slot);
  std::vector<std::string> names;
  if (value.is_sequence()) {
    for (const Slot& item : value.items()) std::ranges::move(names_in(item, separators), std::back_inserter(names));
  } else if (!value.is_none() && (!value.is_undefined() || is_absence(value))) {
    std::string text = str(value);
    std::ranges::replace_if(text, [&](char c) { return separators.find(c) != std::string_view::npos; }, '\n');
    for (const std::string_view name : split(text, "\n")) names.emplace_back(name);
  }
  check_item_count(static_cast<double>(names.size()));
  return names;
}

class FirstFound {
 public:
  explicit FirstFound(const BuiltinCall& call) : call_(call) {}

  /// A term is a name, a list of terms, or a dict of `files`, `paths` and `skip`.
  std::optional<std::string> search(const Slot& term, const Table& options) {
    const Descent descent;
    const Object value = look_if_defined(term);
    if (value.is_dict()) return search_options(value.table());
    if (!value.is_sequence()) return search_paths(term, options);
    for (const Slot& item : value.items()) {
      if (auto path = search(item, options)) return path;
    }
    return std::nullopt;
  }

  std::optional<std::string> search_options(const Table& options) {
    check_options(options, {"files", "paths", "skip"});
    skip = skip || option_is_on(options, "skip");
    return options.find("files") != nullptr ? search_paths(*options.find("files"), options) : std::nullopt;
  }

  bool skip = false;
  std::vector<std::string> tried;

 private:
  std::optional<std::string> search_paths(const Slot& files, const Table& options) {
    std::vector<std::string> folders = names_in(option(options, "paths"), ",:;");
    if (folders.empty()) folders.emplace_back();
    for (const std::string& folder : folders) {
      for (const std::string& name : names_in(files, ",;")) {
        tried.push_back(path_from(folder, name));
        check_item_count(static_cast<double>(tried.size()));
        // Ansible goes by the task that asks: `templates/` for a template task, `files/` for most others.
        if (auto path = call_.interpreter().find_file(tried.back(), "templates")) return path;
        if (auto path = call_.interpreter().find_file(tried.back(), "files")) return path;
      }
    }
    return std::nullopt;
  }

  const BuiltinCall& call_;
};

Slot first_found(const BuiltinCall& call) {
  FirstFound finder(call);
  const Table options = call.options();
  check_options(options, {"files", "paths", "skip"});
  std::optional<std::string> path = finder.search(Object::list({call.rest().begin(), call.rest().end()}), options);
  if (!path) path = finder.search_options(options);
  if (path) return Object::list({Object::text(absolute_path(*path))});
  if (!finder.skip) call.interpreter().throw_file_not_found(join(finder.tried, " or "), "files");
  return Object::list({});
}

/// A pattern with a folder is tried only in the first place that has that folder.
Slot fileglob(const BuiltinCall& call) {
  Items all;
  for (const Object& pattern : look_at_all(call.rest())) {
    for (const std::string& folder : call.interpreter().search_folders("files")) {
      const Items found = files_matching(absolute_path(path_from(folder, pattern.as_text())));
      all.insert(all.end(), found.begin(), found.end());
      const std::string inner = folder_of(pattern.as_text());
      if (!found.empty() || (!inner.empty() && is_folder(path_from(folder, inner)))) break;
    }
  }
  return Object::list(std::move(all));
}

std::string alphabet_of(const Object& chars) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const std::pair<std::string_view, std::string_view> sets[] = {{"ascii_letters", kLetters},
                                                                {"ascii_lowercase", kLetters.substr(0, 26)},
                                                                {"ascii_uppercase", kLetters.substr(26)},
                                                                {"digits", "0123456789"},
                                                                {"hexdigits", "0123456789abcdefABCDEF"},
                                                                {"octdigits", "01234567"},
                                                                {"punctuation", R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)"}};
  std::vector<std::string> names = names_in(chars, ",");
  if (names.empty()) names = {"ascii_letters", "digits", ".,:-_"};
  std::string alphabet;
  for (const std::string& name : names) {
    const auto* set = std::ranges::find_if(sets, [&](const auto& one) { return one.first == name; });
    alphabet += set != std::end(sets) ? set->second : name;
  }
  std::erase_if(alphabet, [](char c) { return c == '"' || c == '\''; });
  return alphabet;
}

/// `path length=20 chars=ascii_letters,digits`
Slot password(const BuiltinCall& call) {
  return for_each_term(call, [&](const Object& term) {
    Table options = call.options();
    const std::string path = take_inline_options(term.as_text(), options);
    check_options(options, {"length", "chars", "seed"});
    if (path != "/dev/null") {
      if (!call.interpreter().find_file(path, "files")) {
        throw Error({.summary = "the password file does not exist",
                     .detail = path,
                     .hint = "rendering writes no files: create it first"});
      }
      const Object content = content_of(call, Object::text(path));
      const std::string_view line = trim_end(content.as_text());
      return secret_text(call, line.substr(0, line.rfind(" salt=")));
    }
    const Object length = option(options, "length");
    const int64_t count = length.is_none() ? 20 : parse_int(str(length), 10).value_or(length).as_integer();
    return secret_text(call, random_text(call, static_cast<size_t>(count), alphabet_of(option(options, "chars")),
                                         option(options, "seed")));
  });
}

constexpr Builtin kFileLookups[] = {
    {"file(*, **)",
     "Gives the text of each file, decrypted if it is encrypted. White space at its end is dropped unless "
     "`rstrip=false`, and at its start if `lstrip=true`.",
     file},
    {"fileglob(*)", "Gives the paths of the files that match each shell pattern.", fileglob},
    {"first_found(*, **)",
     "Gives the path of the first file that exists. It takes names, or `files` and `paths` to combine. With "
     "`skip=true`, it is no error if none exists.",
     first_found},
    {"password(*, **)",
     "Reads a password from a file, which must exist. For `/dev/null` it makes a random one, and takes `length`, "
     "`chars` and `seed`. The result is secret.",
     password},
    {"template(*, **)",
     "Renders each template. `template_vars` adds variables, and options such as `variable_start_string` and "
     "`trim_blocks` change the syntax.",
     render},
    {"unvault(*)", "Gives the exact content of each file, decrypted if it is encrypted.", unvault_lookup},
};

}  // namespace

Builtins file_lookups() { return kFileLookups; }

Object content_of(const BuiltinCall& call, const Object& name) {
  return look(call.interpreter().load_file(required_file(call, name, "files")));
}

}  // namespace inlay::jinja
