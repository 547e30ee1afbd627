#include "watch/answers.h"

#include <gmock/gmock.h>

#include "sources/sources.h"

namespace inlay::watch {
namespace {

class Counter final : public resolve::Source {
 public:
  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    return {references.size(), resolve::SourceAnswer{Value::integer(++reads)}};
  }

  int reads = 0;
};

class Settling : public testing::Test {
 public:
  Settling() {
    stand_ins.replace_all(counter);
    answers.fetch({&key, 1});
  }

  int64_t after_hearing(int64_t value, Time asked) {
    const PossibleChange change{key, Value::integer(value), asked};
    answers.settle({&change, 1});
    return answers.value(key)->as_integer();
  }

  const Reference key{.source = "consul_key", .path = "count"};
  std::shared_ptr<Counter> counter = std::make_shared<Counter>();
  resolve::Sources stand_ins;
  sources::Services services{{}};
  Answers answers{{stand_ins, services, true}};
};

TEST_F(Settling, TakesAValueThatWasAskedForAfterTheLastReading) {
  EXPECT_EQ(after_hearing(70, TimerClock::now() + std::chrono::seconds(1)), 70);
  EXPECT_EQ(counter->reads, 1);
}

TEST_F(Settling, ReadsAgainWhenTheValueCouldBeOlderThanTheOneHeld) {
  EXPECT_EQ(after_hearing(70, TimerClock::now() - std::chrono::hours(1)), 2);
}

}  // namespace
}  // namespace inlay::watch
