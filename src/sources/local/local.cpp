#include "sources/local/local.h"

#include <functional>

#include "base/file.h"
#include "base/parallel.h"
#include "base/process.h"
#include "formats/go/duration.h"
#include "formats/json.h"
#include "secrets/keys/keys.h"
#include "secrets/secrets.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// Commands mostly wait for a network, so more run at once than there are cores.
constexpr size_t kMostAtOnce = 16;

std::string_view without_final_line_end(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  return text;
}

struct CommandRunner final : ServiceClient {
  explicit CommandRunner(const ServiceSettings& settings) : timeout(settings.number("command_timeout")) {}

  std::chrono::milliseconds timeout;
};

std::unique_ptr<ServiceClient> connect_commands(Services& services, const ClusterBlock& block) {
  if (services.inputs().refuses_programs) refuse_found_program("inlay.hcl", "a command()");
  return connect_with_settings<CommandRunner>(services, block);
}

resolve::SourceAnswer run_command(const Reference& reference, std::chrono::milliseconds timeout) {
  Process process{.argv = texts_or_none(formats::parse_json(reference.path)), .timeout = timeout};
  if (const auto own = formats::parse_duration(parameter(reference, "timeout"))) {
    process.timeout = std::chrono::ceil<std::chrono::milliseconds>(*own);
  }
  const ProcessResult result = run_process(process);
  if (result.timed_out) {
    throw Error(
        {.summary = "a command took too long",
         .detail = fmt::format("{} was stopped after {}", reference.path, formats::duration_text(*process.timeout)),
         .hint = R"(if it waits for a login, log in first; or give it more with { timeout = "5m" })"});
  }
  if (!result.succeeded()) {
    throw Error({.summary = "a command failed",
                 .detail = fmt::format("{} exited with status {}", reference.path, result.status),
                 .hint = "run it yourself to see its messages: they are withheld here, since they may hold secrets"});
  }
  return {Value::text(reference.params.contains("trim") ? result.out : without_final_line_end(result.out))};
}

std::vector<resolve::Result> run_commands(ServiceClient& client, References references) {
  std::vector<resolve::Result> results(references.size());
  const auto run_one = [&](size_t i) {
    try {
      results[i] = run_command(references[i], client.as<CommandRunner>().timeout);
    } catch (const Error& error) {
      results[i] = resolve::unavailable(error);
    }
  };
  parallel_for(references.size(), run_one, kMostAtOnce);
  return results;
}

Value command(const call::Call& call) {
  if (call[0].items().empty())
    throw Error({.summary = "a command needs a program",
                 .where = call.where(0),
                 .hint = "write it like command([\"pass\", \"show\", \"web\"])"});
  for (const Value& word : call[0].items()) {
    if (word.is_text() && word.as_text().find('\0') == std::string::npos) continue;
    throw Error({.summary = "a word of a command cannot be null or hold a NUL byte",
                 .where = call.where(0),
                 .hint = "give each word as a string"});
  }
  const Reference reference = make_reference(call, kCommandKind, formats::to_json(call[0]));
  const std::string timeout = parameter(reference, "timeout");
  if (!timeout.empty() && formats::parse_duration(timeout).value_or(std::chrono::seconds(0)).count() <= 0) {
    throw Error(
        {.summary = "not a timeout", .where = call.where(1), .detail = timeout, .hint = "write it like 30s or 2m"});
  }
  return call.read(reference);
}

constexpr SettingRow kCommandSettings[] = {
    {.key = "allow_command",
     .doc = "Jobs and templates may run programs with `command()` only if this is true.",
     .type = SettingType::kBool,
     .preset = "false"},
    {.key = "command_timeout",
     .doc = "A program of `command()` is stopped after this long, unless the call has its own `timeout`.",
     .type = SettingType::kDuration,
     .preset = "60s"},
};
constexpr OptionRow kCommandOptions[] = {{.name = "timeout", .selects = false},
                                         {"trim", OptionRow::Type::kBool, "true", false}};
constexpr const Kind* kCommandKinds[] = {&kCommandKind};

/// A source's failure has no place of its own, and none that arises here may be caught as a wrong argument.
Diagnostic as_failure(Diagnostic diagnostic) {
  if (diagnostic.where) {
    const bool quotable = !diagnostic.where.file->secret() && !diagnostic.detail.empty();
    diagnostic.detail = diagnostic.where.place() + (quotable ? ": " + diagnostic.detail : "");
    diagnostic.where = {};
  }
  diagnostic.cause = Cause::kUnavailable;
  return diagnostic;
}

