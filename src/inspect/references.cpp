#include "inspect/references.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/file.h"
#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "formats/json.h"
#include "hcl/hcl.h"
#include "inspect/task_access.h"
#include "job/job.h"
#include "sources/sources.h"

namespace inlay::inspect {
namespace {

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return path != "-" && ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_named_as_a_job(const std::string& path) {
  return std::ranges::count(std::array{".json", ".nomad", ".hcl"}, render::ending_of(path)) > 0;
}

/// A JSON file that does not parse counts by its words, so that its error is not lost.
bool holds_a_job(const std::string& path) {
  SourcePtr source;
  try {
    source = read_source(path);
    return formats::hcl1::is_json(source->text()) ? job::is_job(formats::parse_json(source)) : job::is_job(source);
  } catch (const Error&) {
    return !source || ascii_lower(source->text()).find(R"("job")") != std::string::npos;
  }
}

Range start_of(const std::string& path) { return Range::of(make_source(path, ""), 0, 0); }

class InventoryTaker {
 public:
  InventoryTaker(project::Session& session, const InventoryOptions& options) : session_(session), options_(options) {}

  Inventory take(std::span<const std::string> paths) && {
    is_one_file_ = paths.size() == 1 && !is_folder(paths.front());
    for (const std::string& path : paths) {
      attempt(path, [&] {
        is_folder(path) ? add_folder(path == "/" ? path : std::string(trim_end(path, "/"))) : add_named(path);
      });
    }
    if (!jobs_.empty()) {
      for (const project::FoundJob& job : project::find_jobs(session_, jobs_, options_.job)) {
        attempt(job.options.path, [&] {
          if (job.failure) throw Error(*job.failure);
          list_job(session_, job.options, options_.is_for_mock, inventory_, files_read_);
        });
      }
    }
    add_loose_templates();
    return std::move(inventory_);
  }

 private:
  void attempt(const std::string& path, FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      if (is_one_file_) throw;
      inventory_.failures.push_back(error);
      inventory_.unseen.push_back({{start_of(path), error.what()}});
      inventory_.unseen.push_back({{start_of(path), error.what()}, true});
    }
  }

  void add_folder(const std::string& folder) {
    const std::optional<std::vector<std::string>> names = names_in_folder(folder);
    if (!names) throw_errno("cannot read a folder", folder, "check that you may read it");
    struct stat status{};
    if (::stat(folder.c_str(), &status) != 0 || !entered_.emplace(status.st_dev, status.st_ino).second) return;
    for (const std::string& name : *names) {
      const std::string path = folder == "." ? name : path_from(folder, name);
      if (name.starts_with('.')) continue;
      if (is_folder(path)) {
        attempt(path, [&] { add_folder(path); });
      } else if (name == "inlay.hcl" || is_sessions_own(path)) {
        attempt(path, [&] { add_configuration(path); });
      } else if (is_regular_file(path) && is_named_as_a_job(name) && holds_a_job(path)) {
        jobs_.push_back(path);
      } else if (is_regular_file(path) && is_named_as_a_template(name)) {
        loose_templates_.push_back(path);
      }
    }
  }

  bool is_named_as_a_template(const std::string& name) {
    return std::ranges::count(templating().runtime().stages().of_name(name), render::Stage::Kind::kParser,
                              &render::Stage::kind) > 0;
  }

  void add_named(const std::string& path) {
    if (options_.data.pipe || render::without_pipe_endings(path) != path) return add_template(path);
    if (is_sessions_own(path) || is_configuration(path)) return add_configuration(path);
    project::JobOptions given = options_.job;
    given.path = path;
    const project::JobOptions job = project::find_job(session_, given);
    if (job::is_job(job.source) || (is_named_as_a_job(path) && job::JsonJob::read(job.source)))
      return list_job(session_, job, options_.is_for_mock, inventory_, files_read_);
    if (!is_regular_file(path)) {
      throw Error({.summary = "this input is no job, and has no name to tell its language by",
                   .hint = "name the language, such as -pipe hcl or -pipe jinja"});
    }
    add_template(path);
    const std::string& text = job.source->text();
    if (!text.starts_with("#!") && (text.find("{{") != std::string::npos || text.find("${") != std::string::npos))
      inventory_.unseen.push_back({{start_of(path), "it looks like a template, and its name says of no language"}});
  }

