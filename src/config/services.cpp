#include "config/services.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "config/schema.h"
#include "formats/duration.h"
#include "layers/layers.h"
#include "layers/merge.h"
#include "net/url.h"
#include "value/text.h"

namespace inlay::config {
namespace {

using enum Shape;

constexpr Row kServiceRows[] = {
    {"allow_command", kBool, "false"},
    {"command_timeout", kDuration, "60s"},

    {"vault", kNamedBlock},
    {"vault.*.name", kString},
    {"vault.*.address", kString},
    secret({"vault.*.token", kString}),
    {"vault.*.namespace", kString},
    {"vault.*.ca_file", kPath},
    {"vault.*.ca_path", kPath},
    {"vault.*.ca_pem", kString},
    {"vault.*.cert_file", kPath},
    {"vault.*.key_file", kPath},
    {"vault.*.cert_pem", kString},
    secret({"vault.*.key_pem", kString}),
    {"vault.*.tls_server_name", kString},
    {"vault.*.tls_skip_verify", kBool},
    {"vault.*.proxy", kString},
    {"vault.*.timeout", kDuration},
    {"vault.*.max_retries", kInteger},
    {"vault.*.disable_redirects", kBool},
    secret({"vault.*.headers", kString}),
    {"vault.*.auth", kLabelledBlock},
    {"vault.*.auth.*.mount", kString},
    {"vault.*.auth.*.role", kString},
    {"vault.*.auth.*.token_file", kPath},
    {"vault.*.auth.*.role_id", kString},
    {"vault.*.auth.*.role_id_file", kPath},
    secret({"vault.*.auth.*.secret_id", kString}),
    {"vault.*.auth.*.secret_id_file", kPath},
    {"vault.*.auth.*.secret_id_wrapped", kBool},
    secret({"vault.*.auth.*.jwt", kString}),
    {"vault.*.auth.*.jwt_file", kPath},

    {"consul", kNamedBlock},
    {"consul.*.name", kString},
    {"consul.*.address", kString},
    secret({"consul.*.token", kString}),
    {"consul.*.token_file", kPath},
    secret({"consul.*.auth", kString}),
    {"consul.*.namespace", kString},
    {"consul.*.partition", kString},
    {"consul.*.datacenter", kString},
    {"consul.*.partial", kBool},
    {"consul.*.secret_keys", kList, "", Merge::kAppendUnique},
    {"consul.*.ssl", kBool},
    {"consul.*.verify_ssl", kBool},
    {"consul.*.ca_file", kPath},
    {"consul.*.ca_path", kPath},
    {"consul.*.cert_file", kPath},
    {"consul.*.key_file", kPath},
    {"consul.*.tls_server_name", kString},
    {"consul.*.timeout", kDuration},
    {"consul.*.max_retries", kInteger},

    {"nomad", kBlock},
    {"nomad.address", kString, sources::kDefaultNomadAddress},
    secret({"nomad.token", kString}),
    secret({"nomad.auth", kString}),
    {"nomad.namespace", kString},
    {"nomad.region", kString},
    {"nomad.ca_file", kPath},
    {"nomad.ca_path", kPath},
    {"nomad.cert_file", kPath},
    {"nomad.key_file", kPath},
    {"nomad.tls_server_name", kString},
    {"nomad.tls_skip_verify", kBool},
    {"nomad.timeout", kDuration},
    {"nomad.max_retries", kInteger},

    {"kubernetes", kNamedBlock},
    {"kubernetes.*.name", kString},
    {"kubernetes.*.kubeconfig", kPath},
    {"kubernetes.*.context", kString},
    {"kubernetes.*.timeout", kDuration},
    {"kubernetes.*.max_retries", kInteger},
};

/// Gives the value of an attribute, or null to leave it out.
using Resolve = FunctionRef<Value(const Node&)>;

void add_environment(Node& block, const std::vector<sources::EnvironmentSetting>& settings) {
  for (const auto& [key, text, origin] : settings) {
    Node& attribute = block.child(key);
    Value value;
    try {
      value = parse_setting(attribute.key().shape(), text);
    } catch (const Error&) {
      // The service judges it when it is used: a variable for one tool must not stop a command that needs none.
      value = Value::text(text);
    }
    attribute.add({.origin = {.layer = Layer::kEnvironment, .name = origin}, .value = value});
  }
}

const Step* last_step(const Node& block, std::string_view name) {
  const Node* attribute = block.find(name);
  return attribute == nullptr || attribute->steps().empty() ? nullptr : &attribute->steps().back();
}

/// One cluster of one service.
class Cluster {
 public:
  Cluster(const Node& block, Resolve resolve) : block_(block), resolve_(resolve) {}

