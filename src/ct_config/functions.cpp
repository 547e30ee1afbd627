// The functions of HCL that read and name variables as envconsul does.
#include "gotpl/functions/functions.h"

#include <algorithm>

#include "base/strings.h"
#include "ct_config/ct_config.h"
#include "formats/unicode.h"
#include "gotpl/state.h"
#include "value/plain.h"
#include "value/unknown.h"

namespace inlay::ct_config {
namespace {

using call::Call;

/// Calls a function of Go templates, so that a query means the same in both languages.
Value call_go(const Call& call, std::string_view name, std::vector<Value> arguments) {
  call::Library sources({});
  sources.set_list_settings(call.list_settings());
  const call::Library& library = gotpl::functions::library();
  const gotpl::RenderInputs inputs{.functions = &library, .context = call.context(), .sources = &sources};
  const gotpl::RenderState state(inputs, {});
  return library.call(*library.find(name), std::move(arguments), {}, call.where(), state);
}

Value unresolved(const Value& answer, const Call& call) {
  return answer.is_pending() ? answer : Value::unknown({.lost_at = call.where()}).marked(answer.deep_mark());
}

Value prefix_variables(const Call& call) {
  const Value pairs = call_go(call, "tree", {call[0]});
  if (!pairs.is_known()) return unresolved(pairs, call);
  std::vector<Entry> entries;
  for (const Value& pair : gotpl::elements_of(pairs))
    entries.push_back({gotpl::find_field(pair, "Key")->as_text(), *gotpl::find_field(pair, "Value")});
  return Value::map(std::move(entries));
}

Value secret_variables(const Call& call) {
  const Value secret = call_go(call, "secret", {call[0]});
  if (!secret.is_known()) return unresolved(secret, call);
  Value fields = *gotpl::find_field(secret, "Data");
  if (!fields.is_known()) return unresolved(fields, call);
  const auto is_map = [&](std::string_view name) {
    const std::optional<Value> member = gotpl::find_member(fields, name);
    return member && (!member->is_known() || gotpl::type_of(*member).kind == gotpl::GoType::Kind::kMap);
  };
  if (is_map("data") && is_map("metadata")) fields = gotpl::find_member(fields, "data").value_or(Value());
  if (!fields.is_known()) return unresolved(fields, call);
  std::vector<Entry> entries;
  for (const Entry* field : gotpl::members_of(fields)) {
    if (gotpl::is_nil(field->value) || trim(field->key).empty()) continue;
    entries.push_back({field->key, field->value.is_text() ? field->value : call_go(call, "toJSON", {field->value})});
  }
  return Value::map(std::move(entries));
}

Value service_variables(const Call& call) {
  const Value instances = call_go(call, "service", {call[0]});
  if (!instances.is_known()) return unresolved(instances, call);
  if (gotpl::elements_of(instances).empty()) {
    throw Error({.summary = "a service has no healthy instance to take variables from",
                 .detail = call.text(0),
                 .hint = "look at its checks with 'consul catalog services' and Consul's UI",
                 .cause = Cause::kAbsent});
  }
  const auto field = [&](std::string_view name) {
    return *gotpl::find_field(gotpl::elements_of(instances).back(), name);
  };
  const Value tags = field("Tags");
  const std::vector<std::string> names =
      vector_of<std::string>(gotpl::elements_of(tags), [](const Value& tag) { return tag.as_text(); });
  return Value::map({{"id", field("ID")},
                     {"name", field("Name")},
                     {"address", field("Address")},
                     {"tag", Value::text(join(names, ",")).marked(tags.deep_mark())},
                     {"port", call_go(call, "print", {field("Port")})}});
}

std::string sanitized(std::string name) {
  std::erase_if(name, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; });
  std::ranges::replace_if(name, [](char byte) { return !is_alphanumeric_or(byte, "_"); }, '_');
  return name;
}

/// Whoever may write one of these chooses what the program runs.
bool chooses_code(std::string_view name) {
  return name == "PATH" || name == "BASH_ENV" || name == "GCONV_PATH" || name.starts_with("LD_");
}

bool matches_any(const Value& globs, const std::string& name) {
  return std::ranges::any_of(texts_or_none(globs), [&](const std::string& glob) { return glob_matches(glob, name); });
}

Value named_variables(const Call& call) {
  const Value options = call.size() > 1 ? call[1] : Value::map({});
  for (const Entry& option : options.entries()) {
    if (option.key == "sanitize" || option.key == "upcase" || option.key == "allow" || option.key == "deny") continue;
    throw Error({.summary = "unknown option",
                 .detail = option.key,
                 .hint = "the options are sanitize, upcase, allow and deny",
                 .cause = Cause::kMistake});
  }
  std::vector<Entry> entries;
  for (const Value& values : call[0].items()) {
    if (!values.is_known()) return unresolved(values, call);
    for (const Entry* variable : values.sorted_entries()) {
      std::string name = bool_or_false(options["sanitize"]) ? sanitized(variable->key) : variable->key;
      if (bool_or_false(options["upcase"])) name = call_go(call, "toUpper", {Value::text(name)}).as_text();
      if (matches_any(options["deny"], name) || (!options["allow"].is_null() && !matches_any(options["allow"], name)))
        continue;
      if (chooses_code(name) && std::ranges::count(texts_or_none(options["allow"]), name) == 0) {
        throw Error({.summary = "a fetched value would set a variable that chooses what the program runs",
                     .detail = name,
                     .hint = R"(rename its key; or allow it by name, with allowlist = ["*", "PATH"] in exec.env)",
                     .cause = Cause::kMistake});
      }
      entries.push_back({std::move(name), values[variable->key]});
    }
  }
  Mark on_names = call[0].mark() | options.deep_mark();
  for (const Value& values : call[0].items()) on_names = on_names | values.mark();
  return Value::map(std::move(entries)).marked(on_names);
}

constexpr call::Function kEnvconsulRows[] = {
    {.signature = "envconsul_prefix(query: string) -> object",
     .doc = "The Consul keys that begin with a prefix, which is written as for `tree` in a Go template. There may be "
            "none.",
     .example = {R"(envconsul_prefix("app/config@dc2"))"},
     .run = prefix_variables,
     .marking = call::Marking::kExact},
    {.signature = "envconsul_secret(path: string) -> object",
     .doc = "The fields of a stored secret, or of a credential that Vault issues. A field that is no string is JSON.",
     .example = {R"(envconsul_secret("database/creds/app"))"},
     .run = secret_variables,
     .marking = call::Marking::kExact},
    {.signature = "envconsul_service(query: string) -> object",
     .doc = "The `id`, `name`, `address`, `tag` and `port` of a service's last healthy instance.",
     .example = {R"(envconsul_service("primary.db").address)"},
     .run = service_variables,
     .marking = call::Marking::kExact},
    {.signature = "envconsul_names(maps: any, options?: object) -> object",
     .doc =
         "Merges a list of maps into variables. `sanitize` and `upcase` change the names, and the globs of `allow` and "
         "`deny` choose among them. `PATH` and `LD_` names are errors unless `allow` spells them out.",
     .example = {R"(envconsul_names([{ "db/host" = "a" }], { sanitize = true, upcase = true }).DB_HOST)", R"("a")"},
     .run = named_variables,
     .marking = call::Marking::kElements},
};

}  // namespace

call::Group envconsul_functions() { return {"envconsul's variables", kEnvconsulRows}; }

}  // namespace inlay::ct_config
