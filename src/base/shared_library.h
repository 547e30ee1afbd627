#pragma once
#include "base/error.h"

namespace inlay {

/// A library that is loaded when it is first needed, and then stays. A missing library or function throws.
class SharedLibrary {
 public:
  /// `hint` says how to install it.
  SharedLibrary(const char* file, Literal hint);

  template <typename Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;
  void* checked(void* found) const;

  Literal hint_;
  void* handle_;
};

}  // namespace inlay
