#include <algorithm>

#include "jinja/builtins/lookups.h"
#include "jinja/builtins/tables.h"

/// The lookups of the collection `community.hashi_vault`, which read through the source `vault`.
namespace inlay::jinja {
namespace {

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

constexpr Builtin kVaultLookups[] = {
    {"hashi_vault(*, **)", hashi_vault},
    {"vault_kv1_get(*, **)", vault_kv_get<1>},
    {"vault_kv2_get(*, **)", vault_kv_get<2>},
    {"vault_read(*, **)", vault_read},
};

}  // namespace

Builtins vault_lookups() { return kVaultLookups; }

}  // namespace inlay::jinja
