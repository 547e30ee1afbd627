#pragma once
#include <string>
#include <vector>

#include "net/net.h"
#include "sources/refs.h"
#include "sources/sources.h"
#include "sources/watch_query.h"

/// Nomad: variables, the instances of services, and what a token may do. `job` uses `NomadClient`.
namespace inlay::sources {

extern const Service kNomadService;
extern const Kind kNomadVarKind;
extern const Kind kNomadServiceKind;
extern const Kind kNomadVarListKind;
extern const Kind kNomadServicesKind;

inline constexpr size_t kLongestVariablePath = 128;

/// Whether Nomad takes `path` for the path of a variable.
bool is_variable_path(std::string_view path);

/// Gives `name`, or `default` if that is empty. Throws for `*`, which only a listing takes.
std::string one_namespace(const std::string& name);

/// Gives the region to ask for. A job's region `global` means the agent's own, which is the empty one here.
inline std::string region_of_job(const std::string& region) { return region == "global" ? "" : region; }

/// Nomad's HTTP API.
class NomadClient final : public ServiceClient {
 public:
  explicit NomadClient(ServiceSettings settings);
  /// Makes the client that `Services::shared` gives to the commands.
  explicit NomadClient(Services& services) : NomadClient(services.settings(services.block(kNomadService))) {}

  const ServiceSettings& settings() const { return settings_; }
  const std::string& address() const { return http_.address(); }
  net::Client& http() { return http_; }

  /// Gives `one_namespace` of `own`, or else of the settings' namespace.
  std::string namespace_for(const std::string& own) const {
    return one_namespace(own.empty() ? settings_.text("namespace") : own);
  }
  /// The namespace and the region in which to read `reference`.
  net::UrlQuery scope_of(const Reference& reference) const;

  /// Makes a request with the token. `path` follows `/v1/` and is escaped. The settings' `namespace` and `region` are
  /// added unless `query` has its own. Only a GET counts as safe to repeat: change `repeat` for another that is.
  net::HttpRequest request(std::string method, std::string_view path, net::UrlQuery query = {},
                           std::string body = {}) const;
  net::HttpResponse send(const net::HttpRequest& request) { return http_.send(request); }

  /// Makes the blocking query that tells of changes to `reference`, which is read at `path`.
  WatchQuery watch(const Reference& reference, std::string_view path);

  /// Names a variable with its namespace, for messages.
  std::string describe_variable(const Reference& variable) const;
  /// Says why `what`, such as `variable "a/b"`, failed. It never quotes the body.
  Diagnostic failure(const net::HttpResponse& response, std::string_view what) const;

 private:
  ServiceSettings settings_;
  net::Client http_;
};

/// Whether a variable is one of the four that a task reads with no policy.
bool is_tasks_own_variable(const Workload& task, const std::string& name_space, std::string_view path);

/// The policies that are attached to jobs, read when they are first needed.
class TaskPolicies {
 public:
  explicit TaskPolicies(Services& services) : nomad_(services.shared<NomadClient>()) {}

  /// Tells whether a task may `read` or `list` a variable. Throws if Nomad gives no answer.
  resolve::ReadPermission check(const Workload& task, const std::string& name_space, const std::string& path,
                                std::string_view capability);

 private:
  enum class State { kNotLoaded, kOff, kHidden, kKnown };

  void load();

  NomadClient& nomad_;
  State state_ = State::kNotLoaded;
  std::vector<Value> policies_;
};

/// Tells whether the token may run a job.
resolve::ReadPermission check_job_run(NomadClient& nomad, const JobNeeds& job);
std::vector<resolve::ReadPermission> check_variables(ServiceClient& client, References variables);
PolicyText nomad_policy(const PolicyRequest& request);

/// Gives the template actions that set `variable` to an item of the Nomad Variable at `quoted_path`. `decoder` is the
/// name of a template function and a space, or is empty.
TemplateActions read_variable_item(const std::string& variable, std::string_view quoted_path, std::string_view item,
                                   std::string_view decoder);

}  // namespace inlay::sources
