#pragma once
#include <type_traits>
#include <utility>
#include <vector>

namespace inlay {

template <typename Signature>
class FunctionRef;

/// A lambda passed as a parameter: not owned, so it must outlive the call.
template <typename Result, typename... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <typename Callable>
    requires(!std::is_same_v<Callable, FunctionRef> && std::is_invocable_r_v<Result, const Callable&, Args...>)
  FunctionRef(const Callable& callable)
      : callable_(static_cast<const void*>(&callable)), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

/// Gives what `change` makes of each element of `range`, in order.
template <typename T, typename Elements, typename Change>
std::vector<T> vector_of(const Elements& range, const Change& change) {
  std::vector<T> results;
  results.reserve(range.size());
  for (const auto& element : range) results.push_back(change(element));
  return results;
}

/// Gives a variable another value until the end of a block.
template <typename T>
class Override {
 public:
  Override(T& variable, T value) : variable_(variable), outer_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(outer_); }

 private:
  T& variable_;
  T outer_;
};

}  // namespace inlay
