#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "base/suggest.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "jinja/text.h"

/// Salt's own filters, and those of its execution functions that read the pillar and the grains.
namespace inlay::jinja {
namespace {

/// In a list, a key is an index, or a key of the first dict that has it.
std::optional<Slot> step_into(const Object& from, std::string_view key) {
  const std::optional<Object> number = parse_int(key, 10);
  if (from.is_dict()) {
    const std::optional<Slot> found = find_key(from, Object::view(key));
    return found || !number ? found : find_key(from, *number);
  }
  if (!from.is_sequence()) return std::nullopt;
  for (const Slot& slot : from.items()) {
    const Object item = force(slot);
    if (auto found = item.is_dict() ? step_into(look(item), key) : std::nullopt) return found;
  }
  const Slot item = number ? get_item(from, *number) : no_item();
  return force(item).is_undefined() ? std::nullopt : std::optional(item);
}

Slot variable(const BuiltinCall& call, std::string_view name) {
  return call.interpreter().find_kept_variable(name).value_or(Object::dict({}));
}

Slot fallback_of(const BuiltinCall& call) { return call.passed(1) ? call.slot(1) : Object::view(""); }

Slot pillar_get(const BuiltinCall& call) {
  const std::optional<Slot> value = traverse(variable(call, "pillar"), call[0], call.text(4, ":"));
  if (!value) return fallback_of(call);
  if (!call.flag(2)) return *value;
  const Object low = call[1];
  const Object high = look(*value);
  if (low.is_dict() && high.is_dict()) return merged_by_salt(call, low, high, "recurse", call.flag(3));
  if (!low.is_list() || !high.is_list()) return high;
  Items items = iterate(low);
  std::ranges::copy_if(high.items(), std::back_inserter(items),
                       [&](const Slot& item) { return !contains(low, look(item)); });
  return Object::list(std::move(items));
}

Slot grains_get(const BuiltinCall& call) {
  return traverse(variable(call, "grains"), call[0], call.text(2, ":")).value_or(fallback_of(call));
}

/// Every minion has these grains, so they hide a pillar's key of the same name.
bool is_core_grain(std::string_view name) {
  constexpr std::string_view kNames[] = {"cpuarch",
                                         "domain",
                                         "fqdn",
                                         "fqdn_ip4",
                                         "fqdn_ip6",
                                         "host",
                                         "hwaddr_interfaces",
                                         "init",
                                         "ip4_interfaces",
                                         "ip6_interfaces",
                                         "ip_interfaces",
                                         "ipv4",
                                         "ipv6",
                                         "kernel",
                                         "kernelrelease",
                                         "mem_total",
                                         "nodename",
                                         "num_cpus",
                                         "os",
                                         "os_family",
                                         "osarch",
                                         "oscodename",
                                         "osfinger",
                                         "osfullname",
                                         "osmajorrelease",
                                         "osrelease",
                                         "osrelease_info",
                                         "saltversion",
                                         "saltversioninfo",
                                         "virtual"};
  return std::ranges::count(kNames, name) > 0;
}

Slot config_get(const BuiltinCall& call) {
  // If nobody gave grains, asking them for a key fails. Only a core grain is asked for, since any other key is most
  // likely the pillar's.
  const std::string key = call.printed(0);
  const std::string first = key.substr(0, key.find(call.text(2, ":")));
  if (is_core_grain(first) && !call.flag(7)) find_key(look(variable(call, "grains")), Object::text(first));
  const auto whole = [&](std::string_view name) { return Object::dict(look(variable(call, name)).table()); };
  const Slot pillar = variable(call, "pillar");
  std::vector<Slot> layers = {whole("opts"), whole("grains"), pillar};
  const auto master = [&] { return find_key(look(pillar), Object::view("master")).value_or(Object::dict({})); };
  constexpr size_t kOmissions[] = {4, 7, 5, 6};
  if (!call.given(3)) {
    for (size_t i = 0; i < std::size(kOmissions); ++i) {
      if (call.flag(kOmissions[i])) continue;
      if (const auto value = traverse(i < layers.size() ? layers[i] : master(), call[0], call.text(2, ":")))
        return *value;
    }
    return fallback_of(call);
  }
  layers.push_back(master());
  Object merged = Object::dict({});
  for (const Slot& layer : std::views::reverse(layers))
    merged = merged_by_salt(call, merged, look(layer), call.printed(3) == "overwrite" ? "overwrite" : "recurse", false);
  return traverse(merged, call[0], call.text(2, ":")).value_or(fallback_of(call));
}

/// The entry whose key, a glob, matches the value, or the first of a list of values that any key matches.
const Slot* matching_entry(const Table& table, const Object& value) {
  for (const Slot& each : value.is_list() ? iterate(value) : Items{value}) {
    const std::string text = str(look(each));
    for (const Pair& pair : table) {
      if (glob_matches(str(pair.key), text)) return &pair.value;
    }
  }
  return nullptr;
}

Slot filter_by(const BuiltinCall& call, std::string_view source) {
  const Table& table = call[0].table();
  const std::optional<Slot> value =
      traverse(variable(call, source), call.given(1) ? call[1] : Object::view("os_family"), ":");
  const Slot* entry = value ? matching_entry(table, look(*value)) : nullptr;
  if (entry == nullptr || look(*entry).is_none())
    entry = table.find(call.passed(3) ? call[3] : Object::view("default"));
  Object result = entry != nullptr ? look(*entry) : Object();
  const auto lay_over = [&](const Object& low, const Object& high) {
    if (low.is_none() || high.is_none()) return low.is_none() ? high : low;
    return Object::dict(merged_deeply(low.table(), high.table()));
  };
  if (const Slot* base = call.given(4) ? table.find(call[4]) : nullptr) result = lay_over(look(*base), result);
  return call.flag(2) ? lay_over(result, call[2]) : result;
}

constexpr Builtin kModules[] = {
    {"config.get(key, default?, delimiter?, merge?, omit_opts?, omit_pillar?, omit_master?, omit_grains?)",
     "Looks for a key such as `a:b` in the options, then the grains, then the pillar. If none has it, it gives "
     "`default`, or else an empty string.",
     config_get},
    {"grains.filter_by(lookup_dict, grain?, merge?, default?, base?)",
     "Gives the entry of `lookup_dict` whose key matches a grain, which is `os_family` by default. The entry `base` is "
     "merged under it, and the dict `merge` over it.",
     [](const BuiltinCall& call) { return filter_by(call, "grains"); }},
    {"grains.get(key, default?, delimiter?)",
     "Gives the grain at a key such as `a:b`. If there is none, it gives `default`, or else an empty string.",
     grains_get},
    {"grains.items()", "Gives all grains as a dict.", [](const BuiltinCall& call) { return variable(call, "grains"); }},
    {"pillar.filter_by(lookup_dict, pillar, merge?, default?, base?)",
     "Works as `grains.filter_by`, but chooses by the pillar's value at the key `pillar`.",
     [](const BuiltinCall& call) { return filter_by(call, "pillar"); }},
    {"pillar.get(key, default?, merge?, merge_nested_lists?, delimiter?)",
     "Gives the pillar's value at a key such as `a:b`. If there is none, it gives `default`, or else an empty string. "
     "`merge` merges the value over `default`.",
     pillar_get},
    {"pillar.items()", "Gives the whole pillar as a dict.",
     [](const BuiltinCall& call) { return variable(call, "pillar"); }},
};

/// `salt['pillar.get']` and `salt.pillar.get`.
class Modules final : public Special {
 public:
  explicit Modules(std::string prefix) : prefix_(std::move(prefix)) {}

