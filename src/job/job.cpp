#include "job/job.h"

#include <algorithm>
#include <array>

#include "base/credential_name.h"
#include "base/limits.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "formats/json.h"
#include "hcl/hcl.h"
#include "value/forwarding_reader.h"

namespace inlay::job {
namespace {

constexpr std::array kTopLevelBlocks = {"job", "variable", "variables", "locals"};
/// This bounds the expanded job. Nomad itself needs gigabytes for a quarter of it.
constexpr size_t kMostBlocksAndAttributes = 2'000'000;

const hcl::Block& the_job(const hcl::Body& body, const SourcePtr& source) {
  if (!body.attributes.empty()) {
    throw Error({.summary = "a job file has only blocks at its top",
                 .where = body.attributes.front().where,
                 .hint = "move this into the job, a locals block or a file for -var-file"});
  }
  const hcl::Block* job = nullptr;
  for (const hcl::Block& block : body.blocks) {
    if (hcl::Module::declares(block)) continue;
    if (block.type != "job") {
      throw Error({.summary = "a job file has no such block at its top",
                   .where = block.where,
                   .suggestion = suggest(block.type, kTopLevelBlocks),
                   .hint = "only job, variable, variables and locals stand here"});
    }
    if (job != nullptr) {
      throw Error({.summary = "a second job in one file", .where = block.where, .hint = "give each job its own file"});
    }
    if (block.labels.size() != 1) {
      throw Error({.summary = "a job takes one label", .where = block.where, .hint = R"(write job "web" { ... })"});
    }
    job = &block;
  }
  if (job != nullptr) return *job;
  throw Error(
      {.summary = "the file has no job block", .detail = source->name(), .hint = R"(write job "web" { ... } in it)"});
}

hcl::EvaluatorOptions job_options() {
  return {.undefined_names = hcl::EvaluatorOptions::UndefinedNames::kRunTime,
          .paths = hcl::EvaluatorOptions::Paths::kFromWorkingDirectory};
}

std::vector<Value> written_labels(const hcl::Block& block) {
  return vector_of<Value>(block.labels, [&](const std::string& label) { return Value::text(label); });
}

/// Refuses an `env` call for a name that `allow_env` lacks, since the environment holds the submitter's own tokens.
class AllowedEnvironment final : public ForwardingReader {
 public:
  AllowedEnvironment(Reader& outer, const call::Library& library)
      : ForwardingReader(outer), settings_(library.list_settings()) {}

  Value read(const Reference& reference, const Site& site) override {
    if (reference.source != "env" || explores()) return ForwardingReader::read(reference, site);
    const std::vector<std::string> allowed = settings_ ? settings_("", "", "allow_env") : std::vector<std::string>();
    if (std::ranges::count(allowed, reference.path) > 0) return ForwardingReader::read(reference, site);
    throw Error(
        {.summary = "a job may not read this environment variable",
         .detail = reference.path,
         .suggestion = suggest(reference.path, allowed),
         .hint = "if you trust the job with it, pass -allow-env NAME, or add the name to allow_env in inlay.hcl",
         .cause = Cause::kUnavailable});
  }

 private:
  const call::ListSettings& settings_;
};

class Builder {
 public:
  explicit Builder(hcl::Evaluator& evaluator) : evaluator_(evaluator) {}

  StaticJob build(const hcl::Block& job) && {
    job_.root = {.type = job.type, .labels = written_labels(job), .source = &job};
    fill(job_.root, job.body, nullptr, Dynamic::kExpanded);
    return std::move(job_);
  }

 private:
  /// Nomad hands a `dynamic` block inside a free-form one to the driver, as any other block.
  enum class Dynamic { kExpanded, kPassedOn };

  void fill(JobBlock& block, const hcl::Body& body, const hcl::Scope* scope, Dynamic dynamic) {
    size_.spend(1 + body.attributes.size(), block.where());
    block.attributes.reserve(body.attributes.size());
    for (const hcl::Attribute& attribute : body.attributes) {
      block.attributes.push_back({attribute.name, evaluator_.evaluate(*attribute.value, scope), attribute.value.get()});
    }
    if (is_free_form(block.type)) dynamic = Dynamic::kPassedOn;
    block.blocks.reserve(body.blocks.size());
    for (const hcl::Block& inner : body.blocks) {
      if (inner.type == "dynamic" && dynamic == Dynamic::kExpanded) {
        expand(block, inner, scope);
        continue;
      }
      block.blocks.push_back({.type = inner.type, .labels = written_labels(inner), .source = &inner});
      fill(block.blocks.back(), inner.body, scope, dynamic);
    }
  }

  void expand(JobBlock& parent, const hcl::Block& dynamic, const hcl::Scope* scope) {
    const Value collection = evaluator_.expand(dynamic, scope, [&](const hcl::BlockInstance& made) {
      parent.blocks.push_back(
          {.type = dynamic.labels.front(), .labels = {made.labels.begin(), made.labels.end()}, .source = &dynamic});
      fill(parent.blocks.back(), made.body, made.scope, Dynamic::kExpanded);
    });
    if (collection.is_unknown() || collection.mark().secret()) {
      job_.hidden_collections.push_back({"for_each", collection, dynamic.body.attribute("for_each")->value.get()});
    }
  }

