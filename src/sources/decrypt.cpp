#include "sources/decrypt.h"

#include "base/file.h"
#include "secrets/keys/keys.h"
#include "secrets/secrets.h"

namespace inlay::sources {
namespace {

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

class Decrypter final : public resolve::Source {
 public:
  explicit Decrypter(secrets::Keyring& keys) : keys_(keys) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    std::vector<resolve::Result> results(references.size());
    keys_.for_each(references.size(), [&](size_t index) {
      try {
        results[index] = open(references[index]);
      } catch (const Error& error) {
        results[index] = as_failure(error.first());
      }
    });
    return results;
  }

  Schedule schedule() const override { return Schedule::kAlone; }

 private:
  resolve::Result open(const Reference& reference) {
    if (reference.source == kDecryptText) return answer(reference.path, "the text");
    if (const auto bytes = read_file_if_present(reference.path)) return answer(*bytes, reference.path);
    return Diagnostic{
        .summary = "the encrypted file does not exist",
        .detail = reference.path,
        .hint = "a relative path starts at the file that holds the call; in a job, at the working directory",
        .cause = Cause::kAbsent};
  }

  resolve::Answer answer(std::string_view bytes, const std::string& name) {
    return {Value::text(secrets::decrypt(bytes, name, keys_))};
  }

  secrets::Keyring& keys_;
};

Value decrypt(const call::Call& call) { return call.read({.source = kDecryptText, .path = call.text(0)}); }

Value decrypt_file(const call::Call& call) { return call.read({.source = kDecryptFile, .path = call.path(0)}); }

constexpr call::Function kFunctions[] = {
    {.signature = "decrypt(text: string) -> string",
     .doc = "The plaintext of ansible-vault, OpenPGP, age or SOPS data, told by its content.",
     .example = {"decrypt(var.encrypted_password)"},
     .run = decrypt,
     .marking = call::Marking::kSecret},
    {.signature = "decrypt_file(path: string) -> string",
     .doc = "The plaintext of an encrypted file, as `inlay secret decrypt` prints it.",
     .example = {R"(yamldecode(decrypt_file("secrets.yaml")).password)"},
     .run = decrypt_file,
     .marking = call::Marking::kSecretAnswer},
};

}  // namespace

call::Group decrypt_functions() { return {"Encrypted data", kFunctions}; }

void add_decrypt_sources(resolve::Sources& sources, const std::function<secrets::Keyring&()>& keys) {
  for (const char* name : {kDecryptText, kDecryptFile}) {
    sources.add(name, [keys](const std::string& /*cluster*/) { return std::make_shared<Decrypter>(keys()); });
  }
}

}  // namespace inlay::sources
