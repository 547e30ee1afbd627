#include "secrets/sops_drafts.h"

#include <algorithm>
#include <unordered_set>

#include "base/strings.h"
#include "formats/dotenv.h"
#include "formats/ini.h"
#include "formats/line_ends.h"
#include "secrets/sops_values.h"
#include "secrets/yaml_comments.h"
#include "secrets/yaml_text.h"

namespace inlay::secrets::sops {
namespace {

using formats::DotenvDialect;
using formats::WrittenAssignment;

SourcePtr secret_source(const std::string& name, std::string_view text) {
  return make_source(name, std::string(text), Secrecy::kSecret);
}

/// SOPS takes no line of spaces in dotenv, and an indented comment for an entry.
std::string_view unindented_if_no_entry(std::string_view line) {
  return trim(line).empty() || trim(line)[0] == '#' ? trim_start(line) : line;
}

/// A line such as `c2VjcmV0==` is more likely the end of the value above it, and its name would stay plain.
void refuse_base64_name(const WrittenAssignment& assignment) {
  const bool is_padded = assignment.value == "=" && assignment.name.size() >= 6 && assignment.name.size() % 4 == 2;
  const bool has_base64_sign = assignment.name.find_first_of("+/") != std::string::npos;
  if (!is_padded && !(has_base64_sign && trim(assignment.value, "=").empty())) return;
  throw Error({.summary = "this line looks like the end of the value above it, and would stay plain",
               .where = assignment.where,
               .hint = "put a value of several lines in double quotes"});
}

/// Quotes around a value stay, as they do in SOPS, and `-env-from` drops them again.
std::string drafted_value(const WrittenAssignment& assignment, std::string_view written) {
  if (written.find_first_of("\r\n") != std::string::npos) return formats::double_quote_dotenv(assignment.value);
  if (written != assignment.value || written.find("\\n") == std::string::npos) return std::string(written);
  return formats::quote_dotenv(assignment.value).append(formats::kLiteralComment);
}

/// Each entry goes on one line, below the comment that followed it.
std::string dotenv_draft(const SourcePtr& plain) {
  const std::string_view text = plain->text();
  const std::vector<WrittenAssignment> assignments = formats::parse_dotenv_as_written(plain, DotenvDialect::kCommon);
  std::string draft;
  size_t done = 0;
  const auto add_gap = [&](size_t end) {
    const std::string gap = formats::with_lf_line_ends(text.substr(done, end - done));
    std::vector<std::string_view> lines = split(gap, "\n");
    std::ranges::transform(lines, lines.begin(), unindented_if_no_entry);
    draft += join(lines, "\n");
  };
  for (const WrittenAssignment& assignment : assignments) {
    refuse_base64_name(assignment);
    const size_t start = text.substr(0, assignment.where.begin).find_last_of("\r\n") + 1;
    add_gap(start);
    done = std::min(text.find_first_of("\r\n", assignment.end), text.size());
    const std::string_view whole = text.substr(assignment.begin, done - assignment.begin);
    const bool is_literal = formats::literal_dotenv_value(whole).has_value();
    const std::string_view comment = is_literal ? "" : trim(text.substr(assignment.end, done - assignment.end));
    if (!comment.empty()) draft.append(comment).push_back('\n');
    const bool is_exported = !trim(text.substr(start, assignment.where.begin - start)).empty();
    draft.append(is_exported ? "export " : "").append(assignment.name).push_back('=');
    draft +=
        is_literal ? std::string(whole) : drafted_value(assignment, whole.substr(0, assignment.end - assignment.begin));
  }
  add_gap(text.size());
  return draft;
}

/// `-env-from` and `-data` must find in `after` what they found in `before`.
void require_same_variables(const SourcePtr& before, DotenvDialect was, const SourcePtr& after, DotenvDialect is) {
  const std::vector<WrittenAssignment> wanted = formats::parse_dotenv_as_written(before, was);
  const std::vector<WrittenAssignment> found = formats::parse_dotenv_as_written(after, is);
  const auto [one, other] = std::ranges::mismatch(
      wanted, found,
      [](const WrittenAssignment& a, const WrittenAssignment& b) { return a.name == b.name && a.value == b.value; });
  if (one == wanted.end() && other == found.end()) return;
  throw Error({.summary = "a program would get other bytes for this variable, so nothing is written",
               .where = one != wanted.end() ? one->where : Range(),
               .hint = "write its value in double quotes, on one line"});
}

/// A fence keeps its line ends, which are the file's and not the value's. A comment must not pass for part of a
/// section's name.
std::string ini_draft(const SourcePtr& plain) {
  std::vector<Edit> edits = parse_ini_document(plain, Dialect::kPlain)->expansions([](const Node&) { return false; });
  const bool has_crlf = newline_of(plain->text()) != "\n";
  for (const formats::IniItem& item : formats::parse_ini(plain, formats::IniDialect::kCommon)) {
    if (!has_crlf || item.value.find("\r\n") == std::string::npos) continue;
    edits.push_back({item.begin, item.end, formats::fence_ini(replace_all(item.value, "\r\n", "\n"))});
  }
  return apply_edits(plain->text(), std::move(edits));
}

/// The index of the line that closes a quote which the entry on `lines[first]` opens and does not close.
size_t line_closing_quote(const std::vector<std::string_view>& lines, size_t first) {
  const size_t sign = lines[first].find('=');
  if (sign == std::string::npos || trim(lines[first]).starts_with('#')) return first;
  const std::string_view value = trim_start(lines[first].substr(sign + 1));
  if ((!value.starts_with('"') && !value.starts_with('\'')) || closing_quote(value, 0) != std::string::npos)
    return first;
  for (size_t last = first + 1; last < lines.size(); ++last) {
    const std::string line = fmt::format("{}{}", value[0], lines[last]);
    const size_t close = closing_quote(line, 0);
    if (close == std::string::npos) continue;
    const std::string_view rest = trim(std::string_view(line).substr(close + 1));
    return rest.empty() || rest[0] == '#' ? last : first;
  }
  return first;
}

/// A line that was there before keeps SOPS's meaning, whatever it looks like.
std::string tidied_dotenv_edit(std::string_view edited, std::string_view before) {
  const std::vector<std::string_view> old_lines = split(before, "\n");
  const std::unordered_set<std::string_view> known(old_lines.begin(), old_lines.end());
  std::vector<std::string_view> lines = split(edited, "\n");
  if (before.find('\r') == std::string::npos) {
    for (std::string_view& line : lines) line = trim_end(line, "\r");
  }
  std::vector<std::string> tidy;
  for (size_t i = 0; i < lines.size(); ++i) {
    const size_t last = line_closing_quote(lines, i);
    const auto entry = std::span(lines).subspan(i, last - i + 1);
    const bool is_known = std::ranges::all_of(entry, [&](std::string_view line) { return known.contains(line); });
    if (is_known || last == i) {
      tidy.emplace_back(is_known || lines[i] == "\r" ? lines[i] : unindented_if_no_entry(lines[i]));
    } else {
      tidy.push_back(dotenv_draft(secret_source("", join(entry, "\n"))));
      i = last;
    }
  }
  return join(tidy, "\n");
}

std::vector<Edit> literal_comment_removals(const Document& draft, Syntax syntax, const Leaves& leaves) {
  std::vector<Edit> edits;
  for (const Leaf& leaf : leaves) {
    if (syntax != Syntax::kDotenv || leaf.encrypted || !leaf.is_value()) continue;
    if (!formats::literal_dotenv_value(draft.where(*leaf.node).text())) continue;
    edits.push_back({leaf.node->end - formats::kLiteralComment.size(), leaf.node->end});
  }
  return edits;
}

}  // namespace

std::unique_ptr<Document> draft_of_plain(std::string_view plaintext, Syntax syntax, const std::string& name) {
  if (syntax == Syntax::kBinary) return binary_document(name, std::string(plaintext));
  const SourcePtr plain = secret_source(name, without_byte_order_mark(plaintext));
  if (syntax == Syntax::kYaml) refuse_cr_line_ends(*plain);
  SourcePtr draft = plain;
  if (syntax == Syntax::kYaml && has_comments_that_need_lf(plain->text())) {
    draft = secret_source(name, replace_all(plain->text(), "\r\n", "\n"));
  }
  if (syntax == Syntax::kIni) draft = secret_source(name, ini_draft(plain));
  if (syntax == Syntax::kDotenv) {
    draft = secret_source(name, dotenv_draft(plain));
    require_same_variables(plain, DotenvDialect::kCommon, draft, DotenvDialect::kSops);
  }
  return parse_document(draft, syntax, Dialect::kDraft);
}

std::string plain_of_draft(const std::string& draft, Syntax syntax) {
  if (syntax != Syntax::kDotenv) return draft;
  const SourcePtr source = secret_source("its plaintext", draft);
  std::vector<Edit> edits;
  for (const WrittenAssignment& assignment : formats::parse_dotenv_as_written(source, DotenvDialect::kSops)) {
    const std::string_view written = Range::of(source, assignment.begin, assignment.end).text();
    const bool has_quote = written.starts_with('"') || written.starts_with('\'');
    const bool is_bare = !has_quote && written == assignment.value && trim(written) == written &&
                         written.find_first_of("#\r") == std::string::npos;
    const bool is_in_quotes = has_quote && assignment.value != replace_all(written, "\\n", "\n");
    if (!is_bare && !is_in_quotes) {
      edits.push_back({assignment.begin, assignment.end, formats::quote_dotenv(assignment.value)});
    }
  }
  const SourcePtr plain = secret_source(source->name(), apply_edits(draft, std::move(edits)));
  require_same_variables(source, DotenvDialect::kSops, plain, DotenvDialect::kCommon);
  return plain->text();
}

std::string tidied_edit(std::string_view edited, std::string_view before, Syntax syntax) {
  if (syntax == Syntax::kBinary) return std::string(edited);
  edited = without_byte_order_mark(edited);
  return syntax == Syntax::kDotenv ? tidied_dotenv_edit(edited, without_byte_order_mark(before)) : std::string(edited);
}

std::unique_ptr<Document> with_storable_plain_values(const Document& draft, Syntax syntax, const Leaves& leaves) {
  std::vector<Edit> edits = literal_comment_removals(draft, syntax, leaves);
  return edits.empty() ? nullptr : draft.reparse(apply_edits(draft.text(), std::move(edits)));
}

std::string draft_for_program(const Document& draft, Syntax syntax, const Policy& policy) {
  if (syntax == Syntax::kBinary) return draft.roots()[0].children[0].scalar.text;
  Leaves leaves = leaves_of(draft, syntax, policy);
  for (Leaf& leaf : leaves) leaf.encrypted = false;
  Stash none;
  std::vector<Edit> edits = seal_leaves(draft, syntax, leaves, "", none);
  std::ranges::move(literal_comment_removals(draft, syntax, leaves), std::back_inserter(edits));
  return apply_edits(draft.text(), std::move(edits));
}

std::string draft_from_program(const Document& printed, Syntax syntax, const Policy& policy) {
  return apply_edits(printed.text(), plaintext_edits(printed, leaves_of(printed, syntax, policy), Showing::kDraft));
}

}  // namespace inlay::secrets::sops