  hcl::Evaluator& evaluator_;
  StaticJob job_;
  Budget size_{kMostBlocksAndAttributes, "the job is too large", "blocks and attributes"};
};

/// `with_credentials_marked` adds the number of values that it marks to `count`.
Value with_credentials_marked(const Value& value, bool is_credential, Mark mark, size_t& count) {
  if (value.is_text() && is_credential && !value.as_text().empty() && !value.has_secret()) {
    ++count;
    return value.marked(mark);
  }
  if (!value.mark().empty()) return value;
  return value.with_keyed_parts([&](std::string_view key, const Value& part) {
    return with_credentials_marked(part, is_credential || names_credential(key), mark, count);
  });
}

/// Gives null for a local that uses a name or a function.
Value literal_of(const hcl::Attribute& local) {
  try {
    return hcl::evaluate_constant(*local.value);
  } catch (const Error&) {
    return {};
  }
}

std::string text_member(const Value& object, std::string_view lower_key, std::string_view otherwise = {}) {
  const Value& found = json_member(object, lower_key);
  return found.is_text() ? found.as_text() : std::string(otherwise);
}

Identity json_identity(const Value& job, std::string_view label) {
  return {text_member(job, "id", label), text_member(job, "namespace"), text_member(job, "region")};
}

/// HCL's JSON syntax may wrap any block in a list.
const Value& unwrapped(const Value& value) {
  return value.is_seq() && value.items().size() == 1 ? value.items().front() : value;
}

}  // namespace

std::string json_key(std::string_view key) { return replace_all(ascii_lower(key), "_", ""); }

const Value& json_member(const Value& object, std::string_view key) {
  static const Value nothing;
  if (!object.is_map()) return nothing;
  const auto entries = object.entries();
  const auto found = std::ranges::find(entries, key, [](const Entry& entry) { return json_key(entry.key); });
  return found != entries.end() ? found->value : nothing;
}

bool is_job(const SourcePtr& source) {
  return std::ranges::any_of(split(source->text(), "\n"), [](std::string_view line) {
    line = trim(line);
    const size_t brace = line.find('{');
    if (!line.starts_with("job") || brace == std::string_view::npos) return false;
    const std::string_view label = line.substr(3, brace - 3);
    return trim(label).starts_with('"') || (label.starts_with(' ') && label.find_first_of("$%=:") == std::string::npos);
  });
}

bool is_job(const Value& json) {
  if (json_member(json_member(json, "job"), "id").is_text() && json["job"].is_null()) return true;
  for (const Value& job : {json_member(json, "job"), json}) {
    if (json_member(job, "id").is_text() && json_member(job, "taskgroups").is_seq()) return true;
  }
  const Value& jobs = unwrapped(json["job"]);
  if (!jobs.is_map() || jobs.entries().size() != 1) return false;
  const Value& job = unwrapped(jobs.entries().front().value);
  return !job["group"].is_null() || !job["task"].is_null();
}

JobFile::JobFile(const SourcePtr& source, const hcl::VariableInputs& inputs)
    : body_(trim_start(source->text()).starts_with('{') ? body_of_json(source) : hcl::parse_body(source)),
      job_(the_job(body_, source)),
      module_(std::array<const hcl::Body*, 1>{&body_}, inputs) {}

StaticJob JobFile::evaluate(const call::Library& library, Reader& reader) const {
  AllowedEnvironment allowed(reader, library);
  hcl::Evaluator evaluator(module_, library, allowed, job_options());
  StaticJob job = Builder(evaluator).build(job_);
  evaluator.check_unused_locals();
  job.file = &body_;
  return job;
}

std::optional<StaticJob> JobFile::evaluate_marking_credentials(Mark mark, const call::Library& library,
                                                               Reader& reader) const {
  size_t count = 0;
  hcl::Module marked = module_;
  marked.replace_variables(with_credentials_marked(module_.variables(), false, mark, count));
  std::vector<JobAttribute> literals;
  for (const hcl::Attribute* local : module_.locals()) {
    literals.push_back(
        {local->name, with_credentials_marked(literal_of(*local), names_credential(local->name), mark, count)});
  }
  if (count == 0) return std::nullopt;
  AllowedEnvironment allowed(reader, library);
  hcl::Evaluator evaluator(marked, library, allowed, job_options());
  StaticJob job = Builder(evaluator).build(job_);
  job.root.attributes.insert(job.root.attributes.end(), literals.begin(), literals.end());
  return job;
}

JobBlock JobFile::evaluate_identity(const call::Library& library, Reader& reader) const {
  AllowedEnvironment allowed(reader, library);
  hcl::Evaluator evaluator(module_, library, allowed, job_options());
  JobBlock job{.type = job_.type, .labels = written_labels(job_), .source = &job_};
  for (const char* name : {"id", "namespace", "region"}) {
    if (const hcl::Attribute* attribute = job_.body.attribute(name)) {
      job.attributes.push_back({name, evaluator.evaluate(*attribute->value), attribute->value.get()});
    }
  }
  return job;
}

std::optional<JsonJob> JsonJob::read(const SourcePtr& source) {
  if (!trim_start(source->text()).starts_with('{')) return std::nullopt;
  const Value root = formats::parse_json(source);
  for (const Value& job : {json_member(root, "job"), root}) {
    if (json_member(job, "id").is_text()) return JsonJob{job, json_identity(job, "")};
  }
  if (const Value& jobs = unwrapped(root["job"]); jobs.is_map() && jobs.entries().size() == 1) {
    const Entry& job = jobs.entries().front();
    return JsonJob{.identity = json_identity(unwrapped(job.value), job.key)};
  }
  throw Error({.summary = "this JSON is not a job",
               .detail = source->name(),
               .hint = R"(a job looks like {"Job": {"ID": "web", ...}}, as 'nomad job run -output' prints it)"});
}

}  // namespace inlay::job
