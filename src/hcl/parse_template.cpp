#include <algorithm>
#include <charconv>
#include <limits>

#include "base/limits.h"
#include "base/strings.h"
#include "formats/unicode.h"
#include "hcl/scanner.h"

namespace inlay::hcl {
namespace {

/// A template is first read as a flat list, since `~` and `<<-` act across the nesting of directives.
struct TemplatePiece {
  enum class Kind { kText, kInterpolation, kIf, kElse, kEndIf, kFor, kEndFor };

  Kind kind;
  Range where;
  /// The text is at most one line of a heredoc or a file, since that is as far as `~` strips.
  std::string text;
  /// `expression` holds what is interpolated, the condition, or a For with no value yet.
  ExprPtr expression;
};

using Pieces = std::vector<TemplatePiece>;

size_t leading_space(std::string_view text) {
  return text.size() - formats::trim_start_if(text, &formats::is_unicode_space).size();
}

void strip_trailing_space(std::string& text) {
  text.resize(formats::trim_end_if(text, &formats::is_unicode_space).size());
}

/// Reads the pieces of one template.
class PieceReader {
 public:
  explicit PieceReader(Scanner& scanner) : scanner_(scanner), begin_(scanner.offset()), text_begin_(begin_) {}

  Pieces quoted() && {
    scanner_.advance(1);
    while (!take("\"")) {
      if (scanner_.rest().empty() || scanner_.rest().starts_with('\n')) {
        throw Error({.summary = "a string is not closed on its line",
                     .where = scanner_.span(begin_, 1),
                     .hint = "add the closing quote; for several lines write \\n, or a heredoc: <<EOT"});
      }
      if (scanner_.rest().starts_with('\\')) {
        read_escape();
      } else {
        read_some("\"\\\n$%");
      }
    }
    close_text();
    return std::move(pieces_);
  }

  Pieces heredoc(std::string_view marker, const Range& opening) && {
    while (!scanner_.rest().empty()) {
      const std::string_view line = scanner_.rest().substr(0, scanner_.rest().find('\n'));
      std::string word(line.substr(leading_space(line)));
      strip_trailing_space(word);
      if (word == marker) {
        scanner_.advance(trim_end(line).size());
        return std::move(pieces_);
      }
      read_line();
    }
    throw Error({.summary = "a heredoc is never closed",
                 .where = opening,
                 .hint = "end it with a line that holds only its marker"});
  }

  Pieces bare() && {
    while (!scanner_.rest().empty()) read_line();
    return std::move(pieces_);
  }

 private:
  bool take(std::string_view bytes) {
    if (!scanner_.rest().starts_with(bytes)) return false;
    scanner_.advance(bytes.size());
    return true;
  }

  void read_line() {
    while (!scanner_.rest().empty() && !scanner_.rest().starts_with('\n')) read_some("\n$%");
    if (take("\n")) text_ += '\n';
    scanner_.count_item();
    close_text();
  }

  /// `read_some` reads one sequence, or text up to the next of `stops`.
  void read_some(std::string_view stops) {
    const std::string_view rest = scanner_.rest();
    if (rest.starts_with("${") || rest.starts_with("%{")) {
      read_sequence();
    } else if (take("$${") || take("%%{")) {
      text_ += rest.substr(1, 2);
    } else {
      const std::string_view plain = rest.substr(0, rest.find_first_of(stops, 1));
      text_ += plain;
      scanner_.advance(plain.size());
    }
  }

  void read_escape() {
    constexpr std::string_view kLetters = "nrt\"\\";
    constexpr std::string_view kMeanings = "\n\r\t\"\\";
    const std::string_view rest = scanner_.rest();
    const char letter = rest.size() > 1 ? rest[1] : ' ';
    if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
      text_ += kMeanings[known];
      scanner_.advance(2);
      return;
    }
    const size_t length = letter == 'U' ? 10 : 6;
    uint32_t point = 0;
    const bool is_hex = (letter == 'u' || letter == 'U') && rest.size() >= length &&
                        std::from_chars(&rest[2], &rest[length - 1] + 1, point, 16).ptr == &rest[length - 1] + 1;
    if (!is_hex || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) {
      throw Error({.summary = "not a valid escape",
                   .where = scanner_.span(scanner_.offset(), 1),
                   .hint = R"(write \\ for a backslash; the others are \n \r \t \" \uXXXX and \UXXXXXXXX)"});
    }
    formats::append_utf8(text_, point);
    scanner_.advance(length);
  }

