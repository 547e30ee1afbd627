#include "hcl/shape.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "base/strings.h"
#include "base/suggest.h"

namespace inlay::hcl {
namespace {

void allow(const Block& block, Names names, const std::string& name, const Range& where, Literal summary) {
  if (std::ranges::find(names, name) != names.end()) return;
  throw Error({.summary = summary,
               .where = where,
               .detail = fmt::format("a {} block takes {}", block.type, std::empty(names) ? "none" : join(names, ", ")),
               .suggestion = suggest(name, names),
               .hint = "rename or remove it"});
}

}  // namespace

void allow_attributes(const Block& block, Names names) {
  for (const Attribute& attribute : block.body.attributes) {
    allow(block, names, attribute.name, attribute.where, "unknown attribute");
  }
}

void allow_blocks(const Block& block, Names types) {
  for (const Block& inner : block.body.blocks) allow(block, types, inner.type, inner.where, "unknown block");
}

void expect_labels(const Block& block, size_t count) {
  if (block.labels.size() == count) return;
  throw Error({.summary = "wrong number of labels",
               .where = block.where,
               .detail = fmt::format("a {} block takes {}", block.type, counted(count, "label")),
               .hint = "labels are the quoted names before the {"});
}

const Expr& required_attribute(const Block& block, std::string_view name) {
  if (const Attribute* attribute = block.body.attribute(name)) return *attribute->value;
  throw Error({.summary = "an attribute is missing",
               .where = block.where,
               .detail = fmt::format("a {} block needs \"{}\"", block.type, name),
               .hint = "add it"});
}

}  // namespace inlay::hcl
