#include "cli/key_output.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/functional.h"
#include "base/strings.h"
#include "cli/flags.h"
#include "cli/markdown.h"
#include "cli/terminal.h"
#include "layers/explain.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

constexpr std::string_view kSettingsIntroduction = R"page(# Settings

<!-- Made by `inlay config keys -markdown > docs/settings.md`. Edit the schema's rows, not this page. -->

This page lists every block and key of `inlay.hcl`. `inlay config keys KEY` prints the same for one key or block.
[Configuration](configuration.md) explains where inlay looks for the file, how it merges several, and the blocks `variable` and
`locals`.

A file wins over an environment variable. A flag wins over a file or, for a list, adds to it. `-set KEY=VALUE` sets any key from
the command line. The environment variables in the tables, and the default of `address`, apply only to a block that has no `name`.

| Type | You write |
|---|---|
| `path` | A string. A relative path starts at the folder of the file that holds it, and `~/` is your home folder |
| `duration` | A string such as `"90s"` or `"1h30m"` |
| `string or list`, `list(path)` | A list, or a single string in place of a list of one |
| `map(string)`, `open block` | An object such as `{ a = "b" }`. The values of an open block may have any type |
| `any` | What the key's meaning asks for |
| `secret string` | A string that inlay hides when it prints the configuration |
)page";

Value preset_of(const layers::Key& key) {
  return key.row->preset.empty() ? Value() : layers::parse_setting(key.shape(), key.row->preset);
}

std::string_view rule_of(const layers::Key& key) {
  const bool merges = key.merge() == layers::Merge::kReplace && (key.is_block() || key.is_keyed());
  if (merges) return key.shape() == layers::Shape::kRepeatedBlock ? "append" : "by-key";
  return describe(key.merge());
}

std::string type_of_key(const layers::Key& key) {
  return fmt::format("{}{}", key.secret() ? "secret " : "", describe(key.shape()));
}

/// Gives the value that holds if nothing sets the key, as a file would write it. It is empty if there is none.
std::string written_default(const layers::Key& key) {
  const std::string_view text = key.row->preset.empty() ? key.row->fallback : key.row->preset;
  if (key.shape() == layers::Shape::kBool) return text.empty() ? "false" : std::string(text);
  return text.empty() || key.shape() == layers::Shape::kInteger ? std::string(text) : fmt::format("\"{}\"", text);
}

/// Gives the flag and the environment variables that set a key of `inlay.hcl`.
std::vector<std::string> setters_of(const layers::Key& key) {
  std::vector<std::string> setters = {flag_for_key(key.row->path)};
  for (const std::string_view variable : split(key.row->variables, " ")) setters.emplace_back(variable);
  std::erase(setters, "");
  return setters;
}

std::string block_heading(const layers::Key& block) {
  const std::string_view outer = split(block.row->path, ".").front();
  return fmt::format("The `{}` block{}", block.name, outer == block.name ? "" : fmt::format(" of `{}`", outer));
}

std::string key_table(const layers::Key& block) {
  std::vector<std::vector<std::string>> rows = {{"Key", "Meaning", "Type", "Default", "Flag or variable"}};
  for (const layers::Key& key : block.children) {
    if (key.is_block()) continue;
    rows.push_back({markdown_code(key.name), markdown_prose(key.row->doc), type_of_key(key),
                    markdown_code(written_default(key)),
                    join(vector_of<std::string>(setters_of(key), markdown_code), ", ")});
  }
  return markdown_table(rows);
}

std::string block_form(const layers::Key& block) {
  switch (block.shape()) {
    case layers::Shape::kLabelledBlock: return fmt::format("You write it as `{} \"LABEL\" {{ ... }}`.", block.name);
    case layers::Shape::kNamedBlock:
      return fmt::format("You write it as `{} {{ ... }}`, and give each further one a `name`.", block.name);
    case layers::Shape::kRepeatedBlock:
      return fmt::format("You write it as `{} {{ ... }}`, as often as you need.", block.name);
    default: return fmt::format("You write it as `{} {{ ... }}`.", block.name);
  }
}

}  // namespace

SchemaKeys keys_inside(const layers::Key& block) {
  SchemaKeys keys;
  for (const layers::Key& key : block.children) {
    keys.push_back(&key);
    for (const layers::Key* inner : keys_inside(key)) keys.push_back(inner);
  }
  return keys;
}

SchemaKeys keys_at(const layers::Key& schema, std::string_view path) {
  const layers::Key* key = &schema;
  bool may_be_label = false;
  const std::vector<std::string_view> words = split(path, ".");
  for (const std::string_view& word : words) {
    const layers::Key* inner = key->find(word);
    if (inner == nullptr && (!may_be_label || &word == &words.back())) {
      throw Error({.summary = "unknown key",
                   .detail = std::string(path),
                   .suggestion = key->suggest(word),
                   .hint = "'inlay config keys' lists the keys of a schema"});
    }
    may_be_label = inner != nullptr && inner->has_instances();
    if (inner != nullptr) key = inner;
  }
  SchemaKeys keys = keys_inside(*key);
  keys.insert(keys.begin(), key);
  return keys;
}

std::string keys_text(const SchemaKeys& keys) {
  std::vector<std::vector<std::string>> rows = {{"KEY", "TYPE", "MERGE", "DEFAULT"}};
  for (const layers::Key* key : keys) {
    const Value preset = preset_of(*key);
    const std::string fallback = key->row->fallback.empty() ? "" : written_default(*key);
    rows.push_back({std::string(key->row->path), type_of_key(*key), std::string(rule_of(*key)),
                    preset.is_null() ? fallback : layers::one_line(preset)});
  }
  return tabulate(rows);
}

std::string keys_help(const SchemaKeys& keys) {
  const auto paragraph = [](const layers::Key* key) {
    std::string text(key->row->doc);
    if (const std::string usual = written_default(*key); !usual.empty()) text += " The default is " + usual + ".";
    if (const auto setters = setters_of(*key); !setters.empty())
      text += " It is also set by " + join(setters, " or ") + ".";
    return fmt::format("{} ({})\n{}", styled(Stream::kOut, Style::kBold, key->row->path), type_of_key(*key),
                       wrapped(text, page_width(), "  "));
  };
  return join(vector_of<std::string>(keys, paragraph), "\n");
}

std::string keys_json(const SchemaKeys& keys) {
  auto rows = vector_of<Value>(keys, [&](const layers::Key* key) {
    return Value::map({{"key", Value::text(key->row->path)},
                       {"type", Value::text(describe(key->shape()))},
                       {"default", preset_of(*key)},
                       {"merge", Value::text(rule_of(*key))},
                       {"secret", Value::boolean(key->secret())},
                       {"description", key->row->doc.empty() ? Value() : Value::text(key->row->doc)}});
  });
  return json_report({{"keys", Value::seq(std::move(rows))}});
}

std::string settings_reference(const layers::Key& schema) {
  std::vector<std::string> links;
  std::string sections = "\n## Outside all blocks\n\n" + key_table(schema);
  for (const layers::Key* block : keys_inside(schema)) {
    if (!block->is_block()) continue;
    links.push_back(markdown_link(markdown_code(replace_all(block->row->path, ".*", "")), block_heading(*block)));
    sections += fmt::format("\n## {}\n\n{}\n\n{}\n\n{}", block_heading(*block), markdown_prose(block->row->doc),
                            block_form(*block), key_table(*block));
  }
  return fmt::format("{}\nThese are the blocks: {}.\n{}", kSettingsIntroduction, join(links, ", "), sections);
}

}  // namespace inlay::cli
