// Signs the requests to AWS, and reads its replies.
#include <ctime>

#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "formats/time.h"
#include "sources/aws/internal.h"
#include "sources/exchange.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr size_t kMostPages = 100'000;

constexpr std::string_view kThrottled[] = {"ThrottlingException", "Throttling", "TooManyRequestsException",
                                           "RequestLimitExceeded"};
constexpr std::string_view kAbsentNames[] = {"ResourceNotFoundException", "ParameterNotFound",
                                             "ParameterVersionNotFound"};
constexpr std::string_view kBadCredentials[] = {"UnrecognizedClientException",
                                                "InvalidClientTokenId",
                                                "InvalidSignatureException",
                                                "SignatureDoesNotMatch",
                                                "IncompleteSignatureException",
                                                "ExpiredTokenException",
                                                "ExpiredToken",
                                                "RequestExpired"};

std::string sha256_hex(std::string_view bytes) { return crypto::to_hex(crypto::digest(crypto::Hash::kSha256, bytes)); }

std::string with_single_spaces(std::string_view text) {
  std::vector<std::string_view> words = split(text, " ");
  std::erase(words, "");
  return join(words, " ");
}

/// AWS writes a name like `prefix#Name:suffix`. Its status tells nothing.
std::string aws_error_name(const net::HttpResponse& response) {
  const std::string type = first_given({text_or_empty(json_of_failure(response)["__type"]),
                                        response.header("x-amzn-errortype"), xml_text(response.body, "Code")});
  const std::string_view name = std::string_view(type).substr(0, type.find(':'));
  return error_name(name.substr(name.find('#') + 1));
}

bool is_throttling(const net::HttpResponse& response) {
  return !response.ok() && std::ranges::count(kThrottled, aws_error_name(response)) > 0;
}

/// Gives the ARN or the action that follows `words` in a refusal, or an empty text.
std::string name_after(std::string_view message, std::string_view words) {
  constexpr size_t kLongest = 300;
  const std::vector<std::string_view> around = split(message, words);
  if (around.size() < 2) return "";
  const std::string_view name = around[1].substr(0, around[1].find_first_of(" \"<"));
  const bool fits =
      name.size() <= kLongest && name.find(':') != std::string_view::npos && is_alphanumeric_or(name, ":/+=,.@_-");
  return fits ? std::string(name) : "";
}

net::UrlQuery role_form(const char* action, const AwsRole& role) {
  return {{"Action", action},
          {"RoleArn", role.arn},
          {"RoleSessionName", first_given({role.session_name, fmt::format("inlay-{}", std::time(nullptr))})},
          {"ExternalId", role.external_id},
          {"DurationSeconds", role.duration_seconds}};
}

AwsKeys keys_in_xml(const std::string& identity, std::string_view xml) {
  AwsKeys keys{.key_id = xml_text(xml, "AccessKeyId"),
               .secret = xml_text(xml, "SecretAccessKey"),
               .session_token = xml_text(xml, "SessionToken"),
               .identity = identity,
               .ends = end_at_rfc3339(xml_text(xml, "Expiration"))};
  if (keys.key_id.empty() || keys.secret.empty()) refuse_credential_source(identity, "the answer of STS has no keys");
  return keys;
}

std::string required_region(std::string region) {
  if (!region.empty()) return region;
  throw Error({.summary = "no AWS region is set",
               .hint = R"(set AWS_REGION or the profile's region, or give the call { region = "eu-west-1" })",
               .cause = Cause::kUnavailable});
}

}  // namespace

