#include "job/splice.h"

#include <algorithm>
#include <optional>

#include "base/strings.h"
#include "formats/go/go.h"
#include "formats/unicode.h"
#include "job/env_output.h"

namespace inlay::job {
namespace {

using gotpl::Lexeme;
using Tokens = std::span<const Lexeme>;

/// Stands for each piece that the user did not write. No UTF-8 text has this byte.
constexpr std::string_view kGap = "\xFF";
/// A computed name in `env` repeats all the moved variables.
constexpr size_t kMostComputedLookups = 100;

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_env_function(const Lexeme& token) {
  return token.kind == Lexeme::Kind::kWord &&
         (token.text == "env" || token.text == "mustEnv" || token.text == "envOrDefault");
}

Tokens without_spaces(Tokens tokens) {
  return !tokens.empty() && tokens.front().kind == Lexeme::Kind::kSpace ? tokens.subspan(1) : tokens;
}

bool ends_command(Tokens rest) {
  return rest.empty() || rest[0].kind == Lexeme::Kind::kClose || rest[0].text == "|" || rest[0].text == ")";
}

/// The number of tokens in the operand that `tokens` start with.
size_t operand_size(Tokens tokens) {
  size_t depth = 0;
  size_t size = 0;
  for (; size < tokens.size() && tokens[size].kind != Lexeme::Kind::kClose; ++size) {
    if (depth == 0 && (tokens[size].kind == Lexeme::Kind::kSpace || ends_command(tokens.subspan(size)))) break;
    if (tokens[size].text == "(") ++depth;
    if (tokens[size].text == ")") --depth;
  }
  return size;
}

/// `looks_like_a_template` says whether `data` has an action that starts with one of the usual words. Braces alone
/// occur in passwords.
bool looks_like_a_template(std::string_view data, const gotpl::Delimiters& delimiters) {
  constexpr std::string_view kUsualWords[] = {"if", "range", "with", "key", "keyOrDefault", "file"};
  const std::vector<Lexeme> tokens = gotpl::scan(data, delimiters);
  for (Tokens rest = tokens; !rest.empty(); rest = rest.subspan(1)) {
    const Tokens words = without_spaces(rest.subspan(1));
    if (rest[0].kind != Lexeme::Kind::kOpen || words.empty()) continue;
    if (is_env_function(words[0]) || std::ranges::count(kUsualWords, words[0].text) > 0) return true;
  }
  return false;
}

class Splicer {
 public:
  Splicer(const UserTemplate& source, const MovedVariables& moved, TemplateWriter& writer, Findings& findings)
      : source_(source), left_(source.delimiters.left), moved_(moved), writer_(writer), findings_(findings) {
    std::string known;
    for (const Piece& piece : source.data) {
      const bool written = piece.kind == Piece::Kind::kWritten && formats::is_utf8(piece.bytes);
      text_ += written ? piece.bytes : kGap;
      if (!written) gaps_.push_back(&piece);
      if (!piece.needs_template()) known += piece.bytes;
    }
    survives_hcl_ = formats::is_utf8(known) && formats::is_nfc(known);
  }

  void run() {
    const std::vector<Lexeme> tokens = gotpl::scan(text_, source_.delimiters);
    for (Tokens rest = tokens; !rest.empty();) {
      if (rest.front().kind == Lexeme::Kind::kText) {
        text(rest.front().text);
        rest = rest.subspan(1);
        continue;
      }
      const auto close = std::ranges::find(rest, Lexeme::Kind::kClose, &Lexeme::kind);
      const size_t size = std::min(static_cast<size_t>(close - rest.begin()) + 1, rest.size());
      action(rest.first(size));
      rest = rest.subspan(size);
    }
  }

 private:
  const Piece& next_gap() { return *gaps_.at(gaps_done_++); }

