#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

/// The items that inlay keeps in Nomad Variables. Each is named `inlayFORMAT_INDEX_RANDOM`: the version of its format,
/// the job's modify index when the item was written, and 12 hexadecimal digits. An item never changes.
namespace inlay::job {

/// The values of items, by their names.
using VariableItems = std::map<std::string, std::string>;
/// The items of variables, by the variables' paths.
using NomadVariables = std::map<std::string, VariableItems>;
using ItemNames = std::set<std::string, std::less<>>;

enum class ItemFormat {
  kPlain = 1,   ///< The value is the secret.
  kBase64 = 2,  ///< The value is its base64, which a Nomad Variable and a `secret` block both leave whole.
};

/// This is Nomad's limit for the names and values of one variable.
inline constexpr size_t kVariableBytes = 65536;

std::string new_item_name(ItemFormat format, int64_t job_index);
/// `stand_in_name` gives what stands for an item until the job is submitted.
std::string stand_in_name(ItemFormat format, size_t number);

/// The format that the start of a name says. It gives nothing if it says none.
std::optional<ItemFormat> format_of(std::string_view name);

/// The job's modify index when an item was written. It gives nothing for a name that is not ours.
std::optional<int64_t> written_at(std::string_view name);

/// The secret that an item with this name and value holds.
std::string secret_in(std::string_view name, const std::string& value);

/// The items that `text` mentions, in order.
std::vector<std::string> item_names_in(std::string_view text);

/// Adds the names of all items that `text` mentions.
void collect_item_names(std::string_view text, ItemNames& names);

/// Gives `text` with each stand-in that is a key of `names` replaced.
std::string with_item_names(std::string_view text, const std::map<std::string, std::string>& names);

size_t size_of(const VariableItems& items);

}  // namespace inlay::job
