#include "secrets/encrypted_file/encrypted_file.h"

#include <algorithm>

#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "secrets/document/yaml.h"
#include "secrets/encrypted_file/message.h"

namespace inlay::secrets {
namespace {

/// Tells whether `at` lies between two letters or digits.
bool is_inside_word(std::string_view text, size_t at) {
  const auto is_word_byte = [](char c) { return is_letter(c) || is_digit(c); };
  return at > 0 && at < text.size() && is_word_byte(text[at - 1]) && is_word_byte(text[at]);
}

}  // namespace

FileSyntax EncryptedFile::declared_syntax() const {
  return context_.syntax.value_or(syntax_by_ending(without_cipher_ending(context_.name)));
}

std::unique_ptr<TextDocument> EncryptedFile::parse(std::string text) {
  const FileSyntax syntax = declared_syntax();
  return parse_document({context_.name, std::move(text)}, syntax == FileSyntax::kBinary ? FileSyntax::kYaml : syntax,
                        DocumentDialect::kPlain);
}

std::string EncryptedFile::plaintext_or_masked() {
  try {
    return plaintext();
  } catch (const Error& error) {
    return fmt::format("# not opened: {}\n{}", error.first().summary.view(), masked());
  }
}

std::string EncryptedFile::get(const KeyPath& path, Printing printing) {
  const std::unique_ptr<TextDocument> document = parse(plaintext());
  return print_value(*document, require_value(*document, path), printing);
}

std::string EncryptedFile::set(const KeyPath& path, const TextNode& value) {
  return revise(assign_value(*parse(draft()), path, value)->bytes());
}

std::string EncryptedFile::unset(const KeyPath& path) { return revise(remove_value(*parse(draft()), path)->bytes()); }

std::string print_value(const TextDocument& document, const TextNode& value, Printing printing) {
  if (printing == Printing::kJson) return formats::to_json(value_of(value), {.indent = 2}) + "\n";
  if (!value.is_scalar()) return document.print(value);
  if (value.scalar.type == ScalarType::kString) return value.scalar.text;
  // The value is printed as it is written, so that a PIN such as 0123 is not read as octal.
  const std::string_view written = document.where(value).text();
  const bool is_bare = !written.empty() && written.find_first_of("&*!") == std::string_view::npos;
  return is_bare ? std::string(written) : one_line_scalar(value.scalar);
}

std::string stand_in_for(std::string_view ciphertext) {
  return fmt::format("(encrypted {})", crypto::to_hex(crypto::digest(crypto::Hash::kSha256, ciphertext).substr(0, 4)));
}

void refuse_exposure(const Range& where) {
  throw UnencryptedSecret({.summary = "a secret would be saved unencrypted",
                           .where = where,
                           .hint =
                               "keep its !encrypt tag, or the key or comment by which SOPS encrypts it; if it may be "
                               "public, give -plain"});
}

void KnownSecrets::add(std::string_view plaintext, Fate fate) {
  const size_t shortest = fate == Fate::kGone ? 3 : 8;
  for (const std::string_view line : split(plaintext, "\n")) {
    const std::string_view content = trim(trim(line), "\"'");
    if (content.size() >= shortest) lines_.insert(content);
  }
}

void KnownSecrets::forget_those_in(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_inside_word(text, at)) continue;
    for (std::string_view line; !(line = starting(text.substr(at))).empty();) lines_.erase(line);
  }
}

bool KnownSecrets::occur_in(std::string_view text) const {
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_inside_word(text, at) && !starting(text.substr(at)).empty()) return true;
  }
  return false;
}

/// The line that sorts last before a text shares the longest start with it, so each step shortens the search.
std::string_view KnownSecrets::starting(std::string_view text) const {
  for (std::string_view start = text; !start.empty();) {
    const auto after = lines_.upper_bound(start);
    if (after == lines_.begin()) break;
    const std::string_view line = *std::prev(after);
    const auto shared = static_cast<size_t>(std::ranges::mismatch(line, start).in1 - line.begin());
    if (shared == line.size() && !is_inside_word(text, shared)) return line;
    start = start.substr(0, shared == line.size() ? shared - 1 : shared);
  }
  return "";
}

}  // namespace inlay::secrets
