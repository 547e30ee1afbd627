// AWS's chain of credentials, in the order of the `aws` program.
#include "base/strings.h"
#include "sources/aws/internal.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

CredentialCache<AwsKeys>& found_aws_keys() {
  static CredentialCache<AwsKeys> cache;
  return cache;
}

/// Gives nothing if neither half of a key is there.
std::optional<AwsKeys> if_given(AwsKeys keys) {
  if (keys.key_id.empty() && keys.secret.empty()) return std::nullopt;
  if (keys.key_id.empty() || keys.secret.empty())
    refuse_credential_source(keys.identity, "it needs both the id of an access key and its secret");
  return keys;
}

/// A program names the session token `SessionToken`, and a metadata service names it `Token`.
AwsKeys keys_in_json(const std::string& identity, const Value& object) {
  return {.key_id = needed_text(identity, object, "AccessKeyId"),
          .secret = needed_text(identity, object, "SecretAccessKey"),
          .session_token = first_given({text_or_empty(object["SessionToken"]), text_or_empty(object["Token"])}),
          .identity = identity,
          .ends = end_at_rfc3339(text_or_empty(object["Expiration"]))};
}

/// The program may ask the user to log in, so it runs once, however many roles and regions start from its profile.
AwsKeys keys_of_program(const std::string& identity, const std::vector<std::string>& argv) {
  return found_aws_keys().get(identity, [&] {
    const Value printed = credential_json(identity, run_credential_program(identity, {.argv = argv}));
    if (!printed["Version"].is_integer() || printed["Version"].as_integer() != 1)
      refuse_credential_source(identity, "its program does not print \"Version\": 1");
    return keys_in_json(identity, printed);
  });
}

/// The metadata service of EC2 limits its rate, and answers so while it starts.
bool is_busy_instance(const net::HttpResponse& response) {
  return response.header("server") == "EC2ws" && (response.status == 429 || response.status >= 500);
}

/// One search for keys. It notes each place that has none.
class AwsChain {
 public:
  explicit AwsChain(const AwsAccess& access) : access_(access), profiles_(access.profile) {}

  AwsKeys find() {
    if (std::optional<AwsKeys> keys = if_given(access_.keys)) return *keys;
    std::optional<AwsKeys> keys = access_.profile.empty() ? from_environment() : std::nullopt;
    if (!keys) keys = from_profile(profiles_.chosen());
    if (!keys) keys = from_container();
    if (!keys) keys = from_instance();
    if (keys) return *keys;
    refuse_without_credentials(
        "AWS", tried_, "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this machine a role");
  }

 private:
  std::nullopt_t none(std::string place_and_outcome) {
    tried_.push_back(std::move(place_and_outcome));
    return std::nullopt;
  }

  std::optional<AwsKeys> from_environment() {
    std::optional<AwsKeys> keys = if_given({.key_id = variable_text("AWS_ACCESS_KEY_ID"),
                                            .secret = variable_text("AWS_SECRET_ACCESS_KEY"),
                                            .session_token = variable_text("AWS_SESSION_TOKEN"),
                                            .identity = "the key of AWS_ACCESS_KEY_ID"});
    return keys ? keys : none("AWS_ACCESS_KEY_ID: not set");
  }

  std::optional<AwsKeys> from_profile(const std::string& name) {
    const std::string identity = fmt::format("the profile \"{}\"", name);
    const auto has = [&](const char* key) { return !profiles_.get(name, key).empty(); };
    const auto by_aws_program = [&] {
      return keys_of_program(identity, {"aws", "configure", "export-credentials", "--profile=" + name});
    };
    if (std::ranges::count(visited_, name) > 0)
      refuse_credential_source(identity, "its source_profile leads back to it");
    visited_.push_back(name);

    if (has("role_arn") && !has("web_identity_token_file")) {
      if (has("mfa_serial")) return by_aws_program();
      const AwsKeys caller = caller_of_role(name, identity);
      return TokenService(profiles_, access_).assume_role(role_of(name), caller);
    }
    if (std::optional<AwsKeys> keys = from_web_identity(name)) return keys;
    if (has("sso_session") || has("sso_start_url")) return by_aws_program();
    if (profiles_.has_keys_in_credentials_file(name)) return saved_keys(name);
    if (has("login_session")) return by_aws_program();
    if (has("credential_process"))
      return keys_of_program(identity, split_command(profiles_.get(name, "credential_process")));
    if (std::optional<AwsKeys> keys = saved_keys(name)) return keys;
    return none(identity + (profiles_.has(name) ? ": it has no credentials" : ": there is none"));
  }

