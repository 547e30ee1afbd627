#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

/// This folder parses HCL1 and its JSON form, which a Nomad agent reads. They have no expressions. Start at `parse`.
namespace inlay::formats::hcl1 {

struct Item;

struct Term {
  enum class Kind { kString, kHeredoc, kInteger, kFloat, kBool, kNull, kList, kObject };

  Kind kind = Kind::kNull;
  /// A string decoded; any other scalar as it was written.
  std::string text;
  Range where;
  std::vector<Term> elements;
  std::vector<Item> items;

  bool is_scalar() const { return kind < Kind::kList; }
};

struct Word {
  std::string text;
  Range where;
};

/// `a = 1` has one key, `host_volume "x" { }` two.
struct Item {
  std::vector<Word> keys;
  Term value;
};

struct ParsedFile {
  std::vector<Item> items;
  /// Nomad reads past these mistakes. They are errors where it loses a setting, and warnings where it does not.
  std::vector<Diagnostic> mistakes;
};

/// `is_json` says whether the first character that is not blank is `{`.
bool is_json(std::string_view text);

/// Either syntax, told by the content. Throws for what Nomad cannot parse. In JSON, an object whose members are all
/// objects becomes labels, and an array of objects repeated blocks.
ParsedFile parse(const SourcePtr& source);

/// Standard JSON as it stands, with the place of every member: each item has one key.
Term parse_plain_json(const SourcePtr& source);

/// A string that `parse` reads back as `text`.
std::string quote(std::string_view text);
/// `is_bare` says whether a key needs no quotes.
bool is_bare(std::string_view key);

}  // namespace inlay::formats::hcl1
