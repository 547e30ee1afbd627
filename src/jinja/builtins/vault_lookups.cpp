#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/strings.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "net/net.h"
#include "secrets/keys/ansible_settings.h"

/// The lookups of the collection `community.hashi_vault`, which read through the source `vault`.
namespace inlay::jinja {
namespace {

Object dict_of(std::initializer_list<std::pair<std::string_view, Slot>> pairs) {
  Table table;
  for (const auto& [key, value] : pairs) table.set(key, value);
  return Object::dict(std::move(table));
}

/// `path` may end in `?version=N`, which Ansible passes on to Vault.
Slot read_vault(const BuiltinCall& call, std::string_view path, std::string_view field, const Table& options,
                const Object& connection, AnswerView view = AnswerView::kPlain) {
  constexpr std::string_view kVersionQuery = "?version=";
  const size_t query = path.find(kVersionQuery);
  CallArguments arguments{{Object::text(path.substr(0, query))}};
  if (!field.empty()) arguments.positional.emplace_back(Object::text(field));
  if (const Object version = option(options, "version"); !version.is_none() && !version.is_omit()) {
    if (query != std::string_view::npos) throw_unserved_option("the version is given twice");
    arguments.named.set("version", version);
  }
  if (query != std::string_view::npos)
    arguments.named.set("version", Object::text(path.substr(query + kVersionQuery.size())));
  if (!connection.table().empty()) arguments.named.set("connection", connection);
  return call_source(call, "vault", std::move(arguments), view);
}

/// A secret's fields, and Vault's whole reply around them.
struct VaultReply {
  Object fields;
  Table whole;
  /// `metadata` holds what KV v2 says of the secret's version. It is None for a path that is not one of KV v2.
  Slot metadata;
};

/// The fields come from the plain view, in which their names are public. Every part keeps its own mark.
VaultReply read_vault_reply(const BuiltinCall& call, std::string_view path, const Table& options,
                            const Object& connection) {
  VaultReply reply{look(read_vault(call, path, {}, options, connection))};
  reply.whole = look(read_vault(call, path, {}, options, connection, AnswerView::kRaw)).table();
  const Slot* given = reply.whole.find("data");
  const Object data = given != nullptr ? given->unobserved() : reply.fields;
  const Slot* metadata = data.table().find("metadata");
  const bool is_versioned =
      metadata != nullptr && data.table().find("data") != nullptr && path.find("/data/") != std::string_view::npos;
  if (is_versioned) reply.metadata = metadata->marked(data.mark());
  reply.whole.set("data",
                  is_versioned ? dict_of({{"data", reply.fields}, {"metadata", reply.metadata}}) : reply.fields);
  return reply;
}

/// The `connection` of a lookup that also has the options `own`. It comes first, since an `auth_method` that inlay
/// lacks explains the options that go with it.
Object checked_connection(const BuiltinCall& call, const Table& options, std::vector<std::string_view> own) {
  Object connection = vault_connection(call, options);
  check_vault_options(options, std::move(own));
  return connection;
}

/// `secret/data/app:password`, or `secret=... option=...`
Slot hashi_vault(const BuiltinCall& call) {
  return for_each_term(call, [&](const Object& term) -> Slot {
    Table options = call.options();
    std::string secret = take_inline_options(term.as_text(), options);
    if (secret.empty()) secret = str(option(options, "secret"));
    const Object connection = checked_connection(call, options, {"secret", "return_format", "as", "version"});
    bool is_raw = false;
    for (const std::string_view name : {"return_format", "as"}) {
      const Object format = option(options, name);
      if (format.is_none()) continue;
      is_raw = str(format) == "raw";
      if (!is_raw && str(format) != "dict") throw_unserved_option("return_format is dict or raw");
    }
    const std::string_view whole = secret;
    const size_t colon = std::min(whole.rfind(':'), whole.size());
    // As in Ansible, the raw reply is whole even if the term names a field.
    if (is_raw) return Object::dict(read_vault_reply(call, whole.substr(0, colon), options, connection).whole);
    return read_vault(call, whole.substr(0, colon), whole.substr(std::min(colon + 1, whole.size())), options,
                      connection);
  });
}

template <int kVersion>
Slot vault_kv_get(const BuiltinCall& call) {
  const Table options = call.options();
  std::vector<std::string_view> own = {"engine_mount_point"};
  if (kVersion == 2) own.emplace_back("version");
  const Object connection = checked_connection(call, options, std::move(own));
  Object mount = option(options, "engine_mount_point");
  if (mount.is_none())
    mount = look(call.interpreter().find_variable("ansible_hashi_vault_engine_mount_point").value_or(Slot()));
  const std::string usual = kVersion == 1 ? "kv" : "secret";
  return for_each_term(call, [&](const Object& path) {
    const std::string whole =
        fmt::format("{}/{}{}", mount.is_none() ? usual : str(mount), kVersion == 1 ? "" : "data/", path.as_text());
    VaultReply reply = read_vault_reply(call, whole, options, connection);
    const Object raw = Object::dict(reply.whole);
    const Slot data = *reply.whole.take(Object::view("data"));
    // For KV v1, Ansible calls the rest of the reply the metadata.
    const Slot metadata = kVersion == 1 ? Object::dict(reply.whole) : reply.metadata;
    return dict_of({{"raw", raw}, {"data", data}, {"secret", reply.fields}, {"metadata", metadata}});
  });
}

Slot vault_read(const BuiltinCall& call) {
  const Object connection = checked_connection(call, call.options(), {});
  return for_each_term(
      call, [&](const Object& path) { return Object::dict(read_vault_reply(call, str(path), {}, connection).whole); });
}

constexpr Builtin kVaultLookups[] = {
    {"hashi_vault(*, **)",
     "Reads a KV secret from Vault, or one of its fields, as in `secret/data/app:password`. The options of all Vault "
     "lookups are in docs/templates.md.",
     hashi_vault},
    {"vault_kv1_get(*, **)",
     "Reads a KV v1 secret below `engine_mount_point`, which is `kv` by default. The result has the fields under "
     "`secret`.",
     vault_kv_get<1>},
    {"vault_kv2_get(*, **)",
     "Reads a KV v2 secret below `engine_mount_point`, which is `secret` by default. The result has the fields under "
     "`secret`, beside `metadata`.",
     vault_kv_get<2>},
    {"vault_read(*, **)", "Reads the KV secret at a whole path, and gives Vault's reply with its `data`.", vault_read},
};

/// An option, and the key of `connection` that it sets.
struct VaultOption {
  std::string_view name;
  std::string_view key;
  /// The values of `auth_method` that it belongs to, joined by spaces. It is empty for an option about the server.
  std::string_view methods;
};

/// The options without a key need more than a copy. A read fails with an invalid token, whatever `token_validate` says,
/// and `retry_action` only chooses whether Ansible logs a retry.
constexpr VaultOption kVaultOptions[] = {
    {"url", "address"},
    {"namespace", "namespace"},
    {"ca_cert", "ca_file"},
    {"cacert", "ca_file"},
    {"proxies", "proxy"},
    {"timeout", "timeout"},
    {"retries", "max_retries"},
    {"retry_action"},
    {"validate_certs"},
    {"auth_method"},
    {"token_validate"},
    {"token", "token", "token"},
    {"token_path", "", "token"},
    {"token_file", "", "token"},
    {"mount_point", "mount", "approle jwt cert"},
    {"role_id", "role_id", "approle"},
    {"role_id", "role", "jwt cert"},
    {"secret_id", "secret_id", "approle"},
    {"jwt", "jwt", "jwt"},
    {"cert_auth_public_key", "cert_file", "cert"},
    {"cert_auth_private_key", "key_file", "cert"},
};

constexpr auto kAuthMethodsOfLookups = std::to_array<std::string_view>({"token", "approle", "jwt", "cert", "none"});

bool serves(const VaultOption& option, std::string_view method) {
  return option.methods.empty() || std::ranges::count(split(option.methods, " "), method) > 0;
}

bool is_credential_option(std::string_view name) { return name == "token" || name == "secret_id" || name == "jwt"; }

/// Finds each option where Ansible would.
class VaultOptionReader {
 public:
  struct Found {
    std::string text;
    /// `is_ambient` is true for a value from the environment or `ansible.cfg`, and so not from the files being
    /// rendered.
    bool is_ambient = false;
  };