  std::optional<AwsKeys> saved_keys(const std::string& name) const {
    return if_given({.key_id = profiles_.get(name, "aws_access_key_id"),
                     .secret = profiles_.get(name, "aws_secret_access_key"),
                     .session_token = profiles_.get(name, "aws_session_token"),
                     .identity = fmt::format("the profile \"{}\"", name)});
  }

  AwsRole role_of(const std::string& name) const {
    return {profiles_.get(name, "role_arn"), profiles_.get(name, "role_session_name"),
            profiles_.get(name, "external_id"), profiles_.get(name, "duration_seconds")};
  }

  /// Gives the keys with which the profile `name` assumes its role. A source's own keys beat its role, so that a
  /// profile can be its own source.
  AwsKeys caller_of_role(const std::string& name, const std::string& identity) {
    const std::string profile = profiles_.get(name, "source_profile");
    const std::string source = ascii_lower(profiles_.get(name, "credential_source"));
    if (profile.empty() == source.empty())
      refuse_credential_source(identity, "its role_arn needs either source_profile or credential_source");
    std::optional<AwsKeys> keys;
    if (!profile.empty()) {
      keys = saved_keys(profile);
      if (!keys) keys = from_profile(profile);
    } else if (source == "environment") {
      keys = from_environment();
    } else if (source == "ecscontainer") {
      keys = from_container();
    } else if (source == "ec2instancemetadata") {
      keys = from_instance();
    } else {
      refuse_credential_source(identity,
                               "its credential_source is not Environment, EcsContainer or Ec2InstanceMetadata");
    }
    if (!keys) refuse_credential_source(identity, "its role is to be assumed from " + tried_.back());
    return *keys;
  }

