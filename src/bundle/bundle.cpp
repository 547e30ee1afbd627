#include "bundle/bundle.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/strings.h"
#include "bundle/signature.h"
#include "bundle/tar.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "files/state.h"
#include "formats/json.h"
#include "formats/time.h"
#include "secrets/age/age.h"
#include "secrets/encrypted_file/message.h"
#include "value/plain.h"

namespace inlay::bundle {
namespace {

constexpr const char* kManifest = "manifest.json";
constexpr const char* kSignature = "manifest.json.sig";

std::string encrypt(std::string_view bytes, const std::string& recipient, secrets::Keyring& keys) {
  return secrets::age::kCipher.seal(
      bytes, {.format = secrets::Format::kAge, .recipients = {recipient}, .armor = secrets::Armor::kBinary}, keys);
}

std::string decrypt(std::string_view bytes, secrets::Keyring& keys) {
  if (secrets::cipher_of(bytes) != &secrets::age::kCipher) {
    throw Error({.summary = "this is not a bundle",
                 .detail = "it is not an age file",
                 .hint = "make one with 'inlay bundle make'"});
  }
  try {
    return secrets::open_message(bytes, keys).plaintext;
  } catch (Error& error) {
    error.note("either the bundle is for another host, or it was changed or cut short on its way");
    throw;
  }
}

/// Any host could encrypt its own signed bundle again, to another.
void check_recipient(const Bundle& bundle, secrets::Keyring& keys) {
  try {
    secrets::open_message(encrypt("", bundle.recipient, keys), keys);
  } catch (const Error&) {
    throw Error({.summary = "the bundle is for another host",
                 .detail = fmt::format("it was signed for the key of {}, and then encrypted to ours", bundle.host),
                 .hint = "make a bundle for this host"});
  }
}

constexpr int64_t kManifestVersion = 1;

using Members = std::map<std::string, std::string_view>;

std::string sha256(std::string_view bytes) { return crypto::to_hex(crypto::digest(crypto::Hash::kSha256, bytes)); }

Value time_text(files::UnixTime time) { return Value::text(formats::rfc3339_text({time})); }

Value mode_value(const files::Attributes& attributes) {
  return attributes.mode ? Value::text(mode_text(*attributes.mode)) : Value();
}

Value secret_ranges(const Value& content) {
  std::vector<Value> ranges;
  for (const Run& run : content.runs()) {
    if (!run.mark.secret()) continue;
    ranges.push_back(
        Value::seq({Value::integer(static_cast<int64_t>(run.begin)), Value::integer(static_cast<int64_t>(run.end))}));
  }
  return Value::seq(std::move(ranges));
}

Value entry_of(const files::File& file) {
  const files::Placement& placement = file.placement;
  return sparse_object({
      {"path", Value::text(placement.path)},
      {"sha256", Value::text(sha256(file.content.as_text()))},
      {"secret", secret_ranges(file.content)},
      {"mode", mode_value(placement.attributes)},
      {"owner", Value::text(placement.attributes.owner)},
      {"group", Value::text(placement.attributes.group)},
      {"folder_mode", mode_value(placement.folders)},
      {"folder_owner", Value::text(placement.folders.owner)},
      {"folder_group", Value::text(placement.folders.group)},
      {"executable", Value::boolean(placement.executable)},
      {"validate", list_of_texts(placement.validate)},
      {"on_change", list_of_texts(placement.on_change)},
      {"timeout_ms", placement.timeout == files::kDefaultTimeout ? Value() : Value::integer(placement.timeout.count())},
      {"backup", Value::boolean(placement.backup)},
      {"in_place", Value::boolean(placement.in_place)},
  });
}

[[noreturn]] void throw_malformed(std::string detail) {
  throw Error(
      {.summary = "the bundle's manifest is malformed", .detail = std::move(detail), .hint = "make the bundle again"});
}

[[noreturn]] void throw_changed(std::string detail) {
  throw Error({.summary = "the bundle was changed after it was signed",
               .detail = std::move(detail),
               .hint = "make the bundle again"});
}

files::UnixTime time_in(const Value& text) {
  const auto time = formats::parse_rfc3339(text.as_text());
  if (!time) throw_malformed(text.as_text() + " is no time");
  return time->unix_seconds;
}

files::Attributes attributes_in(const Value& entry, const std::string& prefix) {
  const auto text = [&](const char* name) {
    return entry[prefix + name].is_null() ? "" : entry[prefix + name].as_text();
  };
  const std::string mode = text("mode");
  if (!mode.empty() && !parse_mode(mode)) throw_malformed(mode + " is no mode");
  return {parse_mode(mode), text("owner"), text("group")};
}

Value marked_content(std::string_view bytes, const Value& ranges) {
  if (ranges.is_null()) return Value::text(bytes);
  const Mark mark(Secrecy::kSecret, "the bundle");
  std::vector<Run> runs;
  for (const Value& range : ranges.items()) {
    if (range.items().size() != 2) throw_malformed("a secret range is no pair");
    const Run run{static_cast<size_t>(range.items()[0].as_integer()),
                  static_cast<size_t>(range.items()[1].as_integer()), mark};
    if (run.begin > run.end || run.end > bytes.size() || (!runs.empty() && run.begin < runs.back().end)) {
      throw_malformed("a secret range is out of place");
    }
    runs.push_back(run);
  }
  return Value::text(std::string(bytes), std::move(runs));
}

files::File file_in(const Value& entry, const Members& members) {
  const std::string& path = entry["path"].as_text();
  if (path == "/" || files::normal_path(path) != path || path.find('\0') != std::string::npos) {
    throw Error(
        {.summary = "a path in the bundle is not plain and absolute", .detail = path, .hint = "make the bundle again"});
  }
  const auto member = members.find(member_name(path));
  if (member == members.end()) throw_changed(path + " is missing");
  if (sha256(member->second) != entry["sha256"].as_text()) throw_changed(path + " has other content");
  files::Placement placement{.path = path,
                             .attributes = attributes_in(entry, ""),
                             .folders = attributes_in(entry, "folder_"),
                             .validate = texts_or_none(entry["validate"]),
                             .on_change = texts_or_none(entry["on_change"]),
                             .timeout = files::timeout_in(entry),
                             .backup = bool_or_false(entry["backup"]),
                             .in_place = bool_or_false(entry["in_place"]),
                             .executable = bool_or_false(entry["executable"])};
  return {std::move(placement), marked_content(member->second, entry["secret"])};
}

}  // namespace

std::string seal(const Bundle& bundle, const std::string& signing_key_file, secrets::Keyring& keys) {
  const std::string manifest = manifest_of(bundle);
  TarWriter archive(bundle.created);
  archive.add(kManifest, manifest);
  archive.add(kSignature, sign(manifest, signing_key_file));
  for (const files::File& file : bundle.files) archive.add(member_name(file.placement.path), file.content.as_text());
  std::string sealed = encrypt(std::move(archive).finish(), bundle.recipient, keys);
  if (sealed.size() > limits::kFileBytes) refuse_past_limit("a bundle is too large", limits::kFileBytes, "bytes");
  return sealed;
}

Bundle open(std::string_view bytes, const Trust& trust, secrets::Keyring& keys) {
  const std::string archive = decrypt(bytes, keys);
  auto members = read_tar(archive);
  const auto manifest = members.extract(kManifest);
  const auto signature = members.extract(kSignature);
  if (!manifest || !signature) {
    throw Error({.summary = "the bundle is not signed",
                 .detail = fmt::format("it has no {}", manifest ? kSignature : kManifest),
                 .hint = "make it with 'inlay bundle make -signing-key FILE'"});
  }
  std::string signer = verify(manifest.mapped(), signature.mapped(), trust.signers_file);
  Bundle bundle = read_manifest(manifest.mapped(), members);
  bundle.signer = std::move(signer);
  if (!trust.host.empty() && bundle.host != trust.host) {
    throw Error({.summary = "the bundle is for another host",
                 .detail = fmt::format("it is for {}, and this is {}", bundle.host, trust.host),
                 .hint = "make a bundle for this host"});
  }
  check_recipient(bundle, keys);
  if (bundle.expires <= files::now()) {
    throw Error({.summary = "the bundle has expired",
                 .detail = "it was valid until " + formats::rfc3339_text({bundle.expires}),
                 .hint = "make a new one, or check this host's clock"});
  }
  return bundle;
}

void admit(const Bundle& bundle, files::State& state) {
  if (state.bundle && state.bundle->host != bundle.host) {
    throw Error(
        {.summary = "the bundle is for another host",
         .detail = fmt::format("it is for {}, and the last one here was for {}", bundle.host, state.bundle->host),
         .hint = "if this host was renamed, start anew with another -state DIR"});
  }
  if (state.bundle && bundle.serial < state.bundle->serial) {
    throw Error(
        {.summary = "the bundle is older than the last one applied",
         .detail = fmt::format("its serial is {}, and this host has had {}", bundle.serial, state.bundle->serial),
         .hint = "to go back, make a new bundle from the older configuration"});
  }
  state.bundle = {bundle.host, bundle.serial};
}

std::string fingerprint(Bundle bundle, std::string_view secret) {
  bundle.serial = 0;
  bundle.expires -= std::exchange(bundle.created, 0);
  return crypto::to_hex(crypto::hmac(crypto::Hash::kSha256, secret, manifest_of(bundle)));
}

void check_host_name(const std::string& name) {
  if (!name.empty() && !name.starts_with('.') && is_alphanumeric_or(name, "-_.")) return;
  throw Error({.summary = "a bundle cannot go by this host name",
               .detail = fmt::format("\"{}\"", name),
               .hint = "use letters, digits, '-', '_' and '.', and no dot at the start"});
}

std::string member_name(std::string_view path) { return "files" + std::string(path); }

std::string manifest_of(const Bundle& bundle) {
  auto entries = vector_of<Value>(bundle.files, [&](const files::File& file) { return entry_of(file); });
  const Value manifest = Value::map({{"version", Value::integer(kManifestVersion)},
                                     {"host", Value::text(bundle.host)},
                                     {"recipient", Value::text(bundle.recipient)},
                                     {"serial", Value::integer(bundle.serial)},
                                     {"created", time_text(bundle.created)},
                                     {"expires", time_text(bundle.expires)},
                                     {"files", Value::seq(std::move(entries))}});
  return formats::to_json(manifest, {.indent = 2}) + "\n";
}

Bundle read_manifest(std::string_view manifest, const Members& members) {
  const Value document = formats::parse_json(manifest);
  if (const int64_t version = document["version"].as_integer(); version != kManifestVersion) {
    throw Error({.summary = "the bundle was made by a later release of inlay",
                 .detail = fmt::format("it has version {}, and this release reads {}", version, kManifestVersion),
                 .hint = "upgrade inlay on this host"});
  }
  Bundle bundle{.host = document["host"].as_text(),
                .recipient = document["recipient"].as_text(),
                .serial = document["serial"].as_integer(),
                .created = time_in(document["created"]),
                .expires = time_in(document["expires"])};
  for (const Value& entry : document["files"].items()) bundle.files.push_back(file_in(entry, members));
  if (bundle.files.size() != members.size()) throw_changed("it holds a file that its manifest does not name");
  return bundle;
}

}  // namespace inlay::bundle
