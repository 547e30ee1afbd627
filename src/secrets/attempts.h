#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "secrets/keyring.h"

namespace inlay::secrets {

/// Gathers why each key failed, for the error that names them all.
class Attempts {
 public:
  /// Null, with the reason noted, when the key cannot be loaded.
  const std::string* load(Key& key);
  void note(std::string_view key, std::string_view outcome);
  void note(std::string_view key, const Error& error);

  [[noreturn]] void give_up(std::string detail, Literal hint) const;

 private:
  std::vector<std::string> notes_;
};

}  // namespace inlay::secrets
