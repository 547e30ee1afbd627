#pragma once
#include <string>
#include <vector>

#include "base/source.h"

namespace inlay::formats {

enum class DotenvDialect {
  kCommon,  ///< `export`, quotes and comments after a value, as Compose reads them. Nothing is expanded.
  kSops,    ///< All that follows the `=` is the value, quotes too, and `\n` is a line end.
};

struct Assignment {
  std::string name;
  std::string value;
  Range where;
};

/// In the order of the file. An error has a place and never quotes the text.
std::vector<Assignment> parse_dotenv(const SourcePtr& source, DotenvDialect dialect);

}  // namespace inlay::formats
