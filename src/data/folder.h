#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "value/reader.h"

namespace inlay::data {

/// Before a folder's path, the key of its listing in `Reader::once`. `watch` knows by it which folders were read.
inline constexpr std::string_view kListingKey = "folder ";

/// A folder as the run first saw it. One that does not exist is empty.
class Folder {
 public:
  Folder(std::string path, Reader& reader);

  const std::string& path() const { return path_; }
  std::string path_of(std::string_view name) const;
  /// `name` may have slashes.
  bool has_file(std::string_view name) const;
  bool has_folder(std::string_view name) const;
  Folder inner(std::string_view name) const { return {path_of(name), *reader_}; }

  /// In order, less dot files and editors' `~` copies.
  std::vector<std::string> names() const;
  /// The same at every depth, for files alone, each as a path from here.
  std::vector<std::string> files() const;

 private:
  enum class Kind { kNothing, kFile, kFolder };

  Kind kind_of(std::string_view name) const;
  void gather(const std::string& prefix, std::vector<std::string>& above, std::vector<std::string>& found) const;

  std::string path_;
  Reader* reader_;
  /// For each name, whether it is a folder.
  Value entries_;
};

}  // namespace inlay::data