  void read_sequence() {
    scanner_.count_item();
    close_text();
    const size_t begin = scanner_.offset();
    const bool interpolates = scanner_.rest().starts_with('$');
    scanner_.advance(2);
    if (take("~") && !pieces_.empty()) strip_trailing_space(pieces_.back().text);

    const Scanner::Level level(scanner_, Newlines::kIgnored);
    TemplatePiece piece = interpolates ? TemplatePiece{.kind = TemplatePiece::Kind::kInterpolation,
                                                       .expression = read_expression(scanner_)}
                                       : read_directive();
    strips_next_ = scanner_.take("~}");
    if (!strips_next_) scanner_.expect("}", "expected } here", "to keep ${ or %{ as text, write $${ or %%{");
    piece.where = scanner_.since(begin);
    pieces_.push_back(std::move(piece));
    text_begin_ = scanner_.offset();
  }

  TemplatePiece read_directive() {
    if (scanner_.take_keyword("if")) return {.kind = TemplatePiece::Kind::kIf, .expression = read_expression(scanner_)};
    if (scanner_.take_keyword("else")) return {.kind = TemplatePiece::Kind::kElse};
    if (scanner_.take_keyword("endif")) return {.kind = TemplatePiece::Kind::kEndIf};
    if (scanner_.take_keyword("endfor")) return {.kind = TemplatePiece::Kind::kEndFor};
    if (!scanner_.take_keyword("for")) {
      scanner_.fail("expected if, else, endif, for or endfor", "to keep %{ as text, write %%{");
    }
    return {.kind = TemplatePiece::Kind::kFor, .expression = make_expr(read_loop_header(scanner_), {})};
  }

  void close_text() {
    if (text_.empty()) return;
    if (strips_next_) text_.erase(0, leading_space(text_));
    pieces_.push_back({TemplatePiece::Kind::kText, scanner_.since(text_begin_), std::move(text_)});
    text_.clear();
    text_begin_ = scanner_.offset();
    strips_next_ = false;
  }

  Scanner& scanner_;
  size_t begin_;
  size_t text_begin_;
  std::string text_;
  bool strips_next_ = false;
  Pieces pieces_;
};

/// For `<<-`, `unindent` takes the smallest indentation off every line. Blank lines do not count and stay as they are.
void unindent(Pieces& pieces) {
  std::vector<std::string*> lines;
  size_t smallest = std::numeric_limits<size_t>::max();
  bool starts_line = true;
  for (TemplatePiece& piece : pieces) {
    const size_t indent = starts_line ? leading_space(piece.text) : 0;
    const bool ends_line = piece.text.ends_with('\n');
    const bool is_blank = ends_line && indent == piece.text.size();
    if (starts_line && !is_blank) {
      smallest = std::min(smallest, count_code_points(std::string_view(piece.text).substr(0, indent)));
      lines.push_back(&piece.text);
    }
    starts_line = ends_line;
  }
  for (std::string* line : lines) {
    size_t bytes = 0;
    for (size_t i = 0; i < smallest; ++i)
      bytes += formats::first_code_point(std::string_view(*line).substr(bytes)).size;
    line->erase(0, bytes);
  }
}

/// Nests a flat list of pieces.
class TemplateBuilder {
 public:
  explicit TemplateBuilder(Pieces pieces) : pieces_(std::move(pieces)) {}

  ExprPtr build(const Range& where) && {
    if (pieces_.size() == 1 && pieces_.front().kind == TemplatePiece::Kind::kInterpolation) {
      return make_expr(Enclosed{std::move(pieces_.front().expression)}, where);
    }
    ExprPtr whole = sequence(where, 0);
    if (next_ < pieces_.size()) refuse_stray();
    return whole;
  }

 private:
  bool take(TemplatePiece::Kind kind) {
    if (next_ == pieces_.size() || pieces_[next_].kind != kind) return false;
    ++next_;
    return true;
  }

