#include "files/block.h"

#include <algorithm>

#include "base/file.h"
#include "base/file_mode.h"
#include "base/folders.h"
#include "base/strings.h"
#include "formats/duration.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "value/plain.h"

namespace inlay::files {
namespace {

std::string folder_at(const Range& where) { return where ? folder_of(where.file->name()) : ""; }

bool climbs(std::string_view path) {
  const std::vector<std::string_view> names = split(path, "/");
  return std::ranges::find(names, "..") != names.end();
}

bool is_constant(const config::MergedBlock& block, std::string_view attribute) {
  try {
    return block.setting(attribute).value().constant().is_known();
  } catch (const Error&) {
    return false;
  }
}

/// Whether a number could be a usual mode in decimal: up to 0777, which is 511, or with a special bit, as 01777 is
/// 1023.
bool may_be_converted(std::string_view digits) { return digits.size() != 3 || digits <= "511"; }

}  // namespace

void check_path_text(const std::string& path, const Range& where) {
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
  if (formats::is_utf8(path) && std::ranges::none_of(path, is_control)) return;
  throw Error({.summary = "a destination has a control character, or is not UTF-8",
               .where = where,
               .detail = path,
               .hint = "if the name comes from a source or a file, trimspace() drops its line end"});
}

void BlockReader::refuse(std::string_view attribute, Literal summary, std::string detail, Literal hint) const {
  throw Error({.summary = summary, .where = place_of(block_, attribute), .detail = std::move(detail), .hint = hint});
}

Value BlockReader::checked(std::string_view attribute, const Value& value) {
  if (value.is_pending()) {
    pending_ = true;
    return {};
  }
  if (!value.is_wholly_known()) {
    refuse(attribute, "only content and vars can use what is issued", std::string(attribute),
           "a plan must know this, and issues nothing");
  }
  if (value.has_secret()) {
    refuse(attribute, "only content and vars can hold a secret",
           fmt::format("{} is shown in plans and kept in the state, and comes from {}", attribute,
                       value.deep_mark().describe()),
           "if it may be seen, wrap it in nonsensitive(); a command can read its secret from a file");
  }
  return value;
}

Value BlockReader::value(std::string_view attribute) {
  return checked(attribute, evaluator_.evaluate(block_, attribute, each_));
}

std::string BlockReader::text(std::string_view attribute) {
  const Value found = value(attribute);
  return found.is_null() ? "" : found.as_text();
}

std::optional<mode_t> BlockReader::mode(const std::string& attribute) {
  const Value given = value(attribute);
  if (given.is_null()) return std::nullopt;
  const std::string digits = given.is_text() ? given.as_text() : formats::to_json(given);
  if (given.is_number() && !is_constant(block_, attribute) && may_be_converted(digits)) {
    refuse(attribute, "a computed mode is a number that can be read in two ways",
           fmt::format("it is {}, and YAML reads an unquoted 0644 as 420", digits),
           "put it in quotes where it is written, like \"0644\"");
  }
  const std::optional<mode_t> parsed = parse_mode(digits);
  if (!parsed) refuse(attribute, "not a mode", digits, "write it in octal, like \"0640\"");
  return parsed;
}

Attributes BlockReader::attributes(const std::string& prefix) {
  return {mode(prefix + "mode"), text(prefix + "owner"), text(prefix + "group")};
}

Argv BlockReader::command(std::string_view attribute, RelativePaths relative_paths) {
  Argv argv = texts_or_none(value(attribute));
  if (!std::ranges::all_of(argv, is_showable))
    refuse(attribute, "a command is not text", "", "take the NUL or binary bytes out");
  const bool runs_here = relative_paths != RelativePaths::kRefused;
  if (runs_here && !argv.empty() && !argv[0].starts_with('/') && argv[0].find('/') != std::string::npos) {
    argv[0] = absolute_path(path_from(folder_at(place_of(block_, attribute)), argv[0]));
  }
  return argv;
}

std::string BlockReader::path(RelativePaths relative_paths) {
  const Value given = value("path");
  const Value key = given.is_null() && !each_.is_null() ? checked("for_each", each_["key"]) : Value();
  if (pending_) return {};
  std::string path = given.is_null() ? block_.label() : given.as_text();
  if (!key.is_null()) {
    if (!key.is_text()) refuse("for_each", "these items do not name their files", "", "set path, from each.value");
    path += "/" + key.as_text();
  }
  check_path_text(path, place_of(block_, "path"));
  const bool is_computed = !each_.is_null() || !given.deep_mark().empty();
  if (is_computed && climbs(path))
    refuse("path", "a computed destination has .. in it", path, "check the data that names it");
  if (!key.is_null() && (key.as_text().empty() || key.as_text() == "."))
    refuse("for_each", "a key names no file", path, "take the empty key or . out, or set path");
  if (!path.starts_with('/')) {
    if (relative_paths == RelativePaths::kRefused || path.starts_with('~')) {
      refuse("path", "this destination must be absolute", path, "start it with /");
    }
    const bool from_root = relative_paths == RelativePaths::kFromRoot;
    path = path_from(from_root ? "/" : absolute_path(folder_at(place_of(block_, "path"))), path);
  }
  const std::optional<std::string> normal = normal_path(path);
  if (!normal) refuse("path", "a destination leads out of the root", path, "take the .. out");
  // The listing needs to know that a folder was meant.
  return path.ends_with('/') && *normal != "/" ? *normal + "/" : *normal;
}

std::optional<Wanted> BlockReader::read(const std::shared_ptr<const data::Host>& host, RelativePaths relative_paths) {
  Wanted wanted{.placement = Placement{.path = path(relative_paths),
                                       .attributes = attributes(""),
                                       .folders = attributes("folder_"),
                                       .validate = command("validate", relative_paths),
                                       .on_change = command("on_change", relative_paths),
                                       .backup = bool_or_false(value("backup")),
                                       .in_place = bool_or_false(value("in_place"))},
                .host = host,
                .block = block_,
                .each = each_,
                .source = text("source"),
                .pipe = text("pipe")};
  if (const std::string timeout = text("timeout"); !timeout.empty()) {
    wanted.placement.timeout = std::chrono::ceil<std::chrono::milliseconds>(formats::parse_duration(timeout).value());
    if (wanted.placement.timeout.count() <= 0) refuse("timeout", "not a timeout", timeout, "write it like 30s or 10m");
  }
  if (pending_) return std::nullopt;
  const Argv& validate = wanted.placement.validate;
  const auto names_candidate = [](const std::string& word) { return word.find("%s") != std::string::npos; };
  if (!validate.empty() && std::ranges::none_of(validate, names_candidate)) {
    refuse("validate", "validate has no %s, so it would not see the new content", "",
           R"(write it like ["nginx", "-t", "-c", "%s"])");
  }
  if (wanted.source.empty() && !block_.setting("content")) {
    refuse("source", "a file has neither source nor content", block_.label(), "set one of them");
  }
  return wanted;
}

}  // namespace inlay::files