net::Headers with_signature(net::Headers headers, std::string_view body, const SigningScope& scope, const AwsKeys& keys,
                            int64_t unix_seconds) {
  const std::optional<net::Url> url = net::Url::parse(trim_end(scope.address, "/"));
  if (!url) refuse_cloud_name(scope.address, "an endpoint's URL");
  const std::string time = replace_all(replace_all(formats::rfc3339_text({unix_seconds}), "-", ""), ":", "");
  headers["Host"] = url->authority();
  headers["X-Amz-Date"] = time;
  if (!keys.session_token.empty()) headers["X-Amz-Security-Token"] = keys.session_token;

  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : headers) sorted[ascii_lower(name)] = with_single_spaces(value);
  std::string lines;
  std::vector<std::string_view> names;
  for (const auto& [name, value] : sorted) {
    lines += fmt::format("{}:{}\n", name, value);
    names.push_back(name);
  }
  const std::string request = fmt::format("POST\n{}/\n\n{}\n{}\n{}", percent_encoded(url->path, "-._~/"), lines,
                                          join(names, ";"), sha256_hex(body));

  const std::string validity = fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), scope.region, scope.product);
  std::string key = "AWS4" + keys.secret;
  for (const std::string_view part : split(validity, "/")) key = crypto::hmac(crypto::Hash::kSha256, key, part);
  const std::string statement = fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, validity, sha256_hex(request));
  headers["Authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.key_id, validity,
                  join(names, ";"), crypto::to_hex(crypto::hmac(crypto::Hash::kSha256, key, statement)));
  return headers;
}

std::string TokenService::call(std::string_view source, net::UrlQuery form, const AwsKeys& caller) const {
  const std::string region = first_given({access_.region_for(profiles_, caller), "us-east-1"});
  const net::Connection connection = profiles_.connection(kTokenService, region, access_.limits);
  form["Version"] = "2011-06-15";
  net::HttpRequest request = form_request(form);
  request.asks_to_wait = is_throttling;
  if (!caller.key_id.empty()) {
    request.signed_headers = [&, headers = request.headers, body = request.body] {
      return with_signature(headers, body, {connection.address, kTokenService.name, region}, caller,
                            std::time(nullptr));
    };
  }
  const std::string url = fmt::format("{}/", trim_end(connection.address, "/"));
  return ask_credential_source(source, url, std::move(request), connection);
}

AwsKeys TokenService::assume_role(const AwsRole& role, const AwsKeys& caller) const {
  const std::string source = fmt::format("sts:AssumeRole of {} by {}", role.arn, caller.identity);
  AwsKeys keys = keys_in_xml("the role " + role.arn, call(source, role_form("AssumeRole", role), caller));
  keys.region = caller.region;
  return keys;
}

AwsKeys TokenService::assume_role_with_token(const AwsRole& role, const std::string& token_file) const {
  const std::string source = fmt::format("sts:AssumeRoleWithWebIdentity of {}", role.arn);
  net::UrlQuery form = role_form("AssumeRoleWithWebIdentity", role);
  form["WebIdentityToken"] = credential_file(source, token_file);
  return keys_in_xml("the role " + role.arn, call(source, std::move(form), AwsKeys()));
}

std::string TokenService::caller_arn(const AwsKeys& caller) const {
  std::string arn = name_after(call(caller.identity, {{"Action", "GetCallerIdentity"}}, caller), "<Arn>");
  if (arn.empty()) refuse_credential_source(caller.identity, "the answer of STS names no caller");
  return arn;
}

AwsApi::AwsApi(AwsAccess access, const AwsProduct& product)
    : access_(std::move(access)),
      product_(product),
      keys_(aws_keys(access_)),
      profiles_(access_.profile),
      region_(required_region(access_.region_for(profiles_, keys_))),
      http_(profiles_.connection(product, region_, access_.limits)) {}

net::HttpRequest AwsApi::request(std::string_view action, const Value& body) {
  net::HttpRequest request{
      .method = "POST", .path = "/", .body = formats::to_json(body), .asks_to_wait = is_throttling};
  const net::Headers headers = {{"Content-Type", "application/x-amz-json-1.1"},
                                {"X-Amz-Target", fmt::format("{}.{}", product_.target, action)}};
  request.signed_headers = [this, headers, json = request.body] {
    keys_ = aws_keys(access_);
    return with_signature(headers, json, {http_.address(), product_.name, region_}, keys_, std::time(nullptr));
  };
  return request;
}

