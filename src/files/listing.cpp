#include "files/listing.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/strings.h"
#include "config/blocks.h"
#include "files/evaluation.h"
#include "formats/go/duration.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "value/plain.h"

namespace inlay::files {
namespace {

/// Reads the attributes of one block for one `each`, all but `content` and `vars`. They are shown in plans and stored,
/// so none may be secret.
class BlockReader {
 public:
  BlockReader(BlockEvaluator& evaluator, const config::MergedBlock& block, Value each)
      : evaluator_(evaluator), block_(block), each_(std::move(each)) {}

  /// `read` gives nothing while an attribute is pending.
  std::optional<Wanted> read(const std::shared_ptr<const data::Host>& host, RelativePaths relative_paths);

 private:
  /// Gives null when the attribute is not set or is pending.
  Value value(std::string_view attribute);
  Value checked(std::string_view attribute, const Value& value);
  std::string text(std::string_view attribute);
  std::optional<mode_t> mode(const std::string& attribute);
  Attributes attributes(const std::string& prefix);
  Argv command(std::string_view attribute, RelativePaths relative_paths);
  std::string path(RelativePaths relative_paths);
  WatchKeys watch_keys();
  EnvironmentChanges command_env();
  void read_local_settings(Placement& placement, RelativePaths relative_paths);
  [[noreturn]] void refuse(std::string_view attribute, Literal summary, std::string detail, Literal hint) const;

