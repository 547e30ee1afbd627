#include "files/listing.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/folders.h"
#include "base/strings.h"
#include "config/blocks.h"
#include "files/block.h"

namespace inlay::files {
namespace {

constexpr size_t kMostFiles = 100'000;

struct Block {
  config::MergedBlock section;
  data::Target target;
};

std::vector<Block> blocks_of(const config::Configuration& configuration) {
  const std::vector<config::MergedBlock> sections = config::file_blocks(configuration);
  std::vector<Block> blocks;
  blocks.reserve(sections.size());
  for (const config::MergedBlock& section : sections) {
    blocks.push_back({section, {section.texts("hosts"), section.texts("groups"), section.texts("env")}});
  }
  return blocks;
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
  Lister(const Project& project, const data::Host& host, RelativePaths relative_paths, Tracker& tracker)
      : host_(std::make_shared<const data::Host>(host)),
        relative_paths_(relative_paths),
        tracker_(tracker),
        evaluator_(project, host, project.variables(host, tracker), tracker) {}

  void add(const Block& block) {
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
    try {
      wanted->source.empty() ? add_file(*std::move(wanted)) : add_source(*std::move(wanted));
    } catch (Error& error) {
      error.locate(place_of(section, "source"));
      throw;
    }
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
      const std::string_view name = std::string_view(wanted.source).substr(wanted.source.rfind('/') + 1);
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
    if (path.ends_with('/')) {
      throw Error({.summary = "a destination names a folder",
                   .where = wanted.block.where(),
                   .detail = path,
                   .hint = "add the file's name"});
    }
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
  Tracker& tracker_;
  BlockEvaluator evaluator_;
  Listing listing_;
  std::map<std::string, Range> places_;
  std::set<std::pair<dev_t, ino_t>> entered_;
};

}  // namespace

std::vector<Listing> list_files(const Project& project, std::span<const data::Host> hosts, RelativePaths relative_paths,
                                const Settle& settle) {
  const std::vector<Block> blocks = blocks_of(project.configuration);
  std::vector<Listing> listings(hosts.size());
  settle([&](Reader& reader) {
    for (size_t i = 0; i < hosts.size(); ++i) {
      Tracker tracker(reader, Issues::kLeave, hosts[i].name);
      if (hosts.size() > 1) tracker.set_subject("the host " + hosts[i].name);
      tracker.attempt([&] {
        Lister lister(project, hosts[i], relative_paths, tracker);
        for (const Block& block : blocks) tracker.attempt([&] { lister.add(block); });
        listings[i] = std::move(lister).finish();
      });
    }
    return Value();
  });
  return listings;
}

bool names_env(const config::Configuration& configuration, const std::string& env) {
  return std::ranges::any_of(blocks_of(configuration), [&](const Block& block) { return block.target.names_env(env); });
}

}  // namespace inlay::files
