#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

/// This is as much of POSIX tar as a bundle needs: plain files, with pax headers for long names.
namespace inlay::bundle {

class TarWriter {
 public:
  explicit TarWriter(int64_t modified) : modified_(modified) {}

  void add(std::string_view name, std::string_view bytes);
  std::string finish() &&;

 private:
  void append(std::string_view name, char type, std::string_view bytes);

  int64_t modified_;
  std::string archive_;
};

/// The plain files of `archive`, by name. Throws for one that is malformed, or has a link or a name twice.
std::map<std::string, std::string_view> read_tar(std::string_view archive);

}  // namespace inlay::bundle
