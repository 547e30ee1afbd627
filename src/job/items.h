#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

/// The items that inlay keeps in Nomad Variables. Each is named `inlay1_INDEX_RANDOM`: the version of this format, the
/// job's modify index when the item was written, and 12 hexadecimal digits. An item never changes.
namespace inlay::job {

/// By name.
using Items = std::map<std::string, std::string>;
/// By path.
using Variables = std::map<std::string, Items>;
using ItemNames = std::set<std::string, std::less<>>;

inline constexpr std::string_view kItemPrefix = "inlay1_";
/// Nomad's limit for the names and values of one variable.
inline constexpr size_t kVariableBytes = 65536;

std::string new_item_name(int64_t job_index);
/// What stands for an item until the job is submitted.
std::string stand_in_name(size_t number);

/// The job's modify index when an item was written. Nothing for a name that is not ours.
std::optional<int64_t> written_at(std::string_view name);

/// Adds the names of all items that `text` mentions.
void collect_item_names(std::string_view text, ItemNames& names);

/// `text` with each stand-in that is a key of `names` replaced.
std::string with_item_names(std::string_view text, const std::map<std::string, std::string>& names);

size_t size_of(const Items& items);

}  // namespace inlay::job
