// Replaces the global `operator delete`. Keys and secrets travel in ordinary strings, which are copied and grow, so
// only the place where all memory is freed sees every copy. A sanitizer brings its own, and is built without this file.
#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace {

/// A larger block holds bulk data and no key, and wiping it would touch pages that were never used.
constexpr size_t kLargestWipedBlock = size_t{1} << 20;

void wipe_and_free(void* block, size_t size) {
  if (block == nullptr) return;
  if (size <= kLargestWipedBlock) ::explicit_bzero(block, size);
  std::free(block);  // NOLINT(cppcoreguidelines-no-malloc): the library's `operator new` calls malloc
}

}  // namespace

// NOLINTBEGIN(misc-new-delete-overloads)
void operator delete(void* block) noexcept { wipe_and_free(block, ::malloc_usable_size(block)); }
void operator delete(void* block, size_t size) noexcept { wipe_and_free(block, size); }
// NOLINTEND(misc-new-delete-overloads)
