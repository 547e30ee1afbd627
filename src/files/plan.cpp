#include "files/plan.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/functional.h"
#include "base/limits.h"
#include "base/strings.h"

namespace inlay::files {
namespace {

/// A number that is no account's name stands for itself, as with chown.
id_t number_in(std::string_view name, Literal summary) {
  const std::optional<id_t> id = number_from<id_t>(name);
  if (id && *id != static_cast<id_t>(-1)) return *id;
  throw Error({.summary = summary, .detail = std::string(name), .hint = "create it first, or give its number"});
}

mode_t new_file_mode(const File& file) {
  if (file.content.has_secret() || !file.content.is_text()) return file.placement.executable ? 0700 : 0600;
  return file.placement.executable ? 0755 : 0644;
}

class Planner {
 public:
  Planner(const Root& root, const State& state) : root_(root), state_(state), plan_{.root = root.folder()} {}

  void add_wanted(const File& file) {
    attempt(file.placement.path, [&] {
      Change change = compare(file);
      claim(change);
      if (change.touches_file() || change.owed) add_reload(change);
      plan_.changes.push_back(std::move(change));
    });
  }

  void add_departed(const std::string& path, const Record& record, Others others) {
    Change change{.action = FileAction::kLeave, .owed = record.owed};
    change.file.placement = {
        .path = path, .on_change = record.on_change, .timeout = record.timeout, .backup = record.backup};
    if (others == Others::kForget || !is_still_there(change, record)) {
      plan_.forgotten.push_back(path);
    } else {
      if (others == Others::kPrune && !change.drifted && !change.destination.is_link)
        change.action = FileAction::kRemove;
      plan_.changes.push_back(change);
    }
    if (change.touches_file() || change.owed) add_reload(change);
  }

  Plan finish() && {
    if (!failures_.empty()) throw Error::all(std::move(failures_));
    const auto exists = [](const Change& change) { return change.destination.status.has_value(); };
    if (state_.files.empty() &&
        (state_.was_damaged() || (state_.is_new() && std::ranges::any_of(plan_.changes, exists)))) {
      plan_.warnings.push_back(state_.reset_warning());
    }
    return std::move(plan_);
  }

 private:
  void attempt(const std::string& path, FunctionRef<void()> step) {
    try {
      step();
    } catch (Error& error) {
      error.note("for the file " + path);
      failures_.insert(failures_.end(), error.diagnostics().begin(), error.diagnostics().end());
    }
  }

  Access numbers_of(const Attributes& attributes) {
    return {attributes.mode, accounts_.user(attributes.owner), accounts_.group(attributes.group)};
  }

  Change compare(const File& file) {
    // The next run has to read it.
    if (file.content.is_text() && file.content.as_text().size() > limits::kFileBytes) {
      refuse_past_limit("a managed file is too large", limits::kFileBytes, "bytes");
    }
    Change change{.action = FileAction::kCreate,
                  .file = file,
                  .destination = root_.find(file.placement.path),
                  .access = numbers_of(file.placement.attributes),
                  .folder_access = numbers_of(file.placement.folders)};
    const Record* record = state_.record(file.placement.path);
    change.owed = record != nullptr && record->owed;
    if (!file.placement.makes_folders && !change.destination.missing_folders.empty()) {
      throw Error({.summary = "a file's folder does not exist, and inlay is told not to make it",
                   .detail = change.destination.missing_folders.front(),
                   .hint = "make the folder, or take make_folders or create_dest_dirs out"});
    }
    if (!change.destination.status) {
      change.access.mode = change.access.mode.value_or(new_file_mode(file));
      change.drifted = record != nullptr;
      return change;
    }

    const struct stat& status = *change.destination.status;
    if (file.content.has_secret() && !file.placement.attributes.mode && change.destination.is_public()) {
      throw Error(secret_readable_by_all(
          file.placement.path, status.st_mode,
          R"(say who may read it in its block: mode = "0600", or "0640" for its group too; a stand-in calls that perms)"));
    }
    change.access = {change.access.mode.value_or(status.st_mode & ALLPERMS),
                     change.access.owner.value_or(status.st_uid), change.access.group.value_or(status.st_gid)};
    const std::string present = read_file(change.destination.path);
    if (file.content.is_text() && present == file.content.as_text()) {
      change.action = change.keeps_access() ? FileAction::kNone : FileAction::kAttributes;
    } else {
      change.action = FileAction::kUpdate;
      change.drifted = record != nullptr && record->digest != state_.digest(present);
    }
    return change;
  }

