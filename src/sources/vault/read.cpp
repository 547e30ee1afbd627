// `vault()`, the list of names that a Go template can ask for, and how a Nomad template reads from Vault. The raw view
// of a secret is Vault's reply without `request_id`. In consul-template's spelling, a path that may create a credential
// is not read, and its answer is `true`.
#include <algorithm>

#include "base/strings.h"
#include "formats/go/go.h"
#include "formats/json.h"
#include "sources/cluster_read.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "sources/vault/internal.h"
#include "typing/typing.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// Whether `path` is like one that PKI serves to everybody: `MOUNT/cert/SERIAL` or `MOUNT/issuer/NAME/json`.
bool is_certificate_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, "/");
  const size_t count = parts.size();
  return (count > 2 && parts[count - 2] == "cert") ||
         (count > 3 && parts[count - 3] == "issuer" && parts.back() == "json");
}

/// Whether a GET of `path` only reads. In other engines it may create a credential, which a plan or a retry must not
/// do.
bool only_reads(const Mount& mount, std::string_view path) {
  return mount.is_kv() || path.substr(std::min(mount.path.size(), path.size())).starts_with("static-cred");
}

/// Reads secrets through one Vault client.
class VaultReader {
 public:
  VaultReader(ServiceClient& client, const CallConnection& connection)
      : vault_(client.as<VaultCluster>().server(connection).vault),
        mounts_(client.as<VaultCluster>().server(connection).mounts) {}

  std::vector<resolve::Result> fetch(References references) {
    mounts_.discover(vault_, references);
    std::vector<resolve::Result> results = exchange(
        vault_.http(), references, [&](const Reference& reference) { return ask(reference); },
        [&](const Reference& reference, const net::HttpResponse& response) { return interpret(reference, response); });
    for (size_t i = 0; i < references.size(); ++i) {
      if (references[i].spelling == PathSpelling::kConsulTemplate && may_create(references[i]))
        results[i] = resolve::SourceAnswer{Value::boolean(true)};
    }
    return results;
  }

  std::vector<resolve::Result> list(std::span<const Reference> folders) {
    mounts_.discover(vault_, folders);
    const auto ask_names = [&](const Reference& folder) {
      return vault_.request("GET", mount_of({.path = folder.path + "/"}).list_path(folder.path), {},
                            {{"list", "true"}});
    };
    return exchange(vault_.http(), folders, ask_names,
                    [&](const Reference& folder, const net::HttpResponse& response) -> resolve::SourceAnswer {
                      const Value errors =
                          response.status == 404 ? formats::parse_json(response.body)["errors"] : Value();
                      if (errors.is_seq() && errors.items().empty()) return {errors};
                      return {list_of_texts(texts_or_none(vault_.reply_in(response, folder.path)["data"]["keys"]))};
                    });
  }

  std::vector<resolve::ReadPermission> check(References references) {
    mounts_.discover(vault_, references);
    std::vector<Capability> needed;
    for (const Reference& reference : references) {
      const Mount* found = mounts_.find(reference.path + "/");
      const Mount mount = found != nullptr ? *found : Mount();
      const bool is_list = reference.source == kVaultListKind.function.name();
      needed.push_back(is_list ? Capability{mount.list_path(reference.path), "list"}
                               : Capability{mount.api_path(reference.path, reference.spelling), "read"});
    }
    std::vector<resolve::ReadPermission> verdicts = check_capabilities(vault_, needed);
    for (size_t i = 0; i < references.size(); ++i) {
      if (is_public(references[i]) && vault_.http().send(vault_.anonymous_request(references[i].path)).status != 403) {
        verdicts[i] = {resolve::ReadPermission::Verdict::kAllowed};
      } else if (mounts_.find(references[i].path + "/") == nullptr) {
        verdicts[i] = {resolve::ReadPermission::Verdict::kDenied, "the token may use no mount that holds it"};
      }
    }
    return verdicts;
  }

 private:
  /// Vault hides a PKI mount from a token that has no rule for it, and serves its certificates all the same.
  bool is_public(const Reference& reference) const {
    const Mount* mount = mounts_.find(reference.path);
    return is_certificate_path(reference.path) && (mount == nullptr || mount->type == "pki");
  }

  bool may_create(const Reference& reference) const {
    const Mount* mount = mounts_.find(reference.path);
    return mount != nullptr && !only_reads(*mount, reference.path) && !is_public(reference);
  }

  const Mount& mount_of(const Reference& reference) const {
    if (const Mount* mount = mounts_.find(reference.path)) return *mount;
    Diagnostic denial = vault_.failure({.status = 403}, reference.path);
    if (vault_.has_token()) denial.detail += ", or nothing is mounted there: Vault does not say which";
    throw Error(std::move(denial));
  }