  /// The environment counts only for a profile that no call, file, block or other profile has named.
  std::optional<AwsKeys> from_web_identity(const std::string& name) {
    const bool reads_environment = access_.profile.empty() && visited_.size() == 1;
    const auto setting = [&](const char* variable, const char* key) {
      return first_given({reads_environment ? variable_text(variable) : "", profiles_.get(name, key)});
    };
    const std::string file = setting("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
    if (file.empty()) return reads_environment ? none("AWS_WEB_IDENTITY_TOKEN_FILE: not set") : std::nullopt;
    const AwsRole role{.arn = setting("AWS_ROLE_ARN", "role_arn"),
                       .session_name = setting("AWS_ROLE_SESSION_NAME", "role_session_name"),
                       .duration_seconds = profiles_.get(name, "duration_seconds")};
    if (role.arn.empty()) refuse_credential_source("the web identity of " + file, "it needs AWS_ROLE_ARN or role_arn");
    return TokenService(profiles_, access_).assume_role_with_token(role, file);
  }

  std::optional<AwsKeys> from_container() {
    const std::string identity = "the container's role";
    const std::string url = container_credentials_url(variable_text("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
                                                      variable_text("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    if (url.empty()) return none("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI and _FULL_URI: not set");
    const std::string file = variable_text("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token =
        file.empty() ? variable_text("AWS_CONTAINER_AUTHORIZATION_TOKEN") : credential_file(identity, file);
    const net::HttpRequest request{.headers = {{"Authorization", token}}};
    const std::string reply = ask_credential_source(identity, url, request, metadata_connection("", access_.limits));
    return keys_in_json(identity, credential_json(identity, reply));
  }

  std::optional<AwsKeys> from_instance() {
    if (ascii_lower(variable_text("AWS_EC2_METADATA_DISABLED")) == "true")
      return none("the instance's metadata service: AWS_EC2_METADATA_DISABLED turns it off");
    const std::string address = instance_address();
    net::Client service(metadata_connection(address, access_.limits));
    const net::HttpRequest for_session{
        .method = "PUT", .path = "/latest/api/token", .headers = {{"X-aws-ec2-metadata-token-ttl-seconds", "300"}}};
    net::HttpResponse session = probe_metadata(address, for_session);
    if (is_busy_instance(session)) session = service.send(for_session);
    if (!session.ok()) return none(metadata_outcome(address, session));

    const net::Headers headers = {{"X-aws-ec2-metadata-token", credential(session.body)}};
    const std::string roles_path = "/latest/meta-data/iam/security-credentials/";
    const net::HttpResponse roles = service.send({.path = roles_path, .headers = headers});
    const std::string role = credential(split(roles.body, "\n").front());
    if (!roles.ok() || role.empty()) return none(metadata_outcome(address, roles) + " when asked for a role");

    const std::string identity = "the instance's role";
    const std::string reply = ask_credential_source(identity, address + roles_path + percent_encoded(role, "+=,.@_-"),
                                                    {.headers = headers}, service.connection());
    AwsKeys keys = keys_in_json(identity, credential_json(identity, reply));
    const net::HttpResponse region = service.send({.path = "/latest/meta-data/placement/region", .headers = headers});
    if (region.ok()) keys.region = credential(region.body);
    return keys;
  }

  std::string instance_address() const {
    const std::string& profile = profiles_.chosen();
    const std::string mode = first_given({variable_text("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"),
                                          profiles_.get(profile, "ec2_metadata_service_endpoint_mode")});
    const std::string address = first_given(
        {variable_text("AWS_EC2_METADATA_SERVICE_ENDPOINT"), profiles_.get(profile, "ec2_metadata_service_endpoint"),
         ascii_lower(mode) == "ipv6" ? "http://[fd00:ec2::254]" : "http://169.254.169.254"});
    return std::string(trim_end(address, "/"));
  }

  const AwsAccess& access_;
  AwsProfiles profiles_;
  std::vector<std::string> visited_;
  std::vector<std::string> tried_;
};

}  // namespace

AwsAccess AwsAccess::of(const ServiceSettings& settings, const std::string& prefix) {
  const auto text = [&](const char* key) { return credential(settings.text(prefix + key)); };
  AwsAccess access{.profile = text("profile"),
                   .region = text("region"),
                   .keys = AwsKeys{.key_id = text("access_key"),
                                   .secret = text("secret_key"),
                                   .session_token = text("session_token"),
                                   .identity = "the access_key of the configuration"},
                   .limits = settings.connection};
  if (!access.profile.empty() && !access.keys.key_id.empty())
    refuse_credential_source("the configuration", "it has both a profile and an access_key");
  if (!text("role_arn").empty())
    access.roles.push_back({text("role_arn"), text("role_session_name"), text("external_id")});
  return access;
}

AwsAccess AwsAccess::with(const std::string& other_profile, const std::string& other_region) const {
  AwsAccess changed = other_profile.empty() ? *this : AwsAccess{.profile = other_profile, .limits = limits};
  changed.region = first_given({other_region, region});
  return changed;
}

std::string AwsAccess::region_for(const AwsProfiles& profiles, const AwsKeys& caller) const {
  return first_given({region, profiles.region(), caller.region});
}

std::string AwsAccess::identity_key() const {
  std::string key = fmt::format("{}\n{}\n{}\n{}", profile, keys.key_id, keys.secret, keys.session_token);
  for (const AwsRole& role : roles) key += fmt::format("\n{} {} {}", role.arn, role.session_name, role.external_id);
  return key;
}

AwsKeys aws_keys(const AwsAccess& access) {
  const auto find = [&] {
    if (access.roles.empty()) return AwsChain(access).find();
    AwsAccess before = access;
    before.roles.pop_back();
    const AwsKeys caller = aws_keys(before);
    const AwsProfiles profiles(access.profile);
    return TokenService(profiles, access).assume_role(access.roles.back(), caller);
  };
  return found_aws_keys().get(access.identity_key(), find, access.region);
}

void doubt_aws_keys() { found_aws_keys().doubt(); }

std::string container_credentials_url(const std::string& relative_uri, const std::string& full_uri) {
  if (!relative_uri.empty()) return fmt::format("http://169.254.170.2/{}", trim_start(relative_uri, "/"));
  if (full_uri.empty()) return "";
  constexpr std::string_view kAgents[] = {"169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"};
  const std::optional<net::Url> url = net::Url::parse(full_uri);
  if (url && (url->secure() || url->is_loopback() || std::ranges::count(kAgents, url->host) > 0)) return full_uri;
  refuse_credential_source("AWS_CONTAINER_CREDENTIALS_FULL_URI",
                           "it must have https://, or be loopback or the address of the agent of ECS or EKS");
}

}  // namespace inlay::sources
