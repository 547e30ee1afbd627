#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "gotpl/syntax.h"

/// A gap is a word that stands for a value while a template is parsed, so that no byte of the value counts as syntax.
namespace inlay::job {

std::string gap_word(size_t number);

struct Gap {
  size_t begin;
  size_t end;
  size_t number;
};

/// Gives the first gap of `text` whose number is below `count`.
std::optional<Gap> first_gap(std::string_view text, size_t count);

/// Puts `values` into the gaps of a template's texts and strings.
void fill_gaps(gotpl::TemplateFile& file, std::span<const Value> values);

}  // namespace inlay::job
