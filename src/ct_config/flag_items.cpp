#include "ct_config/flag_items.h"

#include <algorithm>
#include <ranges>

#include "base/strings.h"

namespace inlay::ct_config {
namespace {

using formats::hcl1::Item;
using formats::hcl1::Term;

/// The keys that the parts of a short form fill, between its colons. The last takes all that is left.
struct ShortForm {
  std::string_view block;
  std::string_view keys;
};

constexpr ShortForm kShortForms[] = {{"template", "source destination command"},
                                     {"wait", "min max"},
                                     {"template.wait", "min max"},
                                     {"consul", "address"},
                                     {"consul.auth", "username password"},
                                     {"deduplicate", "enabled"},
                                     {"prefix", "path"},
                                     {"secret", "path"},
                                     {"service", "query"}};

/// Gives the block of a `-prefix`, `-secret` or `-service-query`, to which later flags may add keys.
Item open_block(const std::string& key, const std::string& value) {
  return {{{key}}, Term{.kind = Term::Kind::kObject, .items = items_of_short_form({.path = key}, value)}};
}

void add_to_last_service(std::vector<GivenItem>& items, const ToolFlag& flag, const std::string& value) {
  const auto last = std::ranges::find(items | std::views::reverse, "-service-query", &GivenItem::given_by);
  if (last == items.rend()) throw Error(not_valid({.given_by = "-" + flag.name}, "given after its -service-query"));
  last->item.value.items.push_back(item_at(split(flag.keys, ".").back(), value));
}

}  // namespace

Item item_at(std::string_view dotted, std::string_view value) {
  Item item{.value = Term{.kind = Term::Kind::kString, .text = std::string(value)}};
  for (const std::string_view name : split(dotted, ".")) item.keys.push_back({std::string(name)});
  return item;
}

std::vector<GivenItem> flag_items(const ToolRun& run) {
  const std::vector<ToolFlag>& flags = flags_of(run.tool);
  std::vector<GivenItem> items;
  // envconsul joins the words of its program, and lets a shell part them again.
  if (!run.program.empty()) items.push_back({"the program", item_at("exec.command", join(run.program, " "))});
  std::string no_prefix;
  for (const auto& [name, value] : run.flags) {
    const auto flag = std::ranges::find(flags, name, &ToolFlag::name);
    if (flag == flags.end()) continue;
    if (name == "no-prefix") {
      no_prefix = value;
    } else if (name.starts_with("service-format")) {
      add_to_last_service(items, *flag, value);
    } else if (name == "prefix" || name == "secret" || name == "service-query") {
      items.push_back(
          {"-" + flag->name, open_block(flag->keys, name == "prefix" ? std::string(trim_start(value, "/")) : value)});
    } else {
      for (const std::string_view key : split(flag->keys, " "))
        items.push_back({"-" + flag->name, item_at(key, value)});
    }
  }
  for (GivenItem& given : items) {
    if (given.given_by == "-prefix" || given.given_by == "-secret")
      given.item.value.items.push_back(item_at("no_prefix", no_prefix));
  }
  return items;
}

std::vector<Item> items_of_short_form(const ToolSetting& block, std::string_view text) {
  const auto* const form = std::ranges::find(kShortForms, block.path, &ShortForm::block);
  if (form == std::end(kShortForms)) throw Error(not_valid(block, "a block"));
  const std::vector<std::string_view> keys = split(form->keys, " ");
  std::vector<Item> items;
  for (const std::string_view key : keys) {
    items.push_back(item_at(key, take_front(text, key == keys.back() ? text.size() : text.find(':'))));
    skip_prefix(text, ":");
  }
  return items;
}

}  // namespace inlay::ct_config