  net::HttpRequest ask(const Reference& reference) {
    const std::string version = parameter(reference, "version");
    if (is_public(reference) && version.empty()) return vault_.anonymous_request(reference.path);
    const Mount& mount = mount_of(reference);
    if (may_create(reference)) {
      throw Error({.summary = "vault() reads stored secrets, and this path may create one",
                   .detail = fmt::format("{} is in a {} engine", reference.path, mount.type),
                   .hint = "use vault_issue(PATH), which asks once and looks after the lease"});
    }
    if (reference.path.size() <= mount.path.size()) {
      throw Error({.summary = "the path names a mount, not a secret in it",
                   .detail = reference.path,
                   .hint = "add the secret's name, as in secret/web"});
    }
    if (!version.empty() && !mount.versioned) {
      throw Error({.summary = "this secret has no versions",
                   .detail = fmt::format("{} is not a KV v2 mount", mount.path),
                   .hint = "leave the version option out"});
    }
    return vault_.request("GET", mount.api_path(reference.path, reference.spelling), {}, {{"version", version}});
  }

  resolve::SourceAnswer interpret(const Reference& reference, const net::HttpResponse& response) const {
    const Mount mount = is_public(reference) && response.status != 403 ? Mount{.type = "pki"} : mount_of(reference);
    const std::string path = mount.api_path(reference.path, reference.spelling);
    if (response.status == 404) {
      vault_.note_granted(path);
      throw Error(absence(path, parameter(reference, "version"), response));
    }
    const Value reply = vault_.reply_in(response, path);
    const Value& data = reply["data"];
    const Value& fields = mount.versioned && path.starts_with(mount.path + "data/") ? data["data"] : data;
    if (!fields.is_map()) throw Error({.summary = "it holds no secret"});
    // The id differs at each read, so with it every poll would look like a change.
    std::vector<Entry> raw(reply.entries().begin(), reply.entries().end());
    std::erase_if(raw, [](const Entry& entry) { return entry.key == "request_id"; });
    // Under `delete_version_after` KV's record of a password ends, but the password does not.
    return {fields, mount.is_kv() ? std::nullopt : lease_of(reply), Value::map(std::move(raw))};
  }

  Diagnostic absence(const std::string& path, const std::string& version, const net::HttpResponse& response) const {
    const Value reply = formats::parse_json(response.body);
    if (const Value& metadata = reply["data"]["metadata"]; metadata.is_map()) {
      const std::string what = fmt::format("version {} of {}", metadata["version"].as_integer(), path);
      if (metadata["destroyed"].as_bool()) {
        return absent_at(vault_.http(), "the Vault secret was destroyed", what,
                         "write a new version with 'vault kv put'");
      }
      return absent_at(vault_.http(), "the Vault secret was deleted", what,
                       "restore it with 'vault kv undelete', or write a new version");
    }
    // Any other 404 is about the route, or comes from something in between.
    if (!reply["errors"].is_seq() || !reply["errors"].items().empty()) return vault_.failure(response, path);
    return absent_at(vault_.http(), "no such secret in Vault",
                     fmt::format("{}{} does not exist", version.empty() ? "" : "version " + version + " of ", path),
                     "check the path, or write the secret with 'vault kv put'");
  }

  VaultClient& vault_;
  Mounts& mounts_;
};

/// Has `answer` deal with the references of each connection together, and gives its results in their order.
template <typename Result, typename Answer>
std::vector<Result> by_connection(References references, const Answer& answer) {
  std::map<CallConnection, std::vector<size_t>> groups;
  for (size_t i = 0; i < references.size(); ++i) groups[references[i].connection].push_back(i);
  std::vector<Result> results(references.size());
  for (const auto& [connection, positions] : groups) {
    std::vector<Reference> group;
    group.reserve(positions.size());
    for (const size_t position : positions) group.push_back(references[position]);
    std::vector<Result> answers = answer(group);
    for (size_t i = 0; i < positions.size(); ++i) results[positions[i]] = std::move(answers[i]);
  }
  return results;
}

std::vector<resolve::Result> fetch_secrets(ServiceClient& client, References references) {
  return by_connection<resolve::Result>(references, [&](References group) {
    try {
      return VaultReader(client, group.front().connection).fetch(group);
    } catch (const Error& error) {
      return std::vector<resolve::Result>(group.size(), resolve::unavailable(error));
    }
  });
}

std::vector<resolve::ReadPermission> check_secrets(ServiceClient& client, References references) {
  return by_connection<resolve::ReadPermission>(
      references, [&](References group) { return VaultReader(client, group.front().connection).check(group); });
}

/// A KV v2 path means the same with and without its `data/`.
std::string without_data(std::string key) {
  if (const size_t at = key.find("/data/"); at != std::string::npos) key.erase(at, std::string_view("/data").size());
  return key;
}

Value vault(const call::Call& call) {
  const Reference reference = make_reference(call, kVaultKind, path_argument(call));
  check_connection(reference.connection);
  if (reference.connection.contains("address") && reference.cluster != kDefaultCluster) {
    throw Error({.summary = "a call names both a cluster and an address",
                 .where = call.where(call.size() - 1),
                 .hint = "leave one of them out"});
  }
  return read_field(call, reference);
}

