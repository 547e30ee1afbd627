#include <filesystem>

#include "base/file.h"
#include "base/strings.h"
#include "crypto/encoding.h"
#include "formats/unicode.h"
#include "hcl/functions/functions.h"
#include "typing/typing.h"

namespace inlay::hcl::functions {
namespace {

std::string expand_home(const Call& call) {
  const std::string& path = call.text(0);
  if (!path.starts_with('~')) return path;
  if (path != "~" && !path.starts_with("~/")) {
    throw Error({.summary = "cannot expand another user's home folder",
                 .where = call.where(0),
                 .hint = "write the whole path, or start it with ./ if the `~` is part of a name"});
  }
  const auto home = environment("HOME");
  if (!home)
    throw Error({.summary = "cannot expand `~`, since HOME is not set",
                 .where = call.where(0),
                 .hint = "set HOME, or write the whole path"});
  return clean_path(*home + path.substr(1));
}

std::string checked_path(const Call& call, std::string_view path) {
  if (path.find('\0') != std::string_view::npos) {
    throw Error({.summary = "a path cannot hold a NUL byte",
                 .where = call.where(0),
                 .hint = "check where the path comes from: it may be binary data"});
  }
  return clean_path(path);
}

std::string file_argument(const Call& call) {
  return checked_path(call, call.text(0).starts_with('~') ? expand_home(call) : call.path(0));
}

Value abspath(const Call& call) { return Value::text(absolute_path(call.path(0))); }

Value base_name(const Call& call) {
  const std::string_view path = trim_end(call.text(0), "/");
  if (path.empty()) return Value::text(call.text(0).empty() ? "." : "/");
  return Value::text(last_name(path));
}

Value directory_name(const Call& call) {
  return Value::text(clean_path(call.text(0).substr(0, call.text(0).rfind('/') + 1)));
}

Value path_expand(const Call& call) { return Value::text(expand_home(call)); }

Value file_text(const Call& call) {
  const std::string path = file_argument(call);
  Value content = call.file(path);
  if (!formats::is_utf8(content.as_text())) {
    throw Error({.summary = "the file is not UTF-8 text",
                 .where = call.where(0),
                 .detail = path,
                 .hint = "save it as UTF-8, or read it with filebase64()"});
  }
  return content;
}

Value file_base64(const Call& call) {
  const Value content = call.file(file_argument(call));
  check_text_size(content.as_text().size() / 3 * 4);
  return Value::text(crypto::to_base64(content.as_text()));
}

Value file_exists(const Call& call) {
  const std::string path = file_argument(call);
  return call.once([&] {
    std::error_code error;
    const std::filesystem::file_status status = std::filesystem::status(path, error);
    if (error == std::errc::no_such_file_or_directory) return Value::boolean(false);
    if (is_regular_file(status)) return Value::boolean(true);
    throw Error({.summary = "cannot tell whether a file exists",
                 .where = call.where(0),
                 .detail = fmt::format("{}: {}", path, error ? error.message() : "it is not a regular file"),
                 .hint = "give the path of a file; fileset() looks into a folder"});
  });
}

Value file_set(const Call& call) {
  return call.once([&] {
    const auto paths = glob_files(checked_path(call, call.path(0)), call.text(1));
    const auto cleaned = [](const std::string& path) { return Value::text(clean_path(path)); };
    return typing::make_set(vector_of<Value>(paths, cleaned), Type::string());
  });
}

constexpr Function kFileFunctions[] = {
    {.signature = "abspath(path: string) -> string",
     .doc = "Makes `path` absolute and drops its `.` and `..` parts, without following links.",
     .example = {R"(abspath("/etc/app/../hosts"))", R"("/etc/hosts")"},
     .run = abspath},
    {.signature = "basename(path: string) -> string",
     .doc = "The last part of `path`.",
     .example = {R"(basename("conf/app.yaml"))", R"("app.yaml")"},
     .run = base_name},
    {.signature = "dirname(path: string) -> string",
     .doc = "All but the last part of `path`.",
     .example = {R"(dirname("conf/app.yaml"))", R"("conf")"},
     .run = directory_name},
    {.signature = "file(path: string) -> string",
     .doc = "The content of a UTF-8 file. In a job, as in Nomad, a relative path starts at the working directory. "
            "`~` is your home folder.",
     .example = {R"(file("conf/app.yaml"))", ""},
     .run = file_text},
    {.signature = "filebase64(path: string) -> string",
     .doc = "The content of any file, as base64.",
     .example = {R"(filebase64("logo.png"))", ""},
     .run = file_base64},
    {.signature = "fileexists(path: string) -> bool",
     .doc = "Whether there is a file at `path`. A folder is an error.",
     .example = {R"(fileexists("no-such-file"))", "false"},
     .run = file_exists},
    {.signature = "fileset(folder: string, pattern: string) -> set(string)",
     .doc = "The files that match `pattern`, as paths from `folder`. A pattern has `*`, `?`, `[a-z]`, `[^a-z]`, "
            "`{a,b}`, and `**` for any number of folders.",
     .example = {R"(fileset("conf", "**/*.{yaml,json}"))", ""},
     .run = file_set},
    {.signature = "pathexpand(path: string) -> string",
     .doc = "Replaces a leading `~` with your home folder.",
     .example = {R"(pathexpand("~/.ssh/id_ed25519.pub"))", ""},
     .run = path_expand},
};

}  // namespace

Group file_functions() { return {"Files", kFileFunctions}; }

}  // namespace inlay::hcl::functions
