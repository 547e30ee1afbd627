#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "base/strings.h"
#include "watch/planner/planner.h"
#include "watch/query_reader.h"
#include "watch_simulation.h"

namespace inlay::watch {
namespace {

using namespace std::chrono_literals;

TEST(WatchSimulation, NoFileHoldsAnEndedCredentialWhileVaultAnswers) {
  SimulationOutcome total;
  std::chrono::seconds simulated{};
  uint64_t seed = 0;
  for (const auto& [term, runs] : {std::pair(8s, 12), {45s, 6}, {1h, 3}, {12h, 3}}) {
    for (int run = 0; run < runs; ++run) {
      const SimulationSettings settings{.seed = ++seed, .shortest_term = term, .terms = 60};
      const SimulationOutcome outcome = simulate(settings);
      ASSERT_EQ(outcome.breach, "") << "with seed " << seed << " and terms from " << term.count() << " s";
      simulated += settings.terms * term;
      total = {"",
               total.faults + outcome.faults,
               total.renewals + outcome.renewals,
               total.issues + outcome.issues,
               total.logins + outcome.logins,
               total.restarts + outcome.restarts};
    }
  }
  EXPECT_GT(simulated, 2000h);
  EXPECT_THAT((std::vector{total.faults, total.renewals, total.issues, total.logins, total.restarts}),
              testing::Each(testing::Gt(200)));
}

TEST(WatchSimulation, FindsTheEndedCredentialOfAWatcherThatWaitsForItsCommands) {
  const SimulationSettings settings{.seed = 1, .shortest_term = 8s, .terms = 200, .waits_for_commands = true};
  EXPECT_THAT(simulate(settings).breach, testing::HasSubstr("no ended credential"));
}

/// One key that was read at the start, and holds 1.
class HeardValue : public testing::Test {
 public:
  HeardValue() {
    clock.now = start;
    answers.use(key, {});
    answers.read(key);
    answers.finish(*next_reading());
    answers.store(key, resolve::SourceAnswer{Value::integer(1)});
  }

  std::optional<ReadAnswers> next_reading() {
    WatchActions actions;
    answers.plan_readings(actions);
    return actions.empty() ? std::nullopt : std::optional(std::get<ReadAnswers>(actions.front()));
  }

