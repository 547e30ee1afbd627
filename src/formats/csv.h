#pragma once
#include <string>
#include <vector>

#include "base/source.h"

namespace inlay::formats {

struct CsvRecord {
  std::vector<std::string> fields;
  Range where;
};

/// RFC 4180 as Go reads it: empty lines are skipped, and CRLF is LF even inside quotes.
/// An error never quotes the text.
std::vector<CsvRecord> parse_csv(const SourcePtr& source);

}  // namespace inlay::formats
