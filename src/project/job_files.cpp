#include "project/job_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "config/blocks.h"
#include "formats/hcl1/hcl1.h"
#include "formats/json.h"
#include "hcl/hcl.h"
#include "job/job.h"

namespace inlay::project {
namespace {

using VariableNames = std::set<std::string>;

/// What a first look at a file tells.
struct JobCandidate {
  SourcePtr source;
  std::optional<Error> failure;
  bool is_job = false;
  /// For a file that does not parse, these are all its words.
  VariableNames variables;
};

SourcePtr read_job(const std::string& path) {
  if (path.starts_with("http://") || path.starts_with("https://")) {
    throw Error({.summary = "inlay does not download jobs, since a job can read whatever your tokens can",
                 .hint = "save it, read it, and give its path"});
  }
  return read_source(path);
}

VariableNames words_in(std::string text) {
  std::ranges::replace_if(text, [](char c) { return !is_alphanumeric_or(c, "_-"); }, ' ');
  VariableNames words;
  for (const std::string_view word : split(text, " ")) words.emplace(word);
  return words;
}

/// Agents' files and policies may be in the older syntax, which `hcl` does not read.
bool is_other_hcl1(const SourcePtr& source) {
  try {
    return !job::is_job(source) && formats::hcl1::parse(source).mistakes.empty();
  } catch (const Error&) {
    return false;
  }
}

void examine_hcl(JobCandidate& file) {
  const hcl::Body body = hcl::parse_body(file.source);
  for (const hcl::Block& block : body.blocks) {
    if (block.type == "job") file.is_job = true;
    if (block.type == "variable") file.variables.insert(block.labels.begin(), block.labels.end());
    if (block.type != "variables") continue;
    for (const hcl::Attribute& attribute : block.body.attributes) file.variables.insert(attribute.name);
  }
}

JobCandidate examine(const std::string& path) {
  JobCandidate file;
  try {
    file.source = read_job(path);
    const std::string_view text = trim_start(file.source->text());
    if (text.starts_with('{') || text.starts_with('[')) {
      file.is_job = job::is_job(formats::parse_json(file.source));
    } else {
      examine_hcl(file);
    }
  } catch (Error& error) {
    if (file.source && is_other_hcl1(file.source)) return file;
    // A file with no job may be one of variables, any line of which may hold a secret.
    if (file.source && !job::is_job(file.source)) {
      for (Diagnostic& fault : error.diagnostics())
        fault = {fault.summary, {}, "at " + fault.where.place(), {}, fault.hint};
    }
    file.failure = error;
    if (file.source) file.variables = words_in(file.source->text());
  }
  return file;
}

/// Gives an absolute path with no link in it, as far as the path exists.
std::filesystem::path real_path(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path real = std::filesystem::weakly_canonical(absolute_path(path), failure);
  return failure ? std::filesystem::path(absolute_path(path)) : real;
}

/// Gives the real path of a file's folder with the file's own name, since a link to a job is a job of its own.
std::filesystem::path place_of(const std::string& path) { return real_path(folder_of(path)) / last_name(path); }

void add_candidates(const std::string& folder, std::set<std::filesystem::path>& seen, std::vector<std::string>& files) {
  if (!seen.insert(real_path(folder)).second) return;
  const std::optional<std::vector<std::string>> names = names_in_folder(folder);
  // Reading the folder as a file fails for the same reason, and is reported beside the other jobs.
  if (!names) return files.push_back(folder);
  for (const std::string& name : *names) {
    if (name.starts_with('.')) continue;
    const std::string path = folder == "." ? name : path_from(folder, name);
    const auto ends_in = [lower = ascii_lower(name)](const char* ending) { return lower.ends_with(ending); };
    if (is_folder(path)) {
      add_candidates(path, seen, files);
    } else if (std::ranges::any_of(std::array{".nomad", ".hcl", ".json"}, ends_in)) {
      files.push_back(path);
    }
  }
}

std::vector<std::string> candidates_below(const std::string& folder) {
  std::set<std::filesystem::path> seen;
  std::vector<std::string> files;
  add_candidates(std::string(folder.size() > 1 ? trim_end(folder, "/") : folder), seen, files);
  return files;
}

/// A pattern that ends at a folder matches all that is below it.
bool parts_match(std::span<const std::string_view> pattern, std::span<const std::string_view> path) {
  if (pattern.empty()) return true;
  if (path.empty()) return false;
  if (pattern.front() == "**") return parts_match(pattern.subspan(1), path) || parts_match(pattern, path.subspan(1));
  return glob_matches(std::string(pattern.front()), std::string(path.front())) &&
         parts_match(pattern.subspan(1), path.subspan(1));
}

/// The label of a `jobs` block, cut before its first part with a wildcard.
class JobsPattern {
 public:
  explicit JobsPattern(const config::JobsBlock& block) {
    const std::string label = clean_path(block.pattern);
    const size_t wildcard = label.find_first_of("*?[");
    const size_t cut = label.rfind('/', wildcard) + 1;
    start_ = real_path(path_from(block.folder, label.substr(0, cut)));
    rest_ = label.substr(cut);
    if (wildcard == std::string::npos && is_folder(start_ / rest_))
      start_ = real_path(start_ / std::exchange(rest_, "*"));
  }

