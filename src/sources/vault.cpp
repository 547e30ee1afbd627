#include "formats/json.h"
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

/// Whether it is like a path that PKI serves to everybody: `MOUNT/cert/SERIAL` or `MOUNT/issuer/NAME/json`.
bool is_certificate_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, "/");
  const size_t count = parts.size();
  return (count > 2 && parts[count - 2] == "cert") ||
         (count > 3 && parts[count - 3] == "issuer" && parts.back() == "json");
}

/// Elsewhere a GET may create a credential, which a plan or a retry must not do.
bool only_reads(const Mount& mount, std::string_view path) {
  return is_kv(mount) || path.substr(std::min(mount.path.size(), path.size())).starts_with("static-cred");
}

/// Reads through one client.
class VaultReader {
 public:
  explicit VaultReader(VaultClient& vault) : vault_(vault) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) {
    mounts_.discover(vault_, references);
    return exchange(
        vault_.http(), references, [&](const Reference& reference) { return ask(reference); },
        [&](const Reference& reference, const net::Response& response) { return interpret(reference, response); });
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) {
    mounts_.discover(vault_, references);
    std::vector<Capability> needed;
    for (const Reference& reference : references) {
      const Mount* mount = mounts_.find(reference.path);
      needed.push_back({mount != nullptr ? mount->api_path(reference.path) : reference.path, "read"});
    }
    std::vector<resolve::Access> verdicts = check_capabilities(vault_, needed);
    for (size_t i = 0; i < references.size(); ++i) {
      if (is_public(references[i]) && vault_.http().send(vault_.anonymous_request(references[i].path)).status != 403) {
        verdicts[i] = {resolve::Access::Verdict::kAllowed};
      } else if (mounts_.find(references[i].path) == nullptr) {
        verdicts[i] = {resolve::Access::Verdict::kDenied, "the token may use no mount that holds it"};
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

  const Mount& mount_of(const Reference& reference) const {
    if (const Mount* mount = mounts_.find(reference.path)) return *mount;
    Diagnostic denial = vault_.failure({.status = 403}, reference.path);
    if (vault_.has_token()) denial.detail += ", or nothing is mounted there: Vault does not say which";
    throw Error(std::move(denial));
  }

  net::Request ask(const Reference& reference) {
    const std::string version = parameter(reference, "version");
    if (is_public(reference) && version.empty()) return vault_.anonymous_request(reference.path);
    const Mount& mount = mount_of(reference);
    if (!only_reads(mount, reference.path) && !is_public(reference)) {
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
    return vault_.request("GET", mount.api_path(reference.path), {}, {{"version", version}});
  }

  resolve::Answer interpret(const Reference& reference, const net::Response& response) const {
    const Mount mount = is_public(reference) && response.status != 403 ? Mount{.type = "pki"} : mount_of(reference);
    const std::string path = mount.api_path(reference.path);
    if (response.status == 404) {
      vault_.note_granted(path);
      throw Error(absence(path, parameter(reference, "version"), response));
    }
    const Value reply = vault_.reply_in(response, path);
    const Value& data = reply["data"];
    const Value& fields = mount.versioned ? data["data"] : data;
    if (!fields.is_map()) throw Error({.summary = "it holds no secret"});
    // Under `delete_version_after` KV's record of a password ends, but the password does not.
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

class VaultSource final : public resolve::Source {
 public:
  VaultSource(Services& services, const std::string& cluster) : services_(services), cluster_(cluster) {
    readers_.try_emplace({}, services.vault(cluster));
  }

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    return by_connection<resolve::Result>(references, [&](std::span<const Reference> group) {
      try {
        return reader_of(group.front()).fetch(group);
      } catch (const Error& error) {
        return std::vector<resolve::Result>(group.size(), unavailable(error));
      }
    });
  }

  std::vector<resolve::Access> check(std::span<const Reference> references) override {
    return by_connection<resolve::Access>(
        references, [&](std::span<const Reference> group) { return reader_of(group.front()).check(group); });
  }

 private:
  /// Has `answer` deal with the references of each connection together, and gives its results in their order.
  template <typename Result, typename Answer>
  static std::vector<Result> by_connection(std::span<const Reference> references, const Answer& answer) {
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

  VaultReader& reader_of(const Reference& reference) {
    if (const auto known = readers_.find(reference.connection); known != readers_.end()) return known->second;
    return readers_.try_emplace(reference.connection, services_.vault(cluster_, reference.connection)).first->second;
  }

  Services& services_;
  std::string cluster_;
  std::map<CallConnection, VaultReader> readers_;
};

Value vault(const call::Call& call) {
  const Options options(call, {"version", "cluster", "connection", "watch"});
  return read_field(call, options.reference("vault", path_argument(call)));
}

}  // namespace

Kind vault_kind() {
  return {{.signature = "vault(path: string, field?: string | object, options?: object) -> any",
           .doc = "A field of a Vault secret, or all its fields. KV v1 or v2, with or without `data/` in the path. "
                  "Options: `version`, `cluster`, `connection`, `watch`.",
           .example = {R"(vault("secret/web", "password"))"},
           .run = vault,
           .marking = call::Marking::kSecretAnswer},
          Shape::kFields,
          open<VaultSource>};
}

}  // namespace inlay::sources
