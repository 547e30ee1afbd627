#include "secrets/inline/draft.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/strings.h"
#include "formats/diff.h"
#include "formats/yaml.h"
#include "secrets/cipher/cipher.h"
#include "secrets/document/key_path.h"
#include "secrets/document/yaml.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/encrypted_file/message.h"

namespace inlay::secrets {
namespace {

[[noreturn]] void refuse_mark(const SourcePtr& draft, size_t offset, Literal summary, Literal hint) {
  throw Error({.summary = summary, .where = Range::of(draft, offset, offset), .hint = hint});
}

/// Gives the end of the last line, from that of `offset` on, that stands deeper than `indent`. A Jinja comment or
/// statement can be that last line only if it stands as deep as `block_indent`.
size_t end_of_deeper_lines(std::string_view text, size_t offset, size_t indent, size_t block_indent) {
  size_t end = line_end(text, offset);
  for (size_t line = next_line_start(text, offset); line < text.size(); line = next_line_start(text, line)) {
    const size_t depth = line_after(text, line).find_first_not_of(' ');
    if (depth == std::string::npos) continue;
    if (depth <= indent) break;
    const std::string_view start = text.substr(line + depth, 2);
    if (depth >= block_indent || (start != "{#" && start != "{%")) end = line_end(text, line);
  }
  return end;
}

/// Gives the indent of the block whose header, such as `|` or `|-2`, starts at `header`.
size_t indent_of_block(std::string_view text, size_t header, size_t parent) {
  const std::string_view stated = trim_start(text.substr(header + 1), "+-");
  return !stated.empty() && is_digit(stated[0]) ? parent + static_cast<size_t>(stated[0] - '0')
                                                : indent_after(text, header);
}

/// Reads the scalar that starts at `value.end` alone, since the rest of the draft need not be YAML.
void read_scalar(const SourcePtr& draft, MarkedValue& value) {
  const std::string_view text = draft->text();
  const size_t start = std::min(text.find_first_not_of(" \t", value.end), text.size());
  const std::string_view first = text.substr(start, 1);
  const bool is_quoted = first == "\"" || first == "'";
  const bool is_block = first == "|" || first == ">";
  const size_t indent = is_quoted ? 0 : parent_indent(text, value.begin);
  const size_t block_indent = is_block ? indent_of_block(text, start, indent) : std::string::npos;
  const size_t limit = is_quoted ? std::min(closing_quote(text, start), text.size() - 1) + 1
                                 : end_of_deeper_lines(text, start, indent, block_indent);
  const std::string key = std::string(indent, ' ') + "k: ";
  std::vector<formats::YamlNode> documents;
  try {
    documents = formats::parse_yaml(make_source("", fmt::format("{}{}\n", key, text.substr(start, limit - start))));
  } catch (const Error&) {
    documents.clear();
  }
  if (documents.empty() || !documents[0].value(0).is_scalar() || !documents[0].value(0).tag.empty()) {
    refuse_mark(draft, value.begin, "a value to encrypt is not one YAML string", "put it in double quotes");
  }

  const formats::YamlNode& scalar = documents[0].value(0);
  value.plaintext = scalar.text;
  value.end = std::clamp(start + scalar.where.end - key.size(), value.end, limit);
  if (is_block) {
    value.end = line_end(text, trim_end(text.substr(0, value.end)).size());
    value.comment = header_comment(line_after(text, start));
  } else if (const std::string_view rest = line_after(text, value.end); trim(rest).empty() || trim(rest)[0] == '#') {
    value.comment = header_comment(rest);
    value.end += value.comment.size();
  }
}

/// This byte stands for a marked value in a ClearText.
constexpr char kBlank = '\1';

/// A draft without its marked values, which has as many lines as the draft.
struct ClearText {
  ClearText(const DraftMarks& marks, const SourcePtr& draft) : values(marks.find(draft)) {
    std::vector<TextEdit> edits;
    for (const MarkedValue& value : values) {
      const size_t breaks = count_occurrences(Range::of(draft, value.begin, value.end).text(), "\n");
      edits.push_back({value.begin, value.end, kBlank + value.comment + std::string(breaks, '\n')});
    }
    text = apply_edits(draft->text(), std::move(edits));
    lines = split(text, "\n");
    for (std::string_view& line : lines) line = trim(line);
  }
  ClearText(const ClearText&) = delete;
  ClearText& operator=(const ClearText&) = delete;

