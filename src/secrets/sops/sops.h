#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "secrets/document/document.h"
#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/keys/keys.h"
#include "secrets/sops/metadata.h"
#include "secrets/sops/policy.h"
#include "secrets/sops/seal.h"

/// SOPS files, which are changed as text, so that what is not a value keeps its bytes. `SopsFile` opens and changes
/// one, and `encrypt` makes a new one.
namespace inlay::secrets::sops {

class SopsFile final : public EncryptedFile {
 public:
  /// `bytes` must be a SOPS file. If `data_key` is given, no master key is asked for it.
  SopsFile(std::string bytes, const FileContext& context, std::optional<std::string> data_key = std::nullopt);

  FileSyntax syntax() const { return syntax_; }
  const SopsPolicy& policy() const { return policy_; }

  /// Makes the next `revise` a merge with `other`, whose secrets stay secret too. With `policy`, the result has those
  /// keys and a new data key.
  void merge_with(std::unique_ptr<SopsFile> other, std::optional<SopsPolicy> policy);

  Readers readers() const override;
  void check_without_keys() const override;
  std::string masked() const override;
  std::string plaintext() override;
  std::string plaintext_to_keep() override;
  std::string draft() override;
  std::string sealed_whole(std::string_view text) override;
  std::string get(const KeyPath& path, Printing printing) override;
  std::string revise(std::string_view draft) override;
  std::string set(const KeyPath& path, const TextNode& value) override;
  std::string unset(const KeyPath& path) override;
  std::optional<std::string> rekey() override;

 private:
  std::unique_ptr<TextDocument> parse(std::string text) override;
  bool is_binary() const;
  void open();
  void check_values() const;
  bool is_mac_valid() const;
  void open_with_program(KeyAttempts& attempts);
  std::string with_metadata(const SopsPolicy& policy) const;
  std::string shown(Showing showing);
  const TextDocument& checked_draft();
  const TextDocument& draft_with_values();
  void refuse_exposure_in(const IntendedFile& intent);
  std::string sealed(const Draft& draft);
  std::string under_new_data_key(const Draft& draft);

  FileSyntax syntax_;
  std::unique_ptr<TextDocument> document_;
  Value metadata_;
  SopsPolicy policy_;

  bool is_open_ = false;
  /// The data key is missing for a file that only the sops program opens. Its plaintext is then `printed_`.
  std::optional<std::string> data_key_;
  std::string printed_;
  Leaves leaves_;
  /// Whether the file was changed by hand. Only under `FileContext::ignores_mac` does such a file open.
  bool needs_mending_ = false;
  std::string draft_;
  std::unique_ptr<TextDocument> draft_document_;

  std::unique_ptr<SopsFile> merged_;
  std::optional<SopsPolicy> merged_policy_;
};

/// Encrypts a file for the first time. It refuses to leave in the clear a value for whose text `was_secret` holds.
NewFile encrypt(std::string_view plaintext, const FileContext& context, FunctionRef<bool(std::string_view)> was_secret);

}  // namespace inlay::secrets::sops
