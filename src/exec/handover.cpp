#include "exec/handover.h"

#include <unistd.h>

#include <algorithm>

#include "base/strings.h"
#include "value/text.h"

namespace inlay::exec {
namespace {

/// Both joined by spaces.
struct Credentials {
  std::string_view sources;
  std::string_view variables;
};

/// KUBECONFIG is not here: without it a program would turn to another cluster.
constexpr Credentials kCredentials[] = {
    {"vault vault_issue",
     "VAULT_TOKEN VAULT_CLIENT_CERT VAULT_CLIENT_KEY BAO_TOKEN BAO_TOKEN_PATH BAO_CLIENT_CERT BAO_CLIENT_KEY "
     "BAO_CLIENT_CERT_BYTES BAO_CLIENT_KEY_BYTES"},
    {"consul_key consul_tree consul_service",
     "CONSUL_HTTP_TOKEN CONSUL_HTTP_TOKEN_FILE CONSUL_HTTP_AUTH CONSUL_CLIENT_CERT CONSUL_CLIENT_KEY"},
    {"nomad_var nomad_service", "NOMAD_TOKEN NOMAD_HTTP_AUTH NOMAD_CLIENT_CERT NOMAD_CLIENT_KEY"},
    {"decrypt decrypt_file",
     "SOPS_AGE_KEY SOPS_AGE_KEY_FILE SOPS_AGE_KEY_CMD SOPS_AGE_SSH_PRIVATE_KEY_FILE SOPS_AGE_SSH_PRIVATE_KEY_CMD "
     "ANSIBLE_VAULT_PASSWORD_FILE ANSIBLE_VAULT_IDENTITY_LIST"},
};

void check_variable(const std::string& name, const Value& value) {
  const bool is_named_well = !name.empty() && name.find_first_of(std::string_view("=\0", 2)) == std::string::npos;
  if (is_named_well && (value.is_null() || value.as_text().find('\0') == std::string::npos)) return;
  throw Error({.summary = is_named_well ? Literal("an environment variable cannot hold a NUL byte")
                                        : "the name of an environment variable is empty or has a = in it",
               .detail = is_named_well ? name : "",
               .hint = is_named_well ? Literal("hand the value over as a file, with -export-file")
                                     : "write it like NAME=EXPRESSION, or correct the key that names it"});
}

/// A function marks all of its result, as in `format("%s:%s", user, password)`. Its parts are to be hidden alone too.
void add_parts(std::vector<std::string>& parts, const Value& answer, const std::vector<std::string>& secrets) {
  if (answer.is_seq()) {
    for (const Value& item : answer.items()) add_parts(parts, item, secrets);
  }
  if (answer.is_map()) {
    for (const Entry& entry : answer.entries()) add_parts(parts, entry.value, secrets);
  }
  const auto holds_it = [&](const std::string& secret) { return secret.find(answer.as_text()) != std::string::npos; };
  if (answer.is_text() && std::ranges::any_of(secrets, holds_it)) parts.push_back(answer.as_text());
}

std::vector<std::string> secrets_in(const Value& values, const std::map<Reference, resolve::Result>& answers) {
  std::vector<std::string> secrets;
  for (const Entry& kind : values.entries()) {
    for (const Entry& variable : kind.value.entries()) {
      if (!variable.value.is_text()) continue;
      for (const Segment& part : segments(variable.value)) {
        if (part.mark.secret()) secrets.emplace_back(part.bytes);
      }
    }
  }
  std::vector<std::string> all = secrets;
  for (const auto& entry : answers) {
    if (const auto* answer = std::get_if<resolve::Answer>(&entry.second)) add_parts(all, answer->value, secrets);
  }
  return all;
}

}  // namespace

Handover::Handover(const HandoverRules& rules, MemoryFiles& files) : rules_(rules), files_(files) {
  for (const auto& [id, password] : rules.passwords) {
    if (id.find_first_of(",@") != std::string::npos) {
      throw Error({.summary = "Ansible cannot be given a vault id with , or @ in it",
                   .detail = id,
                   .hint = "give the key another id"});
    }
    password_paths_[id] = files_.set("password=" + id, password);  // No variable has a = in its name.
    if (rules.output != Output::kAsItIs) secrets_.add({password});
  }
}

void Handover::take(const Value& values, const std::map<Reference, resolve::Result>& answers) {
  if (rules_.output != Output::kAsItIs) secrets_.add(secrets_in(values, answers));
  environment_ = inherited();
  const auto set = [&](const std::string& name, const Value& value) {
    check_variable(name, value);
    environment_.erase(name);
    if (!value.is_null()) environment_[name] = value.as_text();
  };
  for (const auto& [name, value] : values["env"].entries()) set(name, value);
  for (const auto& [name, bytes] : values["files"].entries()) {
    set(name, bytes.is_null() ? bytes : Value::text(files_.set(name, bytes.as_text())));
  }
  name_passwords();
}

Environment Handover::inherited() const {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const auto& [sources, variables] : kCredentials) {
    if (std::ranges::none_of(split(sources, " "), rules_.has_used)) continue;
    for (const std::string_view variable : split(variables, " ")) {
      const std::string name(variable);
      const auto names_it = [&](const std::string& pattern) { return glob_matches(pattern, name); };
      if (std::ranges::none_of(rules_.passed, names_it)) environment.erase(name);
    }
  }
  return environment;
}

/// By path, since ansible-runner saves its environment among its artifacts and hands on no descriptors.
void Handover::name_passwords() {
  for (const auto& [id, path] : password_paths_) {
    std::string& list = environment_["ANSIBLE_VAULT_IDENTITY_LIST"];
    list = fmt::format("{}@{}{}{}", id, path, list.empty() ? "" : ",", list);
  }
}

}  // namespace inlay::exec
