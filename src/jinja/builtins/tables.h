#pragma once
#include "jinja/builtin.h"

/// The rows of each file in this folder, and the few bodies that two files share.
namespace inlay::jinja {

Builtins core_filters();
Builtins dict_filters();
Builtins encoding_filters();
Builtins json_filters();
Builtins layout_filters();
Builtins list_filters();
Builtins network_filters();
Builtins number_filters();
Builtins path_filters();
Builtins random_filters();
Builtins regex_filters();
Builtins selection_filters();
Builtins text_filters();
Builtins time_filters();
Builtins url_filters();
Builtins yaml_filters();
Builtins salt_filters();
Builtins salt_regex_filters();
Builtins salt_time_filters();

Builtins core_tests();
Builtins path_tests();
Builtins regex_tests();
Builtins version_tests();

Builtins text_methods();
Builtins list_methods();
Builtins dict_methods();
/// Those of a tuple: the ones of a list that change nothing.
Builtins tuple_methods();

Builtins core_functions();
Builtins lookup_functions();
Builtins time_functions();
Builtins lookups();

/// The variable `salt`.
Object salt_modules();

/// Python's `str.split`.
Slot split_text(const Call& call);
/// Prints the items with `separator` between them, and keeps the runs of each.
Slot joined(std::span<const Slot> items, const Slot& separator);
/// Jinja's `attribute` argument: dots part the keys, and digits are an index. The result may be Undefined.
Slot follow_attribute(const Slot& item, const Object& attribute);
/// The undefined first item of an empty list.
Object no_item();
/// The first of each set of equal items.
Items distinct(const Items& items);
/// All levels when `levels` is negative.
Items flattened(const Items& items, int64_t levels);
/// Tuples of the first items, the second items and so on: as many as the shortest list has, unless there is a `fill`.
Object zipped(const std::vector<Items>& lists, const std::optional<Slot>& fill);
/// A tuple for each way to take one item of each list.
Object product_of(const std::vector<Items>& lists);
/// Items with equal keys keep their order.
Items sorted_by(const Items& items, const std::vector<Object>& keys, bool reverse);
/// Dicts inside both are merged too; anything else of `high` wins.
Table merged_deeply(const Table& low, const Table& high);
/// A dict's pairs by the order of their keys.
std::vector<const Pair*> sorted_pairs(const Table& table);

struct JsonOptions {
  /// One line when there is none.
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";
  bool sort_keys = false;
  bool ensure_ascii = true;
};

/// Python's `json.dumps`.
std::string dump_json(const Object& object, const JsonOptions& options);
/// Takes `indent`, `separators`, `sort_keys` and `ensure_ascii` from `named`.
JsonOptions json_options(const Table& named, JsonOptions defaults);
Object load_json(std::string_view text);

struct YamlOptions {
  enum class Flow { kNever, kLeaves, kAlways };

  Flow flow = Flow::kLeaves;
  /// One of `'"|>` for every scalar, or 0.
  char scalar_style = 0;
  int indent = 2;
  int width = 80;
  bool sort_keys = true;
  /// Whether a variable's collection that is there twice gets an anchor and an alias.
  bool anchors = true;
  bool explicit_start = false;
  bool explicit_end = false;
};

/// From PyYAML's `default_flow_style`.
YamlOptions::Flow yaml_flow(const Object& flow_style);
/// PyYAML's `dump`.
std::string dump_yaml(const Object& object, const YamlOptions& options);
Object load_yaml(std::string_view text, Dialect dialect);

/// Of the value as it prints, in hexadecimal. `algorithm` is a name of Python's `hashlib`.
Object hex_digest(const Object& value, std::string_view algorithm);
/// `count` characters of `alphabet`. Without a seed they are fit for a password.
std::string random_text(const Call& call, size_t count, std::string_view alphabet, const Object& seed = {});

std::string absolute_path_text(std::string_view path);
/// The regular files that match a shell pattern, in order.
Items files_matching(const std::string& pattern);

}  // namespace inlay::jinja
