#include <gtest/gtest.h>

#include "base/time.h"

namespace inlay {
namespace {

using std::chrono::system_clock;

TEST(Calendar, ADateBeyondTheClocksEndStaysInTheFuture) {
  constexpr int64_t kYear9999 = 253'402'300'799;
  EXPECT_EQ(system_clock::to_time_t(moment_after(1'700'000'000)), 1'700'000'000);
  EXPECT_EQ(system_clock::to_time_t(moment_after(kYear9999)), 7'000'000'000);
  EXPECT_EQ(system_clock::to_time_t(moment_after(INT64_MAX, system_clock::now())), 7'000'000'000);
  EXPECT_EQ(system_clock::to_time_t(moment_after(INT64_MIN, system_clock::now())), 0);
}

}  // namespace
}  // namespace inlay
