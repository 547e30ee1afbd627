#include "fuzz/sealed.h"

#include "resolve/resolver.h"

namespace inlay::fuzz {

const functions::Library& sealed_library() {
  static const std::vector<functions::Function> rows = [] {
    std::vector<functions::Function> kept;
    for (const functions::Group& group : functions::standard_functions()) {
      for (const functions::Function& row : group.functions) {
        if (!row.name().starts_with("file") && row.name() != "bcrypt") kept.push_back(row);
      }
    }
    return kept;
  }();
  static const functions::Library library({{"Sealed", rows}});
  return library;
}

Value settle_sealed(FunctionRef<Value(Reader&)> evaluate) {
  resolve::Sources none;
  return resolve::Resolver(none).settle(evaluate).value;
}

}  // namespace inlay::fuzz