  std::string_view type_name() const override { return "module"; }

  std::optional<Slot> attribute(std::string_view name) override {
    const std::string whole = prefix_ + std::string(name);
    if (whole.find('.') == std::string::npos) return make_special<Modules>(whole + ".");
    std::vector<std::string_view> known;
    for (const Builtins rows : {salt_data_functions(), salt_formula_functions()}) {
      for (const Builtin& row : rows) {
        if (row.name() == whole) return make_special<BuiltinFunction>(row);
        known.push_back(row.name());
      }
    }
    throw Error({.summary = "inlay does not run this Salt function",
                 .detail = fmt::format("`{}` is not among those that 'inlay functions -jinja' lists", whole),
                 .suggestion = suggest(whole, known),
                 .hint = "give its result as a pillar or a grain",
                 .cause = Cause::kMistake});
  }

  void clear() override {}

 private:
  std::string prefix_;
};

Slot to_yaml(const BuiltinCall& call) {
  const YamlOptions options{.flow = call.passed(1) ? yaml_flow(call[1]) : YamlOptions::Flow::kAlways, .anchors = false};
  return Object::markup(std::string(stripped(dump_yaml(call[0], options))));
}

Slot to_json(const BuiltinCall& call) {
  Table named;
  named.set("indent", call.slot(2));
  return Object::markup(dump_json(call[0], json_options(named, {.sort_keys = call.flag(1, true)})));
}

std::string scalar_yaml(const Object& value, char style) {
  return std::string(
      stripped(dump_yaml(value, {.flow = YamlOptions::Flow::kAlways, .scalar_style = style, .width = -1})));
}

template <char kQuote>
Slot quoted(const BuiltinCall& call) {
  return Object::text(scalar_yaml(Object::text(call.printed(0)), kQuote));
}

Slot yaml_encode(const BuiltinCall& call) {
  if (call[0].is_sequence() || call[0].is_dict()) throw_wrong_type("a scalar", call[0]);
  return Object::text(scalar_yaml(call[0], call[0].is_text() ? '"' : '\0'));
}

Slot salt_bool(const BuiltinCall& call) {
  const Object value = call[0];
  if (value.is_whole()) return Object::boolean(value.as_real() > 0);
  if (!value.is_text()) return Object::boolean(is_iterable(value) && truth(value));
  const std::string word = ascii_lower(value.as_text());
  return Object::boolean(word == "yes" || word == "1" || word == "true");
}

Slot as_sequence(const BuiltinCall& call) {
  return call[0].is_sequence() || call[0].is_dict() ? call.slot(0) : Object::list({call.slot(0)});
}

template <const std::string_view& kName>
Slot as_in_ansible(const BuiltinCall& call) {
  return apply(call, *find_builtin(Role::kFilter, Dialect::kAnsible, kName), {{call.slot(0)}});
}

constexpr std::string_view kEncode = "b64encode";
constexpr std::string_view kDecode = "b64decode";

constexpr Builtin kSaltFilters[] = {
    {"base64_decode(text)", "Decodes base64.", as_in_ansible<kDecode>},
    {"base64_encode(text)", "Encodes the text as base64.", as_in_ansible<kEncode>},
    {"is_iter(value)", "Says whether the value is a list, a tuple or a dict.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(call[0].is_sequence() || call[0].is_dict()); }},
    {"is_list(value)", "Says whether the value is a list.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(call[0].is_list()); }},
    {"json(value, sort_keys?, indent?)", "Writes the value as JSON, with sorted keys unless `sort_keys=false`.",
     to_json},
    {"load_json(text)", "Parses JSON.", [](const BuiltinCall& call) -> Slot { return load_json(call.printed(0)); }},
    {"load_text(text)", "Gives the value as a string.",
     [](const BuiltinCall& call) -> Slot { return Object::text(call.printed(0)); }},
    {"load_yaml(text)", "Parses YAML by Salt's rules.",
     [](const BuiltinCall& call) -> Slot { return load_yaml(call.printed(0), Dialect::kSalt); }},
    {"python(value)", "Writes the value in Python's notation.",
     [](const BuiltinCall& call) -> Slot { return Object::markup(repr(call[0])); }},
    {"sequence(value)", "Puts the value into a list, unless it is a list, a tuple or a dict already.", as_sequence},
    {"sha256(text)", "Gives the SHA-256 digest of the text, in hexadecimal.",
     [](const BuiltinCall& call) -> Slot { return hex_digest(call[0], "sha256"); }},
    {"sha512(text)", "Gives the SHA-512 digest of the text, in hexadecimal.",
     [](const BuiltinCall& call) -> Slot { return hex_digest(call[0], "sha512"); }},
    {"to_bool(value)",
     "Gives true for `true`, a whole number above 0, a list or dict with items, and the strings `yes`, `true` and `1`.",
     salt_bool},
    {"traverse(value, key, default?, delimiter?)",
     "Gives what the value holds at a key such as `a:b:0`, or else `default`.",
     [](const BuiltinCall& call) { return traverse(call.slot(0), call[1], call.text(3, ":")).value_or(call.slot(2)); }},
    {"unique(list)", "Drops each item that equals an earlier one. Letter case counts.",
     [](const BuiltinCall& call) -> Slot { return Object::list(distinct(call.items(0))); }},
    {"yaml(value, flow_style?)", "Writes the value as YAML, in brackets and braces unless `flow_style=false`.",
     to_yaml},
    {"yaml_dquote(text)", "Writes the text as a YAML string in double quotes.", quoted<'"'>},
    {"yaml_encode(value)", "Writes one string, number, boolean or none as YAML.", yaml_encode},
    {"yaml_squote(text)", "Writes the text as a YAML string in single quotes.", quoted<'\''>},
};

}  // namespace

std::optional<Slot> traverse(const Slot& root, const Object& path, std::string_view delimiter) {
  if (delimiter.empty()) throw_bad_argument("the delimiter is empty");
  std::optional<Slot> value = root;
  for (const Slot& key : iterate(path.is_sequence() ? path : text_list(split(str(path), delimiter)))) {
    if (value) value = step_into(look(*value), str(look(key)));
  }
  return value;
}

Builtins salt_data_functions() { return kModules; }
Builtins salt_filters() { return kSaltFilters; }

Object salt_modules() { return make_special<Modules>(""); }

}  // namespace inlay::jinja