  std::vector<MarkedValue> values;
  std::string text;
  /// The lines of `text`, trimmed.
  std::vector<std::string_view> lines;
};

/// Gives what comes before the value on a line, such as `password:`. The result is empty if there is no such sign.
std::string_view name_on(std::string_view line) { return line.substr(0, line.find_first_of(":=") + 1); }

bool has_plain_value(std::string_view line) {
  const bool is_statement = line.starts_with('#') || line.starts_with("{%") || line.starts_with("{#");
  return !is_statement && line.find(kBlank) == std::string::npos && line.size() > name_on(line).size();
}

/// Gives the lines of `after` that a change puts where one of the `lost` lines of `before` was, and that are not new
/// versions of the plain lines around it.
std::set<size_t> lines_in_place_of(const std::set<size_t>& lost, const ClearText& before, const ClearText& after) {
  std::set<size_t> found;
  std::set<std::string_view> plain_names;
  std::vector<size_t> added;
  bool has_lost = false;
  const auto end_change = [&] {
    std::erase_if(added, [&](size_t line) { return !has_lost || plain_names.contains(name_on(after.lines[line])); });
    found.insert(added.begin(), added.end());
    added.clear();
    plain_names.clear();
    has_lost = false;
  };
  for (const auto [kind, index] : formats::diff_lines(before.lines, after.lines)) {
    if (kind == formats::LineEdit::Kind::kAdded) {
      added.push_back(index);
    } else if (kind == formats::LineEdit::Kind::kRemoved) {
      has_lost = has_lost || lost.contains(index);
      if (has_plain_value(before.lines[index])) plain_names.insert(name_on(before.lines[index]));
    } else if (!after.lines[index].empty()) {
      end_change();
    }
  }
  end_change();
  return found;
}

}  // namespace

void refuse_unmarked_secrets(const DraftMarks& marks, const SourcePtr& before, const SourcePtr& after) {
  const ClearText old(marks, before);
  const ClearText now(marks, after);
  std::set<std::optional<size_t>> kept;
  std::unordered_set<std::string_view> still_marked;
  for (const MarkedValue& value : now.values) {
    kept.insert(value.original);
    still_marked.insert(value.plaintext);
  }
  KnownSecrets secrets;
  std::set<size_t> lost_lines;
  std::set<std::string_view> lost_names;
  for (const MarkedValue& value : old.values) {
    const bool is_gone = !still_marked.contains(value.plaintext);
    secrets.add(value.plaintext, is_gone ? KnownSecrets::Fate::kGone : KnownSecrets::Fate::kStillEncrypted);
    if (kept.contains(value.original)) continue;
    const size_t line = before->position(value.begin).line - 1;
    lost_lines.insert(line);
    lost_names.insert(name_on(old.lines[line]));
  }
  secrets.forget_those_in(old.text);

  const std::unordered_set<std::string_view> known(old.lines.begin(), old.lines.end());
  const std::set<size_t> successors = lost_lines.empty() ? std::set<size_t>() : lines_in_place_of(lost_lines, old, now);
  for (size_t i = 0; i < now.lines.size(); ++i) {
    const std::string_view line = now.lines[i];
    if (known.contains(line)) continue;
    const bool takes_place = successors.contains(i) || (!name_on(line).empty() && lost_names.contains(name_on(line)));
    if (!secrets.occur_in(line) && !(takes_place && has_plain_value(line))) continue;
    const auto start = static_cast<size_t>(after->line(i + 1).data() - after->text().data());
    refuse_exposure(Range::of(after, start, start));
  }
}

void DraftMarks::avoid(std::string_view text) {
  while (text.find(mark_) != std::string::npos) mark_ += '_';
}

std::string DraftMarks::tag(size_t index) const { return fmt::format("{}:{} ", mark_, index + 1); }

std::string DraftMarks::span(size_t index, std::string_view plaintext) const {
  return fmt::format("{0}:{1}[{2}]{0}", mark_, index + 1, plaintext);
}

std::vector<MarkedValue> DraftMarks::find(const SourcePtr& draft) const {
  const std::string_view text = draft->text();
  std::vector<MarkedValue> values;
  for (size_t at = text.find(mark_); at != std::string::npos; at = text.find(mark_, values.back().end)) {
    MarkedValue value{.begin = at, .end = at + mark_.size()};
    if (text.substr(value.end).starts_with(':')) {
      size_t number = 0;
      for (++value.end; value.end < text.size() && is_digit(text[value.end]); ++value.end) {
        number = number * 10 + static_cast<size_t>(text[value.end] - '0');
      }
      value.original = number - 1;
    }
    value.is_scalar = value.end == text.size() || is_space(text[value.end]);
    if (value.is_scalar && trim(line_before(text, at)).starts_with('#')) {
      refuse_mark(draft, at, "a secret is in a comment, where it would stay plain",
                  "delete the line, or take the # off");
    }
    if (value.is_scalar) {
      read_scalar(draft, value);
    } else {
      const size_t close = text.find("]" + mark_, value.end);
      if (text[value.end] != '[' || close == std::string::npos) {
        refuse_mark(draft, at, "an !encrypt tag is not whole",
                    "write !encrypt VALUE in YAML, or !encrypt[TEXT]!encrypt");
      }
      value.plaintext = text.substr(value.end + 1, close - value.end - 1);
      value.end = close + 1 + mark_.size();
    }
    values.push_back(std::move(value));
  }
  return values;
}

void LostMarks::add_encrypted(size_t index, const std::string& path, const std::string& plaintext) {
  by_path_[path] = index;
  if (!plaintext.empty()) by_plaintext_[plaintext] = index;
}

std::optional<size_t> LostMarks::original_of(const std::string& path, const std::string& text,
                                             const std::set<size_t>& marked) const {
  const auto placed = by_path_.find(path);
  const bool is_item = path.ends_with(']') && !path.ends_with("\"]");
  if (placed != by_path_.end() && !is_item) return placed->second;
  // An item is known only by its place, which a plain one takes when the list changes.
  if (plain_.contains(text)) return std::nullopt;
  if (const auto same = by_plaintext_.find(text); same != by_plaintext_.end()) return same->second;
  if (placed != by_path_.end() && !marked.contains(placed->second)) return placed->second;
  return std::nullopt;
}

std::string LostMarks::restored(const TextDocument& draft) const {
  std::set<size_t> marked;
  for (const MarkedValue& value : marks_.find(draft.source())) {
    if (value.original) marked.insert(*value.original);
  }
  std::vector<TextEdit> edits;
  for_each_value(draft, [&](const std::string& path, const TextNode& node) {
    const std::string_view written = draft.where(node).text();
    const std::string_view content = without_properties(written);
    const size_t begin = node.end - content.size();
    const bool has_tag = written.substr(0, begin - node.begin).find('!') != std::string::npos;
    if (content.empty() || has_tag || !node.is_scalar() || node.alias || cipher_of(node.scalar.text) != nullptr) return;
    if (const auto index = original_of(path, node.scalar.text, marked))
      edits.push_back({begin, begin, marks_.tag(*index)});
  });
  return draft.bytes(std::move(edits));
}

}  // namespace inlay::secrets
