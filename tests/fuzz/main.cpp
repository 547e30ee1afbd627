// libFuzzer's entry. INLAY_FUZZ_TARGET names a row of targets.cpp.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "base/strings.h"
#include "fuzz/enclosure.h"
#include "fuzz/mutation.h"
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

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" {

// The linker's --wrap cuts PBKDF2 to one round, in this program alone: all its time would go there.
using Pbkdf2 = void(size_t, const uint8_t*, unsigned, size_t, const uint8_t*, size_t, uint8_t*);
Pbkdf2 __real_nettle_pbkdf2_hmac_sha256;

void __wrap_nettle_pbkdf2_hmac_sha256(size_t password_size, const uint8_t* password, unsigned /*rounds*/,
                                      size_t salt_size, const uint8_t* salt, size_t key_size, uint8_t* key) {
  __real_nettle_pbkdf2_hmac_sha256(password_size, password, 1, salt_size, salt, key_size, key);
}

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  const auto changed =
      seed % 2 == 0 ? inlay::fuzz::with_awkward_value(std::string(data, data + size), random) : std::nullopt;
  if (!changed || changed->size() > most) return LLVMFuzzerMutate(data, size, most);
  return changed->copy(reinterpret_cast<char*>(data), most);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const inlay::fuzz::Target& target = chosen_target();
  static const inlay::fuzz::Enclosure enclosure;
  target.read(std::string(data, data + size));
  return 0;
}
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
