#pragma once
#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/functional.h"
#include "base/process.h"
#include "base/turn.h"
#include "net/net.h"
#include "sources/service.h"

/// What AWS, Google and Azure share: finding and keeping credentials, and the wording of their failures.
namespace inlay::sources {

/// When a credential ends. It is unset if nobody has said.
using CredentialEnd = std::optional<std::chrono::system_clock::time_point>;

/// Reads seconds from now or since 1970, as a number or a text. Any other value gives no end.
CredentialEnd end_in(const Value& seconds);
CredentialEnd end_at(const Value& unix_seconds);
CredentialEnd end_at_rfc3339(std::string_view time);

/// Gives the time at which a credential that was found just now is to be looked for again.
std::chrono::system_clock::time_point renewal_time(const CredentialEnd& ends);

/// The credentials that this process has found in one cloud, by what they were found from. Any thread may use it, and
/// waits only for a search with the same key. `Credential` has a member `ends`.
template <typename Credential>
class CredentialCache {
 public:
  /// Calls `find` on first need, and again shortly before its result ends. `find` may get other keys, in no circle.
  /// A failure is repeated for a few seconds, but only for the same `region`, since another may be in working order.
  Credential get(const std::string& key, FunctionRef<Credential()> find, const std::string& region = "") {
    Kept& kept = kept_for(key);
    const TurnLock lock(kept.mutex);
    const bool is_doubted = doubted_.load() > kept.sought && now() >= kept.sought + kPause;
    if (now() >= kept.until || is_doubted || (kept.failure && kept.region != region)) {
      kept.region = region;
      renew(kept, find);
    }
    if (kept.failure) throw Error(*kept.failure);
    return kept.credential;
  }

  /// Says that the cloud has refused a credential, so that all are looked for again soon.
  void doubt() { doubted_ = now(); }

 private:
  using Moment = std::chrono::system_clock::time_point;

  static constexpr std::chrono::seconds kPause{5};

  struct Kept {
    std::recursive_mutex mutex;
    Credential credential;
    std::optional<Error> failure;
    /// The region and the time of the latest search.
    std::string region;
    Moment sought;
    Moment until;
  };

  static Moment now() { return std::chrono::system_clock::now(); }

  Kept& kept_for(const std::string& key) {
    const std::lock_guard lock(map_mutex_);
    return kept_[key];
  }

  /// If the search fails, the old credential serves for as long as it is known to be valid.
  static void renew(Kept& kept, FunctionRef<Credential()> find) {
    try {
      kept.credential = find();
      kept.until = renewal_time(kept.credential.ends);
      kept.failure.reset();
    } catch (const Error& error) {
      kept.until = now() + kPause;
      const bool lasts = kept.credential.ends && *kept.credential.ends > kept.until;
      if (!lasts) kept.failure = error;
    }
    kept.sought = now();
  }

