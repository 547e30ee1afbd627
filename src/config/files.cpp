#include "config/files.h"

#include "config/schema.h"
#include "layers/layers.h"
#include "layers/schema.h"

namespace inlay::config {
namespace {

constexpr Row kFileRows[] = {
    {.path = "file", .shape = Shape::kLabelledBlock, .names = "each host data"},
    {"file.*.path", Shape::kString},
    {"file.*.source", Shape::kPath},
    {"file.*.content", Shape::kString},
    {"file.*.pipe", Shape::kString},
    {"file.*.vars", Shape::kOpenBlock},
    {"file.*.for_each", Shape::kAny},
    {"file.*.hosts", Shape::kOneOrMore},
    {"file.*.groups", Shape::kOneOrMore},
    {"file.*.env", Shape::kOneOrMore},
    {"file.*.mode", Shape::kAny},
    {"file.*.owner", Shape::kString},
    {"file.*.group", Shape::kString},
    {"file.*.folder_mode", Shape::kAny},
    {"file.*.folder_owner", Shape::kString},
    {"file.*.folder_group", Shape::kString},
    {"file.*.validate", Shape::kList},
    {"file.*.on_change", Shape::kList},
    {"file.*.timeout", Shape::kDuration},
    {"file.*.backup", Shape::kBool},
    {"file.*.in_place", Shape::kBool},
};

void refuse_repeats(const Node& block, const Layers& layers) {
  const std::vector<Origin>& openings = block.openings();
  for (size_t i = 1; i < openings.size(); ++i) {
    if (!openings[i - 1].where || !openings[i].where) continue;
    if (layers.file_of(openings[i - 1].turn).path != layers.file_of(openings[i].turn).path) continue;
    throw Error({.summary = "two file blocks have the same label",
                 .where = openings[i].where,
                 .detail = "the other is at " + openings[i - 1].where.place(),
                 .hint = "to give other hosts other content, choose two labels and set path in both"});
  }
}

}  // namespace

std::span<const Row> file_rows() { return kFileRows; }

std::vector<Section> file_blocks(const Configuration& configuration) {
  if (const Node* all = configuration.layers().root->find("file")) {
    for (const auto& block : all->children()) refuse_repeats(*block, configuration.layers());
  }
  return configuration.root().blocks("file");
}

}  // namespace inlay::config
