#include <algorithm>
#include <unordered_set>

#include "base/strings.h"
#include "formats/dotenv.h"
#include "formats/ini.h"
#include "secrets/document/yaml.h"
#include "secrets/sops/leaves.h"
#include "secrets/sops/seal.h"

namespace inlay::secrets::sops {
namespace {

using formats::DotenvDialect;
using formats::WrittenVariable;

/// In dotenv, SOPS refuses a line of spaces, and takes an indented comment for an entry.
std::string_view unindented_if_no_entry(std::string_view line) {
  return trim(line).empty() || trim(line)[0] == '#' ? trim_start(line) : line;
}

/// A line such as `c2VjcmV0==` is more likely the end of the value above it, and its name would stay plain.
void refuse_base64_name(const WrittenVariable& variable) {
  const bool is_padded = variable.value == "=" && variable.name.size() >= 6 && variable.name.size() % 4 == 2;
  const bool has_base64_sign = variable.name.find_first_of("+/") != std::string::npos;
  if (!is_padded && !(has_base64_sign && trim(variable.value, "=").empty())) return;
  throw Error({.summary = "this line looks like the end of the value above it, and would stay plain",
               .where = variable.where,
               .hint = "put a value of several lines in double quotes"});
}

/// Quotes around a value stay, as they do in SOPS, and `-env-from` drops them again.
std::string drafted_value(const WrittenVariable& variable, std::string_view written) {
  if (written.find_first_of("\r\n") != std::string::npos) return formats::double_quote_dotenv(variable.value);
  if (written != variable.value || written.find("\\n") == std::string::npos) return std::string(written);
  return formats::quote_dotenv(variable.value).append(formats::kLiteralComment);
}

/// Each entry goes on one line, below the comment that followed it.
std::string dotenv_draft(const SourcePtr& plain) {
  const std::string_view text = plain->text();
  const std::vector<WrittenVariable> variables = formats::parse_dotenv_as_written(plain, DotenvDialect::kCommon);
  std::string draft;
  size_t done = 0;
  const auto add_gap = [&](size_t end) {
    const std::string gap = with_lf_line_ends(text.substr(done, end - done));
    std::vector<std::string_view> lines = split(gap, "\n");
    std::ranges::transform(lines, lines.begin(), unindented_if_no_entry);
    draft += join(lines, "\n");
  };
  for (const WrittenVariable& variable : variables) {
    refuse_base64_name(variable);
    const size_t start = text.substr(0, variable.where.begin).find_last_of("\r\n") + 1;
    add_gap(start);
    done = std::min(text.find_first_of("\r\n", variable.end), text.size());
    const std::string_view whole = text.substr(variable.begin, done - variable.begin);
    const bool is_literal = formats::literal_dotenv_value(whole).has_value();
    const std::string_view comment = is_literal ? "" : trim(text.substr(variable.end, done - variable.end));
    if (!comment.empty()) draft.append(comment).push_back('\n');
    const bool is_exported = !trim(text.substr(start, variable.where.begin - start)).empty();
    draft.append(is_exported ? "export " : "").append(variable.name).push_back('=');
    draft += is_literal ? std::string(whole) : drafted_value(variable, whole.substr(0, variable.end - variable.begin));
  }
  add_gap(text.size());
  return draft;
}

/// `-env-from` and `-data` must find in `after` what they found in `before`.
void require_same_variables(const SourcePtr& before, DotenvDialect was, const SourcePtr& after, DotenvDialect is) {
  const std::vector<WrittenVariable> wanted = formats::parse_dotenv_as_written(before, was);
  const std::vector<WrittenVariable> found = formats::parse_dotenv_as_written(after, is);
  const auto [one, other] = std::ranges::mismatch(
      wanted, found,
      [](const WrittenVariable& a, const WrittenVariable& b) { return a.name == b.name && a.value == b.value; });
  if (one == wanted.end() && other == found.end()) return;
  throw Error({.summary = "a program would get other bytes for this variable, so nothing is written",
               .where = one != wanted.end() ? one->where : Range(),
               .hint = "write its value in double quotes, on one line"});
}

/// Moves the comments that SOPS would misread. Inside backticks or triple quotes, CRLF becomes LF, since that line end
/// is the file's and not the value's.
std::string ini_draft(const EditableText& plain) {
  std::vector<TextEdit> edits =
      parse_ini_document(plain, DocumentDialect::kPlain)->expansions([](const TextNode&) { return false; });
  const bool has_crlf = newline_of(plain.text()) != "\n";
  for (const formats::IniItem& item : formats::parse_ini(plain.source(), formats::IniDialect::kCommon)) {
    if (!has_crlf || item.value.find("\r\n") == std::string::npos) continue;
    edits.push_back({item.begin, item.end, formats::fence_ini(replace_all(item.value, "\r\n", "\n"))});
  }
  return apply_edits(plain.text(), std::move(edits));
}

/// A draft has no byte-order mark, which SOPS would take for text.
std::string drafted_text(const EditableText& plain, FileSyntax syntax) {
  if (syntax == FileSyntax::kIni) return ini_draft(plain);
  if (syntax == FileSyntax::kDotenv) return dotenv_draft(plain.source());
  const bool needs_lf = syntax == FileSyntax::kYaml && has_comments_that_need_lf(plain.text());
  return needs_lf ? replace_all(plain.text(), "\r\n", "\n") : plain.text();
}

/// Gives the index of the line that closes a quote which the entry on `lines[first]` opens and does not close.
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
      tidy.push_back(dotenv_draft(make_source("", join(entry, "\n"), Secrecy::kSecret)));
      i = last;
    }
  }
  return join(tidy, "\n");
}

