#include <algorithm>

#include "jinja/builtins/lookups.h"
#include "jinja/builtins/tables.h"
#include "jinja/builtins/vault_options.h"
#include "jinja/interpreter.h"

/// The lookups of the collection `community.hashi_vault`, which read through the source `vault`.
namespace inlay::jinja {
namespace {

Object dict_of(std::initializer_list<std::pair<std::string_view, Slot>> pairs) {
  Table table;
  for (const auto& [key, value] : pairs) table.set(key, value);
  return Object::dict(std::move(table));
}

/// `path` may end in `?version=N`, which Ansible passes on to Vault.
Slot read_vault(const Call& call, std::string_view path, std::string_view field, const Table& options,
                const Object& connection, AnswerView view = AnswerView::kPlain) {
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
  return call_source(call, "vault", std::move(arguments), view);
}

/// A secret's fields, and Vault's whole reply around them.
struct VaultReply {
  Object fields;
  Table whole;
  /// What KV v2 says of the secret's version. It is None for a path that is not one of KV v2.
  Slot metadata;
};

/// The fields come from the plain view, in which their names are public. Every part keeps its own mark.
VaultReply read_vault_reply(const Call& call, std::string_view path, const Table& options, const Object& connection) {
  VaultReply reply{look(read_vault(call, path, {}, options, connection))};
  reply.whole = look(read_vault(call, path, {}, options, connection, AnswerView::kRaw)).table();
  const Object data = reply.whole.find("data")->unobserved();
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
    VaultReply reply = read_vault_reply(call, whole, options, connection);
    const Object raw = Object::dict(reply.whole);
    const Slot data = *reply.whole.take(Object::view("data"));
    // For KV v1, Ansible calls the rest of the reply the metadata.
    const Slot metadata = kVersion == 1 ? Object::dict(reply.whole) : reply.metadata;
    return dict_of({{"raw", raw}, {"data", data}, {"secret", reply.fields}, {"metadata", metadata}});
  });
}

Slot vault_read(const Call& call) {
  const Object connection = checked_connection(call, call.options(), {});
  return for_each_term(
      call, [&](const Object& path) { return Object::dict(read_vault_reply(call, str(path), {}, connection).whole); });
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
