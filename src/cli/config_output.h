#pragma once
#include <string>
#include <vector>

#include "layers/explain.h"
#include "layers/layers.h"
#include "value/text.h"

/// What the `config` commands print.
namespace inlay::cli {

/// A line for each key that is set.
std::string list_values(const std::vector<layers::Explanation>& explanations, Disclosure secrets);

std::string explanation_text(const std::vector<layers::Explanation>& explanations, Disclosure secrets);
std::string explanation_json(const std::vector<layers::Explanation>& explanations, Disclosure secrets);

std::string findings_json(const std::vector<layers::Finding>& findings, const std::vector<std::string>& notes);

}  // namespace inlay::cli
