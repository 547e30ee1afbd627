#include <optional>
#include <vector>

#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "sources/exchange.h"
#include "sources/kubernetes/kubernetes.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// A plugin gets long enough for a login with a browser.
constexpr std::chrono::minutes kPluginTimeout(5);

/// A cluster, user or context, with the folder where its relative paths start.
struct KubeconfigEntry {
  Value fields;
  std::string folder;

  std::string text(std::string_view key) const { return text_or_empty(fields[key]); }
  std::string path(std::string_view key) const { return text(key).empty() ? "" : path_from(folder, text(key)); }
  std::string bytes(std::string_view key) const { return decoded(fields[key]).as_text(); }
  bool is_true(std::string_view key) const { return fields[key].is_bool() && fields[key].as_bool(); }
};

/// A list of kubeconfig files. The first to define a name wins, and one that is absent is skipped.
class Kubeconfig {
 public:
  explicit Kubeconfig(std::string paths) : paths_(std::move(paths)) {
    for (const std::string_view part : split(paths_, ":")) {
      const std::string path(part);
      std::optional<std::string> text = path.empty() ? std::nullopt : read_file_if_present(path);
      if (!text) continue;
      files_.push_back(
          {formats::parse_yaml_value(make_source(path, *std::move(text), Secrecy::kSecret)), folder_of(path)});
    }
  }

  bool empty() const { return files_.empty(); }

  std::string current_context() const {
    for (const KubeconfigEntry& file : files_) {
      if (!file.text("current-context").empty()) return file.text("current-context");
    }
    throw Error({.summary = "the kubeconfig has no current context",
                 .detail = paths_,
                 .hint = "run 'kubectl config use-context NAME', or set context in a kubernetes block of inlay.hcl"});
  }

  /// Finds an entry by its name. `kind` is `context`, `cluster` or `user`.
  KubeconfigEntry find(const std::string& kind, const std::string& name) const {
    Suggester suggester(name);
    for (const KubeconfigEntry& file : files_) {
      for (const Value& entry : items_or_none(file.fields[kind + "s"])) {
        if (text_or_empty(entry["name"]) == name) return {entry[kind], file.folder};
        suggester.consider(text_or_empty(entry["name"]));
      }
    }
    throw Error({.summary = "the kubeconfig lacks an entry",
                 .detail = fmt::format("there is no {} \"{}\" in {}", kind, name, paths_),
                 .suggestion = suggester.best(),
                 .hint = "see 'kubectl config get-contexts'"});
  }

 private:
  std::string paths_;
  std::vector<KubeconfigEntry> files_;
};

/// Gives `certificate-authority-data`, or else the content of the file that `certificate-authority` names.
std::string certificate_authority(const KubeconfigEntry& cluster) {
  const std::string bytes = cluster.bytes("certificate-authority-data");
  const std::string path = cluster.path("certificate-authority");
  return bytes.empty() && !path.empty() ? read_file(path) : bytes;
}

