#include "config/keys.h"

#include "config/schema.h"

namespace inlay::config {
namespace {

constexpr Row kKeyRows[] = {
    {"key", Shape::kLabelledBlock},        secret({"key.*.password", Shape::kString}),
    {"key.*.password_file", Shape::kPath}, secret({"key.*.identity", Shape::kString}),
    {"key.*.identity_file", Shape::kPath},
};

}  // namespace

std::span<const Row> key_rows() { return kKeyRows; }

std::vector<KeyBlock> key_blocks(const Configuration& configuration) {
  std::vector<KeyBlock> keys;
  for (const Section& block : configuration.root().blocks("key")) {
    keys.push_back({.id = block.label(),
                    .where = block.where(),
                    .password = block.setting("password"),
                    .identity = block.setting("identity"),
                    .password_file = block.text("password_file"),
                    .identity_file = block.text("identity_file")});
  }
  return keys;
}

}  // namespace inlay::config
