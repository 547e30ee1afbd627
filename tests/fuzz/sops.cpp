// An input is an EncryptedInput, whose text is a plaintext to encrypt. If it holds THE_KEY, it is instead a file as a
// holder of the key could write it: THE_KEY and THE_MAC are filled in, and each `<<type|path|plaintext>>` is sealed.

#include "base/strings.h"
#include "fuzz/encrypted.h"
#include "fuzz/targets.h"
#include "secrets/merge.h"
#include "secrets/sops/leaves.h"
#include "secrets/sops/metadata.h"

namespace inlay::fuzz {
namespace {

namespace sops = secrets::sops;
using secrets::FileContext;

constexpr std::string_view kDataKey = "thirty-two bytes of a data key..";
constexpr std::string_view kDate = "2024-01-01T00:00:00Z";

std::string token_for(std::string_view span) {
  std::vector<std::string_view> fields = split(span, "|");
  fields.resize(3);
  const std::string token = sops::seal_token({.text = std::string(fields[2])}, kDataKey, fields[1]);
  return replace_all(token, "type:str", "type:" + std::string(fields[0]));
}

std::string forged(const EncryptedInput& input, const FileContext& context) {
  static const std::string wrapped =
      secrets::seal_message(kDataKey, {.format = secrets::Format::kAge, .recipients = {age_recipient()}}, context.keys);
  std::string text = with_spans_sealed(input.text, &token_for);
  text = replace_all(replace_all(text, "THE_KEY", replace_all(wrapped, "\n", "\\n")), "THE_RECIPIENT", age_recipient());
  std::string mac;
  may_refuse([&] {
    const secrets::FileSyntax syntax = secrets::syntax_by_ending(input.name);
    const auto document = secrets::parse_document(
        {input.name, text}, syntax == secrets::FileSyntax::kBinary ? secrets::FileSyntax::kJson : syntax,
        secrets::DocumentDialect::kSops);
    const auto policy =
        sops::SopsPolicy::of_metadata(sops::read_metadata(*document), context.keys.settings().sops_key_kinds);
    mac = sops::mac_of(sops::open_leaves(*document, policy, kDataKey, sops::OpenedTokens::kExpected), policy);
  });
  return replace_all(text, "THE_MAC", sops::seal_token({.text = mac}, kDataKey, kDate));
}

void try_merge(const std::string& base, const EncryptedInput& input, const FileContext& context) {
  secrets::MergeVersions versions{.base = base};
  versions.ours = secrets::require_encrypted(base, context)->revise(input.draft);
  versions.theirs = secrets::require_encrypted(base, context)
                        ->set(secrets::KeyPath::parse(input.key_path), {.scalar = {.text = "theirs"}});
  const std::string merged = secrets::merge_sops(versions, context);
  expect(may_refuse([&] { secrets::decrypt(merged, input.name, context.keys); }), "a merged file opens");
}

}  // namespace

void read_sops(const std::string& input) {
  const EncryptedInput parts(input);
  const auto keyring = secrets::make_keyring(key_settings());
  secrets::Keyring& keys = *keyring;
  const secrets::EncryptionTarget unchanged;
  const FileContext context{parts.name, keys, unchanged};
  std::string file;
  if (parts.text.find("THE_KEY") != std::string::npos) {
    file = forged(parts, context);
  } else {
    const secrets::EncryptionTarget target{.recipients = {age_recipient()}};
    if (!may_refuse([&] { file = secrets::encrypt(parts.text, secrets::Format::kSops, {parts.name, keys, target}); }))
      return;
    expect(may_refuse([&] { secrets::decrypt(file, parts.name, keys); }), "an encrypted file opens");
  }
  try_commands(file, parts, context);
  if (!parts.draft.empty()) may_refuse([&] { try_merge(file, parts, context); });
}

}  // namespace inlay::fuzz
