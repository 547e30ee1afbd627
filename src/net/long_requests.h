#pragma once
#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "net/http.h"

namespace inlay::net {

/// Requests that a server holds until it has news, to any number of servers. None is repeated or redirected.
class LongRequests {
 public:
  enum class End {
    kWithBody,
    kWithFirstLine,  ///< For a stream: the rest is not waited for.
  };

  struct Ended {
    std::string name;
    Response response;
  };

  LongRequests();
  ~LongRequests();

  /// Sends it during the next `wait`. It fails if it takes longer than the connection's timeout.
  void start(std::string name, Connection connection, Request request, End end);

  /// Sleeps until a request ends, one of `descriptors` can be read, or `longest` has passed; or less long.
  std::vector<Ended> wait(std::span<const int> descriptors, std::chrono::milliseconds longest);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inlay::net
