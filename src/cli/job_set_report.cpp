#include "cli/job_set_report.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/strings.h"
#include "base/trace.h"
#include "cli/markdown.h"
#include "cli/terminal.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

using SetMember = project::JobSet::Member;

/// GitHub takes a comment of up to 65,536 characters.
constexpr size_t kLongestPlanComment = 60'000;

struct SummaryRow {
  const SetMember& job;
  const JobSummary& summary;

  std::string result() const { return std::string(job.has_failed() ? "error" : summary.result); }
  std::string detail() const {
    if (!job.has_failed()) return summary.detail;
    return fmt::format("{}{}{}", summary.detail, summary.detail.empty() ? "" : "; ", job.errors.front().summary.view());
  }
  std::vector<Diagnostic> diagnostics() const {
    std::vector<Diagnostic> all = job.errors;
    for (const Diagnostic& warning : job.warnings) all.emplace_back(warning).severity = Severity::kWarning;
    return all;
  }
};

using SummaryRows = std::span<const SummaryRow>;

std::string on_one_line(std::string_view text) { return printable(replace_all(text, "\n", " ")); }

/// `3 jobs: 1 changed, 2 unchanged.`
std::string totals_of(SummaryRows rows) {
  std::map<std::string, size_t> counts;
  for (const SummaryRow& row : rows) ++counts[row.result()];
  const auto parts = vector_of<std::string>(counts, [](const auto& count) {
    return count.first == "error" ? counted(count.second, "error") : fmt::format("{} {}", count.second, count.first);
  });
  return fmt::format("{}: {}.", counted(rows.size(), "job"), join(parts, ", "));
}

/// Jobs that fail alike, as in an outage, share one message.
void report_once_each(SummaryRows rows) {
  std::vector<std::pair<Diagnostic, std::vector<std::string>>> distinct;
  std::map<std::tuple<std::string_view, std::string, std::string, std::vector<std::string>>, size_t> index_of;
  for (const SummaryRow& row : rows) {
    for (const Diagnostic& one : row.diagnostics()) {
      const auto [known, is_new] =
          index_of.try_emplace({one.summary.view(), one.where.place(), one.detail, one.notes}, distinct.size());
      if (is_new) distinct.push_back({one, {}});
      distinct[known->second].second.push_back(row.job.options.path);
    }
  }
  for (auto& [diagnostic, files] : distinct) {
    if (files.size() > 1) {
      diagnostic.notes.push_back(fmt::format("for {} and {}", files.front(), counted(files.size() - 1, "other job")));
    } else if (!diagnostic.where || diagnostic.where.file->name() != files.front()) {
      diagnostic.notes.push_back("for " + files.front());
    }
    report(diagnostic);
  }
}

std::string summaries_text(SummaryRows rows) {
  std::string text;
  std::vector<std::vector<std::string>> table = {{"JOB", "NAMESPACE", "FILE", "RESULT", "DETAIL"}};
  for (const SummaryRow& row : rows) {
    const std::string file = on_one_line(row.job.options.path);
    if (!row.summary.body.empty())
      text += fmt::format("{}\n{}\n", styled(Stream::kOut, Style::kBold, "==> " + file), row.summary.body);
    const auto cell = [](const std::string& name) { return name.empty() ? "-" : on_one_line(name); };
    table.push_back(
        {cell(row.job.shown.id), cell(row.job.shown.name_space), file, row.result(), on_one_line(row.detail())});
  }
  return fmt::format("{}{}\n{}\n", text, tabulate(table), totals_of(rows));
}

Value json_or_null(std::string_view text) { return text.empty() ? Value() : json_text(std::string(text)); }

Value job_diagnostic_json(const Diagnostic& diagnostic) {
  const Range& where = diagnostic.where;
  const bool quotable = !where.is_secret();
  const Position position = where ? where.file->position(where.begin) : Position{};
  const auto number = [&](size_t count) { return where ? Value::integer(static_cast<int64_t>(count)) : Value(); };
  return Value::map({{"severity", Value::text(diagnostic.severity == Severity::kError ? "error" : "warning")},
                     {"file", where ? json_text(where.file->name()) : Value()},
                     {"line", number(position.line)},
                     {"column", number(position.column)},
                     {"summary", Value::text(diagnostic.summary.view())},
                     {"detail", quotable ? json_or_null(diagnostic.detail) : Value()},
                     {"suggestion", quotable ? json_or_null(diagnostic.suggestion) : Value()},
                     {"hint", json_or_null(diagnostic.hint.view())},
                     {"notes", Value::seq(vector_of<Value>(diagnostic.notes, json_text))}});
}

