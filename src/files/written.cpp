#include "files/written.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "gotpl/written_files.h"

namespace inlay::files {

File managed_file(const gotpl::WrittenFile& written, const Wanted& wanted) {
  File file{.placement = wanted.placement, .content = written.content, .is_conditional = written.is_conditional};
  file.placement.path = destination_of(written.path, wanted, written.where);
  file.placement.attributes = {.owner = written.user, .group = written.group};
  file.placement.validate.clear();
  file.placement.executable = false;
  if (written.mode.empty()) return file;
  const std::optional<mode_t> mode = parse_mode(written.mode);
  if (!mode) {
    throw Error({.summary = "not a mode",
                 .where = written.where,
                 .detail = written.mode,
                 .hint = "write it in octal, like \"0640\""});
  }
  // Go does not take the special bits from a number.
  file.placement.attributes.mode = *mode & ACCESSPERMS;
  return file;
}

std::map<size_t, Diagnostic> clashes_among(std::span<const RenderedFile* const> files) {
  std::map<size_t, Diagnostic> clashes;
  if (std::ranges::all_of(files, [](const RenderedFile* one) { return one->written.empty(); })) return clashes;
  struct Claim {
    size_t index;
    bool is_written;
  };
  std::multimap<std::pair<std::string, std::string>, Claim> claims;
  for (size_t i = 0; i < files.size(); ++i) {
    for (const File* file : files[i]->all())
      claims.emplace(std::pair(files[i]->wanted.host->name, file->placement.path), Claim{i, file != &files[i]->file});
  }
  const auto blame = [&](const Claim& claim, const Claim& other, const std::string& path) {
    if (!claim.is_written) return;
    clashes.try_emplace(claim.index,
                        Diagnostic{.summary = "two files need the same place",
                                   .where = files[claim.index]->wanted.block.where(),
                                   .detail = fmt::format("this block's writeToFile and the block at {} both need {}",
                                                         files[other.index]->wanted.block.where().place(), path),
                                   .hint = "give each its own path"});
  };
  for (const auto& [place, claim] : claims) {
    for (std::string path = place.second; path != "/"; path = folder_of(path)) {
      const auto other = claims.lower_bound({place.first, path});
      if (other == claims.end() || other->first != std::pair(place.first, path) || &other->second == &claim) continue;
      blame(claim, other->second, path);
      blame(other->second, claim, path);
    }
  }
  return clashes;
}

}  // namespace inlay::files
