#include <gmock/gmock.h>

#include "base/strings.h"
#include "resolve/resolve.h"
#include "value/unknown.h"

namespace inlay::resolve {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Answers each path with itself and a `+`, but has nothing under a path that begins with `absent`.
class Echo final : public Source {
 public:
  std::vector<Result> fetch(std::span<const Reference> references) override {
    std::vector<std::string> paths;
    std::vector<Result> results;
    for (const Reference& reference : references) {
      paths.push_back(reference.path);
      if (reference.path.starts_with("absent")) {
        results.emplace_back(Diagnostic{.summary = "absent", .detail = reference.path, .cause = Cause::kAbsent});
      } else {
        results.emplace_back(SourceAnswer{Value::text(reference.path + "+")});
      }
    }
    batches.push_back(join(paths, " "));
    return results;
  }

  void revoke(const Reference& reference, const SourceAnswer& /*answer*/) override {
    if (reference.path == "stuck") throw Error({.summary = "stuck", .detail = reference.path});
    revoked.push_back(reference.path);
  }

  std::vector<std::string> batches;
  std::vector<std::string> revoked;
};

/// As a function call does it.
Value read(Reader& reader, const Reference& reference, const Site& site = {}) {
  try {
    return reader.read(reference, site);
  } catch (const Error& error) {
    return reader.fail(error);
  }
}

Reference plain(const std::string& path) { return {.source = "echo", .path = path}; }
Reference issue(const std::string& path) { return {.source = "echo", .path = path, .effect = Effect::kIssue}; }

class Resolving : public testing::Test {
 public:
  Resolving() {
    sources.add("echo", [this](const std::string& /*cluster*/) { return echo; });
  }

  Outcome read_all(const std::vector<Reference>& references, const Site& site = {}) {
    return resolver.settle([&](Reader& reader) {
      std::vector<Value> values;
      values.reserve(references.size());
      for (const Reference& reference : references) values.push_back(read(reader, reference, site));
      return Value::seq(std::move(values));
    });
  }

  std::vector<std::string> failures_of(const std::vector<Reference>& references) {
    std::vector<std::string> details;
    try {
      read_all(references);
    } catch (const Error& error) {
      for (const Diagnostic& failure : error.diagnostics()) details.push_back(failure.detail);
    }
    return details;
  }

  std::shared_ptr<Echo> echo = std::make_shared<Echo>();
  Sources sources;
  Resolver resolver{sources};
};

TEST_F(Resolving, FetchesEachReferenceOnceForAllOfARun) {
  Reference watched = plain("a");
  watched.freshness = Freshness::kWatch;

  EXPECT_EQ(read_all({plain("a"), plain("b"), plain("a"), watched}).used.size(), 3);
  read_all({plain("b"), plain("c")});

  EXPECT_THAT(echo->batches, ElementsAre("a b", "c"));
}

TEST_F(Resolving, TakesARoundForEachLevelOfDependence) {
  const Outcome outcome = resolver.settle([](Reader& reader) {
    std::vector<Value> values;
    for (const char* path : {"a", "b"}) {
      const Value first = read(reader, plain(path));
      values.push_back(first.is_pending() ? first : read(reader, plain(first.as_text())));
    }
    return Value::seq(std::move(values));
  });

  EXPECT_EQ(outcome.value.items().back().as_text(), "b++");
  EXPECT_THAT(echo->batches, ElementsAre("a b", "a+ b+"));
}

TEST_F(Resolving, NamesEveryFailureOnceAndThenIssuesNothing) {
  EXPECT_THAT(failures_of({issue("user"), plain("absent1"), plain("absent2"), plain("absent1")}),
              ElementsAre("absent1", "absent2"));
  EXPECT_THAT(echo->batches, ElementsAre("absent1 absent2"));
  EXPECT_FALSE(resolver.has_issued());
}

TEST_F(Resolving, DropsAnErrorRaisedWhileAReadIsPending) {
  const Outcome outcome =
      resolver.settle([](Reader& reader) { return Value::text(read(reader, plain("a")).as_text()); });

  EXPECT_EQ(outcome.value.as_text(), "a+");
}

TEST_F(Resolving, RevokesWhatItIssuedOnceThoughTheRunFailed) {
  EXPECT_THAT(failures_of({plain("a"), issue("absent"), issue("stuck"), issue("user")}), ElementsAre("absent"));

  const std::vector<Diagnostic> warnings = resolver.revoke_issued();

  ASSERT_EQ(warnings.size(), 1);
  EXPECT_EQ(warnings.front().detail, "stuck");
  EXPECT_THAT(resolver.revoke_issued(), IsEmpty());
  EXPECT_THAT(echo->revoked, ElementsAre("user"));
}

TEST_F(Resolving, DoesNotQuoteASecretPathThatItCouldNotRevoke) {
  read_all({issue("stuck")}, {.arguments = Mark(Secrecy::kSecret, "test")});

  EXPECT_EQ(resolver.revoke_issued().at(0).detail, "");
}

TEST_F(Resolving, NeverFetchesWhatThePolicyLeaves) {
  Resolver leaving(sources, [](const Reference& /*reference*/) { return Handling::kLeave; });

  const Outcome outcome = leaving.settle([](Reader& reader) { return read(reader, issue("user")); });

  EXPECT_EQ(std::get<Placeholder>(outcome.value.as_unknown().pieces.at(0)).reference, issue("user"));
  EXPECT_THAT(echo->batches, IsEmpty());
}

TEST_F(Resolving, KeepsAMadeValueAcrossRounds) {
  int64_t made = 0;
  const Outcome outcome = resolver.settle([&](Reader& reader) {
    read(reader, plain("a"));
    return reader.once("key", [&] { return Value::integer(++made); });
  });

  EXPECT_EQ(outcome.value.as_integer(), 1);
}

TEST_F(Resolving, RefusesAChainOfReadsWithNoEnd) {
  const auto endless = [](Reader& reader) {
    static size_t round = 0;
    return read(reader, plain(std::to_string(++round)));
  };

  EXPECT_THAT([&] { resolver.settle(endless); },
              testing::Throws<Error>(testing::Property(&Error::cause, Cause::kLimit)));
}

}  // namespace
}  // namespace inlay::resolve
