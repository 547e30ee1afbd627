#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"
#include "secrets/keyring.h"

namespace inlay::secrets::openpgp {

/// One run of gpg, whose status lines (doc/DETAILS in GnuPG) say what happened.
class GpgRun {
 public:
  GpgRun(const std::string& program, const std::vector<std::string>& arguments, std::string_view input,
         const std::optional<std::string>& passphrase, const Keyring& keys);

  bool says(std::string_view status) const;
  bool decrypted() const;
  bool encrypted() const { return result_.succeeded() && says("END_ENCRYPTION"); }
  std::string take_output() { return std::move(result_.out); }
  std::string complaint() const;

 private:
  bool is_one_plaintext() const;

  ProcessResult result_;
};

}  // namespace inlay::secrets::openpgp
