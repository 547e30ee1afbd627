#include "secrets/encrypted_file.h"

#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "secrets/inline_file.h"
#include "secrets/size_limit.h"
#include "secrets/sops_file.h"
#include "secrets/sops_syntax.h"
#include "secrets/unchanged.h"
#include "secrets/yaml_text.h"

namespace inlay::secrets {
namespace {

/// One message of ansible-vault, OpenPGP or age.
class WholeFile final : public EncryptedFile {
 public:
  WholeFile(std::string bytes, const FileContext& context) : EncryptedFile(context), bytes_(std::move(bytes)) {}

  bool holds(Format format) const override { return cipher_of(bytes_)->format == format; }

  Readers readers() const override { return readers_of_message(bytes_); }
  void check_without_keys() const override { cipher_of(bytes_)->check_layout(bytes_); }
  std::string masked() const override { return stand_in_for(bytes_) + "\n"; }
  std::string plaintext() override { return opened().plaintext; }
  std::string sealed_whole(std::string_view text) override { return seal_message(text, next_lock(), context().keys); }

  std::string draft() override {
    require_whole(next_lock());
    return plaintext();
  }

  std::string revised(std::string_view draft) override {
    if (draft == opened().plaintext) return bytes_;
    if (declared_syntax() != Syntax::kBinary && parses(opened().plaintext)) parse(std::string(draft));
    return sealed_whole(draft);
  }

  std::optional<std::string> rekeyed() override {
    if (!context().target.applies_to(bytes_, context().keys)) return std::nullopt;
    if (context().target.format == Format::kSops) {
      return convert_to_sops(opened().plaintext, context(), [](std::string_view) { return true; });
    }
    const Lock lock = next_lock();
    if (lock.format == Format::kAnsibleVault && lock == opened().lock) return bytes_;
    return seal_message(opened().plaintext, lock, context().keys);
  }

 private:
  const Opened& opened() {
    if (!opened_) opened_ = open_message(bytes_, context().keys);
    return *opened_;
  }

  Lock next_lock() {
    const Target& target = context().target;
    return target.applies_to(bytes_, context().keys) ? target.lock_after(opened().lock, context().keys) : opened().lock;
  }

  bool parses(const std::string& text) {
    try {
      return parse(text) != nullptr;
    } catch (const Error&) {
      return false;
    }
  }

  std::string bytes_;
  std::optional<Opened> opened_;
};

}  // namespace

Syntax EncryptedFile::declared_syntax() const {
  return context_.syntax.value_or(syntax_by_ending(without_cipher_ending(context_.name)));
}

std::unique_ptr<Document> EncryptedFile::parse(std::string text) {
  const Syntax syntax = declared_syntax();
  return parse_document(make_source(context_.name, std::move(text), Secrecy::kSecret),
                        syntax == Syntax::kBinary ? Syntax::kYaml : syntax, Dialect::kPlain);
}

std::string EncryptedFile::plaintext_or_masked() {
  try {
    return plaintext();
  } catch (const Error& error) {
    return fmt::format("# not opened: {}\n{}", error.first().summary.view(), masked());
  }
}

std::string EncryptedFile::get(const KeyPath& path, Printing printing) {
  const std::unique_ptr<Document> document = parse(plaintext());
  return print_value(*document, require_value(*document, path), printing);
}

std::string EncryptedFile::revise(std::string_view draft) { return readable(revised(draft)); }

std::string EncryptedFile::set(const KeyPath& path, const Node& value) { return readable(with_value(path, value)); }

std::string EncryptedFile::unset(const KeyPath& path) { return readable(without_value(path)); }

std::optional<std::string> EncryptedFile::rekey() {
  std::optional<std::string> file = rekeyed();
  if (!file) return std::nullopt;
  return readable(*std::move(file));
}

std::string EncryptedFile::with_value(const KeyPath& path, const Node& value) {
  return revised(assign_value(*parse(draft()), path, value)->text());
}

std::string EncryptedFile::without_value(const KeyPath& path) {
  return revised(remove_value(*parse(draft()), path)->text());
}

std::string print_value(const Document& document, const Node& value, Printing printing) {
  if (printing == Printing::kJson) return formats::to_json(value_of(value), {.indent = 2}) + "\n";
  if (!value.is_scalar()) return document.print(value);
  if (value.scalar.type == Scalar::Type::kString) return value.scalar.text;
  // As it is written, so that a PIN such as 0123 is not read as octal.
  const std::string_view written = document.where(value).text();
  const bool is_bare = !written.empty() && written.find_first_of("&*!") == std::string_view::npos;
  return is_bare ? std::string(written) : one_line_scalar(value.scalar);
}

std::unique_ptr<EncryptedFile> open_encrypted(std::string bytes, const FileContext& context) {
  if (cipher_of(bytes) != nullptr) return std::make_unique<WholeFile>(std::move(bytes), context);
  if (sops::recognises(bytes)) return std::make_unique<sops::SopsFile>(std::move(bytes), context);
  refuse_wide_ciphertext(bytes, context.name);
  sops::refuse_if_cut_short(bytes, context.name);
  // Values are found by their lines, so such a file would pass for plain, and a rekey would leave it out.
  if (has_cr_line_ends(bytes) && has_inline_values(replace_all(bytes, "\r", "\n"), context.name)) {
    refuse_cr_line_ends(*make_source(context.name, bytes, Secrecy::kSecret));
  }
  return has_inline_values(bytes, context.name) ? open_inline_file(std::move(bytes), context) : nullptr;
}

std::unique_ptr<EncryptedFile> require_encrypted(std::string bytes, const FileContext& context) {
  if (std::unique_ptr<EncryptedFile> file = open_encrypted(std::move(bytes), context)) return file;
  throw Error({.summary = "this data is not encrypted",
               .detail = "it is no ansible-vault, OpenPGP, age or SOPS data, and has no encrypted value in it",
               .hint = "encrypt it with 'inlay secret encrypt', or check the path",
               .cause = Cause::kUnavailable});
}

std::string encrypt(std::string_view plaintext, Format format, const FileContext& context, std::string_view existing) {
  if (format == Format::kSops) {
    sops::NewFile file = sops::encrypt(plaintext, context, [](std::string_view) { return false; });
    return is_same_sops_file(existing, file, context) ? std::string(existing) : readable(std::move(file.bytes));
  }
  const Lock lock = context.target.lock(format, context.keys);
  std::string message = seal_message(plaintext, lock, context.keys);
  return is_same_message(existing, message, {plaintext, lock}, context.keys) ? std::string(existing)
                                                                             : readable(std::move(message));
}

std::string convert_to_sops(std::string_view plaintext, const FileContext& context,
                            FunctionRef<bool(std::string_view)> was_secret) {
  return sops::encrypt(plaintext, context, was_secret).bytes;
}

std::string stand_in_for(std::string_view ciphertext) {
  return fmt::format("(encrypted {})", crypto::to_hex(crypto::digest(crypto::Hash::kSha256, ciphertext).substr(0, 4)));
}

}  // namespace inlay::secrets
