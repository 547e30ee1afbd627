#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "ct_config/settings.h"
#include "formats/hcl1/hcl1.h"

/// Flags and short forms, spelled out as the items of a file, so that one reader serves all.
namespace inlay::ct_config {

struct GivenItem {
  /// The flag or the variable.
  std::string given_by;
  formats::hcl1::Item item;
};

/// Makes the item that sets a dotted key to a string. It has no place.
formats::hcl1::Item item_at(std::string_view dotted, std::string_view value);

/// Gives what the flags and envconsul's program say, in order.
std::vector<GivenItem> flag_items(const ToolRun& run);

/// Spells out a block that is written as one string, such as `wait = "2s:10s"`. Throws if it has no such form.
std::vector<formats::hcl1::Item> items_of_short_form(const ToolSetting& block, std::string_view text);

}  // namespace inlay::ct_config
