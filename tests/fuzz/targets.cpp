#include "fuzz/targets.h"

#include <stdexcept>

#include "base/error.h"

namespace inlay::fuzz {

std::span<const Target> targets() {
  static constexpr Target kTargets[] = {
      {"hcl2", read_hcl2},
  };
  return kTargets;
}

void may_refuse(FunctionRef<void()> step) {
  try {
    step();
  } catch (const Error& error) {
    for (const Diagnostic& diagnostic : error.diagnostics()) {
      const Range& where = diagnostic.where;
      if (where && (where.begin > where.end || where.end > where.file->text().size())) {
        throw std::logic_error("an error's place lies outside its file");
      }
    }
  }
}

}  // namespace inlay::fuzz
