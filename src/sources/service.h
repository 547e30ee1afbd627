#pragma once
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "call/call.h"
#include "resolve/resolve.h"
#include "sources/settings.h"

namespace inlay {
struct Placeholder;
}

/// The rows that a service's folder defines. All other code loops over them.
namespace inlay::sources {

class ClusterChecks;
class Services;
struct LoginRules;
struct PolicyRequest;
struct PolicyText;
struct WatchQuery;

using References = std::span<const Reference>;
/// Actions of a Go template, without their delimiters.
using TemplateActions = std::vector<std::string>;

/// What a service's `connect` makes for one cluster, and its kinds read through. One thread uses it at a time.
class ServiceClient {
 public:
  virtual ~ServiceClient() = default;

  template <typename Client>
  Client& as() {
    return dynamic_cast<Client&>(*this);
  }
};

/// One key of the object that a function takes as its last argument.
struct OptionRow {
  /// A version is a text or a whole number.
  enum class Type { kText, kBool, kCount, kVersion, kConnection };

  std::string_view name;
  Type type = Type::kText;
  /// The value that means the same as no option, so that both make one reference.
  std::string_view usual;
  /// Whether the option selects an answer, and so is part of its key in a mock file.
  bool selects = true;
};

inline constexpr OptionRow kClusterOption = {"cluster"};
inline constexpr OptionRow kWatchOption = {"watch", OptionRow::Type::kBool};
inline constexpr OptionRow kMinOption = {"min", OptionRow::Type::kCount, "0", false};

/// What the path of a reference holds.
enum class PathForm {
  kName,        ///< A name that a server knows.
  kExactName,   ///< The same, but a slash at either end is part of it.
  kTwoNames,    ///< The first two arguments, joined by a slash. The second has none.
  kCommand,     ///< The words of a program, as a JSON list. Running it needs `-allow-command`.
  kCiphertext,  ///< The encrypted text itself, which is never shown.
  kLocalFile,   ///< The path of a file on this machine.
};

/// What a plain answer looks like.
enum class AnswerShape {
  kText,
  kTexts,       ///< An object of texts.
  kTextOrJson,  ///< A text, which may be the JSON of an object of texts.
  kFields,      ///< An object of anything.
  kInstances,   ///< A list of a service's instances.
  kAny,         ///< Whatever the server's JSON holds.
};

/// How a mock file stands in for a kind of source.
struct MockRules {
  AnswerShape shape = AnswerShape::kText;
  /// Makes the raw view of the plain answer that the file gives under `key`. Null if the two views are the same.
  resolve::SourceAnswer (*answer)(const Reference& reference, const std::string& key, const Value& plain) = nullptr;
  /// Gives one spelling for the keys that mean the same. Null if each has just one.
  std::string (*normal_key)(std::string key) = nullptr;
  /// For `AnswerShape::kAny`, gives the JSON that a new mock file has for a path. With null that is an empty list.
  std::string (*example)(const std::string& path) = nullptr;
};

/// What only a kind that creates credentials has.
struct IssueRules {
  /// Whether the reference already tells that its answer will expire.
  bool (*will_expire)(const Reference& reference);
  /// Takes an answer back. Throws if it stays valid.
  void (*revoke)(ServiceClient& client, const Reference& reference, const resolve::SourceAnswer& answer);
};

/// One kind of source, such as `vault` or `consul_tree`. Its references have the name of its function as their source.
struct Kind {
  call::Function function;
  const Service* service;
  std::span<const OptionRow> options;
  /// Gives one result for each reference, in order. The references are of this kind and of one cluster.
  std::vector<resolve::Result> (*fetch)(ServiceClient& client, References references);
  /// For `refs -check`: asks whether each may be read, with no secret read and nothing issued. Null if nobody can tell.
  std::vector<resolve::ReadPermission> (*check)(ServiceClient& client, References references) = nullptr;
  /// Gives requests that the server answers once a reference may have changed. With null, `watch` polls.
  std::vector<WatchQuery> (*watch)(ServiceClient& client, References references) = nullptr;
  /// Gives the actions by which a Nomad template sets `variable` to the string of `hole`, or throws. Null if a Nomad
  /// client cannot read this kind.
  TemplateActions (*cluster_read)(const std::string& variable, const Placeholder& hole) = nullptr;
  const IssueRules* issue = nullptr;
  MockRules mock;
  PathForm path_form = PathForm::kName;
  /// The heading of the function in the reference. With an empty one, HCL and Jinja do not get the function.
  std::string_view heading = "Sources";
  /// Whether it uses the same connections as another kind of the round, and so must not fetch beside that one.
  bool shares_connections = false;
  /// Whether only the expressions of `inlay.hcl` may call the function, and no job or template.
  bool is_for_configuration = false;

  bool has_name() const { return path_form <= PathForm::kTwoNames; }
  /// Whether an answer depends on nothing but this machine's files and keys.
  bool is_local() const { return path_form == PathForm::kCiphertext || path_form == PathForm::kLocalFile; }
};

/// How `doctor` examines a service.
struct DoctorRules {
  /// Checks one cluster's server and then its credentials, and may throw. Null for a service that has no server.
  void (*check)(ClusterChecks& checks, const ServiceSettings& settings) = nullptr;
  /// The variable that names a server.
  std::string_view variable;
  /// What inlay would read from if no server is named, as in "Vault at its default address".
  std::string_view fallback;
  /// Whether the user has named the server. `doctor` contacts no other.
  bool (*is_named)(const ClusterBlock& block) = has_own_address;
};

/// Where a service's settings stand in `inlay.hcl`.
enum class BlockForm {
  kNamed,     ///< In one block for each cluster.
  kSingle,    ///< In one block.
  kTopLevel,  ///< Outside all blocks.
};

/// Gives the values of the variables that the rows of `service` name.
std::vector<EnvironmentSetting> read_environment(const Service& service);

/// One service, such as Vault. Its folder defines the row, and `sources.cpp` lists it.
struct Service {
  /// The name of its block, and its name for `refs -policy` and `doctor`.
  std::string_view name;
  /// What its block is for, for the reference.
  std::string_view doc;
  BlockForm block = BlockForm::kNamed;
  std::span<const SettingRow> settings;
  std::span<const Kind* const> kinds;
  /// Makes a client, and contacts nothing.
  std::unique_ptr<ServiceClient> (*connect)(Services& services, const ClusterBlock& block);
  DoctorRules diagnose;
  /// For `refs -policy`. Null if inlay writes no policy for the service.
  PolicyText (*policy)(const PolicyRequest& request) = nullptr;
  std::vector<EnvironmentSetting> (*environment)(const Service& service) = read_environment;
  /// Gives an address its scheme. Null if an address must be written with one.
  std::string (*full_address)(std::string_view address, const ServiceSettings& settings) = nullptr;
  /// How many requests one client has under way at once: in a command that ends, and under `watch`.
  size_t most_requests = 16;
  size_t most_requests_in_watch = 4;
  /// Whether this is the service that runs jobs, so that a job's namespace and region are the defaults of its calls.
  bool runs_jobs = false;
  /// Null if the service has no `login` block.
  const LoginRules* login = nullptr;

  /// Gives null if the service has no such key.
  const SettingRow* setting(std::string_view key) const;
};

}  // namespace inlay::sources
