#include "config/keys.h"

#include "config/schema.h"
#include "layers/schema.h"

namespace inlay::config {
namespace {

constexpr Row kKeyRows[] = {
    {"key", Shape::kLabelledBlock},        secret({"key.*.password", Shape::kString}),
    {"key.*.password_file", Shape::kPath}, secret({"key.*.identity", Shape::kString}),
    {"key.*.identity_file", Shape::kPath},
};

/// A path that uses an unset variable takes the place of `key`, so that it fails only when that key is needed.
std::string key_path(const Section& block, std::string_view name, std::optional<Setting>& key) {
  const std::optional<Setting> path = block.setting(name);
  if (!path || !path->unset_variable()) return block.text(name);
  if (!key) key = path;
  return "";
}

}  // namespace

std::span<const Row> key_rows() { return kKeyRows; }

std::vector<KeyBlock> key_blocks(const Configuration& configuration) {
  std::vector<KeyBlock> keys;
  for (const Section& block : configuration.root().blocks("key")) {
    KeyBlock& key = keys.emplace_back(KeyBlock{.id = block.label(),
                                               .where = block.where(),
                                               .password = block.setting("password"),
                                               .identity = block.setting("identity")});
    key.password_file = key_path(block, "password_file", key.password);
    key.identity_file = key_path(block, "identity_file", key.identity);
  }
  return keys;
}

}  // namespace inlay::config
