#include <algorithm>

#include "base/strings.h"
#include "formats/unicode.h"
#include "jinja/builtins/builtins.h"
#include "jinja/text.h"

/// The filters that arrange text in lines.
namespace inlay::jinja {
namespace {

Slot indent(const BuiltinCall& call) {
  const std::string margin = call[1].is_text() ? call.printed(1) : repeated(" ", call.integer(1, 4));
  const std::string text = std::string(call.text(0)) + "\n";
  const bool blank_too = call.flag(3);
  std::string result = call.flag(2) ? margin : "";
  const TextParts lines = split_lines(text);
  for (const std::string_view& line : lines) {
    if (&line != lines.data()) result.append("\n").append(blank_too || !line.empty() ? margin : "");
    result += line;
    check_text_size(static_cast<double>(result.size()));
  }
  return Object::text(std::move(result));
}

struct CommentStyle {
  std::string_view name;
  std::string_view decoration;
  std::string_view beginning;
  std::string_view end;
};

constexpr CommentStyle kCommentStyles[] = {
    {"plain", "# "}, {"erlang", "% "}, {"c", "// "}, {"cblock", " * ", "/*", " */"}, {"xml", " - ", "<!--", "-->"}};

Slot comment(const BuiltinCall& call) {
  const CommentStyle* style = std::ranges::find(kCommentStyles, call.text(1, "plain"), &CommentStyle::name);
  if (style == std::end(kCommentStyles)) throw_bad_argument("the style is plain, erlang, c, cblock or xml");
  const Table options = call.options();
  check_options(options,
                {"newline", "beginning", "prefix", "prefix_count", "decoration", "postfix", "postfix_count", "end"});
  const auto text = [&](std::string_view name, std::string_view fallback) {
    return options.find(name) != nullptr ? str(option(options, name)) : std::string(fallback);
  };
  const auto count = [&](std::string_view name) {
    const std::optional<Object> number = parse_int(text(name, "1"), 10);
    if (!number) throw_bad_argument("a count of lines must be a whole number");
    return number->as_integer();
  };
  const std::string newline = text("newline", "\n");
  const std::string decoration = text("decoration", style->decoration);
  const std::string bare(stripped(decoration, Side::kRight));

  std::string result = text("beginning", style->beginning);
  if (!result.empty()) result += newline;
  if (const std::string prefix = text("prefix", bare); !prefix.empty()) {
    result += repeated(prefix == newline ? prefix : prefix + newline, count("prefix_count"));
  }
  result += replaced(decoration + replaced(call.text(0), newline, newline + decoration), decoration + newline,
                     bare + newline);
  result += repeated(newline + text("postfix", bare), count("postfix_count"));
  if (const std::string end = text("end", style->end); !end.empty()) result += newline + end;
  return Object::text(std::move(result));
}

/// Python's `textwrap`.
class Wrapper {
 public:
  explicit Wrapper(const BuiltinCall& call)
      : width_(static_cast<size_t>(call.integer(1, 79))),
        breaks_words_(call.flag(2, true)),
        breaks_at_hyphens_(call.flag(4, true)) {
    if (call.integer(1, 79) < 1) throw_bad_argument("the width is at least 1");
  }

  std::vector<std::string> wrap(std::string_view paragraph) {
    const std::u32string text = formats::code_points(paragraph);
    spend(text.size());
    split_chunks(text);
    std::vector<std::string> lines;
    while (!chunks_.empty()) {
      if (!lines.empty() && is_blank(chunks_.back())) chunks_.pop_back();
      if (std::string line = next_line(); !line.empty()) lines.push_back(std::move(line));
    }
    return lines;
  }

 private:
  static bool is_space_at(std::u32string_view text, size_t at) {
    return text[at] < 0x80 && is_space(static_cast<char>(text[at]));
  }
  static bool is_blank(std::u32string_view chunk) { return chunk.empty() || is_space_at(chunk, 0); }

  /// A word may break after a hyphen that has two letters on each side.
  static bool breaks_before(std::u32string_view text, size_t at) {
    const auto letter = [&](size_t i) {
      return i < text.size() && is_word_character(text[i]) && (text[i] < '0' || text[i] > '9');
    };
    const auto hyphen = [&](size_t i) { return i < text.size() && text[i] == '-'; };
    return hyphen(at - 1) && letter(at - 2) && (letter(at - 3) || (hyphen(at - 3) && letter(at - 4))) && letter(at) &&
           (letter(at + 1) || (hyphen(at + 1) && letter(at + 2)));
  }

  void split_chunks(std::u32string_view text) {
    size_t start = 0;
    for (size_t at = 1; at <= text.size(); ++at) {
      if (at == text.size() || is_space_at(text, at) != is_space_at(text, at - 1) ||
          (breaks_at_hyphens_ && breaks_before(text, at))) {
        chunks_.push_back(text.substr(start, at - start));
        start = at;
      }
    }
    std::ranges::reverse(chunks_);
  }

  std::u32string_view take_part_of_long_word(size_t room) {
    std::u32string_view& word = chunks_.back();
    const size_t hyphen = breaks_at_hyphens_ ? word.substr(0, room).rfind('-') : std::u32string_view::npos;
    if (hyphen != std::u32string_view::npos && word.find_first_not_of('-') < hyphen) room = hyphen + 1;
    return std::exchange(word, word.substr(room)).substr(0, room);
  }

