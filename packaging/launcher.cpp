// The tarball's bin/inlay. It is static, and starts the real program through the loader and libraries beside it, so
// the tarball runs wherever it is unpacked, with no shell, C library or /proc.

#include <sys/auxv.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  const auto* self = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  std::error_code ignored;                                                   // With no path, `execv` fails and says so.
  const std::string folder = std::filesystem::canonical(self, ignored).parent_path().parent_path() / "lib/inlay";

  std::vector<std::string> words = {folder + "/ld.so", "--library-path", folder, "--argv0", argv[0], folder + "/inlay"};
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  ::execv(pointers.front(), pointers.data());
  std::perror(("inlay: " + words.front()).c_str());
  return 127;
}