std::string summaries_json(SummaryRows rows) {
  const auto jobs = vector_of<Value>(rows, [](const SummaryRow& row) {
    std::vector<Entry> fields = {{"file", json_text(row.job.options.path)},
                                 {"id", json_or_null(row.job.shown.id)},
                                 {"namespace", json_or_null(row.job.shown.name_space)},
                                 {"result", Value::text(row.result())},
                                 {"detail", json_or_null(row.detail())}};
    fields.insert(fields.end(), row.summary.fields.begin(), row.summary.fields.end());
    fields.push_back({"findings", Value::seq(vector_of<Value>(row.diagnostics(), job_diagnostic_json))});
    return Value::map(std::move(fields));
  });
  return json_report({{"jobs", Value::seq(jobs)}});
}

/// Inside code, Markdown makes no link, mention or HTML.
std::string as_code(std::string_view text) {
  return text.empty() ? "" : fmt::format("{0} {1} {0}", backticks_around(text, 1), on_one_line(text));
}

/// No line of the file is quoted, since a comment may have more readers than the file.
std::string unquoted_diagnostic(const Diagnostic& diagnostic) {
  std::vector<std::string> lines = {
      fmt::format("{}: {}", diagnostic.severity == Severity::kError ? "error" : "warning", diagnostic.summary.view())};
  if (diagnostic.where) lines.push_back("at " + diagnostic.where.place());
  if (!diagnostic.where.is_secret() && !diagnostic.detail.empty()) lines.push_back(diagnostic.detail);
  lines.insert(lines.end(), diagnostic.notes.begin(), diagnostic.notes.end());
  if (!diagnostic.hint.view().empty()) lines.push_back(fmt::format("hint: {}", diagnostic.hint.view()));
  return printable(replace_all(join(lines, "\n"), "\n", "\n  ")) + "\n";
}

std::string summaries_markdown(SummaryRows rows) {
  std::string text = fmt::format(
      "### Plan\n\n{}\n\n| Job | Namespace | File | Result | Detail |\n|---|---|---|---|---|\n", totals_of(rows));
  // A backslash of the text could undo the escape of a bar that follows it.
  const auto cell = [](std::string_view words) {
    return replace_all(as_code(replace_all(words, "\\|", "\\ |")), "|", "\\|");
  };
  for (const SummaryRow& row : rows) {
    text += fmt::format("| {} | {} | {} | {} | {} |\n", cell(row.job.shown.id), cell(row.job.shown.name_space),
                        cell(row.job.options.path), row.result(), cell(row.detail()));
  }
  size_t left_out = 0;
  for (const SummaryRow& row : rows) {
    std::string body;
    for (const Diagnostic& diagnostic : row.diagnostics()) body += unquoted_diagnostic(diagnostic);
    body += row.summary.body;
    if (body.empty()) continue;
    const std::string section =
        fmt::format("\n#### {0}\n\n{1}text\n{2}{1}\n", as_code(row.job.options.path), backticks_around(body, 3), body);
    if (text.size() + section.size() <= kLongestPlanComment) {
      text += section;
    } else {
      ++left_out;
    }
  }
  if (left_out > 0)
    text += fmt::format("\nA comment has no room for the details of {}. Run `inlay job plan` to see them.\n",
                        counted(left_out, "job"));
  return text;
}

}  // namespace

void print_job_summaries(project::JobSet& jobs, std::span<const JobSummary> summaries, JobSetFormat format) {
  std::vector<SummaryRow> rows;
  rows.reserve(summaries.size());
  for (size_t i = 0; i < summaries.size(); ++i) rows.push_back({jobs.members()[i], summaries[i]});
  if (format != JobSetFormat::kJson) report_once_each(rows);
  switch (format) {
    case JobSetFormat::kText: return print(Stream::kOut, summaries_text(rows));
    case JobSetFormat::kJson: return print(Stream::kOut, summaries_json(rows));
    case JobSetFormat::kMarkdown: return print(Stream::kOut, summaries_markdown(rows));
  }
}

void show_job_count(std::string_view step, size_t done, size_t all) {
  if (!is_terminal(Stream::kErr) || trace_output != nullptr || environment("TERM") == "dumb") return;
  print(Stream::kErr, done == all ? "\r\x1b[K" : fmt::format("\r\x1b[K{} {} of {}", step, done, counted(all, "job")));
}

}  // namespace inlay::cli
