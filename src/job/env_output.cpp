#include "job/env_output.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/strings.h"
#include "formats/json.h"
#include "job/task_names.h"

namespace inlay::job {
namespace {

/// Nomad reads the output with a buffer of this size for each line.
constexpr size_t kLongestEnvLine = 65535;

constexpr Literal kWriteAsJson =
    "write the value with toJSON and no quotes of your own, as in NAME={{ .Value | toJSON }}";

/// Bytes of the output that have one origin. A part that is not known counts as one byte.
struct OutputStretch {
  size_t begin;
  size_t end;
  Mark mark;
  bool is_data = false;
  Value unknown;
};

class EnvOutputReader {
 public:
  EnvOutputReader(const Value& output, std::string_view written) {
    for (const auto& part : output.is_unknown() ? pieces_of(output) : UnknownParts{output}) {
      if (const Placeholder* placeholder = std::get_if<Placeholder>(&part)) {
        add("?", {}, false).unknown = labelled_unknown(placeholder->reference.path, placeholder->mark);
        continue;
      }
      // A secret condition marks the template's own text too.
      for (const Segment& one : segments(std::get<Value>(part))) {
        if (!one.bytes.empty())
          add(one.bytes, one.mark, !one.mark.empty() && written.find(one.bytes) == std::string_view::npos);
      }
    }
  }

  EnvOutput read() && {
    for (const std::string_view line : split(bytes_, "\n")) {
      if (!trim(line).empty() && !trim(line).starts_with('#')) read_line(trim(line));
    }
    return std::move(result_);
  }

 private:
  OutputStretch& add(std::string_view bytes, Mark mark, bool is_data) {
    bytes_ += bytes;
    return stretches_.emplace_back(OutputStretch{bytes_.size() - bytes.size(), bytes_.size(), mark, is_data});
  }

  size_t offset_of(std::string_view part) const { return static_cast<size_t>(part.data() - bytes_.data()); }

  const OutputStretch& stretch_at(size_t offset) const {
    return *std::ranges::upper_bound(stretches_, offset, {}, &OutputStretch::end);
  }

  void copy(size_t offset, TextBuilder& to) const {
    const OutputStretch& stretch = stretch_at(offset);
    stretch.unknown.is_null() ? to.append(std::string_view(bytes_).substr(offset, 1), stretch.mark)
                              : to.append(stretch.unknown);
  }

  Value copy_of(std::string_view part) const {
    TextBuilder copied;
    for (size_t i = 0; i < part.size(); ++i) copy(offset_of(part) + i, copied);
    return std::move(copied).finish();
  }

  /// Whether the byte is of a value that an action put after the line's `=`.
  bool is_in_fetched_value(size_t offset) const {
    return stretch_at(offset).is_data && stretch_at(offset).begin > equals_;
  }

  void note(Diagnostic diagnostic, bool fails_task = false) {
    if (!name_.empty()) diagnostic.detail = fmt::format("{}: {}", name_, diagnostic.detail);
    // The further lines of a value that broke say nothing new.
    if (!result_.faults.empty() && result_.faults.back().fails_task &&
        (name_.empty() || result_.faults.back().name == name_))
      return;
    result_.faults.push_back({name_, std::move(diagnostic), fails_task});
  }

  void refuse(std::string_view reason) {
    if (!is_known_) return;
    note({.summary = "Nomad cannot read this template's output as environment variables",
          .detail = std::string(reason),
          .hint = kWriteAsJson},
         true);
  }

  void note_loss(std::string_view reason) {
    note({.summary = "a value would not reach the task's environment whole",
          .detail = std::string(reason),
          .hint = kWriteAsJson});
  }

