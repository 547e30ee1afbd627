#include "bundle/tar.h"

#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/strings.h"

namespace inlay::bundle {
namespace {

constexpr size_t kBlock = 512;
constexpr char kPlainFile = '0';
constexpr char kFolder = '5';
constexpr char kPaxHeader = 'x';
constexpr std::string_view kPaxPath = " path=";

struct TarField {
  size_t offset;
  size_t size;

  std::string_view in(std::string_view header) const {
    const std::string_view text = header.substr(offset, size);
    return text.substr(0, text.find('\0'));
  }
  void set(std::string& header, std::string_view text) const { text.copy(&header[offset], size); }
  void set(std::string& header, uint64_t number) const { set(header, fmt::format("{:0{}o}", number, size - 1)); }
};

constexpr TarField kName{0, 100};
constexpr TarField kMode{100, 8};
constexpr TarField kOwner{108, 8};
constexpr TarField kGroup{116, 8};
constexpr TarField kSize{124, 12};
constexpr TarField kModified{136, 12};
constexpr TarField kChecksum{148, 8};
constexpr TarField kType{156, 1};
constexpr TarField kMagic{257, 6};
constexpr TarField kVersion{263, 2};

size_t padded(size_t size) { return (size + kBlock - 1) / kBlock * kBlock; }

/// A record starts with its own length.
std::string pax_path(std::string_view name) {
  const size_t rest = kPaxPath.size() + name.size() + 1;
  const size_t length = rest + std::to_string(rest + std::to_string(rest).size()).size();
  return fmt::format("{}{}{}\n", length, kPaxPath, name);
}

[[noreturn]] void throw_malformed() {
  throw Error({.summary = "this is not a bundle",
               .detail = "it decrypts, but what is inside is no tar archive of a bundle",
               .hint = "make one with 'inlay bundle make'"});
}

size_t leading_number(std::string_view text, int base) {
  size_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number, base).ec != std::errc()) throw_malformed();
  return number;
}

/// The result of `path_in` is empty when no record names one.
std::string_view path_in(std::string_view records) {
  while (!records.empty()) {
    const size_t length = leading_number(records, 10);
    if (length == 0 || length > records.size()) throw_malformed();
    const std::string_view record = trim_start(records.substr(0, length - 1), "0123456789");
    if (record.starts_with(kPaxPath)) return record.substr(kPaxPath.size());
    records.remove_prefix(length);
  }
  return {};
}

}  // namespace

void TarWriter::add(std::string_view name, std::string_view bytes) {
  if (name.size() > kName.size) append("PaxHeader", kPaxHeader, pax_path(name));
  append(name, kPlainFile, bytes);
}

void TarWriter::append(std::string_view name, char type, std::string_view bytes) {
  std::string header(kBlock, '\0');
  kName.set(header, name);
  kMode.set(header, 0600);
  kOwner.set(header, uint64_t{0});
  kGroup.set(header, uint64_t{0});
  kSize.set(header, bytes.size());
  kModified.set(header, static_cast<uint64_t>(modified_));
  kType.set(header, {&type, 1});
  kMagic.set(header, "ustar");
  kVersion.set(header, "00");
  kChecksum.set(header, std::string(kChecksum.size, ' '));
  uint64_t sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  kChecksum.set(header, sum);
  archive_.append(header).append(bytes).append(padded(bytes.size()) - bytes.size(), '\0');
}

std::string TarWriter::finish() && { return std::move(archive_.append(2 * kBlock, '\0')); }

std::map<std::string, std::string_view> read_tar(std::string_view archive) {
  std::map<std::string, std::string_view> members;
  std::string_view long_name;
  while (!archive.starts_with('\0')) {
    if (archive.size() < kBlock || !kMagic.in(archive).starts_with("ustar")) throw_malformed();
    const size_t size = leading_number(trim(kSize.in(archive)), 8);
    if (padded(size) > archive.size() - kBlock) throw_malformed();
    const std::string_view bytes = archive.substr(kBlock, size);
    const char type = archive[kType.offset];
    // No signature covers a link or the like, which tar would still make.
    if (type != kPlainFile && type != kFolder && type != kPaxHeader) throw_malformed();
    const std::string_view name = long_name.empty() ? kName.in(archive) : long_name;
    long_name = type == kPaxHeader ? path_in(bytes) : "";
    if (type == kPlainFile && !members.emplace(name, bytes).second) throw_malformed();
    archive.remove_prefix(kBlock + padded(size));
  }
  return members;
}

}  // namespace inlay::bundle
