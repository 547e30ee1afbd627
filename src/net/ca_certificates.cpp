#include "net/ca_certificates.h"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/folders.h"
#include "base/strings.h"

namespace inlay::net {
namespace {

using Certificates = std::set<std::string>;

constexpr Literal kCaPathHint = "check ca_path, or the variable that sets it";

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

/// Other blocks, such as a key beside its certificate, are left out.
void add_certificates_of_file(const std::string& path, Certificates& found) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  const std::string text = read_file(path);
  const std::vector<std::string_view> parts = split(text, kBegin);
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t end = parts[i].find(kEnd);
    if (end != std::string_view::npos) found.insert(fmt::format("{}{}{}\n", kBegin, parts[i].substr(0, end), kEnd));
  }
}

void add_certificates_under(const std::string& folder, Certificates& found) {
  const std::optional<std::vector<std::string>> names = names_in_folder(folder);
  if (!names) throw_errno("cannot read the folder of CA certificates", folder, kCaPathHint);
  for (const std::string& name : *names) {
    const std::string path = path_from(folder, name);
    if (is_regular_file(path)) add_certificates_of_file(path, found);
    if (is_folder(path) && !is_link(path)) add_certificates_under(path, found);
  }
}

}  // namespace

std::string certificates_under(const std::string& folder) {
  Certificates found;
  add_certificates_under(folder, found);
  if (!found.empty()) return join(found, "");
  throw Error({.summary = "the folder of CA certificates holds none in PEM",
               .detail = folder,
               .hint = kCaPathHint,
               .cause = Cause::kUnavailable});
}

std::string system_certificates(const std::string& bundle, const std::string& folders) {
  Certificates found;
  const auto add = [&](const std::string& path) {
    if (is_regular_file(path) && ::access(path.c_str(), R_OK) == 0) add_certificates_of_file(path, found);
  };
  add(bundle);
  for (const std::string_view folder : split(folders, ":")) {
    for (const std::string& name : names_in_folder(std::string(folder)).value_or(std::vector<std::string>())) {
      add(path_from(folder, name));
    }
  }
  return join(found, "");
}

}  // namespace inlay::net