std::vector<TextEdit> literal_comment_removals(const TextDocument& draft, const Leaves& leaves) {
  std::vector<TextEdit> edits;
  for (const Leaf& leaf : leaves) {
    if (draft.syntax() != FileSyntax::kDotenv || leaf.encrypted || !leaf.is_value()) continue;
    if (!formats::literal_dotenv_value(draft.where(*leaf.node).text())) continue;
    edits.push_back({leaf.node->end - formats::kLiteralComment.size(), leaf.node->end});
  }
  return edits;
}

}  // namespace

std::unique_ptr<TextDocument> draft_of_plain(std::string_view plaintext, FileSyntax syntax, const std::string& name) {
  if (syntax == FileSyntax::kBinary) return binary_document(name, std::string(plaintext));
  const EditableText plain(name, std::string(plaintext));
  if (syntax == FileSyntax::kYaml) refuse_cr_line_ends(*plain.source());
  const EditableText draft(name, drafted_text(plain, syntax));
  if (syntax == FileSyntax::kDotenv)
    require_same_variables(plain.source(), DotenvDialect::kCommon, draft.source(), DotenvDialect::kSops);
  return parse_document(draft, syntax, DocumentDialect::kDraft);
}

std::string plain_of_draft(const std::string& draft, FileSyntax syntax) {
  if (syntax != FileSyntax::kDotenv) return draft;
  const EditableText file("its plaintext", draft);
  const SourcePtr& source = file.source();
  std::vector<TextEdit> edits;
  for (const WrittenVariable& variable : formats::parse_dotenv_as_written(source, DotenvDialect::kSops)) {
    const std::string_view written = Range::of(source, variable.begin, variable.end).text();
    const bool has_quote = written.starts_with('"') || written.starts_with('\'');
    const bool is_bare = !has_quote && written == variable.value && trim(written) == written &&
                         written.find_first_of("#\r") == std::string::npos;
    const bool is_in_quotes = has_quote && variable.value != replace_all(written, "\\n", "\n");
    if (!is_bare && !is_in_quotes) {
      edits.push_back({variable.begin, variable.end, formats::quote_dotenv(variable.value)});
    }
  }
  const EditableText plain(source->name(), file.bytes(std::move(edits)));
  require_same_variables(source, DotenvDialect::kSops, plain.source(), DotenvDialect::kCommon);
  return plain.bytes();
}

std::string tidied_edit(std::string_view edited, std::string_view before, FileSyntax syntax) {
  if (syntax == FileSyntax::kBinary) return std::string(edited);
  edited = without_byte_order_mark(edited);
  return syntax == FileSyntax::kDotenv ? tidied_dotenv_edit(edited, without_byte_order_mark(before))
                                       : std::string(edited);
}

std::unique_ptr<TextDocument> with_storable_plain_values(const TextDocument& draft, const Leaves& leaves) {
  std::vector<TextEdit> edits = literal_comment_removals(draft, leaves);
  return edits.empty() ? nullptr : draft.with_edits(std::move(edits));
}

std::string draft_for_program(const TextDocument& draft, FileSyntax syntax, const SopsPolicy& policy) {
  if (syntax == FileSyntax::kBinary) return draft.roots()[0].children[0].scalar.text;
  Leaves leaves = leaves_of(draft, policy);
  for (Leaf& leaf : leaves) leaf.encrypted = false;
  PreviousLeaves none;
  std::vector<TextEdit> edits = seal_leaves(draft, leaves, "", none);
  std::ranges::move(literal_comment_removals(draft, leaves), std::back_inserter(edits));
  return draft.bytes(std::move(edits));
}

std::string draft_from_program(const TextDocument& printed, const SopsPolicy& policy) {
  return printed.bytes(plaintext_edits(printed, leaves_of(printed, policy), Showing::kDraft));
}

}  // namespace inlay::secrets::sops