  /// Refuses two files at one place, and a file where another needs a folder.
  void claim(const Change& change) {
    const auto take = [&](const std::string& place, bool is_file) {
      const auto [claim, is_first] = claims_.try_emplace(place, Claim{change.file.placement.path, is_file});
      if (is_first || (!is_file && !claim->second.is_file)) return;
      throw Error(
          {.summary = "two files need the same place",
           .detail = fmt::format("{} and {} both need {}", claim->second.path, change.file.placement.path, place),
           .hint = "manage one of them only"});
    };
    for (const std::string& folder : change.destination.missing_folders) take(folder, false);
    take(change.destination.path, true);
  }

  /// False also when something else has taken its place, or a wanted file now leads there.
  bool is_still_there(Change& change, const Record& record) {
    try {
      change.destination = root_.find(change.file.placement.path);
      if (!change.destination.status || claims_.contains(change.destination.path)) return false;
      change.drifted = state_.digest(read_file(change.destination.path)) != record.digest;
      return true;
    } catch (const Error&) {
      change.drifted = true;
      return change.destination.status.has_value();
    }
  }

  void add_reload(const Change& change) {
    const Placement& placement = change.file.placement;
    if (placement.on_change.empty()) return;
    const auto [place, is_first] = reloads_.try_emplace(placement.on_change, plan_.reloads.size());
    if (is_first) plan_.reloads.push_back({.command = placement.on_change, .environment = placement.command_env});
    Reload& reload = plan_.reloads[place->second];
    reload.timeout = std::max(reload.timeout, placement.timeout);
    reload.paths.push_back(placement.path);
    reload.owed = reload.owed || change.owed;
  }

  struct Claim {
    std::string path;
    bool is_file;
  };

  const Root& root_;
  const State& state_;
  Plan plan_;
  Accounts accounts_;
  std::map<std::string, Claim> claims_;
  std::map<Argv, size_t> reloads_;
  std::vector<Diagnostic> failures_;
};

}  // namespace

std::optional<uid_t> Accounts::user(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (const auto known = users_.find(name); known != users_.end()) return known->second;
  const passwd* entry = ::getpwnam(name.c_str());
  const uid_t id = entry != nullptr ? entry->pw_uid : number_in(name, "this machine has no such user");
  return users_[name] = id;
}

std::optional<gid_t> Accounts::group(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (const auto known = groups_.find(name); known != groups_.end()) return known->second;
  const ::group* entry = ::getgrnam(name.c_str());
  const gid_t id = entry != nullptr ? entry->gr_gid : number_in(name, "this machine has no such group");
  return groups_[name] = id;
}

std::string user_name(uid_t id) {
  const passwd* entry = ::getpwuid(id);
  return entry != nullptr ? entry->pw_name : std::to_string(id);
}

std::string group_name(gid_t id) {
  const ::group* entry = ::getgrgid(id);
  return entry != nullptr ? entry->gr_name : std::to_string(id);
}

bool Change::keeps_access() const {
  const struct stat& old = *destination.status;
  return access.mode == (old.st_mode & ALLPERMS) && access.owner == old.st_uid && access.group == old.st_gid;
}

size_t Plan::count(FileAction action) const {
  return static_cast<size_t>(std::ranges::count(changes, action, &Change::action));
}

bool Plan::has_changes() const { return !reloads.empty() || std::ranges::any_of(changes, &Change::touches_file); }

Plan make_plan(std::span<const File> files, const Root& root, const State& state, Others others) {
  Planner planner(root, state);
  std::set<std::string_view> wanted;
  for (const File& file : files) {
    planner.add_wanted(file);
    wanted.insert(file.placement.path);
  }
  if (others != Others::kIgnore) {
    for (const auto& [path, record] : state.files) {
      if (!wanted.contains(path)) planner.add_departed(path, record, others);
    }
  }
  return std::move(planner).finish();
}

}  // namespace inlay::files