Value AwsApi::reply_in(const net::HttpResponse& response, std::string_view action, const std::string& subject) const {
  if (!response.ok()) throw Error(failure(response, action, subject));
  return json_reply(http_, response);
}

Diagnostic AwsApi::absent(const std::string& subject) const {
  return absent_in_cloud(http_, fmt::format("{} in {}", subject, region_), keys_.identity);
}

Diagnostic AwsApi::failure(const net::HttpResponse& response, std::string_view action,
                           const std::string& subject) const {
  CloudFailure failed{.cloud = "AWS",
                      .client = http_,
                      .response = response,
                      .code = aws_error_name(response),
                      .subject = fmt::format("{} in {}", subject, region_),
                      .identity = keys_.identity};
  const bool reads_one = action == "GetSecretValue" || action == "GetParameter";
  if (reads_one && std::ranges::count(kAbsentNames, failed.code) > 0) return absent(subject);
  if (reads_one && failed.code == "InvalidRequestException" &&
      (body_has(response, "marked for deletion") || body_has(response, "marked deleted"))) {
    return absent_at(http_, "the secret is marked for deletion", failed.subject + " cannot be read",
                     "restore it with 'aws secretsmanager restore-secret'");
  }
  if (std::ranges::count(kBadCredentials, failed.code) > 0) {
    doubt_aws_keys();
    return failed.not_accepted();
  }
  const bool lacks_key = failed.code == "DecryptionFailure" || body_has(response, "Access to KMS is not allowed");
  if (!failed.code.starts_with("AccessDenied") && !lacks_key) return failed.other();

  const std::string caller = name_after(response.body, "User: ");
  if (caller.starts_with("arn:")) failed.identity = fmt::format("{}, from {}", caller, keys_.identity);
  const std::string permission = first_given({name_after(response.body, "to perform: "),
                                              lacks_key ? "kms:Decrypt" : fmt::format("{}:{}", product_.name, action)});
  if (permission.starts_with("kms:"))
    return failed.denied(permission, "allow that in IAM, and in the key's own policy");
  return failed.denied(permission, "'inlay refs -policy aws FILE' prints the policy that a file needs");
}

std::vector<resolve::Result> AwsApi::list_all(std::string_view action, std::string_view member,
                                              const std::vector<Value>& bodies,
                                              const std::vector<std::string>& subjects) {
  std::vector<resolve::Result> results(bodies.size());
  std::vector<std::vector<Value>> items(bodies.size());
  // The listings that have another page, each with the token that asks for it.
  std::vector<std::pair<size_t, std::string>> open(bodies.size());
  for (size_t i = 0; i < open.size(); ++i) open[i].first = i;

  for (size_t page = 1; !open.empty(); ++page) {
    const std::vector<std::pair<size_t, std::string>> asked = std::exchange(open, {});
    const auto take_page = [&](size_t i, const std::string& token, const Value& reply) {
      std::ranges::copy(reply[member].items(), std::back_inserter(items[i]));
      const std::string next = reply["NextToken"].is_null() ? "" : reply["NextToken"].as_text();
      if (next.empty()) {
        results[i] = resolve::SourceAnswer{Value::seq(std::move(items[i]))};
      } else if (next == token || page == kMostPages) {
        throw Error({.summary = "its pages have no end"});
      } else {
        open.emplace_back(i, next);
      }
    };
    const auto requests = vector_of<net::HttpRequest>(asked, [&](const auto& listing) {
      const auto& [i, token] = listing;
      return request(action, token.empty() ? bodies[i] : with_entry(bodies[i], "NextToken", Value::text(token)));
    });
    http_.send_all(requests, [&](size_t place, const net::HttpResponse& response) {
      const size_t i = asked[place].first;
      try {
        expect_reply(http_, [&] { take_page(i, asked[place].second, reply_in(response, action, subjects[i])); });
      } catch (const Error& error) {
        results[i] = resolve::unavailable(error);
      }
    });
  }
  return results;
}

}  // namespace inlay::sources
