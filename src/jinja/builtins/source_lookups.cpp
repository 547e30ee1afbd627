
#include "base/file.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "jinja/text.h"
#include "secrets/document/key_path.h"
#include "value/environment.h"

/// The lookups of Ansible and its collections that read SOPS files, Kubernetes Secrets and commands.
namespace inlay::jinja {
namespace {

/// The syntax in which sops reads and prints a file of this name.
std::string_view sops_syntax_of(std::string_view path) {
  if (path.ends_with(".yml") || path.ends_with(".yaml")) return "yaml";
  if (path.ends_with(".json")) return "json";
  if (path.ends_with(".env")) return "dotenv";
  return path.ends_with(".ini") ? "ini" : "binary";
}

Object sops_extract(std::string_view plaintext, std::string_view syntax, std::string_view path) {
  if (syntax != "yaml" && syntax != "json") throw_unserved_option("`extract` works on YAML and JSON files");
  Object value = syntax == "json" ? load_json(plaintext) : load_yaml(plaintext, Dialect::kSalt);
  for (const secrets::KeyPath::Step& step : secrets::KeyPath::parse(path).steps) {
    const auto* key = std::get_if<std::string>(&step);
    value = force(get_item(value, key != nullptr ? Object::text(*key) : Object::count(std::get<size_t>(step))));
    if (value.is_undefined()) throw_bad_argument("the file has nothing at the path of `extract`");
  }
  if (!value.is_text() && value.kind() != Object::Kind::kInteger)
    throw_unserved_option(
        "`extract` gives a string or a whole number; for more, pass the whole file through from_yaml");
  return Object::text(value.is_text() ? str(value) : str(value) + (syntax == "yaml" ? "\n" : ""));
}

Slot sops_lookup(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"rstrip", "base64", "input_type", "output_type", "empty_on_not_exist", "extract"});
  return for_each_term(call, [&](const Object& name) -> Slot {
    const std::optional<std::string> path = call.interpreter().find_file(name.as_text(), "files");
    if (!path && option_is_on(options, "empty_on_not_exist")) return Object::view("");
    if (!path) call.interpreter().throw_file_not_found(name.as_text(), "files");
    const std::string_view syntax = sops_syntax_of(*path);
    for (const std::string_view key : {"input_type", "output_type"}) {
      if (const Object type = option(options, key); !type.is_none() && str(type) != syntax)
        throw_unserved_option(fmt::format("`{}` can only be what the file's name says, which is {}", key, syntax));
    }
    Object text = look(call_source(call, "decrypt_file", {{Object::text(absolute_path(*path))}}));
    if (const Object part = option(options, "extract"); !part.is_none())
      text = sops_extract(text.as_text(), syntax, part.as_text());
    const std::string_view bytes = option_is_on(options, "rstrip", true) ? trim_end(text.as_text()) : text.as_text();
    return option_is_on(options, "base64") ? Object::text(crypto::to_base64(bytes)) : Object::text(bytes);
  });
}

/// Gives a list with the Secret, as the API server describes it, or an empty one if the server says that there is none.
Slot k8s_lookup(const BuiltinCall& call) {
  const Table options = call.options();
  check_options(options, {"kind", "api_version", "namespace", "resource_name"});
  const Object version = option(options, "api_version");
  const Object name_space = option(options, "namespace");
  const Object name = option(options, "resource_name");
  if (ascii_lower(str(option(options, "kind"))) != "secret" || (!version.is_none() && str(version) != "v1") ||
      !truth(name_space) || !truth(name))
    throw_unserved_option("this lookup reads one Secret: give kind='Secret', namespace and resource_name");
  for (const char* variable : {"K8S_AUTH_HOST", "K8S_AUTH_KUBECONFIG", "K8S_AUTH_CONTEXT"}) {
    if (environment_variable(*call.interpreter().environment().context.reader, variable).is_text())
      throw_unserved_option(
          fmt::format("{} is set; inlay takes the cluster from KUBECONFIG or from its kubernetes block", variable));
  }
  const Object path = Object::text(str(name_space) + "/" + str(name));
  const Object fields = look_if_defined(call_source(call, "kubernetes_secret", {{path}}));
  if (is_absence(fields)) return Object::list({});
  Table data;
  for (const Pair& pair : fields.table()) {
    data.add(pair.key, guard(call.place(), OnUndefined::kThrow,
                             [&] { return Object::text(crypto::to_base64(look(pair.value).as_text())); }));
  }
  Table secret = look(call_source(call, "kubernetes_secret", {{path}}, AnswerView::kRaw)).table();
  if (!data.empty()) secret.set("data", Object::dict(std::move(data)));
  return Object::list({Object::dict(std::move(secret))});
}

/// Ansible runs each term in a shell, in the playbook's folder.
Slot pipe_lookup(const BuiltinCall& call) {
  const Object folder = look(call.interpreter().find_variable("playbook_dir").value_or(Object::view(".")));
  return for_each_term(call, [&](const Object& command) {
    const Object words = Object::list({Object::view("/bin/sh"), Object::view("-c"),
                                       Object::view(R"(cd -- "$0" && exec /bin/sh -c "$1")"), Object::text(str(folder)),
                                       Object::text(str(command))});
    const Object output = look(call_source(call, "command", {{words}}));
    return Object::text(stripped(output.as_text(), Side::kRight));
  });
}

constexpr Builtin kSourceLookups[] = {
    {"community.sops.sops|sops(*, **)",
     "Decrypts each SOPS file with inlay's keys. It takes `rstrip`, `base64`, `empty_on_not_exist`, and an `extract` "
     "of a string or a whole number. The text keeps the file's own layout, where the `sops` program would indent it "
     "anew.",
     sops_lookup},
    {"kubernetes.core.k8s|community.kubernetes.k8s|k8s(**)",
     "Reads one Secret, which `kind='Secret'`, `namespace` and `resource_name` describe, from the cluster that "
     "`kubernetes_secret` uses.",
     k8s_lookup},
    {"pipe(*)",
     "Runs each command with a shell, in the playbook's folder, and gives what it prints as a secret. It needs "
     "`-allow-command`.",
     pipe_lookup},
};

}  // namespace

Builtins source_lookups() { return kSourceLookups; }

}  // namespace inlay::jinja