  bool matches(const std::string& path) const {
    return path != "-" && (has_below(place_of(path)) || has_below(absolute_path(path)));
  }

  std::vector<std::string> files() const {
    std::vector<std::string> all = candidates_below(start_);
    std::erase_if(all, [&](const std::string& path) { return !matches(path); });
    return all;
  }

 private:
  bool has_below(const std::filesystem::path& path) const {
    const std::string below = path.lexically_relative(start_);
    return !below.starts_with("../") && parts_match(split(rest_, "/"), split(below, "/"));
  }

  std::filesystem::path start_;
  std::string rest_;
};

void refuse_undeclared(std::span<const std::string> sensitive, const VariableNames& declared, const Range& where) {
  for (const std::string& name : sensitive) {
    if (declared.contains(name)) continue;
    // The name is not quoted if it may be a mistyped NAME=VALUE.
    throw Error({.summary = "no job declares a variable that is named as sensitive",
                 .where = where,
                 .detail = name.substr(0, name.find('=')),
                 .suggestion = suggest(name, declared),
                 .hint = "give the name of a variable block alone, and set its value with -var or NOMAD_VAR_name"});
  }
}

template <typename To, typename From>
void add_all(To& to, const From& from) {
  std::ranges::copy(from, std::inserter(to, to.end()));
}

class JobFinder {
 public:
  explicit JobFinder(const Session& session)
      : configuration_(session.configuration()), blocks_(config::jobs_blocks(configuration_)) {}

  std::vector<FoundJob> find(std::span<const std::string> paths, const JobOptions& given) {
    for (const std::string& path : paths) is_folder(path) ? add_folder(path) : add(path, Naming::kByName);
    return configured(given, paths.size() > 1 || is_folder(paths.front()));
  }

  FoundJob find_one(const JobOptions& given) {
    add(given.path, Naming::kByName);
    return configured(given, false).front();
  }

 private:
  enum class Naming { kByName, kByFolder };

  const JobCandidate& examined(const std::string& path) {
    if (!candidates_.contains(path)) candidates_.emplace(path, examine(path));
    return candidates_.at(path);
  }

  void add(const std::string& path, Naming naming) {
    if (!places_.insert(place_of(path)).second) return;
    const JobCandidate& file = examined(path);
    // The faults of a file that was named are left to its evaluation, which says what a job file needs.
    const bool is_left = naming == Naming::kByName && file.source;
    jobs_.push_back({JobOptions{.path = path, .source = file.source}, is_left ? std::nullopt : file.failure});
  }

  void add_folder(const std::string& folder) {
    std::vector<std::string> files = candidates_below(folder);
    std::erase_if(files, [&](const std::string& path) { return !examined(path).is_job && !examined(path).failure; });
    if (files.empty()) {
      throw Error({.summary = "the folder holds no job",
                   .detail = folder,
                   .hint = "a job's file ends in .nomad, .hcl or .json, and its name does not start with a dot"});
    }
    for (const std::string& path : files) add(path, Naming::kByFolder);
  }