  /// The parts up to a directive that closes something.
  ExprPtr sequence(const Range& where, size_t depth) {
    if (depth > limits::kNesting) refuse_past_limit("the text is nested too deeply", limits::kNesting, "levels", where);
    TemplateExpr joined;
    while (next_ < pieces_.size()) {
      TemplatePiece& piece = pieces_[next_];
      if (take(TemplatePiece::Kind::kText)) {
        while (take(TemplatePiece::Kind::kText)) piece.text += pieces_[next_ - 1].text;
        joined.parts.push_back(make_expr(Constant{Value::text(formats::to_nfc(piece.text))}, piece.where));
      } else if (take(TemplatePiece::Kind::kInterpolation)) {
        joined.parts.push_back(std::move(piece.expression));
      } else if (take(TemplatePiece::Kind::kIf)) {
        joined.parts.push_back(conditional(piece, depth + 1));
      } else if (take(TemplatePiece::Kind::kFor)) {
        joined.parts.push_back(loop(piece, depth + 1));
      } else {
        break;
      }
    }
    if (joined.parts.empty()) return make_expr(Constant{Value::text("")}, where);
    const auto* only = joined.parts.size() == 1 ? joined.parts.front()->as<Constant>() : nullptr;
    return only != nullptr && only->value.is_text() ? make_expr(*only, where) : make_expr(std::move(joined), where);
  }

  ExprPtr conditional(TemplatePiece& opening, size_t depth) {
    Conditional choice{.condition = std::move(opening.expression), .if_true = sequence(opening.where, depth)};
    choice.if_false = take(TemplatePiece::Kind::kElse) ? sequence(opening.where, depth)
                                                       : make_expr(Constant{Value::text("")}, opening.where);
    close(opening, TemplatePiece::Kind::kEndIf);
    return make_expr(std::move(choice), opening.where);
  }

  ExprPtr loop(TemplatePiece& opening, size_t depth) {
    For repeated = std::get<For>(std::move(opening.expression->node));
    repeated.yield = For::Yield::kText;
    repeated.value = sequence(opening.where, depth);
    close(opening, TemplatePiece::Kind::kEndFor);
    return make_expr(std::move(repeated), opening.where);
  }

  void close(const TemplatePiece& opening, TemplatePiece::Kind closing) {
    if (take(closing)) return;
    if (next_ < pieces_.size()) refuse_stray();
    throw Error(
        {.summary = "a directive is never closed", .where = opening.where, .hint = "add %{ endif } or %{ endfor }"});
  }

  [[noreturn]] void refuse_stray() const {
    throw Error({.summary = "this directive matches no open one",
                 .where = pieces_[next_].where,
                 .hint = "close each %{ if } with %{ endif } and each %{ for } with %{ endfor }, the inner first"});
  }

  Pieces pieces_;
  size_t next_ = 0;
};

}  // namespace

ExprPtr read_quoted(Scanner& scanner) {
  const size_t begin = scanner.next();
  Pieces pieces = PieceReader(scanner).quoted();
  return TemplateBuilder(std::move(pieces)).build(scanner.since(begin));
}

ExprPtr read_heredoc(Scanner& scanner) {
  const size_t begin = scanner.next();
  const bool indented = scanner.rest().starts_with("<<-");
  scanner.advance(indented ? 3 : 2);
  const std::string_view marker = scanner.rest().substr(0, identifier_length(scanner.rest()));
  scanner.advance(marker.size());
  const Range opening = scanner.since(begin);
  if (scanner.rest().starts_with('\r')) scanner.advance(1);
  if (marker.empty() || !scanner.rest().starts_with('\n')) {
    throw Error({.summary = "a heredoc needs a marker, and then the end of the line",
                 .where = opening,
                 .hint = "write <<EOT with nothing after it, not even a space"});
  }
  scanner.advance(1);
  Pieces pieces = PieceReader(scanner).heredoc(marker, opening);
  if (indented) unindent(pieces);
  return TemplateBuilder(std::move(pieces)).build(scanner.since(begin));
}

ExprPtr read_bare_template(Scanner& scanner) {
  const size_t begin = scanner.offset();
  Pieces pieces = PieceReader(scanner).bare();
  return TemplateBuilder(std::move(pieces)).build(scanner.since(begin));
}

}  // namespace inlay::hcl
