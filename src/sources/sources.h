#pragma once
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <typeindex>
#include <vector>

#include "sources/service.h"

namespace inlay::secrets {
class Keyring;
}

/// The places that answer references. Each subfolder is one service, which defines the rows of `service.h`, and the
/// other headers here are what those folders share. The way in is the list of services below, and `Services`.
namespace inlay::sources {

std::span<const Service* const> all_services();
/// Gives null for a name that no source has.
const Kind* find_kind(std::string_view name);
/// `reference` must be of a source that exists.
const Kind& kind_of(const Reference& reference);

/// Whose expressions call the functions. One that the caller may not use says so when it is called.
enum class Caller {
  kConfiguration,
  kTrustedFile,  ///< A job or a template that may run a `command()`.
  kFile,
};

/// The functions that HCL and Jinja get, under their headings.
std::vector<call::Group> function_groups(Caller caller);

/// Gives the call that makes a reference, less its field: `vault("secret/web", { version = 2 })`.
std::string describe(const Reference& reference);
/// The same, but with `...` for the arguments if `site` says that they are secret.
std::string describe(const Reference& reference, const Site& site);

// The file of `-mock` is YAML or JSON, with a map for each source from a reference's key to its plain answer.
/// Gives a source that answers every reference from `file`. What the file lacks, or gives as null, is absent.
std::shared_ptr<resolve::Source> mock_source(const SourcePtr& file);

/// Gives the fields that a mock answer needs though no template names them: `pkiCert` takes those of a certificate, and
/// `safeLs` refuses an empty tree.
std::set<std::string> fields_taken_by_function(const Reference& reference);

/// Writes a mock file with a placeholder for each reference and each of its fields.
std::string mock_template(const std::map<Reference, std::set<std::string>>& fields_of);

/// The summary of the error for what `doctor` must not do.
inline constexpr Literal kNotForDoctor = "it needs something that doctor does not do";

/// The summary of the error for what `Services::Mode::kOffline` bars.
inline constexpr Literal kNotOffline = "it needs a server, and -offline contacts none";

/// The clusters that are configured, and what their clients share for the length of a process.
class Services {
 public:
  using Blocks = std::vector<std::unique_ptr<ClusterBlock>>;

  enum class Mode {
    kCommand,
    kWatch,    ///< Clients keep few connections open, and leave it to the watcher to try again.
    kDoctor,   ///< Clients give up soon, reach no default address, log in nowhere and issue nothing.
    kOffline,  ///< No client of a server is made.
  };

  struct Inputs {
    std::function<Blocks(const Service&)> blocks;
    std::function<secrets::Keyring&()> keys;
    /// Whether the configuration was merely found, and so may start no program.
    bool refuses_programs = false;
  };

  explicit Services(Inputs inputs) : inputs_(std::move(inputs)) {}
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;

  const Inputs& inputs() const { return inputs_; }
  /// The mode counts for the clients that are made afterwards.
  void set_mode(Mode mode) { mode_ = mode; }
  /// Throws under `Mode::kDoctor`. `action` is like "logging in to Vault".
  void refuse_in_doctor(std::string action) const;

  const Blocks& blocks(const Service& service);
  /// Throws for a cluster that is not configured.
  const ClusterBlock& block(const Service& service, const std::string& cluster = kDefaultCluster);
  /// Resolves a cluster's settings, and suits them to the mode.
  ServiceSettings settings(const ClusterBlock& block);
  std::unique_ptr<ServiceClient> connect(const Service& service, const std::string& cluster);
  /// Registers every kind. This object must outlive the use of `sources`.
  void add_sources(resolve::Sources& sources);

  /// The one `State` of this process, such as its logins. It is made from this object on first use.
  template <typename State>
  State& shared() {
    if (!shared_.contains(typeid(State))) shared_.emplace(typeid(State), std::make_shared<State>(*this));
    return *static_cast<State*>(shared_.at(typeid(State)).get());
  }

  /// The variables that hold the credentials of the services used so far.
  std::vector<std::string_view> used_credentials() const;

 private:
  Inputs inputs_;
  Mode mode_ = Mode::kCommand;
  std::map<const Service*, Blocks> blocks_;
  std::set<const Service*> used_;
  std::map<std::type_index, std::shared_ptr<void>> shared_;
};

/// Serves as `Service::connect` for a client that is made from its settings alone.
template <typename Client>
std::unique_ptr<ServiceClient> connect_with_settings(Services& services, const ClusterBlock& block) {
  return std::make_unique<Client>(services.settings(block));
}

}  // namespace inlay::sources
