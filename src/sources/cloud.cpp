#include "sources/cloud.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "base/time.h"
#include "base/wide_text.h"
#include "crypto/encoding.h"
#include "crypto/public_key.h"
#include "formats/json.h"
#include "formats/time.h"
#include "sources/exchange.h"
#include "sources/refs.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr Literal kSourceFailed = "the cloud's credentials cannot be obtained";

std::optional<int64_t> seconds_of(const Value& value) {
  return value.is_integer() ? value.as_integer() : number_from<int64_t>(text_or_empty(value));
}

/// OAuth names an error in `error`, Google's services in `error.status`, and STS in XML.
std::string error_name_of_source(const net::HttpResponse& response) {
  const Value error = json_of_failure(response)["error"];
  if (!error.is_null()) return error_name(text_or_empty(error.is_map() ? error["status"] : error));
  return error_name(xml_text(response.body, "Code"));
}

std::string in_brackets_if_given(const std::string& code) { return code.empty() ? "" : " (" + code + ")"; }

Diagnostic with_caller(Diagnostic failure, const std::string& identity) {
  failure.notes.push_back("the caller is " + identity);
  return failure;
}

}  // namespace

CredentialEnd end_in(const Value& seconds) {
  const std::optional<int64_t> count = seconds_of(seconds);
  return count ? CredentialEnd(moment_after(*count, std::chrono::system_clock::now())) : std::nullopt;
}

CredentialEnd end_at(const Value& unix_seconds) {
  const std::optional<int64_t> count = seconds_of(unix_seconds);
  return count ? CredentialEnd(moment_after(*count)) : std::nullopt;
}

CredentialEnd end_at_rfc3339(std::string_view time) {
  const std::optional<formats::Timestamp> parsed = formats::parse_rfc3339(time);
  return parsed ? CredentialEnd(moment_after(parsed->unix_seconds)) : std::nullopt;
}

std::chrono::system_clock::time_point renewal_time(const CredentialEnd& ends) {
  using namespace std::chrono_literals;
  const auto now = std::chrono::system_clock::now();
  if (!ends) return now + 15min;  // A key in a file may have been replaced by then.
  return std::max({*ends - 5min, now + (*ends - now) / 2, now + 1s});
}

std::string variable_text(const char* name) { return credential(environment(name).value_or("")); }

std::string first_given(std::initializer_list<std::string> texts) {
  const auto* found = std::ranges::find_if_not(texts, &std::string::empty);
  return found == texts.end() ? "" : *found;
}

