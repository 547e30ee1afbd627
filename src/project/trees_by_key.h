#pragma once
#include "job/delivery.h"
#include "value/reader.h"

namespace inlay::project {

/// Says whether `reference` asks for the values of a whole tree of Consul keys, any of which may be secret.
bool reads_whole_tree(const Reference& reference);

/// Reads a tree of Consul keys as a list of names and then key by key, so that a policy can leave the secret ones.
class TreesByKey final : public Reader {
 public:
  TreesByKey(Reader& outer, job::Delivery delivery) : outer_(outer), delivery_(delivery) {}

  Value read(const Reference& reference, const Site& site) override;
  Value fail(const Error& error) override { return outer_.fail(error); }
  Value file(const std::string& path) override { return outer_.file(path); }
  Value once(const std::string& key, FunctionRef<Value()> make) override { return outer_.once(key, make); }

 private:
  Reader& outer_;
  job::Delivery delivery_;
};

}  // namespace inlay::project
