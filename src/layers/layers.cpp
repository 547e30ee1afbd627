#include "layers/layers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"
#include "layers/masking.h"

namespace inlay::layers {
namespace {

// A configuration can run programs, so one that nobody named is read only if no other user could have written it.

/// `id` is that of a user or a group. `sudo_variable` holds the id of whoever ran `sudo`.
bool is_trusted_id(id_t id, id_t own, const char* sudo_variable) {
  return id == own || id == 0 || environment(sudo_variable) == std::to_string(id);
}

/// The result of `other_writers` is empty if nobody else could have written it.
std::string other_writers(const struct stat& status) {
  if (!is_trusted_id(status.st_uid, ::geteuid(), "SUDO_UID"))
    return fmt::format("belongs to the user {}", status.st_uid);
  if (S_ISLNK(status.st_mode)) return "";
  const std::string mode = mode_text(status.st_mode & ALLPERMS);
  if ((status.st_mode & S_IWOTH) != 0) return fmt::format("has mode {}, so everyone may write it", mode);
  // Where each user has a group of their own, the usual umask lets that group write.
  if ((status.st_mode & S_IWGRP) == 0 || is_trusted_id(status.st_gid, ::getegid(), "SUDO_GID")) return "";
  return fmt::format("has mode {}, so the group {} may write it", mode, status.st_gid);
}

void refuse_other_writers(const std::string& path, const struct stat& status) {
  const std::string why = other_writers(status);
  if (why.empty()) return;
  throw Error({.summary = "the configuration in this folder is not trusted",
               .detail = fmt::format("{} {}, and a configuration can run programs as you", path, why),
               .hint = "read it, then name it with -config or INLAY_CONFIG; -config /dev/null does without it"});
}

/// Throws unless we, root or the user behind `sudo` own `path` and what it links to, and others cannot write it.
void require_trusted(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0) refuse_other_writers(path, status);
  if (::stat(path.c_str(), &status) == 0) refuse_other_writers(path, status);
}

/// Works as `read_file_if_present`, but makes the check of `require_trusted` on the very file that is read.
std::optional<std::string> read_trusted_file(const std::string& path) {
  require_trusted(path);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0)
    throw_errno("cannot read a file", path, "check the path, and that you may read the file");
  refuse_other_writers(path, status);
  return read_all(file.get(), path);
}

using Weight = Finding::Weight;

/// The `.hcl` and `.json` entries of a folder, less editors' lock files and subfolders, sorted by byte.
std::vector<std::string> files_in(const std::string& folder) {
  const auto names = names_in_folder(folder);
  if (!names) throw_errno("cannot read a configuration folder", folder, "check that you may read it");
  std::vector<std::string> paths;
  for (const std::string& name : *names) {
    if (name.starts_with(".#") || !(name.ends_with(".hcl") || name.ends_with(".json"))) continue;
    std::string path = fmt::format("{}/{}", trim_end(folder, "/"), name);
    if (!is_folder(path) || is_link(path)) paths.push_back(std::move(path));
  }
  return paths;
}

SourcePtr configuration_source(const std::string& path, std::optional<std::string> text) {
  if (text) return make_source(path, std::move(*text));
  if (is_link(path)) {
    throw Error({.summary = "a configuration file is a dangling link",
                 .detail = path + " points at a file that does not exist",
                 .hint = "restore what it points at, or remove the link"});
  }
  throw Error({.summary = "a configuration path does not exist",
               .detail = path + ": no such file or directory",
               .hint = "check the path, which -config, INLAY_CONFIG or an argument gives"});
}

void apply(Node& root, const FlagValue& given, size_t turn) {
  const Address address = parse_address(root, given.key);
  if (address.key->is_block() || (address.key->is_keyed() && address.inside.empty())) {
    throw Error({.summary = "a flag sets one value, not a block", .hint = "name a key inside it"});
  }
  Node* node = &root;
  for (const std::string& name : address.names) {
    node = node->kind() == Node::Kind::kInstances ? &node->instance(name) : &node->child(name);
  }
  Value value = parse_setting(address.key->shape(), given.value);
  if (address.key->is_keyed()) value = nested({&address.inside, 1}, value);
  node->add({.origin = {.layer = LayerKind::kFlag, .name = given.flag, .turn = turn}, .value = value});
}

}  // namespace

void Layers::gather(const std::vector<std::string>& paths) {
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      report("", error);
    }
  };
  const auto read = was_found ? read_trusted_file : read_file_if_present;
  for (size_t i = 0; i < paths.size(); ++i) {
    attempt([&] {
      if (was_found) require_trusted(paths[i]);
      const std::vector<std::string> names = is_folder(paths[i]) ? files_in(paths[i]) : std::vector{paths[i]};
      if (names.empty()) {
        report(Weight::kWarning, "",
               {.summary = "a configuration folder has no .hcl or .json file",
                .detail = paths[i],
                .hint = "check the path: subfolders and other endings are not read"});
      }
      for (const std::string& name : names)
        attempt([&] { files.push_back({configuration_source(name, read(name)), i}); });
    });
  }
}

void Layers::override_with(const std::vector<FlagValue>& overrides) {
  for (const FlagValue& given : overrides) {
    try {
      apply(*root, given, next_turn());
    } catch (Error& error) {
      error.note(fmt::format("given by {} for {}", given.flag, given.key));
      report(given.key, error);
    }
  }
}

const LoadedFile& Layers::file_of(size_t turn) const {
  return *(std::ranges::upper_bound(files, turn, {}, &LoadedFile::turn) - 1);
}

void Layers::report(Weight weight, std::string key, Diagnostic diagnostic) {
  diagnostic.severity = weight == Weight::kWarning ? Severity::kWarning : Severity::kError;
  findings.push_back({weight, std::move(key), std::move(diagnostic)});
}

void Layers::report(const std::string& key, const Error& error, const Range& where) {
  for (Diagnostic diagnostic : error.diagnostics()) {
    if (!diagnostic.where) diagnostic.where = where;
    report(Weight::kUnreadable, key, std::move(diagnostic));
  }
}

std::vector<Finding> Layers::printable_findings() const {
  if (findings.empty()) return {};
  std::map<const SourceFile*, size_t> order = {{nullptr, 0}};
  for (const LoadedFile& file : files) order.emplace(file.source.get(), order.size());
  std::vector<Finding> sorted = findings;
  std::ranges::stable_sort(sorted, {}, [&](const Finding& finding) {
    return std::pair(order[finding.diagnostic.where.file.get()], finding.diagnostic.where.begin);
  });

  std::map<const SourceFile*, std::vector<Range>> kept;
  for (const Range& range : quotable) kept[range.file.get()].push_back(range);
  std::map<const SourceFile*, SourcePtr> masked;
  for (Finding& finding : sorted) {
    SourcePtr& file = finding.diagnostic.where.file;
    if (!file) continue;
    SourcePtr& copy = masked[file.get()];
    if (!copy) copy = mask_values(*file, kept[file.get()]);
    file = copy;
  }
  return sorted;
}

bool Layers::is_readable() const { return std::ranges::count(findings, Weight::kUnreadable, &Finding::weight) == 0; }

void Layers::expect_readable() const {
  if (is_readable()) return;
  std::vector<Diagnostic> diagnostics;
  for (Finding& finding : printable_findings()) {
    if (finding.weight == Weight::kUnreadable) diagnostics.push_back(std::move(finding.diagnostic));
  }
  throw Error::all(std::move(diagnostics));
}

}  // namespace inlay::layers
