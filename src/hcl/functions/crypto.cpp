#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/public_key.h"
#include "crypto/random.h"
#include "hcl/functions/functions.h"

namespace inlay::hcl::functions {
namespace {

using crypto::Hash;

constexpr int64_t kLeastCost = 4;
constexpr int64_t kDefaultCost = 10;
/// Each step doubles the work, and the format's last takes days.
constexpr int64_t kMostCost = 18;
constexpr int64_t kMostCostOfFormat = 31;
constexpr size_t kLongestPassword = 72;

template <Hash kHash>
Value hex_digest(const Call& call) {
  return Value::text(crypto::to_hex(crypto::digest(kHash, call.text(0))));
}

Value bcrypt(const Call& call) {
  const std::string& password = call.text(0);
  if (password.size() > kLongestPassword || password.find('\0') != std::string::npos) {
    throw Error({.summary = "bcrypt takes at most 72 bytes, and no NUL",
                 .where = call.where(0),
                 .hint = "use a shorter password",
                 // Nomad has the same limit of length, and its `try` catches that.
                 .cause = password.size() > kLongestPassword ? Cause::kInvalid : Cause::kLimit});
  }
  const int64_t given = call.size() > 1 ? call.integer(1) : kDefaultCost;
  if (given > kMostCost) {
    throw Error({.summary = "the cost of bcrypt can be at most 18",
                 .where = call.where(1),
                 .hint = "each step doubles the work; 10 to 14 is usual",
                 .cause = given > kMostCostOfFormat ? Cause::kInvalid : Cause::kLimit});
  }
  const auto cost = static_cast<unsigned>(given < kLeastCost ? kDefaultCost : given);
  return call.once([&] { return Value::text(crypto::bcrypt(password, cost)); });
}

Value rsa_decrypt(const Call& call) {
  return Value::text(crypto::rsa_decrypt_pkcs1(call.text(1), base64_argument(call, 0)));
}

std::optional<std::string> parse_uuid(std::string_view written) {
  std::string text = ascii_lower(written);
  if (text.starts_with("urn:uuid:")) text.erase(0, text.rfind(':') + 1);
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  auto bytes = crypto::from_hex(replace_all(text, "-", ""));
  if (!bytes || bytes->size() != crypto::kUuidBytes) return std::nullopt;
  return text == crypto::to_hex(*bytes) || text == crypto::uuid_text(*bytes) ? bytes : std::nullopt;
}

Value uuid_v4(const Call& call) {
  return call.once([] { return Value::text(crypto::random_uuid()); });
}

Value uuid_v5(const Call& call) {
  static constexpr std::pair<std::string_view, std::string_view> kNamespaces[] = {
      {"dns", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"},
      {"url", "6ba7b811-9dad-11d1-80b4-00c04fd430c8"},
      {"oid", "6ba7b812-9dad-11d1-80b4-00c04fd430c8"},
      {"x500", "6ba7b814-9dad-11d1-80b4-00c04fd430c8"},
  };
  std::string_view written = call.text(0);
  for (const auto& [name, uuid] : kNamespaces) {
    if (written == name) written = uuid;
  }
  const auto space = parse_uuid(written);
  if (!space) {
    throw Error({.summary = "not a UUID namespace",
                 .where = call.where(0),
                 .detail = fmt::format("found \"{}\"", written),
                 .hint = R"(give "dns", "url", "oid", "x500" or a UUID)"});
  }
  return Value::text(crypto::uuid_of_name(*space, call.text(1)));
}

constexpr Function kCryptoFunctions[] = {
    {.signature = "bcrypt(password: string, cost?: number) -> string",
     .doc = "A `$2a$` password hash. Its salt is new in each run, so a job that holds one changes with each run. "
            "`cost` is from 4 to 18; it is 10 when lower or left out.",
     .example = {R"(substr(bcrypt("hunter2", 4), 0, 7))", R"("$2a$04$")"},
     .run = bcrypt},
    {.signature = "md5(text: string) -> string",
     .doc = "The MD5 digest, in hexadecimal.",
     .example = {R"(md5("hi"))", R"("49f68a5c8493ec2c0bf489821c21fc3b")"},
     .run = hex_digest<Hash::kMd5>},
    {.signature = "rsadecrypt(ciphertext: string, private_key: string) -> string",
     .doc = "Decrypts base64 ciphertext with PKCS #1 v1.5 padding. The key is PEM with no passphrase. The result is "
            "secret only if an argument is, so wrap the key in `sensitive`.",
     .example = {R"(rsadecrypt(filebase64("password.bin"), sensitive(file("key.pem"))))", ""},
     .run = rsa_decrypt},
    {.signature = "sha1(text: string) -> string",
     .doc = "The SHA-1 digest, in hexadecimal.",
     .example = {R"(sha1("hi"))", R"("c22b5f9178342609428d6f51b2c5af4c0bde6a42")"},
     .run = hex_digest<Hash::kSha1>},
    {.signature = "sha256(text: string) -> string",
     .doc = "The SHA-256 digest, in hexadecimal.",
     .example = {R"(sha256("hi"))", R"("8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4")"},
     .run = hex_digest<Hash::kSha256>},
    {.signature = "sha512(text: string) -> string",
     .doc = "The SHA-512 digest, in hexadecimal.",
     .example = {R"(substr(sha512("hi"), 0, 16))", R"("150a14ed5bea6cc7")"},
     .run = hex_digest<Hash::kSha512>},
    {.signature = "uuidv4() -> string",
     .doc = "A random UUID, new in each run.",
     .example = {"uuidv4()", ""},
     .run = uuid_v4},
    {.signature = "uuidv5(namespace: string, name: string) -> string",
     .doc = "The UUID of `name` in a namespace: `\"dns\"`, `\"url\"`, `\"oid\"`, `\"x500\"` or a UUID.",
     .example = {R"(uuidv5("dns", "example.com"))", R"("cfbff0d1-9375-5685-968c-48ce8b15ae17")"},
     .run = uuid_v5},
};

}  // namespace

Group crypto_functions() { return {"Hashes, keys and UUIDs", kCryptoFunctions}; }

}  // namespace inlay::hcl::functions
