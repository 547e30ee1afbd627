// Lists the calls of one job: those of its HCL, and those that its tasks' own templates make.
#include <map>
#include <optional>
#include <tuple>

#include "formats/json.h"
#include "inspect/references.h"
#include "inspect/task_access.h"
#include "job/job.h"
#include "job/job_scope.h"
#include "job/needs.h"
#include "job/task_template.h"

namespace inlay::inspect {
namespace {

class JobLister {
 public:
  JobLister(project::Session& session, const project::JobOptions& options)
      : session_(session), options_(options), delivery_(options.delivery.value_or(job::Delivery::kVariables)) {}

  void list(bool is_for_mock, Inventory& inventory, std::set<std::string>& files) {
    const std::optional<job::JsonJob> json = job::JsonJob::read(options_.source);
    std::optional<job::JobFile> file;
    job::StaticJob tree;
    try {
      file.emplace(options_.source, options_.variables);
      tree = evaluate(*file, is_for_mock, files);
    } catch (const Error& error) {
      // Nomad reads a job in JSON itself, and knows more of HCL's form of it.
      if (!json) throw;
      add_unseen(
          {Range::of(options_.source, 0, 0), fmt::format("inlay cannot read the tasks of this job: {}", error.what())});
    }
    const job::Identity identity = options_.with_defaults(json ? json->identity : job::identity_of(tree.root));
    if (tree.file != nullptr) add_tasks(tree, placed_identity(session_, identity));

    sources::JobNeeds needs =
        json ? job::needs_of_json(formats::parse_json(options_.source)) : job::needs_of(tree, delivery_);
    needs.name_space = identity.name_space;
    needs.is_parsed = json && !json->api_job.is_null();
    inventory.jobs.push_back({options_.source->name(), std::move(needs)});
    for (auto& [place, found] : found_) {
      found.job_namespace = identity.name_space;
      inventory.references.push_back(std::move(found));
    }
    for (auto& [place, unseen] : unseen_) inventory.unseen.push_back({std::move(unseen), true});
  }

 private:
  job::StaticJob evaluate(const job::JobFile& file, bool is_for_mock, std::set<std::string>& files) {
    job::StaticJob tree;
    sources::ListingNotes notes;
    const auto evaluate_all = [&](Reader& reader) {
      const job::Identity identity =
          is_for_mock ? job::Identity()
                      : options_.with_defaults(job::identity_of(file.evaluate_identity(session_.functions(), reader)));
      job::JobScope scope(reader, identity, delivery_);
      tree = file.evaluate(session_.functions(), scope);
    };
    for (const sources::ListedCall& call : sources::list_calls(evaluate_all, &notes))
      add(call).is_read_by_cluster = job::cluster_reads(call.reference, delivery_);
    files.merge(notes.files);
    return tree;
  }

  void add_tasks(job::StaticJob& tree, const job::Identity& identity) {
    job::check_templates(tree);
    const job::WrittenTexts texts(*tree.file);
    for (const sources::Unseen& unseen : job::unexpanded_blocks(tree.root)) add_unseen(unseen);
    for (const job::Task& task : job::tasks_of(tree.root)) {
      const sources::Workload workload = workload_of(task, identity, delivery_);
      for (const Placeholder& call : cluster_reads_of(task.block, delivery_)) {
        const auto found = found_.find({call.where.file->name(), call.where.begin, call.reference});
        if (found != found_.end()) found->second.tasks.insert(workload);
      }
      const job::TaskNames names(task, identity);
      for (const job::JobBlock* block : job::TaskTemplate::blocks_of(task)) {
        const job::TaskTemplate own(*block, names, texts);
        std::vector<sources::Unseen> unseen = own.unseen();
        for (sources::ListedCall& call : own.list(names, unseen)) {
          call.where = own.place(call.where);
          call.reference = in_cluster_of(task, call.reference);
          if (block->type == "secret") add_keys(*block, task, call);
          FoundReference& found = add(call);
          found.is_read_by_cluster = true;
          found.tasks.insert(workload);
        }
        for (const sources::Unseen& one : unseen) add_unseen(one);
      }
    }
  }

  static void add_keys(const job::JobBlock& secret, const job::Task& task, sources::ListedCall& call) {
    const std::string prefix = call.fields.contains("data") ? "data." : "";
    for (const auto& [key, where] : job::keys_taken_from(secret, task)) call.fields.insert(prefix + key);
  }

  FoundReference& add(const sources::ListedCall& call) {
    FoundReference& found =
        found_
            .try_emplace({call.where ? call.where.file->name() : "", call.where.begin, call.reference},
                         FoundReference{call})
            .first->second;
    found.call.fields.insert(call.fields.begin(), call.fields.end());
    return found;
  }

  void add_unseen(const sources::Unseen& unseen) { unseen_.try_emplace({unseen.where.begin, unseen.reason}, unseen); }

  project::Session& session_;
  const project::JobOptions& options_;
  job::Delivery delivery_;
  std::map<std::tuple<std::string, uint32_t, Reference>, FoundReference> found_;
  std::map<std::pair<uint32_t, std::string>, sources::Unseen> unseen_;
};

}  // namespace

void list_job(project::Session& session, const project::JobOptions& job, bool is_for_mock, Inventory& inventory,
              std::set<std::string>& files) {
  JobLister(session, job).list(is_for_mock, inventory, files);
}

}  // namespace inlay::inspect
