#pragma once
#include <optional>
#include <string>
#include <vector>

#include "base/back_off.h"
#include "net/long_requests.h"
#include "watch/answers.h"
#include "watch/clock.h"
#include "watch/query.h"

namespace inlay::watch {

/// One query, asked again and again, each time for what came after the last answer.
class Feed {
 public:
  /// It may have no references: then it is not wanted, and only waits for its last answer.
  Query query;

  /// `kNever` while a request is under way.
  Time due() const { return due_; }
  void start(const std::string& name, net::LongRequests& requests);
  /// After a failure it suspects one reference, whose reading tells what is wrong.
  std::vector<Suspect> take(const net::Response& response, const Answers& answers);

  /// Whether it can be relied on to tell of changes.
  bool works() const { return works_; }

 private:
  std::vector<Suspect> take_blocking(const net::Response& response, const Answers& answers);
  std::vector<Suspect> take_kubernetes(const net::Response& response);

  /// The index or resource version to wait beyond. Empty asks for the present state.
  std::string position_;
  std::optional<size_t> body_hash_;
  Time started_;
  Time due_;
  BackOff back_off_;
  bool works_ = true;
};

}  // namespace inlay::watch