  VaultOptionReader(const BuiltinCall& call, const Table& options) : call_(call), options_(options) {}

  std::optional<Found> find(std::string_view name) const {
    if (const Slot* given = options_.find(name)) {
      if (std::optional<std::string> text = text_of(name, *given)) return Found{*std::move(text)};
    }
    std::optional<Slot> variable =
        name == "url" ? call_.interpreter().find_variable("ansible_hashi_vault_addr") : std::nullopt;
    if (!variable) variable = call_.interpreter().find_variable(fmt::format("ansible_hashi_vault_{}", name));
    if (std::optional<std::string> text = variable ? text_of(name, *variable) : std::nullopt)
      return Found{*std::move(text)};
    if (std::optional<std::string> text = ambient(name)) return Found{*std::move(text), true};
    return std::nullopt;
  }

  std::optional<std::string> ambient(std::string_view name) const {
    const std::string variable = "ANSIBLE_HASHI_VAULT_" + ascii_upper(name == "url" ? "addr" : name);
    if (std::optional<std::string> text = environment(variable.c_str())) return text;
    const Value* configured = configured_.find(name);
    return configured != nullptr ? std::optional(configured->as_text()) : std::nullopt;
  }

 private:
  static Value read_configuration() {
    std::vector<Entry> entries;
    for (const auto& [key, text] : secrets::ansible_config_section("hashi_vault_collection")) {
      entries.push_back({key, Value::text(text)});
    }
    return Value::map(std::move(entries));
  }