  /// Leaves a key out, because another takes its place.
  void skip(std::string_view name) { skipped_.push_back(name); }

  /// Of two keys that say the same in different ways, the one from the later layer stays.
  void keep_later(std::string_view first, std::string_view second) {
    const Step* a = last_step(block_, first);
    const Step* b = last_step(block_, second);
    if (a == nullptr || b == nullptr || a->origin.turn == b->origin.turn) return;
    skip(a->origin.turn < b->origin.turn ? first : second);
  }

  template <typename Settings>
  Settings settings() const {
    Settings filled;
    for (const auto& child : block_.children()) {
      if (child->kind() != Node::Kind::kAttribute || child->name() == "name" || is_skipped(child->name())) continue;
      const Value value = resolve_(*child);
      if (value.is_null()) continue;
      try {
        sources::set(filled, child->name(), as_text(value));
      } catch (Error& error) {
        error.locate(child->steps().back().origin.where);
        error.note(fmt::format("{} comes from {}", child->path(), child->steps().back().origin.describe()));
        throw;
      }
    }
    return filled;
  }

  /// `address` is the one that will be used. `in_full` spells an address as the service's client understands it.
  void check_address(const std::string& address, FunctionRef<std::string(const std::string&)> in_full) const {
    const Step* winner = last_step(block_, "address");
    if (winner == nullptr || (!winner->deferred && address.empty())) {
      throw Error({.summary = "a cluster has no address",
                   .where = winner == nullptr ? Section(block_).where() : winner->origin.where,
                   .detail = block_.path(),
                   .hint = "set address in its block: a named cluster takes nothing from the default one"});
    }
    const std::vector<Step>& steps = block_.find("address")->steps();
    const auto given =
        std::ranges::find(steps, Layer::kEnvironment, [](const Step& step) { return step.origin.layer; });
    const Step* credential = environment_credential();
    if (credential == nullptr || given == steps.end() || winner->origin.layer != Layer::kFile || address.empty())
      return;

    if (net::same_address(in_full(given->value.as_text()), in_full(address))) return;
    throw Error(
        {.summary = "the environment's credentials are for another address",
         .where = winner->origin.where,
         .detail = fmt::format("{} goes with {}, which is {}, but {} sets {} to {}", credential->origin.name,
                               given->origin.name, redacted_text(given->value), winner->origin.describe(),
                               block_.find("address")->path(), redacted_text(resolve_(*block_.find("address")))),
         .hint = "make the two agree, unset the address in the environment, or give the block its own credentials",
         .cause = Cause::kUnavailable});
  }

  void check_address(const std::string& address) const {
    check_address(address, [](const std::string& text) { return text; });
  }

 private:
  static std::string as_text(const Value& value) {
    if (value.is_bool()) return value.as_bool() ? "true" : "false";
    return value.is_integer() ? std::to_string(value.as_integer()) : value.as_text();
  }

  bool is_skipped(std::string_view name) const { return std::ranges::find(skipped_, name) != skipped_.end(); }

  const Step* environment_credential() const {
    for (const std::string_view name : {"token", "token_file", "auth", "headers"}) {
      const Step* step = last_step(block_, name);
      if (step != nullptr && step->origin.layer == Layer::kEnvironment && !is_skipped(name)) return step;
    }
    return nullptr;
  }

