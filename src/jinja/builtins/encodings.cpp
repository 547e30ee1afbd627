#include <algorithm>

#include "base/strings.h"
#include "base/wide_text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "formats/unicode.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"

/// Base64, digests and password hashes.
namespace inlay::jinja {
namespace {

enum class Encoding { kUtf8, kUtf16LittleEndian };

Encoding encoding_of(const BuiltinCall& call) {
  const std::string name = replace_all(replace_all(ascii_lower(call.text(1, "utf-8")), "-", ""), "_", "");
  if (name == "utf8" || name == "ascii") return Encoding::kUtf8;
  if (name != "utf16le") throw_unserved_option("the encoding is utf-8 or utf-16-le");
  return Encoding::kUtf16LittleEndian;
}

/// Bytes that are not UTF-8 become the replacement character.
std::string to_utf16(std::string_view text) {
  return transcode(formats::to_utf8(formats::code_points(text)), "UTF-8", "UTF-16LE").text;
}

std::string from_utf16(const std::string& bytes) {
  Transcoded decoded = transcode(bytes, "UTF-16LE", "UTF-8");
  if (decoded.is_whole) return std::move(decoded.text);
  throw Error(
      {.summary = "the decoded bytes are not UTF-16", .hint = "check the encoding, and that the text is whole"});
}

Slot b64encode(const BuiltinCall& call) {
  std::string text =
      crypto::to_base64(encoding_of(call) == Encoding::kUtf8 ? call.printed(0) : to_utf16(call.printed(0)));
  if (call.flag(2)) text = replace_all(replace_all(text, "+", "-"), "/", "_");
  return Object::text(std::move(text));
}

// Python skips stray characters, which would turn a damaged secret into another; only whitespace is skipped here.
Slot b64decode(const BuiltinCall& call) {
  std::string text = call.printed(0);
  if (call.flag(2)) text = replace_all(replace_all(text, "-", "+"), "_", "/");
  const std::optional<std::string> bytes = crypto::from_base64(text);
  if (!bytes) throw Error({.summary = "not base64", .hint = "it has a stray character, or lacks its = padding"});
  return Object::text(encoding_of(call) == Encoding::kUtf8 ? *bytes : from_utf16(*bytes));
}

Slot to_uuid(const BuiltinCall& call) {
  const auto space = crypto::from_hex(replace_all(call.text(1, "361E6D51-FAEC-444A-9079-341386DA8E2E"), "-", ""));
  if (!space || space->size() != crypto::kUuidBytes) throw_bad_argument("the namespace is not a UUID");
  return Object::text(crypto::uuid_of_name(*space, call.printed(0)));
}

/// A method of crypt(3), with Ansible's defaults.
struct Scheme {
  std::string_view name;
  std::string_view other_name;
  std::string_view id;
  int64_t salt_size;
  int64_t rounds;
  int64_t fewest_rounds;
  int64_t most_rounds;
};

constexpr Scheme kSchemes[] = {
    {"md5", "md5_crypt", "1", 8},
    {"blowfish", "bcrypt", "2b", 22, 12, 4, 16},
    {"sha256", "sha256_crypt", "5", 16, 535'000, 1000, 10'000'000},
    {"sha512", "sha512_crypt", "6", 16, 656'000, 1000, 10'000'000},
};
constexpr std::string_view kSaltCharacters = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

std::string crypt_setting(const BuiltinCall& call, const Scheme& scheme) {
  const bool bcrypt = scheme.name == "blowfish";
  if (call.flag(4) && scheme.rounds == 0) throw_unserved_option("this hash has no rounds");
  if (call.flag(5) && !bcrypt) throw_unserved_option("only blowfish has an ident");
  const auto salt_size = static_cast<size_t>(call.flag(3) ? call.integer(3) : scheme.salt_size);
  if (salt_size > static_cast<size_t>(scheme.salt_size)) {
    throw_unserved_option(fmt::format("salt_size is at most {} for this hash", scheme.salt_size));
  }
  const std::string salt = call.flag(2) ? call.printed(2) : random_text(call, salt_size, kSaltCharacters);
  if (salt.find_first_not_of(kSaltCharacters) != std::string::npos || std::ssize(salt) > scheme.salt_size) {
    throw_bad_argument(fmt::format("the salt is at most {} letters, digits, dots and slashes", scheme.salt_size));
  }
  if (scheme.rounds == 0) return fmt::format("${}${}", scheme.id, salt);
  const int64_t rounds = call.flag(4) ? call.integer(4) : scheme.rounds;
  if (rounds < scheme.fewest_rounds || rounds > scheme.most_rounds) {
    throw_unserved_option(fmt::format("rounds is from {} to {}", scheme.fewest_rounds, scheme.most_rounds));
  }
  spend(static_cast<size_t>(bcrypt ? int64_t{128} << rounds : rounds));
  if (bcrypt) return fmt::format("${}${:02}${}", call.text(5, scheme.id), rounds, salt);
  constexpr int64_t kUnwrittenRounds = 5000;
  return fmt::format("${}${}{}", scheme.id, rounds == kUnwrittenRounds ? "" : fmt::format("rounds={}$", rounds), salt);
}

Slot password_hash(const BuiltinCall& call) {
  const std::string password(call.text(0));
  const std::string_view name = call.text(1, "sha512");
  const Scheme* scheme =
      std::ranges::find_if(kSchemes, [&](const Scheme& one) { return one.name == name || one.other_name == name; });
  if (scheme == std::end(kSchemes)) throw_unserved_option("the hash is md5, blowfish, sha256 or sha512");
  const std::string setting = crypt_setting(call, *scheme);
  // It is slow by design, so later rounds take the first one's result.
  return from_value(call.interpreter().environment().context.reader->once("crypt " + setting + " " + password, [&] {
    std::optional<std::string> hash = crypto::password_hash(password, setting);
    if (!hash) throw_bad_argument("the salt does not fit the hash, or the password has a NUL or over 511 bytes");
    return Value::text(*std::move(hash));
  }));
}

constexpr Builtin kEncodingFilters[] = {
    {"b64decode(text, encoding?, urlsafe?)",
     "Decodes base64. `encoding` is `utf-8` or `utf-16-le`, and `urlsafe` chooses the alphabet for URLs.", b64decode},
    {"b64encode(text, encoding?, urlsafe?)",
     "Encodes the text as base64. `encoding` is `utf-8` or `utf-16-le`, and `urlsafe` chooses the alphabet for URLs.",
     b64encode},
    {"checksum|sha1(text)", "Gives the SHA-1 digest of the text, in hexadecimal.",
     [](const BuiltinCall& call) -> Slot { return hex_digest(call[0], "sha1"); }},
    {"hash(text, hashtype?)",
     "Gives a digest in hexadecimal. `hashtype` is `sha1`, which is the default, `md5`, `sha224`, `sha256`, `sha384` "
     "or `sha512`.",
     [](const BuiltinCall& call) -> Slot { return hex_digest(call[0], call.text(1, "sha1")); }},
    {"md5(text)", "Gives the MD5 digest of the text, in hexadecimal.",
     [](const BuiltinCall& call) -> Slot { return hex_digest(call[0], "md5"); }},
    {"password_hash(password, hashtype?, salt?, salt_size?, rounds?, ident?)",
     "Hashes a password as `/etc/shadow` holds it. `hashtype` is `sha512`, which is the default, `sha256`, `blowfish` "
     "or `md5`. Without a `salt`, each run gives another result.",
     password_hash},
    {"to_uuid(text, namespace?)", "Gives a UUID of version 5, which is always the same for one text and namespace.",
     to_uuid},
};

}  // namespace

Builtins encoding_filters() { return kEncodingFilters; }

Object hex_digest(const Object& value, std::string_view algorithm) {
  using crypto::Hash;
  constexpr std::pair<std::string_view, Hash> kHashes[] = {{"md5", Hash::kMd5},       {"sha1", Hash::kSha1},
                                                           {"sha224", Hash::kSha224}, {"sha256", Hash::kSha256},
                                                           {"sha384", Hash::kSha384}, {"sha512", Hash::kSha512}};
  for (const auto& [name, hash] : kHashes) {
    if (name == ascii_lower(algorithm)) return Object::text(crypto::to_hex(crypto::digest(hash, str(value))));
  }
  throw_bad_argument("the hash is md5, sha1, sha224, sha256, sha384 or sha512");
}

}  // namespace inlay::jinja
