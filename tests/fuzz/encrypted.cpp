#include "fuzz/encrypted.h"

#include "base/strings.h"
#include "crypto/public_key.h"
#include "fuzz/targets.h"
#include "secrets/age/encodings.h"

namespace inlay::fuzz {
namespace {

using secrets::EncryptedFile;
using secrets::Printing;

constexpr std::string_view kScalar = "thirty-two bytes of an age key..";

}  // namespace

const std::string& age_recipient() {
  static const std::string recipient = secrets::age::to_bech32("age", crypto::x25519_public(kScalar));
  return recipient;
}

secrets::KeySettings key_settings() {
  secrets::KeySettings settings;
  settings.configured_passwords.emplace_back("default", "the password", [] { return kPassword; });
  settings.configured_identities.emplace_back(
      "", "the identity", [] { return ascii_upper(secrets::age::to_bech32("age-secret-key-", kScalar)); });
  return settings;
}

EncryptedInput::EncryptedInput(const std::string& input)
    : text(part(input, 0)), name("input." + part(input, 1)), key_path(part(input, 2)), draft(part(input, 3)) {}

std::string with_spans_sealed(std::string_view text, FunctionRef<std::string(std::string_view)> seal) {
  std::string sealed;
  for (size_t begin = 0, end = 0; (end = text.find(">>", begin = text.find("<<"))) != std::string_view::npos;) {
    sealed += text.substr(0, begin);
    const size_t column = sealed.size() - (sealed.rfind('\n') + 1);
    const std::string line_break = sealed.ends_with('"') ? "\\n" : "\n" + std::string(column % 64, ' ');
    sealed += replace_all(trim_end(seal(text.substr(begin + 2, end - begin - 2))), "\n", line_break);
    text.remove_prefix(end + 2);
  }
  return sealed.append(text);
}

void try_commands(const std::string& bytes, const EncryptedInput& input, const secrets::FileContext& context) {
  const auto open = [&](const std::string& text) { return secrets::require_encrypted(text, context); };
  const auto opens = [&](const std::string& text) { return may_refuse([&] { open(text)->plaintext(); }); };
  std::unique_ptr<EncryptedFile> file;
  if (!may_refuse([&] { file = open(bytes); })) return;
  const bool is_whole = may_refuse([&] { file->plaintext(); });

  may_refuse([&] {
    if (input.key_path.empty()) return;
    const auto path = secrets::KeyPath::parse(input.key_path);
    may_refuse([&] { file->get(path, Printing::kBare); });
    may_refuse([&] { file->get(path, Printing::kJson); });
    const std::string changed = open(bytes)->set(path, {.scalar = {.text = "new: 'value'\n"}});
    std::string found;
    may_refuse([&] { found = open(changed)->get(path, Printing::kBare); });
    expect(!is_whole || found == "new: 'value'\n", "a value that was set reads back");
  });
  may_refuse([&] {
    const std::string draft = file->draft();
    const std::string revised = file->revise(input.draft.empty() ? draft + "\n" : input.draft);
    expect(!secrets::format_of(bytes) || opens(revised), "an edited file opens");
  });
  may_refuse([&] {
    const std::optional<std::string> rekeyed = file->rekey();
    expect(!is_whole || !rekeyed || opens(*rekeyed), "a rekeyed file opens");
  });
}

}  // namespace inlay::fuzz