constexpr OptionRow kVaultOptions[] = {{"version", OptionRow::Type::kCount, "0"},
                                       kClusterOption,
                                       {"connection", OptionRow::Type::kConnection},
                                       kWatchOption};

std::string scalar_param(const Placeholder& hole, const Value& value) {
  if (!value.is_text() && !value.is_number() && !value.is_bool())
    refuse_cluster_read(hole, "a Nomad template passes only strings, numbers, bools and lists of them to Vault");
  return typing::convert(value, Type::string()).as_text();
}

std::string vault_call(const Placeholder& hole) {
  if (!hole.reference.connection.empty())
    refuse_cluster_read(hole, "a Nomad template reads its task's Vault, with the task's token");
  const std::string path = plain_name(hole, hole.reference.path, "?#%");
  if (hole.reference.effect == Effect::kRead) return "secret " + quoted_with_option(hole, path, "?version=", "version");
  std::string call = "secret " + formats::go::quoted(path);
  for (const auto& [name, json] : hole.reference.params) {
    const Value value = formats::parse_json(json);
    std::vector<std::string> parts;
    for (const Value& part : value.is_seq() ? value.items() : std::span(&value, 1)) {
      parts.push_back(scalar_param(hole, part));
    }
    call += " " + formats::go::quoted(plain_name(hole, name, "=") + "=" + join(parts, ","));
  }
  return call;
}

}  // namespace

/// A mock file cannot tell the KV version, so the reply is that of version 2 if the path or its key has `/data/` in it.
resolve::SourceAnswer mock_vault_reply(const Reference& reference, const std::string& key, const Value& fields) {
  static const Value reply = formats::parse_json(
      R"({"lease_id": "", "renewable": false, "lease_duration": 0, "wrap_info": null, "warnings": null, "auth": null})");
  static const Value metadata = formats::parse_json(
      R"({"created_time": "2000-01-01T00:00:00Z", "custom_metadata": null, "deletion_time": "", "destroyed": false})");
  Value data = fields;
  if (reference.effect == Effect::kRead && (key + " " + reference.path).find("/data/") != std::string::npos) {
    const Value version = Value::integer(number_from<int64_t>(parameter(reference, "version")).value_or(1));
    data = Value::map({{"data", fields}, {"metadata", with_entry(metadata, "version", version)}});
  }
  return {.value = fields, .raw = with_entry(reply, "data", data)};
}

const Kind kVaultListKind = {
    .function = unlisted_function("vault_list(path: string) -> any"),
    .service = &kVaultService,
    .fetch = [](ServiceClient& client, References folders) { return VaultReader(client, {}).list(folders); },
    .check = check_secrets,
    .mock = {.shape = AnswerShape::kAny,
             .example = [](const std::string& /*path*/) { return std::string(R"(["stand-in"])"); }},
    .heading = "",
    .shares_connections = true};

const Kind kVaultKind = {
    .function = {.signature = "vault(path: string, field?: string | object, options?: object) -> any",
                 .doc =
                     "A field of a Vault secret, or all its fields. KV v1 or v2, with or without `data/` in the path. "
                     "Options: `version`, `cluster`, `connection`, `watch`.",
                 .example = {R"(vault("secret/web", "password"))"},
                 .run = vault,
                 .marking = call::Marking::kSecretAnswer,
                 .known_as = "secret"},
    .service = &kVaultService,
    .options = kVaultOptions,
    .fetch = fetch_secrets,
    .check = check_secrets,
    .cluster_read = read_vault_in_cluster,
    .mock = {AnswerShape::kFields, mock_vault_reply, without_data},
};

TemplateActions read_vault_in_cluster(const std::string& variable, const Placeholder& hole) {
  expect_field(hole);
  std::string keys;
  for (const std::string& key : hole.path) {
    // Only an issued answer is known to hold lists, such as a certificate's chain.
    const auto index =
        !keys.empty() && hole.reference.effect == Effect::kIssue ? number_from<size_t>(key) : std::nullopt;
    keys += " " + (index ? std::to_string(*index) : formats::go::quoted(key));
  }
  TemplateActions actions = {"with " + vault_call(hole), "$v := .Data"};
  if (hole.reference.effect == Effect::kRead) {
    // The submitter cannot ask which KV version a mount has, so the answer has to tell.
    actions.insert(actions.end(), {R"(if and (eq .LeaseDuration 0) (sprig_kindIs "map" (index $v "metadata")))",
                                   "$v = $v.data", "end"});
  }
  actions.insert(
      actions.end(),
      {"$v = index $v" + keys, R"(if eq (sprig_kindOf $v) "string" "bool")", variable + " = print $v", "else",
       fail_action(fmt::format("{} has no string, number or bool named {}", hole.reference.path, join(hole.path, "."))),
       "end", "end"});
  return actions;
}

}  // namespace inlay::sources
