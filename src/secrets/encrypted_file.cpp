#include "secrets/encrypted_file.h"

#include "formats/json.h"
#include "secrets/inline_file.h"
#include "secrets/size_limit.h"
#include "secrets/sops_file.h"
#include "secrets/yaml_text.h"

namespace inlay::secrets {
namespace {

/// One message of ansible-vault, OpenPGP or age.
class WholeFile final : public EncryptedFile {
 public:
  WholeFile(std::string bytes, const FileContext& context) : EncryptedFile(context), bytes_(std::move(bytes)) {}

  bool holds(Format format) const override { return cipher_of(bytes_)->format == format; }

  std::string plaintext() override { return opened().plaintext; }

  std::string draft() override {
    require_whole(next_lock());
    return plaintext();
  }

  std::string revised(std::string_view draft) override {
    if (draft == opened().plaintext) return bytes_;
    if (declared_syntax() != Syntax::kBinary && parses(opened().plaintext)) parse(std::string(draft));
    return seal_message(draft, next_lock(), context().keys);
  }

  std::optional<std::string> rekeyed() override {
    if (!context().target.applies_to(bytes_)) return std::nullopt;
    if (context().target.format == Format::kSops) return encrypt(opened().plaintext, Format::kSops, context());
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
    return target.applies_to(bytes_) ? target.lock_after(opened().lock, context().keys) : opened().lock;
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
                        syntax == Syntax::kBinary ? Syntax::kYaml : syntax);
}

std::string EncryptedFile::get(const KeyPath& path, Printing printing) {
  const std::unique_ptr<Document> document = parse(plaintext());
  return print_value(*document, require_value(*document, path), printing);
}

std::string EncryptedFile::revise(std::string_view draft) { return readable(revised(draft)); }

std::string EncryptedFile::set(const KeyPath& path, const Node& value) { return readable(with_value(path, value)); }

std::optional<std::string> EncryptedFile::rekey() {
  std::optional<std::string> file = rekeyed();
  if (!file) return std::nullopt;
  return readable(*std::move(file));
}

std::string EncryptedFile::with_value(const KeyPath& path, const Node& value) {
  return revised(assign_value(*parse(draft()), path, value));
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
  if (sops::recognises(bytes)) return sops::open_file(std::move(bytes), context);
  sops::refuse_if_cut_short(bytes, context.name);
  return has_inline_values(bytes, context.name) ? open_inline_file(std::move(bytes), context) : nullptr;
}

std::unique_ptr<EncryptedFile> require_encrypted(std::string bytes, const FileContext& context) {
  if (std::unique_ptr<EncryptedFile> file = open_encrypted(std::move(bytes), context)) return file;
  throw Error({.summary = "this data is not encrypted",
               .detail = "it is no ansible-vault, OpenPGP, age or SOPS data, and has no encrypted value in it",
               .hint = "encrypt it with 'inlay secret encrypt', or check the path",
               .cause = Cause::kUnavailable});
}

std::string encrypt(std::string_view plaintext, Format format, const FileContext& context) {
  if (format == Format::kSops) return readable(sops::encrypt(plaintext, context));
  return readable(seal_message(plaintext, context.target.lock(format, context.keys), context.keys));
}

}  // namespace inlay::secrets
