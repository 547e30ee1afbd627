// An input is what lies behind a bundle's encryption and its signature: a tar archive, or else a manifest, a path, and
// the content of the file there, whose digest takes the place of each THE_DIGEST.

#include "bundle/bundle.h"

#include "base/strings.h"
#include "bundle/tar.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "fuzz/targets.h"
#include "value/text.h"

namespace inlay::fuzz {
namespace {

std::string archive_of(const std::string& input) {
  const std::string content = part(input, 2);
  const std::string digest = crypto::to_hex(crypto::digest(crypto::Hash::kSha256, content));
  bundle::TarWriter writer(0);
  writer.add("manifest.json", replace_all(part(input, 0), "THE_DIGEST", digest));
  if (!part(input, 1).empty()) writer.add(bundle::member_name(part(input, 1)), content);
  return std::move(writer).finish();
}

void read_archive(const std::string& archive) {
  auto members = bundle::read_tar(archive);
  const auto manifest = members.extract("manifest.json");
  if (!manifest) return;
  const bundle::Bundle read = bundle::read_manifest(manifest.mapped(), members);
  for (const files::File& file : read.files) {
    redacted_text(file.content);
    check_timeout(file.placement.timeout);
  }
  bundle::fingerprint(read, "secret");
  const std::string written = bundle::manifest_of(read);
  expect(bundle::manifest_of(bundle::read_manifest(written, members)) == written, "a manifest reads back the same");
}

}  // namespace

void read_bundle(const std::string& input) {
  may_refuse([&] { read_archive(input); });
  may_refuse([&] { read_archive(archive_of(input)); });
}

}  // namespace inlay::fuzz
