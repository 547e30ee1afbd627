#include "base/calendar.h"
#include "formats/json.h"
#include "formats/time.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/services.h"
#include "sources/source_call.h"
#include "sources/vault_mounts.h"
#include "sources/vault_reply.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

bool is_kv(const Mount& mount) {
  return mount.type == "kv" || mount.type == "generic" || mount.type.ends_with("cubbyhole");
}

/// Elsewhere a GET may create a credential, which a plan or a retry must not do.
bool only_reads(const Mount& mount, std::string_view path) {
  const std::string_view rest = path.substr(std::min(mount.path.size(), path.size()));
  return is_kv(mount) || rest.starts_with("static-cred") || (mount.type == "pki" && rest.starts_with("cert/"));
}

/// A version that Vault will delete by itself, after `delete_version_after`.
std::optional<resolve::Lease> scheduled_deletion(const Value& metadata) {
  const std::optional<formats::Timestamp> time = formats::parse_rfc3339(text_or_empty(metadata["deletion_time"]));
  if (!time) return std::nullopt;
  return resolve::Lease{.ends = moment_after(time->unix_seconds)};
}

class VaultSource final : public resolve::Source {
 public:
  VaultSource(Services& services, const std::string& cluster) : vault_(services.vault(cluster)) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    mounts_.discover(vault_, references);
    return exchange(
        vault_.http(), references, [&](const Reference& reference) { return ask(reference); },
        [&](const Reference& reference, const net::Response& response) { return interpret(reference, response); });
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    mounts_.discover(vault_, references);
    std::vector<Capability> needed;
    for (const Reference& reference : references) {
      const Mount* mount = mounts_.find(reference.path);
      needed.push_back({mount != nullptr ? mount->api_path(reference.path) : reference.path, "read"});
    }
    std::vector<resolve::Access> verdicts = check_capabilities(vault_, needed);
    for (size_t i = 0; i < references.size(); ++i) {
      if (mounts_.find(references[i].path) != nullptr) continue;
      verdicts[i] = {resolve::Access::Verdict::kDenied, "the token may use no mount that holds it"};
    }
    return verdicts;
  }

 private:
  const Mount& mount_of(const Reference& reference) const {
    if (const Mount* mount = mounts_.find(reference.path)) return *mount;
    Diagnostic denial = vault_.failure({.status = 403}, reference.path);
    if (vault_.has_token()) denial.detail += ", or nothing is mounted there: Vault does not say which";
    throw Error(std::move(denial));
  }

  net::Request ask(const Reference& reference) {
    const Mount& mount = mount_of(reference);
    if (!only_reads(mount, reference.path)) {
      throw Error({.summary = "vault() reads stored secrets, and this path may create one",
                   .detail = fmt::format("{} is in a {} engine", reference.path, mount.type),
                   .hint = "use vault_issue(PATH), which asks once and looks after the lease"});
    }
    if (reference.path.size() <= mount.path.size()) {
      throw Error({.summary = "the path names a mount, not a secret in it",
                   .detail = reference.path,
                   .hint = "add the secret's name, as in secret/web"});
    }
    const std::string version = parameter(reference, "version");
    if (!version.empty() && !mount.versioned) {
      throw Error({.summary = "this secret has no versions",
                   .detail = fmt::format("{} is not a KV v2 mount", mount.path),
                   .hint = "leave the version option out"});
    }
    return vault_.request("GET", mount.api_path(reference.path), {}, {{"version", version}});
  }

  resolve::Answer interpret(const Reference& reference, const net::Response& response) const {
    const Mount& mount = mount_of(reference);
    const std::string path = mount.api_path(reference.path);
    if (response.status == 404) throw Error(absence(path, parameter(reference, "version"), response));
    const Value reply = vault_.reply_in(response, path);
    const Value& data = reply["data"];
    const Value& fields = mount.versioned ? data["data"] : data;
    if (!fields.is_map()) throw Error({.summary = "it holds no secret"});
    if (mount.versioned) return {fields, scheduled_deletion(data["metadata"])};
    return {fields, is_kv(mount) ? std::nullopt : lease_of(reply)};
  }

  Diagnostic absence(const std::string& path, const std::string& version, const net::Response& response) const {
    const Value reply = formats::parse_json(response.body);
    const auto absent = [&](Literal summary, const std::string& what, Literal hint) {
      return Diagnostic{
          .summary = summary, .detail = what + " at " + vault_.address(), .hint = hint, .cause = Cause::kAbsent};
    };
    if (const Value& metadata = reply["data"]["metadata"]; metadata.is_map()) {
      const std::string what = fmt::format("version {} of {}", metadata["version"].as_integer(), path);
      return metadata["destroyed"].as_bool()
                 ? absent("the Vault secret was destroyed", what, "write a new version with 'vault kv put'")
                 : absent("the Vault secret was deleted", what,
                          "restore it with 'vault kv undelete', or write a new version");
    }
    // Any other 404 is about the route, or comes from something in between.
    if (!reply["errors"].is_seq() || !reply["errors"].items().empty()) return vault_.failure(response, path);
    return absent("no such secret in Vault",
                  fmt::format("{}{} does not exist", version.empty() ? "" : "version " + version + " of ", path),
                  "check the path, or write the secret with 'vault kv put'");
  }

  VaultClient& vault_;
  Mounts mounts_;
};

Value vault(const functions::Call& call) {
  const Options options(call, {"version", "cluster", "watch"});
  return read_field(call, options.reference("vault", path_argument(call)));
}

}  // namespace

Kind vault_kind() {
  return {{.signature = "vault(path: string, field?: string | object, options?: object) -> any",
           .doc = "A field of a Vault secret, or all its fields. KV v1 or v2, with or without `data/` in the path. "
                  "Options: `version`, `cluster`, `watch`.",
           .example = {R"(vault("secret/web", "password"))"},
           .run = vault,
           .marking = functions::Marking::kSecretAnswer},
          Shape::kFields,
          open<VaultSource>};
}

}  // namespace inlay::sources
