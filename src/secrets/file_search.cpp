#include "secrets/file_search.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/folders.h"
#include "base/strings.h"
#include "base/wide_text.h"
#include "secrets/age.h"
#include "secrets/byte_stream.h"
#include "secrets/cipher.h"
#include "secrets/size_limit.h"

namespace inlay::secrets {
namespace {

class Walker {
 public:
  explicit Walker(std::vector<std::string> excluded) : excluded_(std::move(excluded)) {
    excluded_.insert(excluded_.end(), {".git", ".hg", ".svn"});
  }

  void add_named(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) throw_errno("cannot read a file", path, "check the path");
    if (S_ISDIR(status.st_mode)) return add_folder(path);
    if (seen_.emplace(status.st_dev, status.st_ino).second) files_.push_back({path, true});
  }

  std::vector<FoundFile> take() { return std::move(files_); }

 private:
  void add_folder(const std::string& folder) {
    const auto names = names_in_folder(folder);
    if (!names) throw_errno("cannot list a folder", folder, "leave it out with -exclude");
    for (const std::string& name : *names) {
      const std::string path = folder == "." ? name : path_from(folder, name);
      struct stat status{};
      if (matches_any(path, excluded_) || ::stat(path.c_str(), &status) != 0) continue;
      if (S_ISDIR(status.st_mode) && !is_link(path)) add_folder(path);
      if (S_ISREG(status.st_mode) && seen_.emplace(status.st_dev, status.st_ino).second)
        files_.push_back({path, false});
    }
  }

  std::vector<std::string> excluded_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  std::vector<FoundFile> files_;
};

}  // namespace

bool matches_any(const std::string& path, const std::vector<std::string>& patterns) {
  const std::string rooted = "/" + path;
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    if (pattern.starts_with("./")) pattern.remove_prefix(2);
    return ::fnmatch(fmt::format("*/{}", trim(pattern, "/")).c_str(), rooted.c_str(), FNM_LEADING_DIR) == 0;
  });
}

std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::vector<std::string>& excluded) {
  Walker walker(excluded);
  for (const std::string& path : paths) {
    if (!matches_any(path, excluded)) walker.add_named(path);
  }
  return walker.take();
}

bool FoundFile::is_prose() const {
  const std::string lower = ascii_lower(path);
  return !named && (lower.ends_with(".md") || lower.ends_with(".rst"));
}

std::optional<std::string> read_candidate(const FoundFile& file, const std::string& content) {
  const std::string start = read_start(content);
  if (cipher_of(start) == nullptr) {
    const std::optional<WideText> wide = as_wide_text(start);
    const std::string_view text = wide ? wide->ascii : start;
    if (!wide && start.find('\0') != std::string::npos) return std::nullopt;
    // SOPS makes JSON of a whole text.
    if (file.is_prose() && cipher_of(text) == nullptr && !text_start(text).starts_with('{')) return std::nullopt;
  }
  std::string bytes = read_encrypted(content);
  if (file.is_prose() && !format_of(bytes) && !as_wide_text(start)) return std::nullopt;
  return bytes;
}

std::optional<Readers> readers_of_file(const FoundFile& file, const FileContext& context) {
  if (kAge.recognises(read_start(file.path))) {
    const Descriptor opened = open_for_reading(file.path);
    ByteStream stream(opened.get(), file.path);
    return readers_of_age_header(age::stanzas_of(stream));
  }
  const std::unique_ptr<EncryptedFile> encrypted =
      open_encrypted(read_candidate(file, file.path).value_or(""), context);
  return encrypted ? std::optional(encrypted->readers()) : std::nullopt;
}

}  // namespace inlay::secrets
