#pragma once
#include <string>
#include <vector>

#include "base/cleanup.h"

namespace inlay::fuzz {

/// While it lives, a new empty folder is the working directory, the home and all of PATH, and the environment holds
/// nothing else of the caller's. So an input finds no program, key or setting.
class Enclosure {
 public:
  Enclosure();
  Enclosure(const Enclosure&) = delete;
  Enclosure& operator=(const Enclosure&) = delete;
  ~Enclosure();

 private:
  PrivateFolder folder_;
  std::vector<std::string> variables_;
  std::vector<char*> pointers_;
  Descriptor outer_folder_;
  char** outer_environment_;
};

}  // namespace inlay::fuzz