  void text(std::string_view written) {
    if (std::exchange(trims_next_text_, false)) written = trim_start(written);
    const std::vector<std::string_view> parts = split(written, kGap);
    for (const std::string_view before : std::span(parts).first(parts.size() - 1)) {
      line_.read(before);
      value_in_text(before, next_gap());
    }
    line_.read(parts.back());
    writer_.write(parts.back());
  }

  void value_in_text(std::string_view before, const Piece& piece) {
    const bool quoted = source_.output == UserTemplate::Output::kEnvironment && line_.in_value();
    if (quoted) check_fits_environment("", std::span(&piece, 1));
    if (is_inert(piece, quoted)) {
      writer_.write(before);
      writer_.write(piece.bytes);
      line_.read(piece.bytes);
      return;
    }
    if (!piece.mark.empty() && looks_like_a_template(piece.bytes, source_.delimiters)) {
      findings_.warn({.summary = "a fetched or secret value looks like a template, and is written as plain text",
                      .where = source_.where,
                      .hint = "fetched text never runs as a template: keep the actions in the job, or in a file()",
                      .notes = {origin_note(piece.mark)}});
    }
    // Nomad joins the quoted and unquoted parts of a value, so the user's quotes can be closed and opened again.
    const std::string_view quote = quoted ? line_.quote() : "";
    text_before_action(std::string(before).append(quote));
    writer_.write(left_ + " ");
    writer_.write_operand(piece);
    writer_.write(fmt::format("{} {}{}", quoted ? " | toJSON" : "", source_.delimiters.right, quote));
  }

  /// `is_inert` says whether a piece means itself when it is written bare.
  bool is_inert(const Piece& piece, bool quoted) const {
    if (piece.kind != Piece::Kind::kData || piece.mark.secret() || piece.bytes.empty() || !survives_hcl_) return false;
    const auto is_safe_edge = [&](char c) { return !is_space(c) && left_.find(c) == std::string::npos; };
    const auto is_special = [](char c) {
      return (c >= 0 && c < ' ') || c == '#' || c == '"' || c == '\'' || c == '\\';
    };
    return is_safe_edge(piece.bytes.front()) && is_safe_edge(piece.bytes.back()) && !has(piece.bytes, left_) &&
           (!quoted || std::ranges::none_of(piece.bytes, is_special));
  }

  /// A `{` just before `{{` would open the action early.
  void text_before_action(std::string_view written) {
    const std::string_view safe = trim_end(written, left_);
    writer_.write(safe);
    if (safe.size() == written.size()) return;
    writer_.write(
        fmt::format("{} {} {}", left_, formats::go::quoted(written.substr(safe.size())), source_.delimiters.right));
  }

  void action(Tokens tokens) {
    code(tokens);
    const Tokens words = without_spaces(tokens.subspan(1));
    const bool opens_scope = !words.empty() && (words[0].text == "define" || words[0].text == "block");
    if (opens_scope) writer_.start_scope();
    trims_next_text_ = opens_scope && tokens.back().text != source_.delimiters.right;
  }

  void code(Tokens tokens) {
    while (!tokens.empty()) {
      if (const std::optional<Tokens> rest = moved_.empty() ? std::nullopt : lookup(tokens)) {
        tokens = *rest;
        continue;
      }
      token(tokens.front());
      tokens = tokens.subspan(1);
    }
  }

  void token(const Lexeme& token) {
    if (!has(token.text, kGap)) {
      writer_.write(token.text);
    } else if (token.kind == Lexeme::Kind::kString) {
      string_with_gaps(token);
    } else if (token.kind == Lexeme::Kind::kComment) {
      gaps_done_ += static_cast<size_t>(std::ranges::count(token.text, kGap.front()));
      writer_.write(replace_all(token.text, kGap, "..."));
    } else {
      bare_value(token, next_gap());
    }
  }

  void string_with_gaps(const Lexeme& token) {
    const std::vector<std::string_view> parts = split(token.contents(), kGap);
    writer_.write("(print");
    for (const std::string_view& part : parts) {
      if (!part.empty()) writer_.write(fmt::format(" {0}{1}{0}", token.text.front(), part));
      if (&part == &parts.back()) break;
      writer_.write(" ");
      writer_.write_operand(next_gap());
    }
    writer_.write(")");
  }

