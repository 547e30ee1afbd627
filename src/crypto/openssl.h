#pragma once
#include <memory>

#include "base/error.h"

/// For the files of this folder that call OpenSSL.
namespace inlay::crypto {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// For a call that no input can make fail.
inline void expect_success(int result) {
  if (result > 0) return;
  throw Error({.summary = "OpenSSL refused an operation",
               .hint = "check the free memory, and that OpenSSL's configuration allows the algorithm",
               .cause = Cause::kUnavailable});
}

template <typename T>
Owned<T> own(T* made, void (*release)(T*)) {
  expect_success(made != nullptr ? 1 : 0);
  return Owned<T>(made, release);
}

}  // namespace inlay::crypto
