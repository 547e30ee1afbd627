#pragma once
#include "value/reader.h"

namespace inlay {

/// Passes every call on to another Reader. A subclass overrides those that it treats otherwise.
class ForwardingReader : public Reader {
 public:
  explicit ForwardingReader(Reader& outer) : outer_(outer) {}

  Value read(const Reference& reference, const Site& site) override { return outer_.read(reference, site); }
  Value fail(const Error& error) override { return outer_.fail(error); }
  Value file(const std::string& path) override { return outer_.file(path); }
  Value once(const std::string& key, FunctionRef<Value()> make) override { return outer_.once(key, make); }
  bool explores() const override { return outer_.explores(); }
  void note_dependent(std::string_view function, std::span<const Value> arguments, const Site& site) override {
    outer_.note_dependent(function, arguments, site);
  }

 private:
  Reader& outer_;
};

}  // namespace inlay
