#pragma once
#include <string>
#include <string_view>
#include <vector>

/// These functions put text into Markdown, where it must stay text.
namespace inlay::cli {

/// Gives a run of at least `least` backticks that `text` does not hold, to put it into Markdown as code.
std::string backticks_around(std::string_view text, size_t least);

/// Gives nothing for an empty text.
std::string markdown_code(std::string_view text);

/// Turns the help of a row into one line of Markdown. What stands in backticks or single quotes becomes code, and so
/// does a flag, a dotted name, or a word with a character that Markdown could act on. A word like `docs/exec.md`
/// becomes a link.
std::string markdown_prose(std::string_view text);

/// Gives a link to a heading of the same page.
std::string markdown_link(std::string_view label, std::string_view heading);

/// The first row is the head. Each cell is Markdown, in which a pipe needs no escape.
std::string markdown_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace inlay::cli
