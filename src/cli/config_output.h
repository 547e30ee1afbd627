#pragma once
#include <string>
#include <vector>

#include "config/account.h"
#include "config/layers.h"

/// What the `config` commands print.
namespace inlay::cli {

enum class Secrets { kHidden, kShown };

Value visible(const Value& value, Secrets secrets);

/// A line for each key that is set.
std::string list_values(const std::vector<config::Account>& accounts, Secrets secrets);

std::string explanation_text(const std::vector<config::Account>& accounts, Secrets secrets);
std::string explanation_json(const std::vector<config::Account>& accounts, Secrets secrets);

std::string findings_json(const std::vector<config::Finding>& findings, const std::vector<std::string>& notes);

std::string keys_text(const config::Key& schema);
std::string keys_json(const config::Key& schema);

}  // namespace inlay::cli
