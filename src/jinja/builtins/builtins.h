#pragma once
#include "jinja/builtin.h"
#include "value/reader.h"

/// This folder has Jinja's filters, tests, methods, functions and lookups. Each topic has a file with the bodies and
/// their rows, which builtins.cpp finds by name. This header lists those tables, and then the helpers that the files
/// share.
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
Builtins query_filters();
Builtins random_filters();
Builtins regex_filters();
Builtins selection_filters();
Builtins split_filters();
Builtins text_filters();
Builtins time_filters();
Builtins url_filters();
Builtins vault_filters();
Builtins yaml_filters();
Builtins salt_filters();
Builtins salt_regex_filters();
Builtins salt_time_filters();
/// These are the functions under `salt[...]`.
Builtins salt_data_functions();
Builtins salt_formula_functions();

Builtins core_tests();
Builtins path_tests();
Builtins regex_tests();
Builtins vault_tests();
Builtins version_tests();

Builtins text_methods();
Builtins list_methods();
Builtins dict_methods();
/// A tuple has those methods of a list that change nothing.
Builtins tuple_methods();

Builtins core_functions();
Builtins lookup_functions();
Builtins time_functions();

Builtins cloud_lookups();
Builtins core_lookups();
Builtins file_lookups();
Builtins ini_lookups();
Builtins list_lookups();
Builtins source_lookups();
Builtins vault_lookups();

// What lists.cpp, selection.cpp and dicts.cpp do for other builtins.

/// Prints the items with `separator` between them, and keeps the runs of each.
Slot joined(std::span<const Slot> items, const Slot& separator);
/// `follow_attribute` follows Jinja's `attribute` argument, in which dots part the keys, and digits are an index. The
/// result may be Undefined.
Slot follow_attribute(const Slot& item, const Object& attribute);
/// The undefined first item of an empty list.
Object no_item();
/// The first of each set of equal items.
Items distinct(const Items& items);
/// All levels when `levels` is negative.
Items flattened(const Items& items, int64_t levels);
/// The items of each of `iterables`.
std::vector<Items> lists_in(std::span<const Slot> iterables);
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

/// `hex_digest` digests the value as it prints, in hexadecimal. `algorithm` is a name of Python's `hashlib`.
Object hex_digest(const Object& value, std::string_view algorithm);

struct JsonOptions {
  /// Without an indent, the JSON is on one line.
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";
  bool sort_keys = false;
  bool ensure_ascii = true;
  bool allow_nan = true;
  /// `skips_keys` says whether a key that JSON cannot hold is left out, with its value.
  bool skips_keys = false;
};

/// `dump_json` is Python's `json.dumps`.
std::string dump_json(const Object& object, const JsonOptions& options);
/// Takes the options of `json.dumps` from `named`.
JsonOptions json_options(const Table& named, JsonOptions defaults);
Object load_json(std::string_view text);

// What the files of Salt's functions share.

/// Follows a path such as `a:b:0`, or a list of keys, as Salt does. It gives nothing if there is no such value.
std::optional<Slot> traverse(const Slot& root, const Object& path, std::string_view delimiter);
/// Merges `high` over a copy of `low`, by one of Salt's strategies.
Object merged_by_salt(const BuiltinCall& call, const Object& low, const Object& high, std::string_view strategy,
                      bool merges_lists);

// What the files of lookups share.

/// Gives each term its own guard, so that all are asked for in one round and one secret does not mark the others.
Slot for_each_term(const BuiltinCall& call, FunctionRef<Slot(const Object&)> answer);
/// Moves the `name=value` words of a term into `options`, and gives its other words.
std::string take_inline_options(std::string_view term, Table& options);

/// Calls a function of the library, with arguments that carry the marks of all that was looked at.
Slot call_source(const BuiltinCall& call, std::string_view name, CallArguments arguments,
                 AnswerView view = AnswerView::kPlain);
/// The text of the file that a lookup finds under `name`, decrypted.
Object content_of(const BuiltinCall& call, const Object& name);
Slot secret_text(const BuiltinCall& call, std::string_view text);
/// A named argument as Ansible's plugins read a boolean: `yes` and `no` count.
bool option_is_on(const Table& options, std::string_view name, bool fallback = false);

/// The regular files that match a shell pattern, in order.
Items files_matching(const std::string& pattern);

/// Gives `count` random characters of `alphabet`. Without a seed they are fit for a password.
std::string random_text(const BuiltinCall& call, size_t count, std::string_view alphabet, const Object& seed = {});

// The options with which the lookups of `community.hashi_vault` say where to read, and as whom.

/// Throws for an option that is neither one of those nor among the lookup's `own`.
void check_vault_options(const Table& options, std::vector<std::string_view> own);

/// The `connection` for the source `vault`: an empty dict when nothing is set. As in Ansible, an option comes from the
/// call, or else from a variable, the environment or `ansible.cfg`.
Object vault_connection(const BuiltinCall& call, const Table& options);

struct YamlOptions {
  enum class Flow { kNever, kLeaves, kAlways };

  Flow flow = Flow::kLeaves;
  /// This is the style of every scalar, one of `'"|>`, or 0 to choose for each.
  char scalar_style = 0;
  int indent = 2;
  int width = 80;
  bool sort_keys = true;
  /// `anchors` says whether a variable's collection that is there twice gets an anchor and an alias.
  bool anchors = true;
  bool explicit_start = false;
  bool explicit_end = false;
};

/// `yaml_flow` translates PyYAML's `default_flow_style`.
YamlOptions::Flow yaml_flow(const Object& flow_style);
/// `dump_yaml` is PyYAML's `dump`.
std::string dump_yaml(const Object& object, const YamlOptions& options);
Object load_yaml(std::string_view text, Dialect dialect);

}  // namespace inlay::jinja
