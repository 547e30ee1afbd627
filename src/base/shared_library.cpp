#include "base/shared_library.h"

#include <dlfcn.h>

namespace inlay {

SharedLibrary::SharedLibrary(const char* file, Literal hint)
    : hint_(hint), handle_(checked(::dlopen(file, RTLD_LAZY | RTLD_LOCAL))) {}

void* SharedLibrary::symbol(const char* name) const { return checked(::dlsym(handle_, name)); }

void* SharedLibrary::checked(void* found) const {
  if (found != nullptr) return found;
  throw Error({.summary = "cannot load a library", .detail = ::dlerror(), .hint = hint_, .cause = Cause::kUnavailable});
}

}  // namespace inlay
