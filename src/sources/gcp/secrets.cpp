// The source of Google Secret Manager, and the role bindings that it needs.

#include "base/strings.h"
#include "sources/exchange.h"
#include "sources/gcp/internal.h"
#include "sources/refs.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// A secret's name in its parts. Those that neither the name nor the call's options give are empty.
struct GoogleSecretName {
  std::string project;
  std::string location;
  std::string secret;
  std::string version;

  /// Throws for a part that is not safe in a URL or a command, and for an option that contradicts the name.
  static GoogleSecretName of(const Reference& reference);

  std::string path(const std::string& usual_project) const {
    return fmt::format("projects/{}{}/secrets/{}/versions/{}", first_given({project, usual_project}),
                       location.empty() ? "" : "/locations/" + location, secret, first_given({version, "latest"}));
  }
};

GoogleSecretName GoogleSecretName::of(const Reference& reference) {
  constexpr std::string_view kForm = "a secret's name, or projects/PROJECT/secrets/NAME[/versions/VERSION]";
  const std::vector<std::string_view> words = split(reference.path, "/");
  GoogleSecretName name;
  size_t next = 0;
  const auto take = [&](std::string_view word, std::string& part) {
    if (next + 1 >= words.size() || words[next] != word || words[next + 1].empty()) return;
    part = words[next + 1];
    next += 2;
  };
  if (words.size() == 1) name.secret = words[next++];
  take("projects", name.project);
  take("locations", name.location);
  take("secrets", name.secret);
  take("versions", name.version);
  if (next != words.size() || name.secret.empty() || !is_alphanumeric_or(name.secret, "_-"))
    refuse_cloud_name(reference.path, kForm);

  for (const auto& [option, part] :
       {std::pair("project", &name.project), {"location", &name.location}, {"version", &name.version}}) {
    const std::string given = parameter(reference, option);
    if (!given.empty() && !part->empty() && given != *part)
      refuse_contradiction(fmt::format("the name has {}, and {} is {}", *part, option, given));
    *part = first_given({*part, given});
    if (!is_alphanumeric_or(*part, "_-.:") || part->starts_with('.'))
      refuse_cloud_name(*part, fmt::format("a {}", option));
  }
  return name;
}

resolve::SourceAnswer secret_in(const GoogleAccount& account, const net::Client& client, const std::string& path,
                                const net::HttpResponse& response) {
  if (!response.ok()) {
    const std::string status = text_or_empty(json_of_failure(response)["error"]["status"]);
    if ((response.status == 404 && status == "NOT_FOUND") || has_version_in_state(response, "DESTROYED"))
      throw Error(absent_in_cloud(client, path, account.identity()));
    throw Error(account.failure(client, response, "secretmanager.versions.access", path));
  }
  const Value payload = json_reply(client, response)["payload"];
  // Google leaves an empty field out, so only the checksum tells an empty secret from a reply that makes no sense.
  const bool is_empty = payload["data"].is_null() && text_or_empty(payload["dataCrc32c"]) == "0";
  const Value bytes = decoded(Value::text(is_empty ? "" : payload["data"].as_text()));
  check_crc32c(client, bytes.as_text(), payload["dataCrc32c"], path);
  return {bytes};
}

std::vector<resolve::Result> read_google_secrets(ServiceClient& client, References references) {
  auto& account = client.as<GoogleAccount>();
  const auto path_of = [&](const Reference& reference) {
    const GoogleSecretName name = GoogleSecretName::of(reference);
    return name.path(name.project.empty() ? account.project() : "");
  };
  const auto address_of = [](const Reference& reference) {
    return google_address("secretmanager", GoogleSecretName::of(reference).location);
  };
  return fetch_in_groups(references, address_of, [&](const std::string& address, References members) {
    net::Client& http = account.http(address);
    return exchange(
        http, members, [&](const Reference& secret) { return account.request(path_of(secret) + ":access"); },
        [&](const Reference& secret, const net::HttpResponse& response) {
          return secret_in(account, http, path_of(secret), response);
        });
  });
}

Value gcp_secret(const call::Call& call) { return call.read(make_reference(call, kGoogleSecretKind, call.text(0))); }

std::string binding_command(const PolicyRequest& request, Reference reference) {
  reference.params.erase("version");
  const GoogleSecretName name = GoogleSecretName::of(reference);
  const std::string project = first_given({name.project, known_setting(request, "project")});
  if (!is_alphanumeric_or(project, "_-.:") || name.secret.starts_with('-')) refuse_cloud_name(project, "a project");
  return fmt::format(
      "gcloud secrets add-iam-policy-binding {}{}{} --member=\"$MEMBER\" --role=roles/secretmanager.secretAccessor\n",
      name.secret, project.empty() ? "" : " --project=" + project,
      name.location.empty() ? "" : " --location=" + name.location);
}

std::string key_binding_command(const std::string& key) {
  return fmt::format(
      "gcloud kms keys add-iam-policy-binding {} --member=\"$MEMBER\" --role=roles/cloudkms.cryptoKeyDecrypter\n",
      kms_key_path(key));
}

constexpr OptionRow kGoogleSecretOptions[] = {
    {"version", OptionRow::Type::kVersion}, {"project"}, {"location"}, kClusterOption};

}  // namespace

const Kind kGoogleSecretKind = {
    .function = {.signature = "gcp_secret(name: string, options?: object) -> string",
                 .doc = "The bytes of a secret of Google Secret Manager. `name` is short, or "
                        "`projects/P/secrets/S[/versions/V]`. Options: `version`, `project`, `location`, `cluster`.",
                 .example = {R"(gcp_secret("db-password"))"},
                 .run = gcp_secret,
                 .marking = call::Marking::kSecretAnswer},
    .service = &kGoogleService,
    .options = kGoogleSecretOptions,
    .fetch = read_google_secrets,
};

PolicyText google_policy(const PolicyRequest& request) {
  return policy_of_commands(
      request, "# Set MEMBER to the reader, such as serviceAccount:EMAIL.\n",
      [&](const Reference& reference) { return binding_command(request, reference); }, key_binding_command);
}

}  // namespace inlay::sources
