#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "jinja/text.h"

/// The functions of Salt's modules `defaults`, `slsutil`, `log` and `status`, with which a formula's `map.jinja` builds
/// its settings.
namespace inlay::jinja {
namespace {

/// A dict that changes must show what decided the change, to all that hold it.
void note_change(const BuiltinCall& call, const Object& dict) {
  dict.as_dict().grown();
  dict.cell()->mark |= meter.observed | call.interpreter().control();
}

Object with_new_items(const Object& low, const Object& high) {
  Items items = iterate(stored_copy(low));
  std::ranges::copy_if(high.items(), std::back_inserter(items),
                       [&](const Slot& item) { return !contains(low, look(item)); });
  return Object::list(std::move(items));
}

/// This is Salt's `dictupdate.update`. It does not look at a value that only replaces a scalar.
void update_deeply(const BuiltinCall& call, const Object& target, const Object& changes, bool merges_lists) {
  const Descent descent;
  spend(changes.table().size());
  for (const Pair& pair : Table(changes.table())) {
    const Slot* found = target.table().find(pair.key);
    const Object low = found != nullptr ? force(*found) : Object();
    const bool may_merge = low.is_unresolved() || low.is_dict() || (low.is_list() && merges_lists);
    const Object high = may_merge ? force(pair.value) : Object();
    if (!(high.is_unresolved() || high.is_dict() || high.is_list()) || look(low).kind() != look(high).kind()) {
      target.as_dict().table.set(pair.key, pair.value);
    } else if (low.is_dict()) {
      update_deeply(call, low, high, merges_lists);
    } else {
      target.as_dict().table.set(pair.key, with_new_items(low, high));
    }
  }
  note_change(call, target);
}

Slot slsutil_update(const BuiltinCall& call) {
  if (call.flag(2, true)) {
    update_deeply(call, call[0], call[1], call.flag(3));
  } else {
    update(call[0].as_dict().table, Object::dict(call[1].table()));
    note_change(call, call[0]);
  }
  return call.slot(0);
}

/// `renderer` only chooses what the strategy `smart` means.
std::string strategy_of(const BuiltinCall& call, size_t first) {
  const std::string strategy = call.given(first) ? call.printed(first) : "recurse";
  const bool is_smart = !call.passed(first) || strategy == "smart";
  return is_smart && call.text(first + 1, "").find("yamlex") != std::string_view::npos ? "aggregate" : strategy;
}

Slot slsutil_merge(const BuiltinCall& call) {
  // A strategy of None is an unknown one, which merges no lists.
  const bool merges_lists = call.flag(4) && (call.given(2) || !call.passed(2));
  return merged_by_salt(call, call[0], call[1], strategy_of(call, 2), merges_lists);
}

Slot slsutil_merge_all(const BuiltinCall& call) {
  Object merged = Object::dict({});
  for (const Object& each : look_at_all(call.items(0)))
    merged = merged_by_salt(call, merged, each, strategy_of(call, 1), call.flag(3));
  return merged;
}

Slot defaults_merge(const BuiltinCall& call) {
  const auto dict_at = [&](size_t index) {
    return call[index].is_none() && call.flag(4, true) ? Object::dict({}) : call[index];
  };
  const Object target = call.flag(3, true) ? call[0] : stored_copy(dict_at(0));
  update_deeply(call, target, dict_at(1), call.flag(2));
  return target;
}

/// Lays each dict in `dest` over a copy of `defaults`.
Slot defaults_update(const BuiltinCall& call) {
  const Object nodes = call.flag(3, true) ? call[0] : stored_copy(call[0]);
  for (const Pair& pair : Table(nodes.table())) {
    const Object merged = stored_copy(call[1]);
    if (const Object own = look(pair.value); !own.is_none()) update_deeply(call, merged, own, call.flag(2, true));
    nodes.as_dict().table.set(pair.key, merged);
  }
  note_change(call, nodes);
  return nodes;
}

Slot defaults_get(const BuiltinCall& call) {
  const std::string_view key = call.text(0);
  const std::string formula(key.substr(0, key.find(':')));
  Object defaults;
  for (const std::string_view ending : {".json", ".yaml"}) {
    const std::optional<std::string> path =
        call.interpreter().find_file(fmt::format("{}/defaults{}", formula, ending), "");
    if (path) defaults = load_yaml(look(call.interpreter().load_file(*path)).as_text(), Dialect::kSalt);
  }
  if (formula.size() + 1 >= key.size()) return defaults;
  return traverse(defaults, Object::view(key.substr(formula.size() + 1)), ":")
      .value_or(call.passed(1) ? call.slot(1) : Object::view(""));
}

bool is_yaml_serializer(const BuiltinCall& call) {
  if (call.text(0) != "yaml" && call.text(0) != "json") throw_unserved_option("the serializer is yaml or json");
  return call.text(0) == "yaml";
}

Slot slsutil_serialize(const BuiltinCall& call) {
  Table options = call.options();
  if (!is_yaml_serializer(call))
    return Object::text(dump_json(call[1], json_options(options, {.ensure_ascii = false})));
  check_options(options, {"default_flow_style", "allow_unicode", "indent", "width", "sort_keys", "explicit_start"});
  const auto number = [&](std::string_view name, int usual) {
    const Object given = option(options, name);
    return given.is_none() ? usual : static_cast<int>(std::clamp<int64_t>(given.as_integer(), -1, 1'000'000));
  };
  const std::string text = dump_yaml(call[1], {.flow = yaml_flow(option(options, "default_flow_style")),
                                               .indent = number("indent", 2),
                                               .width = number("width", 80),
                                               .sort_keys = option_is_on(options, "sort_keys", true),
                                               .anchors = false,
                                               .explicit_start = option_is_on(options, "explicit_start")});
  if (!option_is_on(options, "allow_unicode") && !formats::is_ascii(text))
    throw_unserved_option("text beyond ASCII needs allow_unicode=True");
  return Object::text(text.substr(0, text.size() - (text.ends_with("\n...\n") ? 5 : 1)));
}

Slot slsutil_deserialize(const BuiltinCall& call) {
  return is_yaml_serializer(call) ? load_yaml(call.text(1), Dialect::kSalt) : load_json(call.text(1));
}

Slot slsutil_renderer(const BuiltinCall& call) {
  if (!call.given(0) || call.given(1)) throw_unserved_option("give a path: inlay runs no string as a template");
  Interpreter& interpreter = call.interpreter();
  const std::optional<std::string> path = interpreter.find_file(call.text(0), "");
  if (!path) interpreter.throw_file_not_found(call.text(0), "");
  Object text = look(interpreter.load_file(*path));
  const std::string_view first_line = text.as_text().substr(0, text.as_text().find('\n'));
  const bool names_pipe = first_line.starts_with("#!") && !first_line.starts_with("#!/");
  const std::string pipe = replace_all(trim(names_pipe ? first_line.substr(2) : call.text(2, "jinja|yaml")), " ", "");
  std::string_view rest = pipe;
  if (skip_prefix(rest, "jinja")) {
    text = look(interpreter.render_file(*path, call.options(), interpreter.usual_syntax()));
    if (rest.empty()) return text;
    skip_prefix(rest, "|");
  }
  if (rest != "yaml" && rest != "json") throw_unserved_option("the renderers are jinja, and then yaml or json");
  const Object data = load_yaml(text.as_text(), Dialect::kSalt);
  return data.is_none() ? Object::dict({}) : data;
}

std::vector<std::string> banner_lines(const BuiltinCall& call, std::string_view text, int64_t width) {
  const Builtin& wordwrap = require_builtin(Role::kFilter, Dialect::kSalt, "wordwrap");
  const Object wrapped =
      look(apply(call, wordwrap, {{Object::text(replace_all(text, "\n", " ")), Object::integer(width)}}));
  return vector_of<std::string>(split_lines(wrapped.as_text()),
                                [](std::string_view line) { return std::string(line); });
}

Slot slsutil_banner(const BuiltinCall& call) {
  const auto size = [](std::string_view text) { return static_cast<int64_t>(character_count(text)); };
  const int64_t width = std::clamp<int64_t>(call.integer(0, 72), 0, limits::kTextBytes);
  const std::string comment(call.text(1, "#"));
  const std::string left(stripped(comment, Side::kRight));
  const std::string right(stripped(comment));
  const int64_t room = width - size(left) - size(right) - 2;
  if (room <= 0) throw_bad_argument("the width leaves no room for text");
  const std::string border = comment + repeated(first_characters(call.text(2, "#"), 1), room + 2) + right;
  const std::string spacer = comment + repeated(" ", width - 2 * size(comment)) + comment;
  std::vector<std::string> lines = {border, spacer};
  const auto add = [&](std::string_view text, Side fill) {
    for (const std::string& line : banner_lines(call, text, room)) {
      check_text_size(static_cast<double>(lines.size()) * static_cast<double>(border.size()));
      lines.push_back(fmt::format("{} {} {}", left, padded(line, room, fill), right));
    }
  };
  add(call.text(5, "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"), Side::kBoth);
  lines.push_back(spacer);
  add(call.text(6,
                "The contents of this file are managed by Salt. Any changes to this file may be overwritten "
                "automatically and without warning."),
      Side::kRight);
  lines.push_back(border);
  if (call.given(3)) lines.emplace(lines.begin(), call.text(3));
  if (call.given(4)) lines.emplace_back(call.text(4));
  return Object::text(join(lines, "\n") + (call.flag(7) ? "\n" : ""));
}

Slot slsutil_boolstr(const BuiltinCall& call) {
  const size_t chosen = call.flag(0) ? 1 : 2;
  return call.passed(chosen) ? call.slot(chosen) : Object::view(chosen == 1 ? "true" : "false");
}

bool is_served_file(const BuiltinCall& call, std::string_view path) {
  return call.interpreter().find_file(path, "").has_value();
}

bool is_served_folder(const BuiltinCall& call, std::string_view path) {
  return std::ranges::any_of(call.interpreter().search_folders(""),
                             [&](const std::string& root) { return is_folder(path_from(root, path)); });
}

bool is_served(const BuiltinCall& call, std::string_view path) {
  return is_served_file(call, path) || is_served_folder(call, path);
}

template <bool (*kHolds)(const BuiltinCall&, std::string_view)>
Slot slsutil_exists(const BuiltinCall& call) {
  return Object::boolean(!call.text(0).starts_with('/') && kHolds(call, call.text(0)));
}

Slot slsutil_findup(const BuiltinCall& call) {
  std::string folder = call.text(0, "").empty() ? "" : clean_path(call.text(0));
  if (!folder.empty() && (folder.starts_with('/') || !is_served(call, folder)))
    call.interpreter().throw_file_not_found(folder, "");
  const std::vector<Object> names = look_at_all(call[1].is_text() ? Items{call.slot(1)} : call.items(1));
  for (;; folder = folder_of(folder)) {
    for (const Object& name : names) {
      if (std::string path = clean_path(path_from(folder, name.as_text())); is_served(call, path))
        return Object::text(std::move(path));
    }
    if (folder.empty()) call.interpreter().throw_file_not_found(call.printed(1), "");
  }
}

Slot status_time(const BuiltinCall& call) {
  const Object format = Object::text(call.text(0, "%A, %d. %B %Y %I:%M%p"));
  return apply(call, *find_builtin(Role::kFunction, Dialect::kAnsible, "now"), {{Object::boolean(false), format}});
}

/// A render prints nothing but its result, so the message goes nowhere.
Slot salt_log(const BuiltinCall& /*call*/) { return Object::boolean(true); }

constexpr Builtin kFormulaFunctions[] = {
    {"defaults.deepcopy(source)", "Gives a copy of a dict or a list, and of all that it holds.",
     [](const BuiltinCall& call) -> Slot { return stored_copy(call[0]); }},
    {"defaults.get(key, default?)",
     "Reads a key such as `app:port` from the `defaults.yaml` or `defaults.json` of the formula that its first part "
     "names.",
     defaults_get},
    {"defaults.merge(dest, src, merge_lists?, in_place?, convert_none?)",
     "Merges `src` into `dest` at every depth. It changes `dest` unless `in_place=false`.", defaults_merge,
     Builtin::Trait::kMutates},
    {"defaults.update(dest, defaults, merge_lists?, in_place?)",
     "Merges each dict inside `dest` over a copy of `defaults`. It changes `dest` unless `in_place=false`.",
     defaults_update, Builtin::Trait::kMutates},
    {"log.critical(message)", "Is accepted, and prints nothing.", salt_log},
    {"log.debug(message)", "Is accepted, and prints nothing.", salt_log},
    {"log.error(message)", "Is accepted, and prints nothing.", salt_log},
    {"log.exception(message)", "Is accepted, and prints nothing.", salt_log},
    {"log.info(message)", "Is accepted, and prints nothing.", salt_log},
    {"log.warning(message)", "Is accepted, and prints nothing.", salt_log},
    {"slsutil.banner(width?, commentchar?, borderchar?, blockstart?, blockend?, title?, text?, newline?)",
     "Gives a framed comment which says that Salt manages the file, or shows your own `title` and `text`.",
     slsutil_banner},
    {"slsutil.boolstr(value, true?, false?)",
     "Gives the string `true` or `false` for the value, or the two strings that you name.", slsutil_boolstr},
    {"slsutil.deserialize(serializer, stream_or_string)", "Parses a text. `serializer` is `yaml` or `json`.",
     slsutil_deserialize},
    {"slsutil.dir_exists(path)", "Says whether the file roots have a folder at this path.",
     slsutil_exists<is_served_folder>},
    {"slsutil.file_exists(path)", "Says whether the file roots have a file at this path.",
     slsutil_exists<is_served_file>},
    {"slsutil.findup(startpath, filenames)",
     "Looks for one of `filenames` in the folder `startpath` of the file roots, and then in each folder above it. It "
     "gives the first path that exists.",
     slsutil_findup},
    {"slsutil.merge(obj_a, obj_b, strategy?, renderer?, merge_lists?)",
     "Gives `obj_b` merged over `obj_a`. `strategy` is `smart`, `recurse`, `overwrite`, `list` or `none`.",
     slsutil_merge},
    {"slsutil.merge_all(lst, strategy?, renderer?, merge_lists?)",
     "Merges a list of dicts as `slsutil.merge` does, and the later one wins.", slsutil_merge_all},
    {"slsutil.path_exists(path)", "Says whether the file roots have a file or a folder at this path.",
     slsutil_exists<is_served>},
    {"slsutil.renderer(path?, string?, default_renderer?, **)",
     "Renders the file at `path`, with `jinja|yaml` by default, and gives its data. Named arguments become its "
     "variables. `string` is refused.",
     slsutil_renderer},
    {"slsutil.serialize(serializer, obj, **)", "Writes `obj` as text. `serializer` is `yaml` or `json`.",
     slsutil_serialize},
    {"slsutil.update(dest, upd, recursive_update?, merge_lists?)",
     "Merges `upd` into `dest`, which it changes, at every depth unless `recursive_update=false`.", slsutil_update,
     Builtin::Trait::kMutates},
    {"status.time(format?)", "Gives the present time, in a format of `strftime`.", status_time},
};

}  // namespace

Object merged_by_salt(const BuiltinCall& call, const Object& low, const Object& high, std::string_view strategy,
                      bool merges_lists) {
  if (strategy == "aggregate") throw_unserved_option("the strategies are smart, recurse, overwrite, list and none");
  if (strategy == "list") {
    Table paired = low.table();
    for (const Pair& pair : low.table()) {
      if (const Slot* other = high.table().find(pair.key)) paired.set(pair.key, Object::list({pair.value, *other}));
    }
    return Object::dict(std::move(paired));
  }
  // Salt's `overwrite` changes the first dict itself.
  if (strategy == "overwrite") {
    for (const Pair& pair : Table(high.table())) {
      if (low.table().find(pair.key) != nullptr) low.as_dict().table.set(pair.key, pair.value);
    }
    note_change(call, low);
  }
  Object merged = stored_copy(Object::dict(low.table()));
  update_deeply(call, merged, high,
                merges_lists && (strategy == "smart" || strategy == "recurse" || strategy == "overwrite"));
  return merged;
}

Builtins salt_formula_functions() { return kFormulaFunctions; }

}  // namespace inlay::jinja