  std::string next_line() {
    std::vector<std::u32string_view> line;
    size_t size = 0;
    const auto take = [&] {
      line.push_back(chunks_.back());
      size += line.back().size();
      chunks_.pop_back();
    };
    while (!chunks_.empty() && size + chunks_.back().size() <= width_) take();
    if (!chunks_.empty() && chunks_.back().size() > width_) {
      if (breaks_words_ && size < width_) line.push_back(take_part_of_long_word(width_ - size));
      if (line.empty()) take();
    }
    if (!line.empty() && is_blank(line.back())) line.pop_back();
    std::string text;
    for (const std::u32string_view chunk : line) text += formats::to_utf8(chunk);
    return text;
  }

  size_t width_;
  bool breaks_words_;
  bool breaks_at_hyphens_;
  /// The next one is last.
  std::vector<std::u32string_view> chunks_;
};

Slot wordwrap(const BuiltinCall& call) {
  Wrapper wrapper(call);
  Items lines;
  for (const std::string_view paragraph : split_lines(call.text(0))) {
    const std::vector<std::string> wrapped = wrapper.wrap(paragraph);
    if (wrapped.empty()) lines.emplace_back(Object::view(""));
    for (const std::string& line : wrapped) lines.emplace_back(Object::text(line));
  }
  return joined(lines, call.given(3) ? call.slot(3) : Object::view("\n"));
}

/// Python's `pprint`: keys are sorted, and what does not fit in 80 columns gets a line for each item.
class PrettyPrinter {
 public:
  /// `after` counts the closing brackets that will follow on the last line.
  static std::string print(const Object& object, size_t column, size_t after) {
    std::string flat = compose(object, std::nullopt, 0);
    if (column + character_count(flat) + after <= kWidth) return flat;
    return object.is_text() ? in_pieces(object.as_text(), column, after) : compose(object, column, after);
  }

 private:
  static constexpr size_t kWidth = 80;

  /// A long string is a literal for each line, or for each run of words that fits. Alone, it stands in brackets.
  static std::string in_pieces(std::string_view text, size_t column, size_t after) {
    const size_t bracket = column == 0 ? 1 : 0;
    std::vector<std::string> literals;
    for (std::string_view line : split_lines(text, LineEnds::kKept)) {
      for (size_t size = 0; !line.empty();) {
        const size_t next =
            std::min(line.find_first_not_of(kWhitespace, line.find_first_of(kWhitespace, size)), line.size());
        const size_t closers = line.data() + next == text.data() + text.size() ? after + bracket : 0;
        const size_t width = column + bracket + character_count(repr(Object::text(line.substr(0, next)))) + closers;
        if (size < line.size() && (size == 0 || width <= kWidth)) {
          size = next;
          continue;
        }
        literals.push_back(repr(Object::text(line.substr(0, size))));
        line.remove_prefix(std::exchange(size, 0));
      }
    }
    if (literals.size() < 2) return repr(Object::text(text));
    const std::string all = join(literals, "\n" + std::string(column + bracket, ' '));
    return bracket == 0 ? all : "(" + all + ")";
  }

  /// On one line when there is no `column`.
  static std::string compose(const Object& object, std::optional<size_t> column, size_t after) {
    if (!object.is_dict() && !object.is_sequence()) return repr(object);
    const Descent descent;
    std::vector<std::pair<std::string, Slot>> parts;
    if (object.is_dict()) {
      for (const Pair* pair : sorted_pairs(object.table())) parts.emplace_back(repr(pair->key) + ": ", pair->value);
    } else {
      for (const Slot& item : object.items()) parts.emplace_back("", item);
    }
    std::string_view brackets = object.is_dict() ? "{}" : "[]";
    if (object.kind() == Object::Kind::kTuple) brackets = parts.size() == 1 ? "(,)" : "()";
    std::string text(brackets.substr(0, 1));
    for (const auto& part : parts) {
      const auto& [label, value] = part;
      if (&part != parts.data()) text += column ? ",\n" + std::string(*column + 1, ' ') : ", ";
      const size_t closers = &part == &parts.back() ? after + brackets.size() - 1 : 1;
      text += label + (column ? print(look(value), *column + 1 + character_count(label), closers)
                              : compose(look(value), column, 0));
      check_text_size(static_cast<double>(text.size()));
    }
    return text.append(brackets.substr(1));
  }
};

Slot pprint(const BuiltinCall& call) {
  // Ansible's lists and dicts are of types that `pprint` does not look into.
  if (call.dialect() == Dialect::kAnsible && !call[0].is_text()) return Object::text(repr(call[0]));
  std::string text;
  reading_all_of(call[0], [&] { text = PrettyPrinter::print(call[0], 0, 0); });
  return Object::text(std::move(text));
}

constexpr Builtin kLayoutFilters[] = {
    {"comment(text, style?, **)",
     "Turns the text into a comment. `style` is `plain` for `#`, which is the default, `c`, `cblock`, `erlang` or "
     "`xml`. Options such as `decoration`, `prefix` and `postfix` change its parts.",
     comment},
    {"indent(text, width?, first?, blank?)",
     "Indents each line but the first by `width` spaces, which is 4 by default. `first` indents the first line too, "
     "and `blank` the empty ones.",
     indent},
    {"pprint(value)", "Prints a value in Python's notation, for debugging.", pprint},
    {"wordwrap(text, width?, break_long_words?, wrapstring?, break_on_hyphens?)",
     "Breaks the text into lines of at most `width` characters, which is 79 by default.", wordwrap},
};

}  // namespace

Builtins layout_filters() { return kLayoutFilters; }

}  // namespace inlay::jinja
