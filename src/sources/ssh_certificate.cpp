#include "sources/ssh_certificate.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "crypto/encoding.h"

namespace inlay::sources {
namespace {

struct CertificateType {
  std::string_view prefix;
  /// How many strings its public key consists of.
  size_t key_parts;
};

constexpr CertificateType kCertificateTypes[] = {{"ssh-rsa-cert", 2}, {"ssh-dss-cert", 4}, {"ssh-ed25519-cert", 1},
                                                 {"ecdsa-sha2-", 2},  {"sk-ecdsa-", 3},    {"sk-ssh-ed25519-", 2}};

/// Reads SSH's wire format from the start on.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t number(size_t size) {
    uint64_t value = 0;
    for (const unsigned char byte : take(size)) value = value << 8 | byte;
    return value;
  }

  void skip_strings(size_t count) {
    for (size_t i = 0; i < count; ++i) take(number(4));
  }

 private:
  std::string_view take(size_t size) {
    if (size > rest_.size()) throw Error({.summary = "its SSH certificate is cut short"});
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<int64_t> end_of_ssh_certificate(std::string_view line) {
  const std::vector<std::string_view> words = split(trim(line), " ");
  const auto* type = std::ranges::find_if(kCertificateTypes,
                                          [&](const CertificateType& one) { return words[0].starts_with(one.prefix); });
  if (words.size() < 2 || type == std::end(kCertificateTypes)) return std::nullopt;

  const std::string bytes = crypto::from_base64(words[1]).value_or("");
  WireReader fields(bytes);
  fields.skip_strings(2 + type->key_parts);  // The type, a nonce and the key.
  fields.number(8);                          // The serial number.
  fields.number(4);                          // Whether it is a user's or a host's.
  fields.skip_strings(2);                    // The key's id and the principals.
  fields.number(8);                          // The start.
  const uint64_t end = fields.number(8);
  return end > INT64_MAX ? std::nullopt : std::optional(static_cast<int64_t>(end));
}

}  // namespace inlay::sources
