// The program that keeps the user's token in place of `~/.vault-token`.
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "sources/exchange.h"
#include "sources/vault/internal.h"

namespace inlay::sources {
namespace {

/// It stands for the helper of a file that cannot be parsed, so that only a command that needs Vault fails.
constexpr const char* kUnknownHelper = "(not known)";

/// What each cluster's helper has printed in this process.
struct HelperTokens {
  explicit HelperTokens(Services& /*services*/) {}

  std::map<std::string, std::string> by_cluster;
};

/// Ansible's users often keep a password in `~/.vault`, so a file that is no configuration names no helper.
std::string helper_named_in(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0 || is_folder(path)) return "";
  try {
    const SourcePtr file = make_source(path, read_text(path), Secrecy::kSecret);
    if (file->text().find("token_helper") == std::string::npos) return "";
    for (const formats::hcl1::Item& item : formats::hcl1::parse(file).items) {
      if (item.keys.front().text == "token_helper") return item.value.text;
    }
  } catch (const Error&) {
    return kUnknownHelper;
  }
  return "";
}

std::string run_token_helper(const ServiceSettings& settings) {
  // A helper that keeps a token for each server goes by these variables. It may open a keychain, or a browser.
  Process helper{.argv = {absolute_path(settings.text("token_helper")), "get"}, .timeout = std::chrono::minutes(5)};
  helper.environment["VAULT_ADDR"] = settings.addressed_connection().address;
  helper.environment["VAULT_NAMESPACE"] = std::nullopt;
  if (settings.values.contains("namespace")) helper.environment["VAULT_NAMESPACE"] = settings.text("namespace");
  const ProcessResult result = run_process(helper);
  if (result.succeeded()) return credential(result.out);
  throw Error({.summary = "Vault's token helper failed",
               .detail = fmt::format("{} get exited with status {}", helper.argv.front(), result.status),
               .hint = "run it yourself to see its messages, or set VAULT_TOKEN",
               .cause = Cause::kUnavailable});
}

}  // namespace

std::optional<EnvironmentSetting> configured_token_helper(bool is_openbao) {
  const std::string named =
      environment(is_openbao ? "BAO_CONFIG_PATH" : "VAULT_CONFIG_PATH").value_or(is_openbao ? "~/.bao" : "~/.vault");
  const std::string helper =
      helper_named_in(named.starts_with("~/") ? environment("HOME").value_or("") + named.substr(1) : named);
  if (helper.empty()) return std::nullopt;
  return EnvironmentSetting{"token_helper", helper, "the token_helper of " + named};
}

ServiceSettings with_helper_token(Services& services, const ClusterBlock& block, ServiceSettings settings) {
  if (!settings.values.contains("token_helper") || settings.values.contains("token") ||
      settings.values.contains("auth"))
    return settings;
  if (const Range named = block.where("token_helper"); named && services.inputs().refuses_programs)
    refuse_found_program(named.file->name(), "its token_helper");
  if (settings.text("token_helper") == kUnknownHelper) {
    throw Error({.summary = "Vault's token helper failed",
                 .detail = block.origin("token_helper") + " cannot be read, since that file is not valid HCL",
                 .hint = R"(write it like token_helper = "/usr/local/bin/helper")",
                 .cause = Cause::kUnavailable});
  }
  std::map<std::string, std::string>& tokens = services.shared<HelperTokens>().by_cluster;
  if (!tokens.contains(block.name())) tokens.emplace(block.name(), run_token_helper(settings));
  settings.set("token", tokens.at(block.name()));
  return settings;
}

}  // namespace inlay::sources