  const Time start = Time(1000h);
  const Reference key{.source = "consul_key", .path = "count"};
  PlanClock clock{1};
  AnswerPlan answers{clock};
};

TEST_F(HeardValue, IsTakenIfItWasAskedForAfterTheLastReading) {
  EXPECT_TRUE(answers.accept({key, Value::integer(70)}, start + 1s));
  EXPECT_FALSE(next_reading());
}

TEST_F(HeardValue, IsReadAgainIfItCouldBeOlderThanTheOneHeld) {
  EXPECT_FALSE(answers.accept({key, Value::integer(70)}, start - 1s));
  EXPECT_TRUE(next_reading());
}

TEST_F(HeardValue, IsReadAgainAfterAReadingThatMayHaveMissedIt) {
  answers.read(key);
  const ReadAnswers under_way = *next_reading();
  EXPECT_FALSE(answers.accept({key, Value::integer(1)}, start + 1s));
  EXPECT_FALSE(next_reading());
  answers.finish(under_way);
  EXPECT_TRUE(next_reading());
}

TEST_F(HeardValue, IsAskedForByItsQueryAloneWhileTheServerIsAway) {
  const Diagnostic outage{.cause = Cause::kUnavailable};
  answers.take(ServerAway{{key}});
  answers.store(key, outage);
  EXPECT_EQ(answers.due(), kNever);
  EXPECT_EQ(answers.problems().size(), 1U);
  answers.take(CoverageChanged{{key}, true});
  EXPECT_TRUE(answers.accept({key, Value::integer(1)}, start + 1s));
  answers.store(key, outage);
  EXPECT_LT(answers.due(), start + 1s);
}

TEST(WatchPlanner, PollsOfAFleetDriftApartAndNoneIsLate) {
  const Time start(1000h);
  std::set<int64_t> seconds;
  for (uint64_t host = 0; host < 100; ++host) {
    WatchPlanner planner({.poll = 30s}, host, start);
    const Time first = planner.due();
    planner.plan(first);
    EXPECT_LE(std::max(first - start, planner.due() - first), 30s);
    seconds.insert((planner.due() - start) / 1s);
  }
  EXPECT_GT(seconds.size(), 15U);
}

TEST(ProgramPlan, SplaySpreadsRestartsButNeverPastTheEndOfACredential) {
  const Time start(1000h);
  for (const Duration left : {Duration(24h), Duration(30s)}) {
    std::set<Duration> waits;
    for (uint64_t host = 0; host < 100; ++host) {
      PlanClock clock(host);
      clock.now = start;
      ProgramPlan program(clock);
      program.set_policy({.on_change = Reaction::kRestart, .splay = 60s});
      program.plan({.may_start = true});
      program.hurry(start + left);
      program.take(OutputsDelivered{.has_changed_files = true});
      EXPECT_FALSE(program.plan({.is_quiet = true}));
      waits.insert(program.due() - start);
    }
    const Duration longest = std::min<Duration>(60s, left / 3);
    EXPECT_LT(*waits.begin(), longest / 10);
    EXPECT_THAT(*waits.rbegin(), testing::AllOf(testing::Gt(longest * 9 / 10), testing::Le(longest)));
  }
}

TEST(ProgramPlan, ForgetsTheEndOfACredentialThatItHasReactedToThoughACommandRuns) {
  PlanClock clock(1);
  clock.now = Time(1000h);
  ProgramPlan program(clock);
  program.set_policy({.on_change = Reaction::kSignal});
  program.plan({.may_start = true});
  program.hurry(clock.now + 1h);
  for (const bool is_for_lease : {true, false}) {
    program.take(OutputsDelivered{.has_changed_files = true});
    clock.now += kPatience;
    EXPECT_EQ(program.plan({.is_settled = true}).value().is_for_lease, is_for_lease);
    EXPECT_FALSE(program.plan({.is_settled = true}));
  }
}

TEST(QueryReader, TellsOfJustTheItemsOfAListingThatHaveChanged) {
  const sources::WatchProtocol protocol{
      .read = [](const sources::WatchQuery&, const net::HttpResponse& response,
                 const std::string&) { return sources::WatchReply{"1", std::hash<std::string>()(response.body)}; },
      .listed_value = [](const Value& item) { return Entry{item["key"].as_text(), item["value"]}; }};
  sources::WatchQuery query{&protocol};
  using Store = std::map<std::string, std::optional<int64_t>>;
  Store store;
  for (const char* key : {"a", "b\"}", "c\\", "d{", "e", "f"}) {
    query.references.push_back({.path = key});
    store[key];
  }
  std::minstd_rand random(1);
  QueryReader reader;
  for (int turn = 0; turn < 500; ++turn) {
    Store changed = turn == 0 ? store : Store();
    std::vector<std::string> items;
    for (auto& [key, value] : store) {
      const auto next = random() % 3 == 0 ? std::nullopt : std::optional<int64_t>(random() % 3);
      if (random() % 4 == 0 && std::exchange(value, next) != next) changed[key] = next;
      const std::string escaped = replace_all(replace_all(key, "\\", "\\\\"), "\"", "\\\"");
      if (value) items.push_back(fmt::format(R"({{"key": "{}", "more": {{}}, "value": {}}})", escaped, *value));
    }
    Store told;
    for (const auto& [reference, value] :
         reader.take(query, {.status = 200, .body = "[" + join(items, ",\n") + "]\n"})) {
      told[reference.path] = value->is_null() ? std::nullopt : std::optional(value->as_integer());
    }
    ASSERT_EQ(told, changed) << "in turn " << turn;
  }
}

}  // namespace
}  // namespace inlay::watch