  BlockEvaluator& evaluator_;
  const config::MergedBlock& block_;
  Value each_;
  bool pending_ = false;
};

std::string folder_at(const Range& where) { return where ? folder_of(where.file->name()) : ""; }

bool climbs(std::string_view path) { return std::ranges::count(split(path, "/"), "..") > 0; }

bool is_constant(const config::MergedBlock& block, std::string_view attribute) {
  try {
    return block.setting(attribute).value().constant().is_known();
  } catch (const Error&) {
    return false;
  }
}

/// `may_be_converted` says whether a number could be a usual mode in decimal: up to 0777, which is 511, or with a
/// special bit, as 01777 is 1023.
bool may_be_converted(std::string_view digits) { return digits.size() != 3 || digits <= "511"; }

/// Throws for a name that a plan, the state or a bundle could not hold.
void check_path_text(const std::string& path, const Range& where) {
  const auto is_unfit = [](char c) { return static_cast<unsigned char>(c) < ' '; };
  if (formats::is_utf8(path) && std::ranges::none_of(path, is_unfit)) return;
  throw Error({.summary = "a destination has a control character, or is not UTF-8",
               .where = where,
               .detail = path,
               .hint = "if the name comes from a source or a file, trimspace() drops its line end"});
}

[[noreturn]] void refuse_destination(Literal summary, const std::string& path, const Range& where, Literal hint) {
  throw Error({.summary = summary, .where = where, .detail = path, .hint = hint});
}

void check_computed_path(const std::string& path, const Range& where) {
  if (climbs(path))
    refuse_destination("a computed destination has .. in it", path, where, "check the data that names it");
}

/// Makes `path` absolute and normal. A final slash stays, which says that a folder was meant.
std::string absolute_destination(std::string path, const config::MergedBlock& block, RelativePaths relative_paths,
                                 const Range& where) {
  if (!path.starts_with('/')) {
    if (relative_paths == RelativePaths::kRefused || path.starts_with('~'))
      refuse_destination("this destination must be absolute", path, where, "start it with /");
    const bool from_root = relative_paths == RelativePaths::kFromRoot;
    path = path_from(from_root ? "/" : absolute_path(folder_at(place_of(block, "path"))), path);
  }
  const std::optional<std::string> normal = normal_path(path);
  if (!normal) refuse_destination("a destination leads out of the root", path, where, "take the .. out");
  return path.ends_with('/') && *normal != "/" ? *normal + "/" : *normal;
}

void check_names_file(const std::string& path, const Range& where) {
  if (path.empty() || path.ends_with('/'))
    refuse_destination("a destination names a folder", path, where, "add the file's name");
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
  if (is_computed) check_computed_path(path, place_of(block_, "path"));
  if (!key.is_null() && (key.as_text().empty() || key.as_text() == "."))
    refuse("for_each", "a key names no file", path, "take the empty key or . out, or set path");
  return absolute_destination(std::move(path), block_, relative_paths, place_of(block_, "path"));
}

WatchKeys BlockReader::watch_keys() {
  const auto wait = [&](std::string_view attribute, std::chrono::nanoseconds least) {
    const std::string written = text(attribute);
    const auto length = written.empty() ? std::nullopt : formats::parse_duration(written);
    if (length && (*length < least || *length > std::chrono::hours(24))) {
      refuse(attribute, "a setting of watch is not valid",
             fmt::format("{} must be from {} to 24h", attribute, formats::duration_text(least)),
             "correct it, or leave it out for the default");
    }
    return length;
  };
  WatchKeys keys{.mend = bool_or_false(value("mend")), .gather = wait("gather", {})};
  keys.gather_max = wait("gather_max", keys.gather.value_or(std::chrono::nanoseconds()));
  return keys;
}

EnvironmentChanges BlockReader::command_env() {
  EnvironmentChanges changes;
  const Value inherited = value("inherit_env");
  const Value dropped = value("drop_env");
  for (char** entry = environ; *entry != nullptr && !(inherited.is_null() && dropped.is_null()); ++entry) {
    const std::string name(split(*entry, "=").front());
    const auto matches = [&](const Value& globs) {
      return std::ranges::any_of(texts_or_none(globs),
                                 [&](const std::string& glob) { return glob_matches(glob, name); });
    };
    if (matches(dropped) || (!inherited.is_null() && !matches(inherited))) changes[name] = std::nullopt;
  }
  // It is neither shown nor stored, so it may hold secrets.
  const Value given = checked("command_env", evaluator_.evaluate(block_, "command_env", each_).revealed());
  for (const auto& [name, text] : entries_or_none(given))
    changes[name] = text.is_null() ? std::nullopt : std::optional(text.as_text());
  return changes;
}

void BlockReader::read_local_settings(Placement& placement, RelativePaths relative_paths) {
  for (const char* key : {"make_folders", "backup_suffix", "command_env", "inherit_env", "drop_env"}) {
    if (relative_paths == RelativePaths::kRefused && block_.setting(key))
      refuse(key, "a bundle cannot carry this setting", key, "leave it out, or manage this file with apply or watch");
  }
  const Value makes_folders = value("make_folders");
  placement.makes_folders = makes_folders.is_null() || makes_folders.as_bool();
  placement.backup_suffix = text("backup_suffix");
  if (placement.backup_suffix.find('/') != std::string::npos)
    refuse("backup_suffix", "a backup's ending has a slash", placement.backup_suffix, R"(write it like ".bak")");
  placement.backup = placement.backup || !placement.backup_suffix.empty();
  placement.command_env = command_env();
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
                .pipe = text("pipe"),
                .relative_paths = relative_paths};
  if (std::string left = text("left_delimiter"); !left.empty()) wanted.delimiters.left = std::move(left);
  if (std::string right = text("right_delimiter"); !right.empty()) wanted.delimiters.right = std::move(right);
  if (const std::string timeout = text("timeout"); !timeout.empty()) {
    wanted.placement.timeout = std::chrono::ceil<std::chrono::milliseconds>(formats::parse_duration(timeout).value());
    if (wanted.placement.timeout.count() <= 0) refuse("timeout", "not a timeout", timeout, "write it like 30s or 10m");
  }
  wanted.watch = watch_keys();
  read_local_settings(wanted.placement, relative_paths);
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

constexpr size_t kMostFiles = 100'000;

struct TargetedBlock {
  config::MergedBlock section;
  data::Target target;
};

std::vector<TargetedBlock> blocks_of(const config::Configuration& configuration) {
  const std::vector<config::MergedBlock> sections = config::file_blocks(configuration);
  return vector_of<TargetedBlock>(sections, [&](const config::MergedBlock& section) {
    return TargetedBlock{section, {section.texts("hosts"), section.texts("groups"), section.texts("env")}};
  });
}

/// The `each` of every turn. A string of a list is its own key.
std::vector<Value> turns_of(const Value& collection, const Range& where) {
  const auto each = [](Value key, Value value) {
    return Value::map({{"key", std::move(key)}, {"value", std::move(value)}});
  };
  std::vector<Value> turns;
  if (!collection.is_wholly_known()) {
    throw Error({.summary = "only content and vars can use what is issued",
                 .where = where,
                 .hint = "a plan must know this, and issues nothing"});
  }
  if (collection.is_map()) {
    for (const Entry* entry : collection.sorted_entries()) {
      turns.push_back(each(Value::text(entry->key).marked(collection.mark()), collection[entry->key]));
    }
  } else if (collection.is_seq()) {
    for (const Value& item : collection.items()) {
      turns.push_back(each(item.is_text() ? item : Value::integer(static_cast<int64_t>(turns.size())), item));
    }
  } else {
    throw Error({.summary = "for_each takes a map or a list",
                 .where = where,
                 .detail = fmt::format("this is {}", describe(collection.kind())),
                 .hint = "put a single item in [ ]"});
  }
  return turns;
}

std::vector<std::string> names_in(const std::string& folder) {
  std::optional<std::vector<std::string>> names = names_in_folder(folder);
  if (!names) throw_errno("cannot read a folder", folder, "check that you may read it");
  std::erase(*names, ".git");
  return *std::move(names);
}

/// One host's listing in one round.
class Lister {
 public:
  Lister(const Project& project, const data::Host& host, RelativePaths relative_paths, InputTracker& tracker)
      : host_(std::make_shared<const data::Host>(host)),
        relative_paths_(relative_paths),
        tracker_(tracker),
        evaluator_(project, host, project.variables(host, tracker), tracker) {}

  void add(const TargetedBlock& block) {
    const config::MergedBlock& section = block.section;
    if (!block.target.matches(*host_)) {
      ++listing_.skipped;
      return;
    }
    if (!section.setting("for_each")) return add_turn(section, {});
    const Value collection = evaluator_.evaluate(section, "for_each", {});
    if (collection.is_pending()) return;
    for (const Value& each : turns_of(collection, place_of(section, "for_each"))) add_turn(section, each);
  }