  void bare_value(const Lexeme& token, const Piece& piece) {
    const bool is_number = !piece.bytes.empty() && piece.bytes.find_first_not_of("-.0123456789") == std::string::npos;
    if (token.text != kGap || piece.kind != Piece::Kind::kData || piece.mark.secret() || !is_number) {
      throw Error({.summary = "a fetched or secret value stands inside a template's action, as if it were code",
                   .hint = R"(make it a string, as in {{ "${local.value}" | toJSON }}, or move it out of the action)",
                   .notes = {origin_note(piece.mark)}});
    }
    writer_.write(piece.bytes);
  }

  /// Rewrites a call that may read a moved variable, if `tokens` start with one, and gives what follows it.
  std::optional<Tokens> lookup(Tokens tokens) {
    const Lexeme& first = tokens.front();
    const Tokens after = without_spaces(tokens.subspan(1));
    if (is_constant(first) && !after.empty() && after[0].text == "|") return piped_lookup(first, after.subspan(1));
    if (!is_env_function(first)) return std::nullopt;

    const Tokens name = after.first(operand_size(after));
    if (name.size() == 1 && is_constant(name[0])) {
      const auto found = moved_.find(name[0].contents());
      if (found == moved_.end()) return std::nullopt;
      const bool has_default = first.text == "envOrDefault";
      writer_.write(has_default ? "or (" : "");
      writer_.write_joined(found->second);
      writer_.write(has_default ? ")" : "");
    } else {
      computed_lookup(first, name);
    }
    return after.subspan(name.size());
  }

  std::optional<Tokens> piped_lookup(const Lexeme& name, Tokens after_pipe) {
    const Tokens call = without_spaces(after_pipe);
    if (call.empty() || !is_env_function(call[0]) || !ends_command(without_spaces(call.subspan(1))))
      return std::nullopt;
    if (const auto found = moved_.find(name.contents()); found != moved_.end()) {
      writer_.write_joined(found->second);
    } else {
      writer_.write(fmt::format("{} | {}", name.text, call[0].text));
    }
    return call.subspan(1);
  }

  void computed_lookup(const Lexeme& function, Tokens name) {
    if (function.text != "env" || name.empty() || ++computed_lookups_ > kMostComputedLookups) {
      throw Error({.summary = "this template may read a secret environment variable, and would find it empty",
                   .detail = fmt::format("inlay cannot tell which name {} is given, and {} is no longer in env",
                                         function.text, moved_.begin()->first),
                   .hint = R"(write the call as env "NAME" or env $name)"});
    }
    writer_.write("or (index (sprig_dict");
    for (const auto& [moved_name, pieces] : moved_) {
      writer_.write(" " + formats::go::quoted(moved_name) + " (");
      writer_.write_joined(pieces);
      writer_.write(")");
    }
    const size_t gaps_before = gaps_done_;
    writer_.write(") ");
    code(name);
    gaps_done_ = gaps_before;
    writer_.write(") (env ");
    code(name);
    writer_.write(")");
  }

  static bool is_constant(const Lexeme& token) {
    return token.kind == Lexeme::Kind::kString && !has(token.text, kGap) && !has(token.text, "\\");
  }

  const UserTemplate& source_;
  const std::string& left_;
  const MovedVariables& moved_;
  TemplateWriter& writer_;
  Findings& findings_;

  std::string text_;
  std::vector<const Piece*> gaps_;
  size_t gaps_done_ = 0;
  bool survives_hcl_ = true;
  DotenvLine line_;
  bool trims_next_text_ = false;
  size_t computed_lookups_ = 0;
};

}  // namespace

void splice(const UserTemplate& source, const MovedVariables& moved, TemplateWriter& writer, Findings& findings) {
  Splicer(source, moved, writer, findings).run();
}

}  // namespace inlay::job