  project::Templating& templating() {
    return templating_ ? *templating_ : templating_.emplace(session_, options_.data);
  }

  void add_template(const std::string& path) {
    add_listing([&](Reader& reader, sources::ListingNotes& /*notes*/) { templating().render_file(path, reader); });
  }

  /// Such a template may be another program's, or need data that no flag gives, so its failure is no error.
  void add_loose_templates() {
    std::set<std::string> covered;
    for (const std::string& path : files_read_) covered.insert(absolute_path(path));
    for (const std::string& path : loose_templates_) {
      try {
        if (!covered.contains(absolute_path(path))) add_template(path);
      } catch (const Error& error) {
        inventory_.unseen.push_back({{start_of(path), error.what()}});
      }
    }
  }

  bool is_sessions_own(const std::string& path) const {
    return std::ranges::any_of(session_.configuration().layers().files, [&](const layers::LoadedFile& file) {
      return absolute_path(file.source->name()) == absolute_path(path);
    });
  }

  void add_configuration(const std::string& path) {
    std::optional<project::Session> other;
    if (!is_sessions_own(path)) {
      project::SessionOptions options = options_.session;
      options.configuration.paths = {path};
      other.emplace(std::move(options));
    } else if (std::exchange(has_own_configuration_, true)) {
      return;
    }
    add_listing([&](Reader& reader, sources::ListingNotes& notes) {
      explore_configuration(other ? *other : session_, options_.data, reader, notes.unseen);
    });
  }

  void add_listing(FunctionRef<void(Reader&, sources::ListingNotes&)> evaluate) {
    sources::ListingNotes notes;
    for (sources::ListedCall& call : sources::list_calls([&](Reader& reader) { evaluate(reader, notes); }, &notes))
      inventory_.references.push_back({std::move(call)});
    for (sources::Unseen& unseen : notes.unseen) {
      if (unseen_places_.insert(unseen.where.place()).second) inventory_.unseen.push_back({std::move(unseen)});
    }
    files_read_.merge(notes.files);
  }

  project::Session& session_;
  const InventoryOptions& options_;
  std::optional<project::Templating> templating_;
  Inventory inventory_;
  bool is_one_file_ = false;
  bool has_own_configuration_ = false;
  std::vector<std::string> jobs_;
  std::vector<std::string> loose_templates_;
  std::set<std::string> files_read_;
  std::set<std::string> unseen_places_;
  std::set<std::pair<dev_t, ino_t>> entered_;
};

}  // namespace

bool FoundReference::needs_rule() const {
  return tasks.empty() || !std::ranges::all_of(tasks, [&](const sources::Workload& task) {
           return needs_no_rule(task, call.reference);
         });
}

bool is_configuration(const std::string& path) {
  if (!is_regular_file(path) || !path.ends_with(".hcl")) return false;
  if (last_name(path) == "inlay.hcl") return true;
  const SourcePtr source = read_source(path);
  if (job::is_job(source)) return false;
  try {
    return std::ranges::any_of(hcl::parse_body(source).blocks, [](const hcl::Block& block) {
      return std::ranges::count(std::array{"file", "exec", "data", "host", "key"}, block.type) > 0 ||
             std::ranges::count(sources::all_services(), block.type, &sources::Service::name) > 0;
    });
  } catch (const Error&) {
    return false;
  }
}

Inventory take_inventory(project::Session& session, std::span<const std::string> paths,
                         const InventoryOptions& options) {
  return InventoryTaker(session, options).take(paths);
}

}  // namespace inlay::inspect
