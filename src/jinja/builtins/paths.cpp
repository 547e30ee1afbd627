#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "base/file.h"
#include "base/strings.h"
#include "formats/pcre.h"
#include "jinja/builtins/builtins.h"
#include "jinja/interpreter.h"
#include "value/environment.h"

/// Python's `os.path`.
namespace inlay::jinja {
namespace {

namespace fs = std::filesystem;

std::string_view base_name(std::string_view path, std::string_view slashes) {
  return path.substr(path.find_last_of(slashes) + 1);
}

std::string_view folder_name(std::string_view path, std::string_view slashes) {
  const std::string_view head = path.substr(0, path.find_last_of(slashes) + 1);
  const std::string_view bare = trim_end(head, slashes);
  return bare.empty() ? head : bare;
}

/// Splits a Windows path into its drive, such as `C:` or `\\server\share`, and the rest.
std::pair<std::string_view, std::string_view> split_drive(std::string_view path) {
  size_t size = path.size() > 1 && path[1] == ':' ? 2 : 0;
  if (path.starts_with("\\\\") || path.starts_with("//")) {
    const size_t server_end = path.find_first_of("\\/", 2);
    size = server_end == std::string::npos ? path.size()
                                           : std::min(path.find_first_of("\\/", server_end + 1), path.size());
  }
  return {path.substr(0, size), path.substr(size)};
}

Slot win_dirname(const BuiltinCall& call) {
  const auto [drive, rest] = split_drive(call.text(0));
  return Object::text(std::string(drive).append(folder_name(rest, "\\/")));
}

Slot win_splitdrive(const BuiltinCall& call) {
  const auto [drive, rest] = split_drive(call.text(0));
  return Object::tuple({Object::text(drive), Object::text(rest)});
}

Slot splitext(const BuiltinCall& call) {
  const std::string_view path = call.text(0);
  const std::string_view name = trim_start(base_name(path, "/"), ".");
  const size_t dot = name.rfind('.');
  const size_t stem = dot == std::string::npos ? path.size() : path.size() - name.size() + dot;
  return Object::tuple({Object::text(path.substr(0, stem)), Object::text(path.substr(stem))});
}

Slot normpath(const BuiltinCall& call) {
  const std::string_view path = call.text(0);
  const bool two_slashes = path.starts_with("//") && !path.starts_with("///");
  return Object::text((two_slashes ? "/" : "") + clean_path(path));
}

Slot realpath(const BuiltinCall& call) {
  const std::string path = path_from(working_folder(), call.text(0));
  if (path.size() >= PATH_MAX) return Object::text(clean_path(path));
  // Part by part, since `..` leaves a link's target, or a missing folder for one that has links.
  fs::path real;
  for (const fs::path& part : fs::path(path)) {
    std::error_code failure;
    const fs::path followed = fs::weakly_canonical(real / part, failure);
    real = failure ? real / part : followed;
  }
  return Object::text(clean_path(real.native()));
}

Slot relpath(const BuiltinCall& call) {
  const fs::path path = absolute_path(std::string(call.text(0)));
  return Object::text(path.lexically_relative(absolute_path(std::string(call.text(1, ".")))).string());
}

Slot path_join(const BuiltinCall& call) {
  if (call[0].is_text()) return call.slot(0);
  fs::path path;
  for (const Object& part : look_at_all(call[0].items())) {
    path /= part.as_text();
    check_text_size(static_cast<double>(path.native().size()));
  }
  return Object::text(path.string());
}

Slot commonpath(const BuiltinCall& call) {
  std::optional<fs::path> common;
  for (const Object& item : look_at_all(call[0].items())) {
    const fs::path path = clean_path(item.as_text());
    if (common && common->is_absolute() != path.is_absolute())
      throw_bad_argument("some paths are absolute and some are not");
    const fs::path& known = common ? *common : path;
    fs::path shared;
    const auto end = std::mismatch(path.begin(), path.end(), known.begin(), known.end()).first;
    for (auto part = path.begin(); part != end; ++part) shared /= *part;
    common = shared;
  }
  if (!common) throw_bad_argument("there are no paths");
  return Object::text(common->string());
}

Slot expanduser(const BuiltinCall& call) {
  const std::string_view path = call.text(0);
  const std::optional<std::string> home = environment("HOME");
  if (!home || (path != "~" && !path.starts_with("~/"))) return call.slot(0);
  const std::string expanded = std::string(trim_end(*home, "/")).append(path.substr(1));
  return Object::text(expanded.empty() ? "/" : expanded);
}

Slot expandvars(const BuiltinCall& call) {
  std::string result;
  formats::Pcre(R"((?s)\$(?|(\w+)|\{([^}]*)\})|.[^$]*)")
      .find_each(call.text(0), [&](const formats::Pcre::Groups& groups) {
        const Value value =
            environment_variable(*call.interpreter().environment().context.reader, std::string(groups[1]));
        result += value.is_text() ? std::string_view(value.as_text()) : groups[0];
        check_text_size(static_cast<double>(result.size()));
        return true;
      });
  return Object::text(std::move(result));
}

constexpr Builtin kPathFilters[] = {
    {"basename(path)", "Gives the part of a path after its last slash.",
     [](const BuiltinCall& call) -> Slot { return Object::text(base_name(call.text(0), "/")); }},
    {"commonpath(paths)", "Gives the longest path that all the paths of a list start with.", commonpath},
    {"dirname(path)", "Gives the part of a path before its last slash.",
     [](const BuiltinCall& call) -> Slot { return Object::text(folder_name(call.text(0), "/")); }},
    {"expanduser(path)", "Replaces a leading `~` by your home folder.", expanduser},
    {"expandvars(path)",
     "Replaces `$NAME` and `${NAME}` by the values of those environment variables, if they are set.", expandvars},
    {"fileglob(pattern)", "Gives the paths of the files that match a shell pattern.",
     [](const BuiltinCall& call) -> Slot { return Object::list(files_matching(std::string(call.text(0)))); }},
    {"normpath(path)", "Takes `.`, `..` and repeated slashes out of a path, without looking at the disk.", normpath},
    {"path_join(paths)", "Joins a list of parts into one path. A part that is absolute replaces those before it.",
     path_join},
    {"realpath(path)", "Gives the absolute path, with every symbolic link followed.", realpath},
    {"relpath(path, start?)", "Gives the path as it is seen from `start`, or else from the working folder.", relpath},
    {"splitext(path)", "Gives a pair of the path without its ending, and the ending with its dot.", splitext},
    {"win_basename(path)", "Gives the last part of a Windows path.",
     [](const BuiltinCall& call) -> Slot { return Object::text(base_name(split_drive(call.text(0)).second, "\\/")); }},
    {"win_dirname(path)", "Gives a Windows path without its last part.", win_dirname},
    {"win_splitdrive(path)", "Gives a pair of a Windows path's drive and the rest.", win_splitdrive},
};

template <bool (*kHolds)(fs::file_status)>
Slot has_status(const BuiltinCall& call) {
  std::error_code ignored;
  return Object::boolean(kHolds(fs::status(call.text(0), ignored)));
}

template <bool (*kHolds)(fs::file_status)>
Slot has_own_status(const BuiltinCall& call) {
  std::error_code ignored;
  return Object::boolean(kHolds(fs::symlink_status(call.text(0), ignored)));
}

Slot is_same_file(const BuiltinCall& call) {
  std::error_code ignored;
  return Object::boolean(fs::equivalent(call.text(0), call.text(1), ignored));
}

Slot is_mount(const BuiltinCall& call) {
  const std::string path(call.text(0));
  struct stat own{};
  struct stat parent{};
  const bool found =
      lstat(path.c_str(), &own) == 0 && !S_ISLNK(own.st_mode) && stat((path + "/..").c_str(), &parent) == 0;
  return Object::boolean(found && (own.st_dev != parent.st_dev || own.st_ino == parent.st_ino));
}

constexpr Builtin kPathTests[] = {
    {"abs|is_abs(path)", "Is true if the path starts with a slash.",
     [](const BuiltinCall& call) -> Slot { return Object::boolean(call.text(0).starts_with('/')); }},
    {"directory|is_dir(path)", "Is true if the path leads to a folder on this machine.", has_status<fs::is_directory>},
    {"exists(path)", "Is true if the path leads to anything on this machine.", has_status<fs::exists>},
    {"file|is_file(path)", "Is true if the path leads to a regular file on this machine.",
     has_status<fs::is_regular_file>},
    {"link|is_link(path)", "Is true if the path is a symbolic link.", has_own_status<fs::is_symlink>},
    {"link_exists(path)", "Is true if the path exists, even as a symbolic link that leads nowhere.",
     has_own_status<fs::exists>},
    {"mount|is_mount(path)", "Is true if a file system is mounted at the path.", is_mount},
    {"same_file|is_same_file(path, other)", "Is true if both paths lead to the same file or folder.", is_same_file},
};

}  // namespace

Builtins path_filters() { return kPathFilters; }
Builtins path_tests() { return kPathTests; }

Items files_matching(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), GLOB_MARK, nullptr, &found) != 0) return {};
  Items files;
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (!path.ends_with('/')) files.emplace_back(Object::text(path));
  }
  return files;
}

}  // namespace inlay::jinja
