#include <algorithm>

#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"

/// The lookups of the collections `amazon.aws`, `google.cloud` and `azure.azcollection`, which read through the clouds'
/// sources.
namespace inlay::jinja {
namespace {

/// Gives the first of an option's `names` that is set, as text. The result is empty if none is.
std::string option_text(const Table& options, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const Object value = option(options, name);
    if (!value.is_none() && !value.is_omit()) return str(value);
  }
  return "";
}

void pass_on(CallArguments& arguments, std::string_view name, std::string text) {
  if (!text.empty()) arguments.named.set(name, Object::text(std::move(text)));
}

/// Whether `on_missing` or `on_deleted` lets the lookup go on.
bool skips(const Table& options, std::string_view name) {
  const std::string choice = ascii_lower(option_text(options, {name}));
  if (choice == "skip" || choice == "warn") return true;
  if (!choice.empty() && choice != "error") throw_unserved_option(fmt::format("`{}` is error, warn or skip", name));
  return false;
}

/// What the two lookups of AWS have in common.
class AwsLookup {
 public:
  AwsLookup(const BuiltinCall& call, std::vector<std::string_view> own) : call_(call), options_(call.options()) {
    own.insert(own.end(),
               {"region", "aws_region", "profile", "aws_profile", "boto_profile", "on_missing", "on_denied", "bypath"});
    check_options(options_, own);
    if (skips(options_, "on_denied"))
      throw_unserved_option("`on_denied` must be error, since a refusal never becomes data");
    skips_missing_ = skips(options_, "on_missing");
    skips_deleted_ = skips(options_, "on_deleted");
    pass_on(common_, "region", option_text(options_, {"region", "aws_region"}));
    pass_on(common_, "profile", option_text(options_, {"profile", "aws_profile", "boto_profile"}));
  }

  const Table& options() const { return options_; }
  bool is_on(std::string_view name) const { return option_is_on(options_, name); }
  /// The options that every read of this lookup gets.
  CallArguments& common() { return common_; }

  Slot read(std::string_view source, std::string_view name) const {
    return call_source(call_, source, {{Object::text(name)}, common_.named});
  }

  /// Gives None in place of an absence that the lookup is to skip.
  Slot unless_skipped(const Slot& answer) const {
    const Object found = force(answer);
    if (!is_absence(found)) return answer;
    const bool is_deleted = as_undefined(found).diagnostic.summary.view().ends_with("marked for deletion");
    return (is_deleted ? skips_deleted_ : skips_missing_) ? Slot() : answer;
  }

  /// Gives what `answer` gives for each term. Unless all of that is read, the number of results is not known either.
  Items for_each(FunctionRef<Slot(std::string_view term)> answer) const {
    Items results =
        look(for_each_term(call_, [&](const Object& term) { return unless_skipped(answer(term.as_text())); })).items();
    for (const Slot& result : results) {
      if (force(result).kind() == Object::Kind::kPending) look(result);
    }
    return results;
  }

