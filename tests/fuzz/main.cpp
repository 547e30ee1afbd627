// libFuzzer's entry. INLAY_FUZZ_TARGET names a row of targets.cpp.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "base/strings.h"
#include "fuzz/targets.h"

namespace {

const inlay::fuzz::Target& chosen_target() {
  const auto name = inlay::environment("INLAY_FUZZ_TARGET");
  for (const inlay::fuzz::Target& target : inlay::fuzz::targets()) {
    if (name == target.name) return target;
  }
  fmt::print(stderr, "INLAY_FUZZ_TARGET names no target\n");
  std::exit(2);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const inlay::fuzz::Target& target = chosen_target();
  target.read(std::string(data, data + size));
  return 0;
}
