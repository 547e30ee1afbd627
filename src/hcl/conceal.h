#pragma once
#include "base/error.h"

namespace inlay::hcl {

/// The same place, in a copy of its file that messages do not quote.
inline Range concealed(const Range& where) {
  if (!where) return where;
  return Range::of(make_source(where.file->name(), where.file->text(), Secrecy::kSecret), where.begin, where.end);
}

inline void conceal(Error& error) {
  for (Diagnostic& diagnostic : error.diagnostics()) diagnostic.where = concealed(diagnostic.where);
}

}  // namespace inlay::hcl