  std::mutex map_mutex_;
  std::map<std::string, Kept> kept_;
  std::atomic<Moment> doubted_;
};

/// Gives an empty text for a variable that is not set.
std::string variable_text(const char* name);
/// Gives the first of `texts` that is not empty, if there is one.
std::string first_given(std::initializer_list<std::string> texts);
/// Gives `HOME`, or else the home of the user's account: a service of systemd often has no such variable.
std::string user_home();
/// Gives the timeout and the retries of `connection`, and nothing else of it.
net::Connection limits_of(const net::Connection& connection);
/// Whether the user has a block for the cloud, or has set one of `variables`.
bool names_cloud(const ClusterBlock& block, std::initializer_list<const char*> variables);

/// Throws because no place had credentials. Each of `tried` names a place, and says what was there.
[[noreturn]] void refuse_without_credentials(std::string_view cloud, const std::vector<std::string>& tried,
                                             Literal hint);
/// Throws because a place that is set up for credentials gave none. `reason` quotes no reply.
[[noreturn]] void refuse_credential_source(std::string_view source, std::string_view reason);
/// Runs `obtain`, and names `source` in any failure of it.
void from_credential_source(std::string_view source, FunctionRef<void()> obtain);
/// Gives a text of a credential's JSON, and throws if there is none.
std::string needed_text(std::string_view source, const Value& object, std::string_view key);
/// Gives a file's credential, and throws if the file is empty or cannot be read.
std::string credential_file(std::string_view source, const std::string& path);

/// Sends `request` to `url`, whose path and query stay out of messages and the trace. Gives the body of a success.
std::string ask_credential_source(std::string_view source, const std::string& url, net::HttpRequest request,
                                  net::Connection connection);
/// Parses what a source gave, which must be an object.
Value credential_json(std::string_view source, std::string_view text);
/// Runs a program that may ask the user to log in, and gives what it prints.
std::string run_credential_program(std::string_view source, Process process);

/// Gives a connection to this machine's metadata service, which passes no proxy.
net::Connection metadata_connection(std::string address, const net::Connection& limits);
/// Sends `request` once, and waits one second for the answer. The clouds share one address, so after a silence it is
/// not asked again for a moment.
net::HttpResponse probe_metadata(const std::string& address, const net::HttpRequest& request);
/// Says for `refuse_without_credentials` what a metadata service has answered.
std::string metadata_outcome(const std::string& address, const net::HttpResponse& response);

/// Makes a POST of a form. An empty value is left out.
net::HttpRequest form_request(const net::UrlQuery& fields);
/// Gives an object of the texts that are not empty.
Value object_of_texts(std::initializer_list<std::pair<const char*, std::string>> members);
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string_view text);
/// Makes a JWT that is signed with RS256. `header` needs neither `alg` nor `typ`.
std::string signed_jwt(std::string_view source, const Value& header, const Value& claims, std::string_view private_key);

/// Gives the bytes that the member `name` of a reply has in base64.
std::string bytes_in_reply(const net::Client& client, const Value& reply, std::string_view name);
/// Gives the text of the first element of that name. The texts that inlay takes from XML have no entities.
std::string xml_text(std::string_view xml, std::string_view name);
/// Gives the JSON of a failure, or null if it has none.
Value json_of_failure(const net::HttpResponse& response);
/// Gives `code` if it has the form of an error's name, and else an empty text. Nothing else of a reply is quoted.
std::string error_name(std::string_view code);

/// A request that a cloud did not fulfil, and what a message may say about it.
struct CloudFailure {
  std::string_view cloud;
  const net::Client& client;
  const net::HttpResponse& response;
  /// The result of `error_name`.
  std::string code;
  /// What was asked for, such as `the secret "web"`.
  std::string subject;
  /// Who asked.
  std::string identity;

  Diagnostic denied(std::string_view permission, Literal hint) const;
  Diagnostic not_accepted() const;
  Diagnostic disabled() const;
  Diagnostic other() const;
};

/// Of a cloud's failures, `try` catches only this one. `subject` is like `the secret "web"`.
Diagnostic absent_in_cloud(const net::Client& client, const std::string& subject, const std::string& identity);

/// Throws for a name that is not safe to put into an address. `form` says how such a name is written.
[[noreturn]] void refuse_cloud_name(std::string_view name, std::string_view form);
/// Throws because a call says two different things, neither of which may be ignored.
[[noreturn]] void refuse_contradiction(std::string detail);

/// Has `fetch` answer together the references to which `group_of` gives the same text. An Error from either function is
/// the failure of those references.
std::vector<resolve::Result> fetch_in_groups(
    References references, FunctionRef<std::string(const Reference&)> group_of,
    FunctionRef<std::vector<resolve::Result>(const std::string& group, References members)> fetch);

/// Gives a setting of the block that a policy is for, or an empty text if only a source could tell. `request` has a
/// call.
std::string known_setting(const PolicyRequest& request, std::string_view key);

/// Gives `heading` and the distinct commands that grant the calls and the keys. A call for which `command_of` throws
/// gets a warning. `command_of_key` throws for a key that is not its cloud's.
PolicyText policy_of_commands(const PolicyRequest& request, std::string_view heading,
                              FunctionRef<std::string(const Reference&)> command_of,
                              std::string (*command_of_key)(const std::string& key));

}  // namespace inlay::sources
