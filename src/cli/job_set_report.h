#pragma once
#include <span>
#include <string>
#include <vector>

#include "project/job_set.h"
#include "value/value.h"

/// What `job plan`, `job run` and `job stale` print of several jobs: as text, as JSON and as Markdown.
namespace inlay::cli {

/// What became of one job of a set. The result `error` takes the place of any other for a job that has failed.
struct JobSummary {
  /// A word or two, such as `unchanged`.
  std::string_view result;
  std::string detail;
  /// The text that comes before the table, such as the job's plan.
  std::string body;
  /// What the command adds to the job's object in JSON.
  std::vector<Entry> fields;
};

enum class JobSetFormat { kText, kJson, kMarkdown };

/// Prints a summary for each member of `jobs`. As text, errors and warnings go to standard error.
void print_job_summaries(project::JobSet& jobs, std::span<const JobSummary> summaries, JobSetFormat format);

/// Counts the jobs on one line of standard error, if that is a terminal, and clears the line at the end of a step.
void show_job_count(std::string_view step, size_t done, size_t all);

}  // namespace inlay::cli
