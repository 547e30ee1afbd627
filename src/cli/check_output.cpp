#include "cli/check_output.h"

#include <algorithm>
#include <optional>

#include "base/strings.h"
#include "cli/markdown.h"
#include "formats/dotenv.h"
#include "formats/unicode.h"

namespace inlay::cli {
namespace {

using inspect::JobReport;

/// GitHub takes no comment of more than 65,536 characters.
constexpr size_t kLongestCheckComment = 60'000;

std::string as_one_line(std::string_view text) { return replace_all(printable(text), "\n", " "); }

std::string_view status_of(const JobReport& job) {
  if (job.count(Severity::kError) > 0) return "error";
  if (!job.findings.empty()) return "warning";
  return job.unchecked.empty() ? "ok" : "unchecked";
}

size_t placed_unchecked(const JobReport& job) {
  return static_cast<size_t>(
      std::ranges::count_if(job.unchecked, [](const sources::Unseen& one) { return static_cast<bool>(one.where); }));
}

/// Gives a text such as `1 error, 2 unchecked`, which is empty if there is nothing to count.
std::string counts_of(std::span<const JobReport> jobs) {
  size_t errors = 0;
  size_t warnings = 0;
  size_t unchecked = 0;
  size_t accepted = 0;
  for (const JobReport& job : jobs) {
    errors += job.count(Severity::kError);
    warnings += job.count(Severity::kWarning);
    unchecked += placed_unchecked(job);
    accepted += job.accepted;
  }
  std::vector<std::string> counts;
  if (errors > 0) counts.push_back(counted(errors, "error"));
  if (warnings > 0) counts.push_back(counted(warnings, "warning"));
  if (unchecked > 0) counts.push_back(fmt::format("{} unchecked", unchecked));
  if (accepted > 0) counts.push_back(fmt::format("{} accepted", accepted));
  return join(counts, ", ");
}

std::string conclusion_of(std::span<const JobReport> jobs) {
  const std::string counts = counts_of(jobs);
  const bool is_offline =
      std::ranges::any_of(jobs, [](const JobReport& job) { return placed_unchecked(job) < job.unchecked.size(); });
  return fmt::format(
      "Checked {}: {}.\n{}", counted(jobs.size(), "job"), counts.empty() ? "nothing found" : counts,
      is_offline ? "Under -offline, Nomad's own validation and all that a server would be asked are unchecked.\n" : "");
}

/// With no stream, the text has no colours.
std::string findings_of(const JobReport& job, std::optional<Stream> stream) {
  const auto in = [&](Style style, std::string_view text) {
    return stream ? styled(*stream, style, text) : std::string(text);
  };
  std::string text;
  const auto add = [&](std::string_view lines) {
    if (!lines.empty()) text += "  " + replace_all(printable(lines), "\n", "\n  ") + "\n";
  };
  for (const Diagnostic& finding : job.findings) {
    text += finding.severity == Severity::kError ? in(Style::kRed, "error: ") : in(Style::kYellow, "warning: ");
    text += in(Style::kBold, finding.summary.view()) + "\n";
    add("at " + as_one_line(finding.where.place()));
    add(finding.detail);
    if (!finding.suggestion.empty()) add(fmt::format("did you mean \"{}\"?", finding.suggestion));
    std::ranges::for_each(finding.notes, add);
    if (!finding.hint.view().empty()) text += fmt::format("  {} {}\n", in(Style::kCyan, "hint:"), finding.hint.view());
  }
  for (const auto& [where, reason] : job.unchecked) {
    if (where)
      text += in(Style::kDim, "unchecked: ") + as_one_line(fmt::format("{}: {}", where.place(), reason)) + "\n";
  }
  return text;
}

std::string table_of(std::span<const JobReport> jobs) {
  return tabulate(vector_of<std::vector<std::string>>(jobs, [](const JobReport& job) {
    return std::vector{std::string(status_of(job)), as_one_line(job.file), as_one_line(job.id), counts_of({&job, 1})};
  }));
}

Value null_if_empty(std::string_view text) { return text.empty() ? Value() : json_text(std::string(text)); }

Value with_place(std::vector<Entry> entries, const Range& where) {
  const Position position = where ? where.file->position(where.begin) : Position{};
  entries.push_back({"file", where ? json_text(where.file->name()) : Value()});
  entries.push_back({"line", where ? Value::integer(static_cast<int64_t>(position.line)) : Value()});
  entries.push_back({"column", where ? Value::integer(static_cast<int64_t>(position.column)) : Value()});
  return Value::map(std::move(entries));
}

Value json_of_finding(const Diagnostic& finding) {
  return with_place({{"severity", Value::text(finding.severity == Severity::kError ? "error" : "warning")},
                     {"summary", Value::text(finding.summary.view())},
                     {"detail", null_if_empty(finding.detail)},
                     {"suggestion", null_if_empty(finding.suggestion)},
                     {"notes", Value::seq(vector_of<Value>(finding.notes, json_text))},
                     {"hint", null_if_empty(finding.hint.view())}},
                    finding.where);
}

/// Nothing inside the block counts as Markdown, a mention or a link, since no line of it can end the block.
std::string code_block(const std::string& lines) {
  return fmt::format("{0}text\n{1}{0}\n", backticks_around(lines, 3), json_text(lines).as_text());
}

/// Gives the first lines of `text` that fit into `room`, and takes their size from that.
std::string cut_to(const std::string& text, size_t& room) {
  const std::string kept = text.size() <= room ? text : text.substr(0, text.rfind('\n', room) + 1);
  room -= std::min(room, kept.size());
  return kept.size() == text.size() ? kept : kept + "(the rest is left out: run inlay job check to see it)\n";
}

std::string shown_in_preview(const JobReport& job, std::string_view name, const Value& value, Disclosure secrets) {
  return secrets == Disclosure::kReveal ? value.as_text() : job.without_clear_secrets(name, redacted_text(value));
}

std::string file_preview(const std::string& content) {
  if (!formats::is_utf8(content) || content.find('\0') != std::string::npos)
    return fmt::format("    ({} that are not text)\n", counted(content.size(), "byte"));
  std::string text;
  for (const std::string_view line :
       split(std::string_view(content).substr(0, content.size() - (content.ends_with('\n') ? 1 : 0)), "\n")) {
    std::string shown(line);
    std::ranges::replace_if(shown, [](char c) { return is_control(c) && c != '\t'; }, ' ');
    text += (shown.empty() ? "" : "    ") + shown + "\n";
  }
  return text;
}

}  // namespace

std::string findings_text(const JobReport& job, Stream stream) { return findings_of(job, stream); }

std::string check_text(std::span<const JobReport> jobs) {
  std::string text;
  for (const JobReport& job : jobs) {
    if (const std::string findings = findings_of(job, Stream::kOut); !findings.empty()) text += findings + "\n";
  }
  return text + table_of(jobs) + conclusion_of(jobs);
}

std::string check_json(std::span<const JobReport> jobs, bool passes) {
  const auto all = vector_of<Value>(jobs, [](const JobReport& job) {
    const auto unchecked = vector_of<Value>(job.unchecked, [](const sources::Unseen& one) {
      return with_place({{"reason", json_text(one.reason)}}, one.where);
    });
    return Value::map({{"file", json_text(job.file)},
                       {"id", null_if_empty(job.id)},
                       {"status", Value::text(status_of(job))},
                       {"findings", Value::seq(vector_of<Value>(job.findings, json_of_finding))},
                       {"unchecked", Value::seq(unchecked)},
                       {"accepted", Value::integer(static_cast<int64_t>(job.accepted))}});
  });
  return json_report({{"ok", Value::boolean(passes)}, {"jobs", Value::seq(all)}});
}

std::string check_markdown(std::span<const JobReport> jobs, bool passes) {
  std::vector<const JobReport*> worst_first =
      vector_of<const JobReport*>(jobs, [](const JobReport& job) { return &job; });
  std::ranges::stable_sort(worst_first, {}, [](const JobReport* job) { return job->count(Severity::kError) == 0; });
  std::vector<std::string> findings;
  for (const JobReport* job : worst_first) {
    if (std::string own = findings_of(*job, std::nullopt); !own.empty()) findings.push_back(std::move(own));
  }
  size_t room = kLongestCheckComment;
  std::string text = fmt::format("### Job check: {}\n\n{}", passes ? "passed" : "failed", conclusion_of(jobs));
  if (!findings.empty()) text += "\n" + code_block(cut_to(join(findings, "\n"), room));
  return text + "\n<details><summary>Each job</summary>\n\n" + code_block(cut_to(table_of(jobs), room)) +
         "\n</details>\n";
}

std::string preview_text(const JobReport& job, Disclosure secrets) {
  const auto shown = [&](const Value& value, std::string_view name = {}) {
    return shown_in_preview(job, name, value, secrets);
  };
  std::vector<std::string> tasks;
  for (const inspect::TaskView& task : job.tasks) {
    std::string& text = tasks.emplace_back();
    text = styled(Stream::kOut, Style::kBold,
                  as_one_line(fmt::format(R"(Task "{}" of group "{}")", shown(task.task), shown(task.group)))) +
           "\n";
    text += "  " + styled(Stream::kOut, Style::kCyan, "Environment") + "\n";
    for (const auto& [name, value] : task.environment) {
      const std::string own = shown(value, name.as_text());
      const bool is_plain = own == trim(own) && std::ranges::none_of(own, is_control);
      text += "    " +
              as_one_line(fmt::format("{}={}", shown(name), is_plain ? own : formats::double_quote_dotenv(own))) + "\n";
    }
    for (const auto& [destination, content] : task.files)
      text += "  " + styled(Stream::kOut, Style::kCyan, "File " + as_one_line(shown(destination))) + "\n" +
              file_preview(shown(content));
  }
  return join(tasks, "\n");
}

}  // namespace inlay::cli