  Listing finish() && {
    for (const Wanted& wanted : listing_.files) {
      for (std::string folder = folder_of(wanted.placement.path); folder != "/"; folder = folder_of(folder)) {
        if (places_.contains(folder)) refuse_clash(folder, wanted);
      }
    }
    listing_.inputs = tracker_.inputs();
    return std::move(listing_);
  }

 private:
  void add_turn(const config::MergedBlock& section, const Value& each) {
    std::optional<Wanted> wanted = BlockReader(evaluator_, section, each).read(host_, relative_paths_);
    if (!wanted) return;
    locating(place_of(section, "source"),
             [&] { wanted->source.empty() ? add_file(*std::move(wanted)) : add_source(*std::move(wanted)); });
  }

  void add_source(Wanted wanted) {
    struct stat status{};
    if (::stat(wanted.source.c_str(), &status) != 0) {
      tracker_.note_folder(folder_of(wanted.source));
      throw_errno("cannot read a file's source", wanted.source, "a relative path starts at the configuration's folder");
    }
    if (S_ISDIR(status.st_mode)) return add_folder(wanted, status);
    if (!S_ISREG(status.st_mode))
      throw Error({.summary = "a source is neither a file nor a folder",
                   .detail = wanted.source,
                   .hint = "name a regular file, or set content in place of source"});
    if (wanted.placement.path.ends_with('/')) {
      const std::string_view name = last_name(wanted.source);
      wanted.placement.path += wanted.pipe == "raw" ? name : render::without_pipe_endings(name);
    }
    wanted.placement.executable = (status.st_mode & S_IXUSR) != 0;
    add_file(std::move(wanted));
  }

  void add_folder(const Wanted& wanted, const struct stat& status) {
    const std::pair identity(status.st_dev, status.st_ino);
    if (!entered_.insert(identity).second)
      throw Error({.summary = "a source folder holds a link to itself",
                   .detail = wanted.source,
                   .hint = "remove the link, or name the files one by one"});
    tracker_.note_folder(wanted.source);
    const std::string folder = std::string(trim_end(wanted.placement.path, "/")) + "/";
    for (const std::string& name : names_in(wanted.source)) {
      Wanted inside = wanted;
      inside.source = path_from(wanted.source, name);
      inside.placement.path = is_folder(inside.source) ? folder + name : folder;
      add_source(std::move(inside));
    }
    entered_.erase(identity);
  }

  void add_file(Wanted wanted) {
    const std::string& path = wanted.placement.path;
    check_path_text(path, wanted.block.where());
    check_names_file(path, wanted.block.where());
    if (!places_.try_emplace(path, wanted.block.where()).second) refuse_clash(path, wanted);
    if (places_.size() > kMostFiles) refuse_past_limit("a host has too many files", kMostFiles, "files");
    listing_.files.push_back(std::move(wanted));
  }

  [[noreturn]] void refuse_clash(const std::string& path, const Wanted& second) const {
    throw Error({.summary = "two files need the same place",
                 .where = second.block.where(),
                 .detail = fmt::format("{} is already a file of the block at {}", path, places_.at(path).place()),
                 .hint = "give each its own path, or keep them apart with hosts, groups or env"});
  }

  std::shared_ptr<const data::Host> host_;
  RelativePaths relative_paths_;
  InputTracker& tracker_;
  BlockEvaluator evaluator_;
  Listing listing_;
  std::map<std::string, Range> places_;
  std::set<std::pair<dev_t, ino_t>> entered_;
};

}  // namespace

std::vector<Listing> list_files(const Project& project, std::span<const data::Host> hosts, RelativePaths relative_paths,
                                const Settle& settle) {
  const std::vector<TargetedBlock> blocks = blocks_of(project.configuration);
  std::vector<Listing> listings(hosts.size());
  settle([&](Reader& reader) {
    for (size_t i = 0; i < hosts.size(); ++i) {
      InputTracker tracker(reader, Issues::kLeave, hosts[i].name);
      if (hosts.size() > 1) tracker.set_subject("the host " + hosts[i].name);
      tracker.attempt([&] {
        Lister lister(project, hosts[i], relative_paths, tracker);
        for (const TargetedBlock& block : blocks) tracker.attempt([&] { lister.add(block); });
        listings[i] = std::move(lister).finish();
      });
    }
    return Value();
  });
  return listings;
}

std::string destination_of(const Value& path, const Wanted& wanted, const Range& where) {
  check_path_text(path.as_text(), where);
  check_names_file(path.as_text(), where);
  if (!path.deep_mark().empty()) check_computed_path(path.as_text(), where);
  std::string destination = absolute_destination(path.as_text(), wanted.block, wanted.relative_paths, where);
  check_names_file(destination, where);
  return destination;
}

bool names_env(const config::Configuration& configuration, const std::string& env) {
  return std::ranges::any_of(blocks_of(configuration),
                             [&](const TargetedBlock& block) { return block.target.names_env(env); });
}

}  // namespace inlay::files
