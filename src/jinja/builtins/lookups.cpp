#include "jinja/builtins/lookups.h"

#include <algorithm>
#include <cstdlib>

#include "base/file.h"
#include "base/strings.h"
#include "formats/pcre.h"
#include "jinja/builtins/tables.h"
#include "jinja/interpreter.h"
#include "jinja/text.h"

/// Ansible's `lookup` and `query`. Each plugin gives a list.
namespace inlay::jinja {
namespace {

/// Each term has its own guard, so that all are asked for in one round and one secret does not mark the others.
Slot for_each_term(const Call& call, FunctionRef<Slot(const Object&)> answer) {
  Items results;
  results.reserve(call.rest().size());
  const Mark of_options = meter.observed;
  for (const Slot& term : call.rest()) {
    results.emplace_back(
        guard(call.place(), OnUndefined::kThrow, [&] { return answer(look(term.marked(of_options))); }));
  }
  return Object::list(std::move(results));
}

Slot call_source(const Call& call, std::string_view name, Arguments arguments) {
  for (Slot& argument : arguments.positional) argument = argument.marked(meter.observed);
  return make<SourceFunction>(call.interpreter().require_source(name))
      ->call(call.interpreter(), arguments, call.place());
}

/// Moves the `name=value` words of a term into `options`, and gives its other words.
std::string take_inline_options(std::string_view term, Table& options) {
  Pieces others;
  for (const std::string_view word : split(term, " ")) {
    if (const size_t equals = word.find('='); equals != std::string_view::npos) {
      options.set(Object::text(word.substr(0, equals)), Object::text(word.substr(equals + 1)));
    } else if (!word.empty()) {
      others.push_back(word);
    }
  }
  return join(others, " ");
}

std::string required_file(const Call& call, const Object& name, std::string_view subfolder) {
  std::optional<std::string> path = call.interpreter().find_file(name.as_text(), subfolder);
  if (!path) call.interpreter().throw_file_not_found(name.as_text(), subfolder);
  return *std::move(path);
}

Slot env(const Call& call) {
  const Table options = call.options();
  return for_each_term(call, [&](const Object& name) -> Slot {
    if (const char* value = std::getenv(std::string(name.as_text()).c_str()))
      return Object::text(std::string_view(value));
    return options.find("default") != nullptr ? *options.find("default") : Object::view("");
  });
}

Slot file(const Call& call) {
  const Table options = call.options();
  check_options(options, {"lstrip", "rstrip"});
  return for_each_term(call, [&](const Object& name) {
    const Object content = content_of(call, name);
    std::string_view text = content.as_text();
    if (truth(option(options, "lstrip"))) text = stripped(text, Side::kLeft);
    if (options.find("rstrip") == nullptr || truth(option(options, "rstrip"))) text = stripped(text, Side::kRight);
    return Object::text(text);
  });
}

Slot unvault_lookup(const Call& call) {
  return for_each_term(call, [&](const Object& name) { return content_of(call, name); });
}

Slot render(const Call& call) {
  const Table options = call.options();
  Syntax syntax = default_syntax(call.dialect());
  for (const auto& [name, member] : {std::pair("variable_start_string", &Syntax::variable_start),
                                     {"variable_end_string", &Syntax::variable_end},
                                     {"comment_start_string", &Syntax::comment_start},
                                     {"comment_end_string", &Syntax::comment_end}}) {
    if (const Object text = option(options, name); truth(text)) syntax.*member = text.as_text();
  }
  if (options.find("trim_blocks") != nullptr) syntax.trim_blocks = truth(option(options, "trim_blocks"));
  Table names;
  if (const Object given = option(options, "template_vars"); !given.is_none()) {
    for (const Pair& pair : given.table()) names.add(pair.key, pair.value.marked(given.mark()));
  }
  return for_each_term(call, [&](const Object& name) {
    return call.interpreter().render_file(required_file(call, name, "templates"), names, syntax);
  });
}

Slot vars(const Call& call) {
  const Table options = call.options();
  return for_each_term(call, [&](const Object& name) -> Slot {
    if (std::optional<Slot> value = call.interpreter().find_variable(name.as_text())) return *std::move(value);
    return options.find("default") != nullptr ? *options.find("default")
                                              : undefined(Undefined::Reason::kNoVariable, name);
  });
}

Slot varnames(const Call& call) {
  const Table variables = call.interpreter().all_variables();
  Items names;
  for (const Object& pattern : look_at_all(call.rest())) {
    formats::Pcre regex(pattern.as_text());
    for (const Pair& pair : variables) {
      if (regex.find(str(pair.key))) names.emplace_back(pair.key);
    }
    spend(regex.steps());
  }
  return Object::list(std::move(names));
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
  explicit FirstFound(const Call& call) : call_(call) {}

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
    skip = skip || truth(option(options, "skip"));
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

  const Call& call_;
};

Slot first_found(const Call& call) {
  FirstFound finder(call);
  const Table options = call.options();
  std::optional<std::string> path = finder.search(Object::list({call.rest().begin(), call.rest().end()}), options);
  if (!path) path = finder.search_options(options);
  if (path) return Object::list({Object::text(absolute_path_text(*path))});
  if (!finder.skip) call.interpreter().throw_file_not_found(join(finder.tried, " or "), "files");
  return Object::list({});
}

Slot fileglob(const Call& call) {
  Items all;
  for (const Object& pattern : look_at_all(call.rest())) {
    for (const std::string& folder : call.interpreter().search_folders("files")) {
      const Items found = files_matching(absolute_path_text(path_from(folder, pattern.as_text())));
      all.insert(all.end(), found.begin(), found.end());
      if (!found.empty()) break;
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
Slot password(const Call& call) {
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

std::vector<Items> lists_of_terms(const Call& call) {
  std::vector<Items> lists;
  for (const Object& term : look_at_all(call.rest())) lists.push_back(iterate(term));
  return lists;
}

Slot items_lookup(const Call& call) {
  Items all;
  for (const Object& term : look_at_all(call.rest())) {
    const Items parts = term.is_sequence() ? iterate(term) : Items{term};
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return Object::list(std::move(all));
}

Slot dict(const Call& call) {
  Items all;
  for (const Slot& term : call.rest()) {
    const Items parts =
        iterate(look(apply(call, *find_builtin(Role::kFilter, Dialect::kAnsible, "dict2items"), {{term}})));
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return Object::list(std::move(all));
}

/// Where and as whom to read is inlay's own configuration: a token never goes to an address that a template names.
Slot read_vault(const Call& call, const std::string& path, std::string_view field, const Table& options) {
  Arguments arguments{{Object::text(path)}};
  if (!field.empty()) arguments.positional.emplace_back(Object::text(field));
  if (const Object version = option(options, "version"); !version.is_none()) arguments.named.set("version", version);
  return call_source(call, "vault", std::move(arguments));
}

/// `secret/data/app:password`, or `secret=... option=...`
Slot hashi_vault(const Call& call) {
  return for_each_term(call, [&](const Object& term) -> Slot {
    Table options = call.options();
    std::string secret = take_inline_options(term.as_text(), options);
    if (secret.empty()) secret = str(option(options, "secret"));
    if (const Object format = option(options, "return_format"); !format.is_none() && str(format) != "dict") {
      throw_bad_argument("return_format is dict");
    }
    const size_t colon = std::min(secret.rfind(':'), secret.size());
    return read_vault(call, secret.substr(0, colon),
                      std::string_view(secret).substr(std::min(colon + 1, secret.size())), options);
  });
}

Object dict_of(std::string_view key, const Slot& value) {
  Table table;
  table.set(key, value);
  return Object::dict(std::move(table));
}

template <int kVersion>
Slot vault_kv_get(const Call& call) {
  const Table options = call.options();
  const Object mount = option(options, "engine_mount_point");
  const std::string usual = kVersion == 1 ? "kv" : "secret";
  return for_each_term(call, [&](const Object& path) {
    const std::string whole =
        fmt::format("{}/{}{}", mount.is_none() ? usual : str(mount), kVersion == 1 ? "" : "data/", path.as_text());
    const Object fields = look(read_vault(call, whole, {}, options));
    Object result = dict_of("secret", fields);
    result.as_dict().table.set("data", kVersion == 1 ? fields : dict_of("data", fields));
    return result;
  });
}

Slot vault_read(const Call& call) {
  return for_each_term(call, [&](const Object& path) {
    const Object fields = look(read_vault(call, str(path), {}, {}));
    return dict_of("data", path.as_text().find("/data/") != std::string_view::npos ? dict_of("data", fields) : fields);
  });
}

constexpr Builtin kCoreLookups[] = {
    {"dict(*)", dict},
    {"env(*, **)", env},
    {"file(*, **)", file},
    {"fileglob(*)", fileglob},
    {"first_found(*, **)", first_found},
    {"hashi_vault(*, **)", hashi_vault},
    {"items(*)", items_lookup},
    {"list(*)", [](const Call& call) -> Slot { return Object::list({call.rest().begin(), call.rest().end()}); }},
    {"nested(*)", [](const Call& call) -> Slot { return product_of(lists_of_terms(call)); }},
    {"password(*, **)", password},
    {"template(*, **)", render},
    {"together(*)", [](const Call& call) -> Slot { return zipped(lists_of_terms(call), Slot()); }},
    {"unvault(*)", unvault_lookup},
    {"varnames(*)", varnames},
    {"vars(*, **)", vars},
    {"vault_kv1_get(*, **)", vault_kv_get<1>},
    {"vault_kv2_get(*, **)", vault_kv_get<2>},
    {"vault_read(*, **)", vault_read},
};

/// Nothing when it failed and errors are to be ignored. A refusal, an outage or a limit is never ignored.
std::optional<Items> run_plugin(const Call& call) {
  const Builtin& plugin = require_builtin(Role::kLookup, call.dialect(), call.text(0));
  Arguments arguments{{call.rest().begin(), call.rest().end()}, call.options()};
  for (const std::string_view own : {"wantlist", "allow_unsafe"}) arguments.named.take(Object::view(own));
  const std::optional<Slot> errors = arguments.named.take(Object::view("errors"));
  const bool strict = !errors || str(look(*errors)) == "strict";
  try {
    const Items results = iterate(look(apply(call, plugin, arguments)));
    if (!strict && std::ranges::any_of(results, [](const Slot& result) { return is_absence(look_if_defined(result)); }))
      return std::nullopt;
    return results;
  } catch (const UndefinedUse& use) {
    if (strict || !is_absence(use.value)) throw;
  } catch (const TracedError& traced) {
    if (strict || !traced.error.catchable()) throw;
  } catch (const Error& error) {
    if (strict || !error.catchable()) throw;
  }
  return std::nullopt;
}

Slot query(const Call& call) { return Object::list(run_plugin(call).value_or(Items())); }

Slot lookup(const Call& call) {
  if (truth(option(call.options(), "wantlist"))) return query(call);
  const std::optional<Items> results = run_plugin(call);
  if (!results) return {};
  if (results->size() == 1) return results->front();
  const bool texts = !results->empty() && std::ranges::all_of(look_at_all(*results), &Object::is_text);
  return texts ? joined(*results, Object::view(",")) : Object::list(*results);
}

constexpr Builtin kLookupFunctions[] = {{"lookup(<plugin>, *, **)", lookup}, {"query|q(<plugin>, *, **)", query}};

}  // namespace

Object content_of(const Call& call, const Object& name) {
  return look(call.interpreter().load_file(required_file(call, name, "files")));
}

Slot secret_text(const Call& call, std::string_view text) {
  return call_source(call, "sensitive", {{Object::text(text)}});
}

bool option_is_on(const Table& options, std::string_view name, bool fallback) {
  if (options.find(name) == nullptr) return fallback;
  constexpr std::string_view kTrueWords[] = {"y", "yes", "on", "1", "true", "t"};
  return std::ranges::find(kTrueWords, ascii_lower(str(option(options, name)))) != std::end(kTrueWords);
}

Builtins lookups() { return kCoreLookups; }
Builtins lookup_functions() { return kLookupFunctions; }

}  // namespace inlay::jinja