std::string user_home() {
  if (const std::optional<std::string> named = environment("HOME")) return *named;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> room{};
  ::getpwuid_r(::geteuid(), &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

net::Connection limits_of(const net::Connection& connection) {
  return {.timeout = connection.timeout, .max_retries = connection.max_retries};
}

bool names_cloud(const ClusterBlock& block, std::initializer_list<const char*> variables) {
  return block.where("") || std::ranges::any_of(variables, [](const char* name) { return !!environment(name); });
}

void refuse_without_credentials(std::string_view cloud, const std::vector<std::string>& tried, Literal hint) {
  throw Error({.summary = "there are no credentials for the cloud",
               .detail = fmt::format("none were found for {}", cloud),
               .hint = hint,
               .notes = vector_of<std::string>(tried, [](const std::string& place) { return "tried " + place; }),
               .cause = Cause::kUnavailable});
}

void refuse_credential_source(std::string_view source, std::string_view reason) {
  throw Error({.summary = kSourceFailed,
               .detail = fmt::format("{}: {}", source, reason),
               .hint = "mend that source or log in again; inlay turns to no other, which could be another account",
               .cause = Cause::kUnavailable});
}

void from_credential_source(std::string_view source, FunctionRef<void()> obtain) {
  try {
    obtain();
  } catch (const Error& error) {
    const Diagnostic& cause = error.first();
    if (cause.summary.view() == kSourceFailed.view()) throw;
    const std::string particulars = cause.where ? cause.where.place() : cause.detail;
    refuse_credential_source(source, fmt::format("{}{}{}", error.what(), particulars.empty() ? "" : ": ", particulars));
  }
}

std::string needed_text(std::string_view source, const Value& object, std::string_view key) {
  std::string text = text_or_empty(object[key]);
  if (text.empty()) refuse_credential_source(source, fmt::format("it gives no {}", key));
  return text;
}

std::string credential_file(std::string_view source, const std::string& path) {
  std::string content;
  from_credential_source(source, [&] {
    const std::string bytes = read_file(path);
    refuse_wide_text(bytes, path);
    content = credential(bytes);
  });
  if (content.empty()) refuse_credential_source(source, path + " is empty");
  return content;
}

std::string ask_credential_source(std::string_view source, const std::string& url, net::HttpRequest request,
                                  net::Connection connection) {
  const std::optional<net::Url> parts = net::Url::parse(url);
  if (!parts) refuse_credential_source(source, "its address is not a URL");
  connection.address = parts->scheme + "://" + parts->authority();
  connection.has_secret_paths = true;
  request.path = parts->path.empty() ? "/" : parts->path;
  net::Client client(std::move(connection));
  net::HttpResponse response = client.send(request);
  if (response.ok()) return std::move(response.body);
  if (response.status == 0) refuse_credential_source(source, client.address() + " gave no answer: " + response.failure);
  refuse_credential_source(source, fmt::format("{} answered {}{}", client.address(), response.status,
                                               in_brackets_if_given(error_name_of_source(response))));
}

Value credential_json(std::string_view source, std::string_view text) {
  try {
    if (Value object = formats::parse_json(text); object.is_map()) return object;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is reported below
  }
  refuse_credential_source(source, "what it gives is not a JSON object");
}

std::string run_credential_program(std::string_view source, Process process) {
  // The program may tell the user where to log in, and gets long enough for that.
  process.err = Channel::inherit();
  process.timeout = std::chrono::minutes(5);
  // Two programs that ask at one terminal would take each other's answers.
  static std::recursive_mutex terminal;
  std::optional<TurnLock> alone;
  if (::isatty(STDERR_FILENO) != 0) alone.emplace(terminal);
  ProcessResult result;
  from_credential_source(source, [&] { result = run_process(process); });
  if (result.succeeded()) return std::move(result.out);
  const std::string outcome = result.timed_out ? "took too long" : fmt::format("exited with status {}", result.status);
  refuse_credential_source(source, fmt::format("{} {}", process.argv.front(), outcome));
}

net::Connection metadata_connection(std::string address, const net::Connection& limits) {
  return {.address = std::move(address),
          .bypasses_proxy = true,
          .timeout = limits.timeout,
          .max_retries = limits.max_retries};
}

net::HttpResponse probe_metadata(const std::string& address, const net::HttpRequest& request) {
  using namespace std::chrono_literals;
  static std::recursive_mutex mutex;
  static std::map<std::string, std::chrono::steady_clock::time_point> silent_until;
  const TurnLock lock(mutex);
  if (silent_until.contains(address) && std::chrono::steady_clock::now() < silent_until.at(address)) return {};
  net::HttpResponse response =
      net::Client(metadata_connection(address, {.timeout = 1s, .max_retries = 0})).send(request);
  if (response.status == 0) silent_until[address] = std::chrono::steady_clock::now() + 3s;
  return response;
}

std::string metadata_outcome(const std::string& address, const net::HttpResponse& response) {
  return fmt::format("the instance's metadata service at {}: {}", address,
                     response.status == 0 ? "no answer" : fmt::format("it answered {}", response.status));
}

net::HttpRequest form_request(const net::UrlQuery& fields) {
  return {.method = "POST",
          .headers = net::Headers{{"Content-Type", "application/x-www-form-urlencoded"}},
          .body = net::query_text(fields).substr(1)};
}

Value object_of_texts(std::initializer_list<std::pair<const char*, std::string>> members) {
  std::vector<Entry> entries;
  for (const auto& [name, text] : members) {
    if (!text.empty()) entries.push_back({name, Value::text(text)});
  }
  return Value::map(std::move(entries));
}

std::string to_base64url(std::string_view bytes) {
  return replace_all(replace_all(crypto::to_base64(bytes, crypto::Padding::kUnpadded), "+", "-"), "/", "_");
}

std::optional<std::string> from_base64url(std::string_view text) {
  return crypto::from_base64(replace_all(replace_all(trim_end(text, "="), "-", "+"), "_", "/"),
                             crypto::Padding::kUnpadded);
}

std::string signed_jwt(std::string_view source, const Value& header, const Value& claims,
                       std::string_view private_key) {
  const Value whole_header = with_entry(with_entry(header, "alg", Value::text("RS256")), "typ", Value::text("JWT"));
  const std::string text = to_base64url(formats::to_json(whole_header)) + "." + to_base64url(formats::to_json(claims));
  const std::optional<std::string> signature = crypto::rsa_sign_pkcs1(private_key, text);
  if (!signature) refuse_credential_source(source, "it holds no RSA private key in PEM without a passphrase");
  return text + "." + to_base64url(*signature);
}

std::string bytes_in_reply(const net::Client& client, const Value& reply, std::string_view name) {
  std::string bytes;
  expect_reply(client, [&] { bytes = decoded(Value::text(reply[name].as_text())).as_text(); });
  return bytes;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> around = split(xml, fmt::format("<{}>", name));
  return around.size() > 1 ? std::string(trim(around[1].substr(0, around[1].find('<')))) : "";
}

Value json_of_failure(const net::HttpResponse& response) {
  if (!trim_start(response.body).starts_with('{')) return {};
  try {
    return formats::parse_json(response.body);
  } catch (const Error&) {
    return {};
  }
}

std::string error_name(std::string_view code) {
  constexpr size_t kLongest = 60;
  const bool fits =
      code.size() <= kLongest && std::ranges::all_of(code, [](char c) { return is_letter(c) || c == '_'; });
  return fits ? std::string(code) : "";
}

Diagnostic absent_in_cloud(const net::Client& client, const std::string& subject, const std::string& identity) {
  return with_caller(absent_at(client, "the cloud has no such secret", subject + " does not exist",
                               "check its name and version, and the account and the region that are read"),
                     identity);
}

Diagnostic CloudFailure::denied(std::string_view permission, Literal hint) const {
  const std::string detail = fmt::format("{} is needed for {}", permission, subject);
  return with_caller(unavailable_at(client, "the cloud denies permission", detail, hint), identity);
}

Diagnostic CloudFailure::not_accepted() const {
  const std::string detail = fmt::format("{} answered {}{}", cloud, response.status, in_brackets_if_given(code));
  return with_caller(unavailable_at(client, "the cloud does not accept the credentials", detail,
                                    "log in again or replace them, and check this machine's clock"),
                     identity);
}

Diagnostic CloudFailure::disabled() const {
  return with_caller(unavailable_at(client, "the cloud's secret is disabled", subject + " cannot be read",
                                    "enable it, or name another version"),
                     identity);
}

Diagnostic CloudFailure::other() const {
  if (code.empty() || response.status == 429 || response.status >= 500)
    return with_caller(general_failure(cloud, client, response, subject), identity);
  const std::string detail = fmt::format("{} answered {} for {}", cloud, code, subject);
  return with_caller(unavailable_at(client, "the cloud refuses the request", detail,
                                    "check the name, and that the key which encrypts it exists and is enabled"),
                     identity);
}

void refuse_cloud_name(std::string_view name, std::string_view form) {
  // A URL may have a password before its `@`.
  const size_t start = name.find("://") == std::string_view::npos ? 0 : name.rfind('@') + 1;
  throw Error({.summary = "the cloud cannot have this name",
               .detail = fmt::format("\"{:.200}\" is not {}", name.substr(start), form),
               .hint = "correct it, and look for a variable that is empty",
               .cause = Cause::kUnavailable});
}

void refuse_contradiction(std::string detail) {
  throw Error({.summary = "the call names two different places to read from",
               .detail = std::move(detail),
               .hint = "leave one of them out",
               .cause = Cause::kUnavailable});
}

std::vector<resolve::Result> fetch_in_groups(
    References references, FunctionRef<std::string(const Reference&)> group_of,
    FunctionRef<std::vector<resolve::Result>(const std::string& group, References members)> fetch) {
  std::vector<resolve::Result> results(references.size());
  std::map<std::string, std::vector<size_t>> groups;
  for (size_t i = 0; i < references.size(); ++i) {
    try {
      const std::string group = group_of(references[i]);
      groups[group].push_back(i);
    } catch (const Error& error) {
      results[i] = resolve::unavailable(error);
    }
  }
  for (const auto& [group, places] : groups) {
    std::vector<resolve::Result> answers;
    try {
      answers = fetch(group, vector_of<Reference>(places, [&](size_t i) { return references[i]; }));
    } catch (const Error& error) {
      answers.assign(places.size(), resolve::unavailable(error));
    }
    for (size_t i = 0; i < places.size(); ++i) results[places[i]] = std::move(answers[i]);
  }
  return results;
}

std::string known_setting(const PolicyRequest& request, std::string_view key) {
  const ClusterBlock& block =
      request.services.block(*kind_of(request.calls.front().reference).service, request.cluster);
  try {
    return block.constant(key);
  } catch (const Error&) {
    return "";
  }
}

PolicyText policy_of_commands(const PolicyRequest& request, std::string_view heading,
                              FunctionRef<std::string(const Reference&)> command_of,
                              std::string (*command_of_key)(const std::string& key)) {
  PolicyText policy;
  std::set<std::string> commands;
  for (const ListedCall& call : request.calls) {
    try {
      if (policy.admit(call, false)) commands.insert(command_of(call.reference));
    } catch (const Error&) {
      policy.omit("the policy has no rule for a name that is not valid, or not known yet", call, "add one by hand");
    }
  }
  for (const std::string& key : request.sops_keys) {
    try {
      commands.insert(command_of_key(key));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is another service's
    }
  }
  if (!commands.empty()) policy.text = fmt::format("{}{}", heading, join(commands, ""));
  return policy;
}

}  // namespace inlay::sources
