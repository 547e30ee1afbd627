// When the data of a reply stops being good.
#include <algorithm>

#include "base/strings.h"
#include "base/time.h"
#include "crypto/encoding.h"
#include "formats/ssh_wire.h"
#include "sources/vault/internal.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

struct CertificateType {
  std::string_view prefix;
  /// How many fields the public key of this type consists of.
  size_t key_parts;
};

constexpr CertificateType kCertificateTypes[] = {{"ssh-rsa-cert", 2}, {"ssh-dss-cert", 4}, {"ssh-ed25519-cert", 1},
                                                 {"ecdsa-sha2-", 2},  {"sk-ecdsa-", 3},    {"sk-ssh-ed25519-", 2}};

/// Gives the Unix time at which an OpenSSH certificate, `TYPE BASE64`, ends. Gives nothing for one that is valid for
/// ever, and for any other text.
std::optional<int64_t> end_of_ssh_certificate(std::string_view line) {
  const std::vector<std::string_view> words = split(trim(line), " ");
  const auto* type = std::ranges::find_if(kCertificateTypes,
                                          [&](const CertificateType& one) { return words[0].starts_with(one.prefix); });
  if (words.size() < 2 || type == std::end(kCertificateTypes)) return std::nullopt;

  const std::string bytes = crypto::from_base64(words[1]).value_or("");
  formats::SshWireReader fields(bytes);
  fields.skip_fields(2 + type->key_parts);  // The type, a nonce and the key.
  fields.number(8);                         // The serial number.
  fields.number(4);                         // Whether it is a user's or a host's.
  fields.skip_fields(2);                    // The key's id and the principals.
  fields.number(8);                         // The start.
  const uint64_t end = fields.number(8);
  if (fields.is_cut_short()) throw Error({.summary = "its SSH certificate is cut short"});
  return end > INT64_MAX ? std::nullopt : std::optional(static_cast<int64_t>(end));
}

}  // namespace

std::optional<resolve::Lease> lease_of(const Value& reply) {
  const auto now = std::chrono::system_clock::now();
  std::optional<resolve::Lease> lease;
  const auto end_by = [&](std::chrono::system_clock::time_point ends) {
    if (!lease || ends < lease->ends) lease = {.ends = ends};
  };
  const auto is_positive = [](const Value& number) { return number.is_integer() && number.as_integer() > 0; };

  const Value& data = reply["data"];
  const std::string id = text_or_empty(reply["lease_id"]);
  for (const Value* length : {&reply["lease_duration"], &reply["auth"]["lease_duration"], &data["secret_id_ttl"]}) {
    if (is_positive(*length)) end_by(moment_after(length->as_integer(), now));
  }
  const bool rotates = data.find("rotation_period") != nullptr || data.find("rotation_schedule") != nullptr;
  const bool is_identity_token = data["token"].is_text() && data["client_id"].is_text();
  if ((rotates || is_identity_token) && data["ttl"].is_integer()) end_by(moment_after(data["ttl"].as_integer(), now));
  for (const Value* time : {&data["expiration"], &data["expires_at_seconds"]}) {
    if (is_positive(*time)) end_by(moment_after(time->as_integer()));
  }
  if (const auto time = end_of_ssh_certificate(text_or_empty(data["signed_key"]))) end_by(moment_after(*time));
  if (!id.empty() && !lease) end_by(moment_after(0, now));
  if (lease) {
    const Value& is_orphan = reply["auth"]["orphan"];
    lease->bound_to_token = !id.empty() || (is_orphan.is_bool() && !is_orphan.as_bool());
    lease->id = id;
    lease->renewable = !id.empty() && reply["renewable"].is_bool() && reply["renewable"].as_bool();
  }
  return lease;
}

}  // namespace inlay::sources