struct Decrypter final : ServiceClient {
  explicit Decrypter(const Services& services) : keys(services.inputs().keys) {}

  /// The keyring is asked for at each fetch, since forgetting the keys replaces it.
  std::function<secrets::Keyring&()> keys;
};

std::unique_ptr<ServiceClient> connect_decrypter(Services& services, const ClusterBlock& /*block*/) {
  return std::make_unique<Decrypter>(services);
}

resolve::Result decrypt_one(const Reference& reference, secrets::Keyring& keys) {
  const auto answer = [&](std::string_view bytes, const std::string& name) {
    return resolve::SourceAnswer{Value::text(secrets::decrypt(bytes, name, keys))};
  };
  if (kind_of(reference).path_form == PathForm::kCiphertext) return answer(reference.path, "the text");
  if (const auto bytes = read_file_if_present(reference.path)) return answer(*bytes, reference.path);
  return Diagnostic{
      .summary = "the encrypted file does not exist",
      .detail = reference.path,
      .hint = "a relative path starts at the file that holds the call; in a job, at the working directory",
      .cause = Cause::kAbsent};
}

std::vector<resolve::Result> decrypt_all(ServiceClient& client, References references) {
  secrets::Keyring& keys = client.as<Decrypter>().keys();
  std::vector<resolve::Result> results(references.size());
  keys.for_each(references.size(), [&](size_t index) {
    try {
      results[index] = decrypt_one(references[index], keys);
    } catch (const Error& error) {
      results[index] = as_failure(error.first());
    }
  });
  return results;
}

Value decrypt(const call::Call& call) { return call.read({.source = "decrypt", .path = call.text(0)}); }

Value decrypt_file(const call::Call& call) { return call.read({.source = "decrypt_file", .path = call.path(0)}); }

/// `secrets` reads these variables itself. They are listed so that `exec` withholds them.
constexpr SettingRow kKeyVariables[] = {
    {.variables = "SOPS_AGE_KEY SOPS_AGE_KEY_FILE SOPS_AGE_KEY_CMD", .credential = kPrivateKey},
    {.variables = "SOPS_AGE_SSH_PRIVATE_KEY_FILE SOPS_AGE_SSH_PRIVATE_KEY_CMD", .credential = kKeyFile},
    {.variables = "ANSIBLE_VAULT_PASSWORD_FILE ANSIBLE_VAULT_IDENTITY_LIST", .credential = kKeyFile},
};
constexpr const Kind* kDecryptKinds[] = {&kDecryptKind, &kDecryptFileKind};

}  // namespace

const Service kCommandService = {
    .name = "command",
    .block = BlockForm::kTopLevel,
    .settings = kCommandSettings,
    .kinds = kCommandKinds,
    .connect = connect_commands,
};

const Kind kCommandKind = {
    .function = {.signature = "command(argv: list(string), options?: object) -> string",
                 .doc = "What a program prints, less one final line end. No shell is involved. A job or template needs "
                        "`-allow-command`. Options: `timeout`, `trim`.",
                 .example = {R"(command(["pass", "show", "web/db"]))"},
                 .run = command,
                 .marking = call::Marking::kSecretAnswer,
                 .known_as = "plugin"},
    .service = &kCommandService,
    .options = kCommandOptions,
    .fetch = run_commands,
    .path_form = PathForm::kCommand,
};

const Service kDecryptService = {
    .name = "decrypt",
    .block = BlockForm::kTopLevel,
    .settings = kKeyVariables,
    .kinds = kDecryptKinds,
    .connect = connect_decrypter,
};

const Kind kDecryptKind = {
    .function = {.signature = "decrypt(text: string) -> string",
                 .doc = "The plaintext of ansible-vault, OpenPGP, age or SOPS data, told by its content.",
                 .example = {"decrypt(var.encrypted_password)"},
                 .run = decrypt,
                 .marking = call::Marking::kSecret},
    .service = &kDecryptService,
    .fetch = decrypt_all,
    .path_form = PathForm::kCiphertext,
    .heading = "Encrypted data",
};

const Kind kDecryptFileKind = {
    .function = {.signature = "decrypt_file(path: string) -> string",
                 .doc = "The plaintext of an encrypted file, as `inlay secret decrypt` prints it.",
                 .example = {R"(yamldecode(decrypt_file("secrets.yaml")).password)"},
                 .run = decrypt_file,
                 .marking = call::Marking::kSecretAnswer},
    .service = &kDecryptService,
    .fetch = decrypt_all,
    .path_form = PathForm::kLocalFile,
    .heading = "Encrypted data",
};

}  // namespace inlay::sources
