#include "config/schema.h"

namespace inlay::config {

const Key& inlay_schema() {
  // Each family of blocks keeps its rows beside its accessors, and has one line here.
  static const std::span<const Row> kTables[] = {
      service_rows(), key_rows(), host_rows(), exec_rows(), file_rows(), watch_rows(),
  };
  static const Key kSchema = make_schema(kTables);
  return kSchema;
}

}  // namespace inlay::config