  void read_line(std::string_view line) {
    is_known_ = copy_of(line).is_known();
    const size_t equals = line.find('=');
    std::string_view name = trim(line.substr(0, equals));
    if (name.size() > std::string_view("export ").size()) skip_prefix(name, "export ");
    if (equals == std::string_view::npos || name.empty() || !is_alphanumeric_or(name, "_./") ||
        !(is_letter(name.front()) || name.front() == '_')) {
      const OutputStretch& first = stretch_at(offset_of(line));
      if (first.is_data && first.begin < offset_of(line) && first.begin > equals_)
        return refuse("its value has a line break");
      const Value shown = copy_of(name);
      const bool has_name = equals != std::string_view::npos && shown.is_text() && !shown.has_secret();
      name_ = has_name ? name : "";
      return refuse(has_name ? "a name has only letters, digits, _, . and /, and starts with a letter or _"
                             : "a line is not NAME=VALUE");
    }
    equals_ = offset_of(line) + equals;
    const Value marked_name = copy_of(name);
    name_ = marked_name.has_secret() ? "" : name;
    if (line.size() > kLongestEnvLine) return refuse("its line is longer than 64 KiB");
    if (std::optional<Value> value = read_value(trim(line.substr(equals + 1))))
      result_.variables.push_back({marked_name, *std::move(value)});
  }

  /// Nomad joins the bare, 'raw' and "escaped" parts of a value, and a bare # ends it.
  std::optional<Value> read_value(std::string_view text) {
    if (std::ranges::any_of(text.substr(0, text.find('#')), [](char c) { return c >= 0 && c < ' '; })) {
      refuse("its value has a tab or another control character");
      return std::nullopt;
    }
    TextBuilder value;
    char quote = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      const size_t at = offset_of(text) + i;
      if (quote == 0 && trim_start(text.substr(i), " ").starts_with('#')) {
        note_comment(offset_of(text) + text.find('#', i));
        break;
      }
      if (quote == 0 ? text[i] == '"' || text[i] == '\'' : text[i] == quote) {
        quote = quote == 0 ? text[i] : '\0';
        const bool is_inside = at > stretch_at(at).begin && at + 1 < stretch_at(at).end;
        has_lost_quote_ = has_lost_quote_ || (is_inside && is_in_fetched_value(at));
      } else if (quote == '"' && text[i] == '\\') {
        const size_t size = read_escape(text.substr(i), value);
        if (size == 0) return std::nullopt;
        i += size - 1;
      } else {
        copy(at, value);
      }
    }
    const bool has_lost_quote = std::exchange(has_lost_quote_, false);
    if (quote != 0) {
      refuse("its value has a quote that is not closed on its line");
      return std::nullopt;
    }
    if (has_lost_quote) note_loss("Nomad would drop the quotes in its value");
    return std::move(value).finish();
  }

  /// Gives the size of the escape that `text` starts with, or 0 if Nomad refuses it. They are those of JSON.
  size_t read_escape(std::string_view text, TextBuilder& value) {
    constexpr size_t kUnicodeEscape = 6;
    const bool is_pair = ascii_lower(text.substr(0, 3)) == "\\ud" && text.substr(3).find_first_of("89abAB") == 0;
    const std::string_view escape = text.substr(0, is_pair                   ? 2 * kUnicodeEscape
                                                   : text.starts_with("\\u") ? kUnicodeEscape
                                                                             : 2);
    try {
      value.append(formats::parse_json(fmt::format("\"{}\"", escape)).marked(copy_of(escape).deep_mark()));
      return escape.size();
    } catch (const Error&) {
      refuse("its value has a backslash that starts no escape");
      return 0;
    }
  }

  void note_comment(size_t hash) {
    if (is_in_fetched_value(hash)) return note_loss("Nomad would cut its value at a #");
    if (is_space(bytes_[hash - 1])) return;
    note({.summary = "Nomad takes this # for the start of a comment",
          .detail = "its value ends there",
          .hint = "put the value in quotes, or a space before the comment",
          .severity = Severity::kWarning});
  }

  std::string bytes_;
  std::vector<OutputStretch> stretches_;
  EnvOutput result_;
  // These are of the latest line that names a variable.
  std::string name_;
  size_t equals_ = 0;
  bool has_lost_quote_ = false;
  /// Whether all of the present line is known.
  bool is_known_ = true;
};

}  // namespace

EnvOutput read_env_output(const Value& output, std::string_view written) {
  return EnvOutputReader(output, written).read();
}

}  // namespace inlay::job
