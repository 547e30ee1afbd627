#pragma once
#include <string>

#include "layers/tree.h"

namespace inlay::layers {

/// `is_explicit` says whether a file or a flag sets an attribute.
bool is_explicit(const Node& attribute);

/// Writes one file in place of all the layers, with its secrets in plain text. It lays out the blocks, and a syntax
/// says which attributes to write, and how.
class Flattener {
 public:
  virtual ~Flattener() = default;

  std::string body(const Node& block, const std::string& indent);

 private:
  virtual bool wants(const Node& attribute) = 0;
  virtual std::string attribute(const Node& attribute, const std::string& indent) = 0;
  virtual std::string label(const Node& block) = 0;

  std::string whole_block(const Node& block, const std::string& indent);
};

}  // namespace inlay::layers
