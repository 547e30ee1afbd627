#include "fuzz/enclosure.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"

namespace inlay::fuzz {

Enclosure::Enclosure()
    : variables_({"HOME=" + folder_.path(""), "PATH=" + folder_.path(""), "ANSIBLE_CONFIG=/dev/null",
                  "SOPS_CONFIG=/dev/null"}),
      outer_folder_(::open(".", O_PATH | O_CLOEXEC)),
      outer_environment_(environ) {
  for (std::string& variable : variables_) pointers_.push_back(variable.data());
  pointers_.push_back(nullptr);
  if (::chdir(folder_.path("").c_str()) != 0) throw_errno("cannot enter the folder", folder_.path(""));
  environ = pointers_.data();
}

Enclosure::~Enclosure() {
  environ = outer_environment_;
  if (::fchdir(outer_folder_.get()) != 0) std::abort();
}

}  // namespace inlay::fuzz
