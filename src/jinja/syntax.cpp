#include "jinja/syntax.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "jinja/lexer.h"
#include "jinja/parser.h"
#include "vars/scalars.h"

namespace inlay::jinja {
namespace {

constexpr std::pair<std::string_view, std::string Syntax::*> kTextSettings[] = {
    {"block_start_string", &Syntax::block_start},
    {"block_end_string", &Syntax::block_end},
    {"variable_start_string", &Syntax::variable_start},
    {"variable_end_string", &Syntax::variable_end},
    {"comment_start_string", &Syntax::comment_start},
    {"comment_end_string", &Syntax::comment_end},
    {"line_statement_prefix", &Syntax::line_statement_prefix},
    {"line_comment_prefix", &Syntax::line_comment_prefix},
    {"newline_sequence", &Syntax::newline},
};

constexpr std::pair<std::string_view, bool Syntax::*> kFlagSettings[] = {
    {"trim_blocks", &Syntax::trim_blocks},
    {"lstrip_blocks", &Syntax::lstrip_blocks},
    {"keep_trailing_newline", &Syntax::keep_trailing_newline},
};

[[noreturn]] void throw_bad_header(std::string detail, std::string suggestion = {}) {
  throw Error({.summary = "the #jinja2: line is malformed",
               .detail = std::move(detail),
               .suggestion = std::move(suggestion),
               .hint = "write it like #jinja2: trim_blocks: False, variable_start_string: '[['"});
}

void apply_setting(Syntax& syntax, std::string_view key, std::string_view value) {
  Suggester suggester(key);
  for (const auto& [name, member] : kFlagSettings) {
    suggester.consider(name);
    if (name != key) continue;
    if (value != "True" && value != "False") throw_bad_header(fmt::format("{} is True or False, without quotes", key));
    syntax.*member = value == "True";
    return;
  }
  for (const auto& [name, member] : kTextSettings) {
    suggester.consider(name);
    if (name != key) continue;
    if (value == "None" && key.starts_with("line_")) return;
    const bool quoted = value.size() > 2 && value.front() == value.back() && (value[0] == '\'' || value[0] == '"');
    if (!quoted) throw_bad_header(fmt::format("{} is a string in quotes", key));
    syntax.*member = unescaped(value.substr(1, value.size() - 2));
    if ((syntax.*member).empty()) throw_bad_header(fmt::format("{} is empty", key));
    return;
  }
  throw_bad_header(fmt::format("there is no setting `{}`", key), suggester.best());
}

void apply_header(Syntax& syntax, std::string_view settings) {
  for (const std::string_view pair : split(settings, ",")) {
    const size_t colon = pair.find(':');
    if (colon == std::string_view::npos) throw_bad_header("each setting is a name, a colon and a value");
    apply_setting(syntax, trim(pair.substr(0, colon)), trim(pair.substr(colon + 1)));
  }
}

/// Gives the size of the header, with its line end.
size_t read_header(Template& parsed, std::string_view source) {
  if (parsed.use == Template::Use::kIncluded || parsed.dialect != Dialect::kAnsible ||
      !source.starts_with(vars::kJinjaHeader)) {
    return 0;
  }
  const std::string_view line = source.substr(0, source.find('\n'));
  locating(parsed.range(0, trim_end(line).size()),
           [&] { apply_header(parsed.syntax, line.substr(vars::kJinjaHeader.size())); });
  return std::min(line.size() + 1, source.size());
}

void normalise_line_ends(Template& parsed, std::string_view source) {
  parsed.text.reserve(source.size());
  for (size_t at = source.find('\r'); at != std::string_view::npos; at = source.find('\r')) {
    parsed.text.append(source.substr(0, at)).append("\n");
    const bool pair = source.substr(at).starts_with("\r\n");
    if (pair) parsed.dropped.push_back(static_cast<uint32_t>(parsed.text.size()));
    source.remove_prefix(at + (pair ? 2 : 1));
  }
  parsed.text.append(source);
}

}  // namespace

Template::Template(std::string_view source, Range where, Use how, Dialect whose, Syntax inherited)
    : origin(std::move(where)), use(how), dialect(whose), syntax(std::move(inherited)), mark(mark_of(origin.file)) {
  if (const size_t at = origin ? origin.text().find(source) : std::string_view::npos; at != std::string_view::npos) {
    offset = origin.begin + at;
  }
  const size_t header = read_header(*this, source);
  if (offset) *offset += header;
  normalise_line_ends(*this, source.substr(header));
  if (dialect == Dialect::kSalt && use == Use::kFile && !dropped.empty()) syntax.newline = "\r\n";
  final_newlines = text.size() - trim_end(text, "\n").size();
  if (final_newlines > 0 && !syntax.keep_trailing_newline) text.pop_back();
  parse_statements(*this, tokenize(*this));
}

Range Template::range(size_t begin, size_t end) const {
  if (!offset) return origin;
  const auto in_file = [&](size_t at) {
    return *offset + at + static_cast<size_t>(std::upper_bound(dropped.begin(), dropped.end(), at) - dropped.begin());
  };
  return Range::of(origin.file, in_file(begin), in_file(end));
}

Range Place::range() const { return source != nullptr ? source->range(begin, end) : Range(); }

Syntax default_syntax(Dialect dialect) {
  const bool is_salt = dialect == Dialect::kSalt;
  return {.trim_blocks = !is_salt, .has_do = is_salt, .has_loop_controls = is_salt};
}

}  // namespace inlay::jinja
