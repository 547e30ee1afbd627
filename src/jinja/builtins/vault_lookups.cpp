#include <algorithm>

#include "jinja/builtins/lookups.h"
#include "jinja/builtins/tables.h"
#include "jinja/builtins/vault_options.h"
#include "jinja/interpreter.h"

/// The lookups of the collection `community.hashi_vault`, which read through the source `vault`.
namespace inlay::jinja {
namespace {

/// `path` may end in `?version=N`, which Ansible passes on to Vault.
Slot read_vault(const Call& call, std::string_view path, std::string_view field, const Table& options,
                const Object& connection) {
  constexpr std::string_view kVersionQuery = "?version=";
  const size_t query = path.find(kVersionQuery);
  Arguments arguments{{Object::text(path.substr(0, query))}};
  if (!field.empty()) arguments.positional.emplace_back(Object::text(field));
  if (const Object version = option(options, "version"); !version.is_none() && !version.is_omit()) {
    if (query != std::string_view::npos) throw_unserved_option("the version is given twice");
    arguments.named.set("version", version);
  }
  if (query != std::string_view::npos)
    arguments.named.set("version", Object::text(path.substr(query + kVersionQuery.size())));
  if (!connection.table().empty()) arguments.named.set("connection", connection);
  return call_source(call, "vault", std::move(arguments));
}

/// The `connection` of a lookup that also has the options `own`. It comes first, since an `auth_method` that inlay
/// lacks explains the options that go with it.
Object checked_connection(const Call& call, const Table& options, std::vector<std::string_view> own) {
  Object connection = vault_connection(call, options);
  check_vault_options(options, std::move(own));
  return connection;
}

/// `secret/data/app:password`, or `secret=... option=...`
Slot hashi_vault(const Call& call) {
  return for_each_term(call, [&](const Object& term) -> Slot {
    Table options = call.options();
    std::string secret = take_inline_options(term.as_text(), options);
    if (secret.empty()) secret = str(option(options, "secret"));
    const Object connection = checked_connection(call, options, {"secret", "return_format", "as", "version"});
    for (const std::string_view name : {"return_format", "as"}) {
      const Object format = option(options, name);
      if (!format.is_none() && str(format) != "dict") throw_unserved_option("return_format is dict");
    }
    const std::string_view whole = secret;
    const size_t colon = std::min(whole.rfind(':'), whole.size());
    return read_vault(call, whole.substr(0, colon), whole.substr(std::min(colon + 1, whole.size())), options,
                      connection);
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
    const Object fields = look(read_vault(call, whole, {}, options, connection));
    Object result = dict_of("secret", fields);
    result.as_dict().table.set("data", kVersion == 1 ? fields : dict_of("data", fields));
    return result;
  });
}

Slot vault_read(const Call& call) {
  const Object connection = checked_connection(call, call.options(), {});
  return for_each_term(call, [&](const Object& path) {
    const Object fields = look(read_vault(call, str(path), {}, {}, connection));
    return dict_of("data", path.as_text().find("/data/") != std::string_view::npos ? dict_of("data", fields) : fields);
  });
}

constexpr Builtin kVaultLookups[] = {
    {"hashi_vault(*, **)", hashi_vault},
    {"vault_kv1_get(*, **)", vault_kv_get<1>},
    {"vault_kv2_get(*, **)", vault_kv_get<2>},
    {"vault_read(*, **)", vault_read},
};

}  // namespace

Builtins vault_lookups() { return kVaultLookups; }

}  // namespace inlay::jinja
