#include "formats/json.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "formats/hcl1/scanner.h"

namespace inlay::formats::hcl1 {
namespace {

using Kind = Term::Kind;

/// Reads JSON as Nomad does: with Go's escapes, and past many mistakes.
class JsonParser {
 public:
  explicit JsonParser(const SourcePtr& source) : in_(source) {}

  Term root() {
    Term found = term(0);
    in_.skip_blanks();
    if (!in_.at_end()) stop("Nomad ignores all that follows the closing brace", "check the braces above");
    return found;
  }

  std::vector<Diagnostic> mistakes() && { return std::move(mistakes_); }

 private:
  /// Nomad reads no further, and says nothing.
  void stop(Literal summary, Literal hint) {
    mistakes_.push_back({.summary = summary, .where = in_.from(in_.offset()), .hint = hint});
    in_.skip(in_.rest().size());
  }

  Term term(size_t depth) {
    in_.count_item(depth);
    in_.skip_blanks();
    const size_t begin = in_.offset();
    if (in_.at_number()) return in_.number();
    Term found;
    if (in_.peek() == '"') {
      found = {.kind = Kind::kString, .text = in_.string()};
    } else if (in_.take('[')) {
      found = {.kind = Kind::kList, .elements = elements(begin, depth)};
    } else if (in_.take('{')) {
      found = {.kind = Kind::kObject, .items = members(begin, depth)};
    } else if (const std::string_view word = in_.word(); word == "true" || word == "false") {
      found = {.kind = Kind::kBool, .text = std::string(word)};
    } else if (word != "null") {
      in_.fail(begin, "expected a JSON value", "put a string in double quotes");
    }
    found.where = in_.from(begin);
    return found;
  }

  std::vector<Item> members(size_t brace, size_t depth) {
    std::vector<Item> found;
    for (in_.skip_blanks(); !in_.at_end() && in_.peek() != '}'; in_.skip_blanks()) {
      const size_t begin = in_.offset();
      if (in_.peek() != '"')
        in_.fail(begin, "expected a key in double quotes", "JSON has no comments and no bare keys");
      Word key = {.text = in_.string()};
      key.where = in_.from(begin);
      in_.skip_blanks();
      if (!in_.take(':')) in_.fail(begin, "expected : after this key", "write it like \"key\": value");
      Term value = term(depth + 1);
      found.push_back({{std::move(key)}, std::move(value)});
      in_.skip_blanks();
      if (in_.take(',') || in_.at_end() || in_.peek() == '}') continue;
      if (in_.peek() == ']') {
        stop("Nomad ignores the rest of the file after this ]", "check the brackets above");
      } else {
        stop("a comma is missing, so Nomad ignores the rest of the file", "put a comma before this");
      }
    }
    if (!in_.take('}') && mistakes_.empty()) {
      mistakes_.push_back({.summary = "this object is never closed",
                           .where = in_.from(brace),
                           .hint = "add the missing }",
                           .severity = Severity::kWarning});
    }
    return found;
  }

  std::vector<Term> elements(size_t bracket, size_t depth) {
    std::vector<Term> found;
    size_t misread_lists = 0;
    for (in_.skip_blanks(); !in_.take(']'); in_.skip_blanks()) {
      if (in_.at_end() && !mistakes_.empty()) {
        throw Error(
            {.summary = mistakes_.front().summary, .where = mistakes_.front().where, .hint = mistakes_.front().hint});
      }
      if (in_.at_end()) in_.fail(bracket, "this list is never closed", "add the missing ]");
      if (in_.take(',')) continue;
      if (in_.take('[')) {
        in_.count_item(depth + ++misread_lists);
        mistakes_.push_back({.summary = "Nomad misreads a list inside a JSON list",
                             .where = in_.from(in_.offset() - 1),
                             .hint = "write one flat list, or write this file in HCL"});
        continue;
      }
      Term element = term(depth + 1);
      if (element.kind == Kind::kNull) {
        in_.fail(element.where.begin, "Nomad refuses null in a list", "take the null out");
      }
      if (element.kind == Kind::kBool) {
        mistakes_.push_back({.summary = "Nomad leaves true and false out of a JSON list",
                             .where = element.where,
                             .hint = "put it in quotes"});
      } else {
        found.push_back(std::move(element));
      }
    }
    return found;
  }

  TokenReader in_;
  std::vector<Diagnostic> mistakes_;
};

bool is_object(const Term& term) { return term.kind == Kind::kObject; }

void find_blocks(Term& term);

void add_as_blocks(std::vector<Word> keys, Term value, std::vector<Item>& items) {
  if (!value.elements.empty() && std::ranges::all_of(value.elements, is_object)) {
    for (Term& element : value.elements) add_as_blocks(keys, std::move(element), items);
  } else if (!value.items.empty() && std::ranges::all_of(value.items, is_object, &Item::value)) {
    for (Item& member : value.items) {
      std::vector<Word> longer = keys;
      longer.push_back(std::move(member.keys.front()));
      add_as_blocks(std::move(longer), std::move(member.value), items);
    }
  } else {
    find_blocks(value);
    items.push_back({std::move(keys), std::move(value)});
  }
}

/// Rewrites every object inside `term` the way that Nomad guesses at blocks and labels.
void find_blocks(Term& term) {
  for (Term& element : term.elements) find_blocks(element);
  std::vector<Item> items;
  for (Item& member : term.items) add_as_blocks(std::move(member.keys), std::move(member.value), items);
  term.items = std::move(items);
}

Term plain_term(const SourcePtr& source, JsonCursor& cursor) {
  const char first = cursor.next();
  const size_t begin = cursor.offset();
  Term term;
  if (first == '{') {
    term.kind = Kind::kObject;
    for (cursor.take_bracket(); !cursor.take_end();) {
      Term key = plain_term(source, cursor);
      Term value = plain_term(source, cursor);
      term.items.push_back({{Word{std::move(key.text), key.where}}, std::move(value)});
    }
  } else if (first == '[') {
    term.kind = Kind::kList;
    for (cursor.take_bracket(); !cursor.take_end();) term.elements.push_back(plain_term(source, cursor));
  } else if (first == '"') {
    term = {.kind = Kind::kString, .text = cursor.take_string()};
  } else if (std::string word = cursor.take_word(); word != "null") {
    const Kind number = word.find_first_of(".eE") == std::string::npos ? Kind::kInteger : Kind::kFloat;
    term = {.kind = is_letter(first) ? Kind::kBool : number, .text = std::move(word)};
  }
  term.where = Range::of(source, begin, cursor.offset());
  return term;
}

}  // namespace

ParsedFile parse_json(const SourcePtr& source) {
  JsonParser parser(source);
  Term root = parser.root();
  find_blocks(root);
  return {std::move(root.items), std::move(parser).mistakes()};
}

Term parse_plain_json(const SourcePtr& source) {
  JsonCursor cursor(source);
  return plain_term(source, cursor);
}

}  // namespace inlay::formats::hcl1