  /// A credential is read under a guard of its own. No message quotes it, so it need not hide the path from messages.
  std::optional<std::string> text_of(std::string_view name, const Slot& slot) const {
    const auto read = [&]() -> Slot {
      const Object value = look(slot);
      if (value.is_dict() || value.is_sequence()) throw_unserved_option(fmt::format("`{}` takes one value", name));
      return value.is_none() || value.is_omit() ? Object() : Object::text(str(value));
    };
    Object text = is_credential_option(name) ? guard(call_.place(), OnUndefined::kThrow, read) : look(read());
    if (call_.interpreter().explores(text)) return "unknown";  // `refs` still lists the path.
    if (text.is_unresolved()) text = look(text);
    return text.is_none() ? std::nullopt : std::optional(std::string(text.as_text()));
  }

  const BuiltinCall& call_;
  const Table& options_;
  Value configured_ = call_.interpreter().environment().context.reader->once("ansible.cfg hashi_vault",
                                                                             [] { return read_configuration(); });
};

std::string auth_method_of(const VaultOptionReader& reader, const Table& options) {
  const auto found = reader.find("auth_method");
  std::string method = found ? found->text : "token";
  if (std::ranges::count(kAuthMethodsOfLookups, method) == 0) {
    throw_unserved_option(
        fmt::format("auth_method is {}, and inlay has {}", method, join(kAuthMethodsOfLookups, ", ")));
  }
  for (const Pair& given : options) {
    const auto is_named = [&](const VaultOption& one) { return one.name == given.key.as_text(); };
    const auto is_served = [&](const VaultOption& one) { return is_named(one) && serves(one, method); };
    if (std::ranges::any_of(kVaultOptions, is_named) && std::ranges::none_of(kVaultOptions, is_served) &&
        truth(look(given.value)) && !look(given.value).is_omit()) {
      throw_unserved_option(fmt::format("`{}` means nothing to the auth_method {}", given.key.as_text(), method));
    }
  }
  return method;
}

/// A credential from the environment goes only to the address that the environment or `ansible.cfg` gives with it.
void check_ambient_credentials(const VaultOptionReader& reader, std::string_view method) {
  const auto is_ambient = [&](const VaultOption& option) {
    const bool is_secret =
        is_credential_option(option.name) || option.name == "token_path" || option.name == "token_file";
    const auto found = is_secret && serves(option, method) ? reader.find(option.name) : std::nullopt;
    return found && found->is_ambient;
  };
  const auto token = method == "token" ? reader.find("token") : std::nullopt;
  if ((token && !token->is_ambient) || std::ranges::none_of(kVaultOptions, is_ambient)) return;
  const auto url = reader.find("url");
  const auto proxy = reader.find("proxies");
  const std::string its_address = reader.ambient("url").value_or(environment("VAULT_ADDR").value_or(""));
  if ((!url || net::same_address(url->text, its_address)) && (!proxy || proxy->is_ambient)) return;
  throw Error(
      {.summary = "the credentials of the environment or ansible.cfg are not for the address that this lookup names",
       .hint = "set ANSIBLE_HASHI_VAULT_ADDR to it as well, or give the lookup its own credentials",
       .cause = Cause::kUnavailable});
}

void add_login(const VaultOptionReader& reader, const std::string& method, Table& connection) {
  if (method == "none") return connection.set("token", Object::view(""));
  for (const auto& [of_method, needed] : {std::pair("approle", "role_id"), {"jwt", "jwt"}}) {
    if (method != of_method || connection.find(needed) != nullptr) continue;
    throw_unserved_option(fmt::format(
        "the auth_method {} needs `{}`; without auth_method, inlay logs in as inlay.hcl says", method, needed));
  }
  if (method != "token") return connection.set("auth", Object::text(method));
  const auto folder = reader.find("token_path");
  const auto file = reader.find("token_file");
  if (connection.find("token") != nullptr || (!folder && !file)) return;
  const std::string path = path_from(folder ? folder->text : "~", file ? file->text : ".vault-token");
  connection.set("auth", Object::view("token_file"));
  connection.set("token_file", Object::text(secrets::expand_path(path)));
}

}  // namespace

Builtins vault_lookups() { return kVaultLookups; }

void check_vault_options(const Table& options, std::vector<std::string_view> own) {
  for (const VaultOption& option : kVaultOptions) {
    if (std::ranges::count(own, option.name) == 0) own.push_back(option.name);
  }
  check_options(options, own);
}

Object vault_connection(const BuiltinCall& call, const Table& options) {
  const VaultOptionReader reader(call, options);
  const std::string method = auth_method_of(reader, options);
  check_ambient_credentials(reader, method);
  Table connection;
  for (const VaultOption& option : kVaultOptions) {
    if (option.key.empty() || !serves(option, method)) continue;
    if (const auto found = reader.find(option.name)) connection.set(option.key, Object::text(found->text));
  }
  if (const auto validates = reader.find("validate_certs")) {
    Table written;
    written.set("validate_certs", Object::text(validates->text));
    connection.set("tls_skip_verify", Object::boolean(!option_is_on(written, "validate_certs")));
  }
  add_login(reader, method, connection);
  return Object::dict(std::move(connection));
}

}  // namespace inlay::jinja
