#include "secrets/git.h"

#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "base/process.h"
#include "base/strings.h"

namespace inlay::secrets::git {
namespace {

ProcessResult try_git(const std::vector<std::string>& arguments, Channel out = Channel::capture()) {
  Process process{.argv = {"git", "--literal-pathspecs"}, .out = out};
  process.argv.insert(process.argv.end(), arguments.begin(), arguments.end());
  return run_process(process);
}

std::string required_output(ProcessResult result) {
  if (result.succeeded()) return std::move(result.out);
  throw Error({.summary = "git failed",
               .detail = std::string(split(trim(result.err), "\n").front()),
               .hint = "run the command in the working tree of a repository",
               .cause = Cause::kUnavailable});
}

/// Splits what git prints under `-z`.
std::vector<std::string_view> records_in(std::string_view output) {
  std::vector<std::string_view> records = split(output, std::string_view("\0", 1));
  records.pop_back();
  return records;
}

/// A line of `ls-files --stage`.
struct IndexEntry {
  explicit IndexEntry(std::string_view record) : path(record.substr(record.find('\t') + 1)) {
    const std::vector<std::string_view> fields = split(record.substr(0, record.find('\t')), " ");
    is_file = fields.at(0).starts_with("100");
    is_link = fields.at(0).starts_with("120");
    blob = fields.at(1);
    stage = fields.at(2);
  }

  std::string path;
  /// Whether the entry is neither a link nor a submodule.
  bool is_file;
  bool is_link;
  std::string blob;
  /// `1`, `2` and `3` are the base, ours and theirs.
  std::string stage;
};

/// The entries of the index by their absolute paths.
using GitIndex = std::map<std::string, IndexEntry>;

/// Gives what a commit would hold at `path`, with links followed. It gives nothing if that is no tracked file.
std::optional<std::string> staged_text(const GitIndex& index, std::string path) {
  for (std::set<std::string> seen; index.contains(path) && seen.insert(path).second;) {
    const IndexEntry& entry = index.at(path);
    if (entry.stage != "0" || (!entry.is_file && !entry.is_link)) break;
    std::string text = run({"cat-file", "blob", entry.blob});
    // After `git add -N` the index has an empty file, which no commit takes.
    if (text.empty() && !run({"diff-files", "--name-only", "--diff-filter=A", "--", entry.path}).empty()) break;
    if (entry.is_file) return text;
    path = absolute_path(path_from(folder_of(path), text));
  }
  return std::nullopt;
}

bool is_in_repository(const std::string& path) {
  for (std::filesystem::path folder = absolute_path(path); folder != folder.parent_path();) {
    folder = folder.parent_path();
    if (::access((folder / ".git").c_str(), F_OK) == 0) return true;
  }
  return false;
}

}  // namespace

std::string run(const std::vector<std::string>& arguments) { return required_output(try_git(arguments)); }

bool is_committing() { return environment("GIT_INDEX_FILE").has_value(); }

std::vector<FoundFile> find_staged_files(const std::vector<std::string>& paths,
                                         const std::vector<std::string>& excluded) {
  // Only files that differ are read from git. The working tree serves for the others, and needs no process for each.
  const std::string changes = run({"diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"}) +
                              run({"diff-files", "--name-only", "-z"});
  const std::string top(trim_end(run({"rev-parse", "--show-cdup"}), "\n"));
  std::set<std::string> changed;
  for (const std::string_view path : records_in(changes)) changed.insert(absolute_path(top + std::string(path)));

  std::vector<FoundFile> files;
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    const std::string listing = run({"ls-files", "--stage", "-z", "--", path});
    if (listing.empty() && !is_folder(path)) std::ranges::move(find_files({path}, excluded), std::back_inserter(files));
    for (const std::string_view record : records_in(listing)) {
      const IndexEntry entry(record);
      const std::string absolute = absolute_path(entry.path);
      if (!entry.is_file || matches_any(entry.path, excluded) || !seen.insert(absolute).second) continue;
      const bool is_on_disk = !changed.contains(absolute) && ::access(entry.path.c_str(), R_OK) == 0;
      files.push_back({entry.path, absolute == absolute_path(path), is_on_disk ? "" : entry.blob});
    }
  }
  return files;
}

std::map<std::string, std::string> staged_sops_configs(const std::string& named) {
  const std::string top(trim_end(run({"rev-parse", "--show-cdup"}), "\n"));
  const std::string listing = run({"ls-files", "--stage", "-z", "--", top + "."});
  GitIndex index;
  for (const std::string_view record : records_in(listing)) {
    const IndexEntry entry(record);
    index.emplace(absolute_path(entry.path), entry);
  }
  const std::string named_path = named.empty() ? "" : absolute_path(named);
  std::map<std::string, std::string> configs;
  for (const auto& [path, entry] : index) {
    if (!path.ends_with("/.sops.yaml") && path != named_path) continue;
    const std::optional<std::string> text = staged_text(index, path);
    if (text && text != read_file_if_present(path)) configs.emplace(path, *text);
  }
  return configs;
}

Descriptor open_blob(const std::string& id) {
  Descriptor file(::memfd_create("staged", MFD_CLOEXEC));
  if (!file) throw_errno("cannot make a file in memory", id);
  required_output(try_git({"cat-file", "blob", id}, Channel::to(file.get())));
  return file;
}

std::optional<MergeVersions> unmerged_versions(const std::string& path) {
  if (!is_in_repository(path) || !find_program("git")) return std::nullopt;
  const std::string folder = folder_of(absolute_path(path));
  const std::string listing =
      try_git({"-C", folder, "ls-files", "--unmerged", "-z", "--", path.substr(path.rfind('/') + 1)}).out;
  MergeVersions versions;
  for (const std::string_view record : records_in(listing)) {
    const IndexEntry entry(record);
    std::string& side = entry.stage == "2" ? versions.ours : versions.theirs;
    (entry.stage == "1" ? versions.base : side) = run({"-C", folder, "cat-file", "blob", entry.blob});
  }
  if (versions.ours.empty() || versions.theirs.empty()) return std::nullopt;
  return versions;
}

}  // namespace inlay::secrets::git