/// Makes the `Cluster` of an ExecCredential, which is not spelt as a kubeconfig's is.
Value cluster_info(const KubeconfigEntry& cluster) {
  std::vector<Entry> fields;
  for (const char* key :
       {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"}) {
    if (cluster.is_true(key) || !cluster.text(key).empty()) fields.push_back({key, cluster.fields[key]});
  }
  if (const std::string authority = certificate_authority(cluster); !authority.empty()) {
    fields.push_back({"certificate-authority-data", Value::text(crypto::to_base64(authority))});
  }
  Value config;
  for (const Value& entry : items_or_none(cluster.fields["extensions"])) {
    if (text_or_empty(entry["name"]) == "client.authentication.k8s.io/exec") config = entry["extension"];
  }
  fields.push_back({"config", config});
  return Value::map(std::move(fields));
}

/// What a plugin is told in `KUBERNETES_EXEC_INFO`.
std::string exec_info(const KubeconfigEntry& plugin, const KubeconfigEntry& cluster) {
  std::vector<Entry> spec = {{"interactive", Value::boolean(false)}};
  if (plugin.is_true("provideClusterInfo")) spec.push_back({"cluster", cluster_info(cluster)});
  return formats::to_json(Value::map({{"apiVersion", plugin.fields["apiVersion"]},
                                      {"kind", Value::text("ExecCredential")},
                                      {"spec", Value::map(std::move(spec))}}));
}

/// Gives the `status` of the ExecCredential that the plugin prints.
KubeconfigEntry run_plugin(const KubeconfigEntry& plugin, const KubeconfigEntry& cluster) {
  const std::string name = plugin.text("command");
  // The plugin may tell the user where to log in, so its messages show, as under kubectl.
  Process process{.argv = {name.find('/') == std::string::npos ? name : plugin.path("command")},
                  .err = Channel::inherit(),
                  .environment = {{"KUBERNETES_EXEC_INFO", exec_info(plugin, cluster)}},
                  .timeout = kPluginTimeout};
  for (const Value& word : items_or_none(plugin.fields["args"])) process.argv.push_back(word.as_text());
  for (const Value& variable : items_or_none(plugin.fields["env"])) {
    process.environment[variable["name"].as_text()] = variable["value"].as_text();
  }
  const ProcessResult result = run_process(process);
  const bool printed_json = result.succeeded() && trim(result.out).starts_with('{');
  KubeconfigEntry status{printed_json ? formats::parse_json(result.out)["status"] : Value()};
  if (!status.text("token").empty() || !status.text("clientKeyData").empty()) return status;
  throw Error({.summary = "the kubeconfig's exec plugin gave no credential",
               .detail = fmt::format("{} exited with status {}", name, result.status),
               .hint = "check that 'kubectl auth whoami' works"});
}

void sign_in(KubernetesAccess& access, const KubeconfigEntry& user, const KubeconfigEntry& cluster,
             const std::string& untrusted_file) {
  for (const char* key : {"auth-provider", "as-groups", "as-user-extra"}) {
    if (user.fields[key].is_null()) continue;
    throw Error({.summary = "inlay cannot sign in as this kubeconfig user",
                 .detail = fmt::format("it has {}", key),
                 .hint = "use a token, a client certificate or an exec plugin"});
  }
  net::Tls& tls = access.connection.tls;
  tls.cert_file = user.path("client-certificate");
  tls.key_file = user.path("client-key");
  tls.cert_bytes = user.bytes("client-certificate-data");
  tls.key_bytes = user.bytes("client-key-data");
  std::string token = user.text("tokenFile").empty() ? user.text("token") : credential_in(user.path("tokenFile"));
  if (token.empty() && user.fields["exec"].is_map()) {
    if (!untrusted_file.empty()) refuse_found_program(untrusted_file, "the exec plugin of its kubeconfig");
    const KubeconfigEntry status = run_plugin({user.fields["exec"], user.folder}, cluster);
    token = status.text("token");
    if (!status.text("clientKeyData").empty()) {
      tls.cert_bytes = status.text("clientCertificateData");
      tls.key_bytes = status.text("clientKeyData");
    }
  }
  if (!token.empty()) access.headers["Authorization"] = "Bearer " + credential(token);
  if (!user.text("username").empty())
    access.connection.basic_auth = user.text("username") + ":" + user.text("password");
  access.headers["Impersonate-User"] = user.text("as");
  access.headers["Impersonate-Uid"] = user.text("as-uid");
}

KubernetesAccess from_context(const Kubeconfig& config, const std::string& name, const std::string& untrusted_file) {
  const KubeconfigEntry context = config.find("context", name.empty() ? config.current_context() : name);
  const KubeconfigEntry cluster = config.find("cluster", context.text("cluster"));
  KubernetesAccess access{.connection = {.address = cluster.text("server"),
                                         .tls = net::Tls{.ca_bytes = certificate_authority(cluster),
                                                         .server_name = cluster.text("tls-server-name"),
                                                         .skip_verify = cluster.is_true("insecure-skip-tls-verify")},
                                         .proxy = cluster.text("proxy-url")}};
  if (!context.text("namespace").empty()) access.name_space = context.text("namespace");
  // kubectl sends no credentials without TLS either.
  if (!context.text("user").empty() && ascii_lower(access.connection.address).starts_with("https://")) {
    sign_in(access, config.find("user", context.text("user")), cluster, untrusted_file);
  }
  return access;
}

KubernetesAccess from_pod(const std::string& host) {
  const std::string port = environment("KUBERNETES_SERVICE_PORT").value_or("443");
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return {
      .connection = net::Connection{.address = fmt::format("https://{}:{}", is_ipv6 ? "[" + host + "]" : host, port),
                                    .tls = {.ca_file = path_from(kPodAccountFolder, "ca.crt")}},
      .headers = {{"Authorization", "Bearer " + credential_in(path_from(kPodAccountFolder, "token"))}},
      .name_space = credential_in(path_from(kPodAccountFolder, "namespace"))};
}

KubernetesAccess from_kubeconfig_or_pod(const std::string& kubeconfig, const std::string& context,
                                        const std::string& untrusted_file) {
  const std::string paths = kubeconfig.empty() ? environment("HOME").value_or("") + "/.kube/config" : kubeconfig;
  if (const Kubeconfig config(paths); !config.empty()) return from_context(config, context, untrusted_file);
  const std::optional<std::string> host = environment("KUBERNETES_SERVICE_HOST");
  if (host && kubeconfig.empty() && context.empty()) return from_pod(*host);
  throw Error({.summary = "there is no kubeconfig",
               .detail = fmt::format("{} does not exist", paths),
               .hint = "set KUBECONFIG, or run inside a pod with no kubeconfig named"});
}

}  // namespace

SecretName KubernetesAccess::name_of(const std::string& path) const {
  const size_t slash = path.find('/');
  if (slash == std::string::npos) return {name_space, path};
  return {path.substr(0, slash), path.substr(slash + 1)};
}

KubernetesAccess find_kubernetes(const ServiceSettings& settings, const std::string& untrusted_file) {
  KubernetesAccess access =
      from_kubeconfig_or_pod(settings.text("kubeconfig"), settings.text("context"), untrusted_file);
  access.connection.timeout = settings.connection.timeout;
  access.connection.max_retries = settings.connection.max_retries;
  return access;
}

}  // namespace inlay::sources
