#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

/// The items that inlay keeps in Nomad Variables. Each is named `inlayFORMAT_INDEX_RANDOM`: the version of its format,
/// the job's modify index when the item was written, and 12 hexadecimal digits. An item never changes.
namespace inlay::job {

/// By name.
using Items = std::map<std::string, std::string>;
/// By path.
using Variables = std::map<std::string, Items>;
using ItemNames = std::set<std::string, std::less<>>;

enum class ItemFormat {
  kPlain = 1,   ///< The value is the secret.
  kBase64 = 2,  ///< The value is its base64, which a Nomad Variable and a `secret` block both leave whole.
};

/// Nomad's limit for the names and values of one variable.
inline constexpr size_t kVariableBytes = 65536;

std::string new_item_name(ItemFormat format, int64_t job_index);
/// What stands for an item until the job is submitted.
std::string stand_in_name(ItemFormat format, size_t number);

/// The format that the start of a name says. Nothing if it says none.
std::optional<ItemFormat> format_of(std::string_view name);

/// The job's modify index when an item was written. Nothing for a name that is not ours.
std::optional<int64_t> written_at(std::string_view name);

/// Adds the names of all items that `text` mentions.
void collect_item_names(std::string_view text, ItemNames& names);

/// `text` with each stand-in that is a key of `names` replaced.
std::string with_item_names(std::string_view text, const std::map<std::string, std::string>& names);

size_t size_of(const Items& items);

}  // namespace inlay::job
