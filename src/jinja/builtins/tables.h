#pragma once
#include "jinja/builtin.h"

/// The rows of each file in this folder. tables.cpp finds them by name.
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
Builtins split_filters();
Builtins text_filters();
Builtins time_filters();
Builtins url_filters();
Builtins vault_filters();
Builtins yaml_filters();
Builtins salt_filters();
Builtins salt_regex_filters();
Builtins salt_time_filters();

Builtins core_tests();
Builtins path_tests();
Builtins regex_tests();
Builtins vault_tests();
Builtins version_tests();

Builtins text_methods();
Builtins list_methods();
Builtins dict_methods();
/// Those of a tuple: the ones of a list that change nothing.
Builtins tuple_methods();

Builtins core_functions();
Builtins lookup_functions();
Builtins time_functions();

Builtins core_lookups();
Builtins file_lookups();
Builtins ini_lookups();
Builtins list_lookups();
Builtins vault_lookups();

}  // namespace inlay::jinja