 private:
  const BuiltinCall& call_;
  Table options_;
  CallArguments common_;
  bool skips_missing_ = false;
  bool skips_deleted_ = false;
};

bool is_skipped(const Slot& result) { return force(result).is_none(); }

/// Reads `NAME.KEY.KEY`, and prints what is there as Python does.
Slot nested_secret(const AwsLookup& lookup, std::string_view term) {
  const std::vector<std::string_view> names = split(term, ".");
  if (names.size() < 2) throw_unserved_option("with `nested`, a term is like NAME.KEY");
  Slot secret = lookup.read("aws_secretsmanager_raw", names.front());
  if (is_absence(force(secret))) return secret;
  Object value = load_json(look(secret).as_text());
  for (const std::string_view key : std::span(names).subspan(1)) {
    const Slot* member = value.is_dict() ? value.table().find(key) : nullptr;
    if (member == nullptr) {
      return undefined({.summary = "no such field",
                        .detail = "the secret lacks a key of the term",
                        .hint = "add the field, or give on_missing='skip'",
                        .cause = Cause::kAbsent});
    }
    value = look(*member);
  }
  return Object::text(str(value));
}

Slot secretsmanager_secret(const BuiltinCall& call) {
  AwsLookup lookup(call, {"version_id", "version_stage", "nested", "join", "on_deleted"});
  if (lookup.is_on("bypath")) {
    Table secrets;
    for (const Slot& found : lookup.for_each([&](std::string_view prefix) -> Slot {
           Slot all = lookup.read("aws_secretsmanager_all", prefix);
           return is_absence(force(all)) ? Slot() : all;  // For Ansible, a prefix that no secret has is no error.
         })) {
      if (!is_skipped(found)) update(secrets, look(found));
    }
    return secrets.empty() ? Object::list({}) : Object::list({Object::dict(std::move(secrets))});
  }
  pass_on(lookup.common(), "version", option_text(lookup.options(), {"version_id"}));
  pass_on(lookup.common(), "stage", option_text(lookup.options(), {"version_stage"}));
  const bool is_nested = lookup.is_on("nested");
  Items secrets = lookup.for_each([&](std::string_view term) {
    return is_nested ? nested_secret(lookup, term) : lookup.read("aws_secretsmanager_raw", term);
  });
  std::erase_if(secrets, is_skipped);
  return lookup.is_on("join") ? Object::list({joined(secrets, Object::view(""))}) : Object::list(std::move(secrets));
}

/// Gives the parameters below `path` under their full names, or as `shortnames` or `droppath` cuts those.
Slot parameters_by_path(const AwsLookup& lookup, std::string_view path) {
  Slot found = lookup.read("aws_parameters", path);
  if (is_absence(force(found))) return is_skipped(lookup.unless_skipped(found)) ? Object::dict({}) : found;
  Table parameters;
  const Object below = look(found);
  for (const Pair& pair : below.table()) {
    std::string name = fmt::format("/{}/{}", trim(path, "/"), pair.key.as_text());
    if (lookup.is_on("shortnames")) name.erase(0, name.rfind('/') + 1);
    parameters.set(Object::text(lookup.is_on("droppath") ? replace_all(name, path, "") : name), pair.value);
  }
  return Object::dict(std::move(parameters));
}

Slot ssm_parameter(const BuiltinCall& call) {
  AwsLookup lookup(call, {"decrypt", "recursive", "shortnames", "droppath"});
  lookup.common().named.set("decrypt", Object::boolean(option_is_on(lookup.options(), "decrypt", true)));
  if (lookup.is_on("shortnames") && lookup.is_on("droppath"))
    throw_unserved_option("give `shortnames` or `droppath`, not both");
  if (lookup.is_on("bypath")) {
    lookup.common().named.set("recursive", Object::boolean(lookup.is_on("recursive")));
    return Object::list(lookup.for_each([&](std::string_view path) { return parameters_by_path(lookup, path); }));
  }
  // As in Ansible, a parameter that is skipped leaves None in its place, unless all are skipped.
  Items values = lookup.for_each([&](std::string_view name) { return lookup.read("aws_parameter", name); });
  return Object::list(std::ranges::all_of(values, is_skipped) ? Items() : std::move(values));
}

Slot gcp_secret_manager(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options,
                {"key", "name", "secret", "secret_id", "project", "location", "version", "auth_kind", "on_error"});
  const std::string name = option_text(options, {"key", "name", "secret", "secret_id"});
  if (name.empty() || !call.rest().empty())
    throw_unserved_option("this lookup takes no term: name the secret with `key`");
  for (const auto& [own, served] : {std::pair("auth_kind", "application"), {"on_error", "strict"}}) {
    const std::string given = option_text(options, {own});
    if (!given.empty() && given != served) throw_unserved_option(fmt::format("`{}` must be {}", own, served));
  }
  CallArguments arguments{{Object::text(name)}};
  pass_on(arguments, "project", environment("GCP_PROJECT").value_or(""));
  for (const std::string_view own : {"project", "location", "version"})
    pass_on(arguments, own, option_text(options, {own}));
  return Object::list({call_source(call, "gcp_secret", std::move(arguments))});
}

/// A term is `NAME` or `NAME/VERSION`.
Slot azure_keyvault_secret(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"vault_url"});
  const std::string vault = option_text(options, {"vault_url"});
  if (vault.empty()) throw_unserved_option("this lookup needs `vault_url`");
  return for_each_term(call, [&](const Object& term) {
    const std::string_view whole = term.as_text();
    const size_t slash = std::min(whole.find('/'), whole.size());
    CallArguments arguments{{Object::text(vault), Object::text(whole.substr(0, slash))}};
    pass_on(arguments, "version", std::string(trim(whole.substr(slash), "/")));
    return call_source(call, "azure_secret", std::move(arguments));
  });
}

constexpr Builtin kCloudLookups[] = {
    {"secretsmanager_secret|aws_secret(*, **)",
     "Reads each secret from AWS Secrets Manager. Its options are in docs/clouds.md.", secretsmanager_secret},
    {"ssm_parameter|aws_ssm(*, **)",
     "Reads each parameter from AWS Parameter Store. Its options are in docs/clouds.md.", ssm_parameter},
    {"gcp_secret_manager(*, **)",
     "Reads the secret that `key` names from Google Cloud's Secret Manager. Its options are in docs/clouds.md.",
     gcp_secret_manager},
    {"azure_keyvault_secret(*, **)",
     "Reads each secret, given as `NAME` or `NAME/VERSION`, from the Azure Key Vault at `vault_url`.",
     azure_keyvault_secret},
};

}  // namespace

Builtins cloud_lookups() { return kCloudLookups; }

}  // namespace inlay::jinja
