#include <gtest/gtest.h>

#include <filesystem>

#include "base/file.h"
#include "fuzz/enclosure.h"
#include "fuzz/targets.h"

namespace inlay::fuzz {
namespace {

TEST(Fuzzing, NoKeptInputIsAFault) {
  const Enclosure enclosure;
  for (const Target& target : targets()) {
    size_t count = 0;
    for (const auto& file : std::filesystem::directory_iterator(path_from(INLAY_KEPT_INPUTS, target.name))) {
      EXPECT_NO_THROW(target.read(read_file(file.path()))) << file.path();
      ++count;
    }
    EXPECT_GT(count, 0U) << target.name;
  }
}

}  // namespace
}  // namespace inlay::fuzz
