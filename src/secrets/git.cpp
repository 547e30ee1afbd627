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

/// Gives the absolute paths of the files that git lists for `arguments`, which it names from its top folder.
std::set<std::string> listed_files(const std::vector<std::string>& arguments, const std::string& top) {
  const std::string listing = run(arguments);
  std::set<std::string> paths;
  for (const std::string_view path : records_in(listing)) paths.insert(absolute_path(top + std::string(path)));
  return paths;
}

/// Gives the way from the working folder to the top folder, such as `../`.
std::string way_to_top() { return std::string(trim_end(run({"rev-parse", "--show-cdup"}), "\n")); }

/// Gives nothing unless a file that can be read is at `path`.
std::optional<std::string> text_on_disk(const std::string& path) {
  return ::access(path.c_str(), R_OK) == 0 && !is_folder(path) ? read_file_if_present(path) : std::nullopt;
}

/// What the next commit would hold.
class StagedTree {
 public:
  StagedTree() : top_(way_to_top()), unstaged_(listed_files({"diff-files", "--name-only", "-z"}, top_)) {
    // After `git add -N` the index has an empty file, which no commit takes.
    const std::set<std::string> intended = listed_files({"diff-files", "--name-only", "--diff-filter=A", "-z"}, top_);
    const std::string listing = run({"ls-files", "--stage", "-z", "--", top_ + "."});
    for (const std::string_view record : records_in(listing)) {
      const IndexEntry entry(record);
      const std::string path = absolute_path(entry.path);
      if (entry.stage == "0" && !intended.contains(path)) entries_.emplace(path, entry);
    }
  }

  /// The keys are absolute paths.
  const std::map<std::string, IndexEntry>& entries() const { return entries_; }

  /// Gives the file at `path` as a checkout would write it, with links followed. It gives nothing if git tracks none.
  std::optional<std::string> text_of(std::string path) const {
    for (std::set<std::string> seen; seen.insert(path).second;) {
      const auto found = find(path);
      if (found == entries_.end()) break;
      const auto& [own_path, entry] = *found;
      if (entry.is_file) return text_of_file(own_path, entry);
      if (!entry.is_link) break;
      path = absolute_path(path_from(folder_of(own_path), run({"cat-file", "blob", entry.blob})));
    }
    return std::nullopt;
  }

 private:
  /// git knows no file by a path that leads through a linked folder.
  std::map<std::string, IndexEntry>::const_iterator find(const std::string& path) const {
    if (entries_.contains(path)) return entries_.find(path);
    std::error_code unresolved;
    return entries_.find(std::filesystem::weakly_canonical(folder_of(path), unresolved) / last_name(path));
  }

  std::string text_of_file(const std::string& path, const IndexEntry& entry) const {
    std::optional<std::string> same = unstaged_.contains(path) ? std::nullopt : text_on_disk(path);
    return same ? *std::move(same) : run({"cat-file", "--filters", ":0:./" + entry.path});
  }

  std::string top_;
  std::set<std::string> unstaged_;
  std::map<std::string, IndexEntry> entries_;
};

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
  const std::string top = way_to_top();
  std::set<std::string> changed =
      listed_files({"diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"}, top);
  changed.merge(listed_files({"diff-files", "--name-only", "-z"}, top));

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
  const StagedTree tree;
  std::map<std::string, std::string> configs;
  const auto add = [&](const std::string& path) {
    const std::optional<std::string> text = tree.text_of(path);
    if (text && text != text_on_disk(path)) configs.emplace(path, *text);
  };
  for (const auto& [path, entry] : tree.entries()) {
    if (last_name(path) == ".sops.yaml") add(path);
  }
  if (!named.empty()) add(absolute_path(named));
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