  const Node& block_;
  Resolve resolve_;
  std::vector<std::string_view> skipped_;
};

/// The last turn in which any layer touched a block.
size_t last_turn(const Node& block) {
  size_t turn = block.openings().empty() ? 0 : block.openings().back().turn;
  for (const auto& child : block.children()) {
    if (!child->steps().empty()) turn = std::max(turn, child->steps().back().origin.turn);
  }
  return turn;
}

/// The `auth` block that came last, unless a token came later still.
const Node* chosen_login(const Node& vault) {
  const Node* logins = vault.find("auth");
  if (logins == nullptr || logins->children().empty()) return nullptr;
  const Node& last =
      **std::ranges::max_element(logins->children(), {}, [](const auto& login) { return last_turn(*login); });
  const Step* token = last_step(vault, "token");
  return token != nullptr && token->origin.turn > last_turn(last) ? nullptr : &last;
}

sources::VaultAuth login_settings(const Node& block, Resolve resolve) {
  Cluster login(block, resolve);
  login.keep_later("role_id", "role_id_file");
  login.keep_later("secret_id", "secret_id_file");
  login.keep_later("jwt", "jwt_file");
  auto auth = login.settings<sources::VaultAuth>();
  try {
    auth.method = sources::auth_method(block.name());
  } catch (Error& error) {
    error.locate(Section(block).where());
    throw;
  }
  return auth;
}

sources::VaultSettings vault_settings(const Node& block, Resolve resolve) {
  Cluster cluster(block, resolve);
  const Node* login = chosen_login(block);
  if (login != nullptr) cluster.skip("token");
  // These three name the certificates to trust, and the client uses just one.
  cluster.keep_later("ca_pem", "ca_file");
  cluster.keep_later("ca_pem", "ca_path");
  cluster.keep_later("ca_file", "ca_path");
  cluster.keep_later("cert_pem", "cert_file");
  cluster.keep_later("key_pem", "key_file");
  auto settings = cluster.settings<sources::VaultSettings>();
  cluster.check_address(settings.connection.address);
  if (login != nullptr) settings.auth = login_settings(*login, resolve);
  return settings;
}

sources::ConsulSettings consul_settings(const Node& block, Resolve resolve) {
  Cluster cluster(block, resolve);
  cluster.skip("secret_keys");
  cluster.keep_later("token", "token_file");
  cluster.keep_later("ca_file", "ca_path");
  auto settings = cluster.settings<sources::ConsulSettings>();
  cluster.check_address(settings.connection.address,
                        [&](const std::string& address) { return sources::consul_address(address, settings.ssl); });
  return settings;
}

sources::NomadSettings nomad_settings(const Node& block, Resolve resolve) {
  Cluster cluster(block, resolve);
  cluster.keep_later("ca_file", "ca_path");
  auto settings = cluster.settings<sources::NomadSettings>();
  cluster.check_address(settings.connection.address);
  return settings;
}

sources::KubernetesSettings kubernetes_settings(const Node& block, Resolve resolve) {
  return Cluster(block, resolve).settings<sources::KubernetesSettings>();
}

/// Reports an address in a file that no request could go to. Only Consul's may lack its scheme.
void check_address_form(Layers& layers, const Node& block) {
  const Step* step = last_step(block, "address");
  if (step == nullptr || step->origin.layer != Layer::kFile || !step->value.is_text()) return;
  const std::string_view address = trim(step->value.as_text());
  const bool is_bare_host = block.key().name == "consul" && address.find("://") == std::string_view::npos;
  if (address.empty() || is_bare_host || address.starts_with("unix://") || net::Url::parse(address)) return;
  const std::string key = block.find("address")->path();
  layers.report(Finding::Weight::kError, key,
                {.summary = "not a server's address",
                 .where = step->origin.where,
                 .detail = key,
                 .hint = "write it like https://HOST:PORT, http://HOST:PORT or unix://PATH"});
}

const Node& find_cluster(const Configuration& configuration, std::string_view service, const std::string& name) {
  const Node& clusters = *configuration.layers().root->find(service);
  if (const Node* block = clusters.find(name)) return *block;
  Suggester suggester(name);
  for (const auto& known : clusters.children()) suggester.consider(known->name());
  throw Error({.summary = "no such cluster is configured",
               .detail = fmt::format("no {} block has name = \"{}\"", service, name),
               .suggestion = suggester.best(),
               .hint = "add the block to inlay.hcl, or name its file with -config",
               .cause = Cause::kUnavailable});
}

std::optional<std::string> vault_at(const Configuration& configuration, const std::string& address,
                                    const std::string& name_space, Resolve resolve) {
  const auto text_of = [&](const Node& block, std::string_view key) {
    const Value value = last_step(block, key) != nullptr ? resolve(*block.find(key)) : Value();
    return value.is_text() ? value.as_text() : "";
  };
  std::optional<std::string> first;
  for (const auto& block : configuration.layers().root->find("vault")->children()) {
    if (!net::same_address(text_of(*block, "address"), address)) continue;
    if (name_space.empty() || trim(text_of(*block, "namespace"), "/") == trim(name_space, "/")) return block->name();
    if (!first) first = block->name();
  }
  return first;
}

}  // namespace

bool has_own_address(const Section& cluster) {
  const std::optional<Setting> address = cluster.setting("address");
  return !address || address->origin() != "default";
}

std::vector<std::string> secret_consul_keys(const Configuration& configuration, const std::string& cluster) {
  const std::optional<Section> block = configuration.root().block("consul", cluster);
  return block ? block->texts("secret_keys") : std::vector<std::string>();
}

std::span<const Row> service_rows() { return kServiceRows; }

void add_service_environment(Node& root) {
  const auto default_of = [&](std::string_view service) -> Node& {
    return root.child(service).instance(kDefaultCluster);
  };
  default_of("vault").child("address").add({.value = Value::text(sources::kDefaultVaultAddress)});
  default_of("consul").child("address").add({.value = Value::text(sources::kDefaultConsulAddress)});
  add_environment(default_of("vault"), sources::vault_environment());
  add_environment(default_of("consul"), sources::consul_environment());
  add_environment(default_of("kubernetes"), sources::kubernetes_environment());
  add_environment(root.child("nomad"), sources::nomad_environment());
}

void check_services(Layers& layers) {
  const auto if_constant = [](const Node& attribute) {
    const Value value = value_of(attribute, View::kIntended);
    return value.is_known() ? value : Value();
  };
  const auto check = [&](const Node& block, const auto& settings) {
    check_address_form(layers, block);
    try {
      settings(block, if_constant);
    } catch (const Error& error) {
      // Credentials and an address that contradict each other have no merged result.
      const bool contradicts = error.cause() == Cause::kUnavailable;
      layers.report(contradicts ? Finding::Weight::kUnreadable : Finding::Weight::kError, block.path(), error.first());
    }
  };
  for (const auto& block : layers.root->find("vault")->children()) check(*block, vault_settings);
  for (const auto& block : layers.root->find("consul")->children()) check(*block, consul_settings);
  check(*layers.root->find("nomad"), nomad_settings);
}

sources::SettingsLookup service_settings(const Configuration& configuration, resolve::Sources& sources) {
  const auto resolve = [&sources](const Node& attribute) { return Setting(attribute).resolve(sources); };
  const auto by_name = [=](std::string_view service, auto settings) {
    return [=](const std::string& name) { return settings(find_cluster(configuration, service, name), resolve); };
  };
  return {
      .vault = by_name("vault", vault_settings),
      .consul = by_name("consul", consul_settings),
      .nomad = [=] { return nomad_settings(*configuration.layers().root->find("nomad"), resolve); },
      .kubernetes = by_name("kubernetes", kubernetes_settings),
      .command =
          [=] {
            const auto timeout = *formats::parse_duration(configuration.root().text("command_timeout"));
            return sources::CommandSettings{.timeout = std::chrono::ceil<std::chrono::milliseconds>(timeout)};
          },
      .vault_at = [=](const std::string& address,
                      const std::string& name_space) { return vault_at(configuration, address, name_space, resolve); }};
}

}  // namespace inlay::config