  std::vector<FoundJob> configured(const JobOptions& given, bool are_several) {
    VariableNames declared;
    add_all(declared, configuration_.module().variable_names());
    for (const FoundJob& job : jobs_) add_all(declared, examined(job.options.path).variables);
    const auto is_read = [](const FoundJob& job) { return job.options.source != nullptr; };
    if (std::ranges::all_of(jobs_, is_read)) refuse_undeclared(given.variables.sensitive, declared, {});

    for (FoundJob& job : jobs_) {
      if (job.failure) continue;
      JobOptions options = given;
      options.path = job.options.path;
      options.source = job.options.source;
      add_all(options.variables.declared_elsewhere, declared);
      if (are_several) add_all(options.exposed_if_present, std::exchange(options.exposed_tasks, {}));
      if (are_several && is_json(options)) options.variables = {};
      try {
        for (size_t i = blocks_.size(); i-- > 0;) lay_under(options, i);
      } catch (const Error& error) {
        job.failure = error;
      }
      job.options = std::move(options);
    }
    return std::move(jobs_);
  }

  static bool is_json(const JobOptions& options) { return formats::hcl1::is_json(options.source->text()); }

  bool is_set_by_flag(std::string_view key) const {
    const std::optional<config::Setting> setting = configuration_.root().block("nomad")->setting(key);
    return setting && !setting->where() && setting->origin().starts_with('-');
  }

  /// Adds what a block gives, where `options` do not already say otherwise.
  void lay_under(JobOptions& options, size_t index) {
    const config::JobsBlock& block = blocks_[index];
    if (!JobsPattern(block).matches(options.path)) return;
    if (options.name_space.empty() && !is_set_by_flag("namespace")) options.name_space = block.name_space();
    if (options.region.empty() && !is_set_by_flag("region")) options.region = block.region();
    for (const job::Delivery mode : {job::Delivery::kVariables, job::Delivery::kCluster, job::Delivery::kInline}) {
      if (!options.delivery && block.secrets() == job::name_of(mode)) options.delivery = mode;
    }
    add_all(options.exposed_if_present, block.exposed_tasks());
    if (is_json(options)) return;
    const hcl::VariableInputs& shared = variables_of(index);
    options.variables.files.insert(options.variables.files.begin(), shared.files.begin(), shared.files.end());
    add_all(options.variables.sensitive, shared.sensitive);
    add_all(options.variables.declared_elsewhere, shared.declared_elsewhere);
  }

  /// A block's variables must be declared by some job that it matches, whichever of them the command names.
  const hcl::VariableInputs& variables_of(size_t index) {
    if (block_variables_.contains(index)) return block_variables_.at(index);
    const config::JobsBlock& block = blocks_[index];
    hcl::VariableInputs inputs = block.variables();
    if (!inputs.files.empty() || !inputs.sensitive.empty()) {
      const JobsPattern pattern(block);
      std::vector<std::string> files = pattern.files();
      for (const FoundJob& job : jobs_) {
        if (pattern.matches(job.options.path)) files.push_back(job.options.path);
      }
      VariableNames declared;
      for (const std::string& path : files) add_all(declared, examined(path).variables);
      refuse_undeclared(inputs.sensitive, declared, block.where);
      add_all(inputs.declared_elsewhere, declared);
    }
    return block_variables_[index] = std::move(inputs);
  }

  const config::Configuration& configuration_;
  std::vector<config::JobsBlock> blocks_;
  std::map<size_t, hcl::VariableInputs> block_variables_;
  std::map<std::string, JobCandidate> candidates_;
  std::set<std::filesystem::path> places_;
  std::vector<FoundJob> jobs_;
};

}  // namespace

job::Identity JobOptions::with_defaults(job::Identity identity) const {
  if (identity.name_space.empty()) identity.name_space = name_space;
  if (identity.region.empty()) identity.region = region;
  return identity;
}

std::vector<FoundJob> find_jobs(const Session& session, std::span<const std::string> paths, const JobOptions& given) {
  return JobFinder(session).find(paths, given);
}

JobOptions find_job(const Session& session, const JobOptions& given) {
  FoundJob job = JobFinder(session).find_one(given);
  if (job.failure) throw Error(*job.failure);
  return std::move(job.options);
}

}  // namespace inlay::project
