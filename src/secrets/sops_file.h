#pragma once
#include <memory>
#include <string>

#include "secrets/attempts.h"
#include "secrets/encrypted_file.h"
#include "secrets/sops_policy.h"
#include "secrets/sops_proof.h"
#include "secrets/sops_seal.h"

/// SOPS files, changed as text: what is not a value keeps its bytes.
namespace inlay::secrets::sops {

class SopsFile final : public EncryptedFile {
 public:
  /// `bytes` are recognised as SOPS's. With `data_key`, no master key is asked for it.
  SopsFile(std::string bytes, const FileContext& context, std::optional<std::string> data_key = std::nullopt);

  Syntax syntax() const { return syntax_; }
  const Policy& policy() const { return policy_; }

  /// Makes the next `revise` a merge with `other`, whose secrets stay secret too. With `policy`, the result has those
  /// keys and a new data key.
  void merge_with(std::unique_ptr<SopsFile> other, std::optional<Policy> policy);

  bool holds(Format format) const override { return format == Format::kSops; }
  Readers readers() const override;
  void check_without_keys() const override;
  std::string masked() const override;
  std::string plaintext() override;
  std::string plaintext_to_keep() override;
  std::string draft() override;
  std::string sealed_whole(std::string_view text) override;
  std::string get(const KeyPath& path, Printing printing) override;

 protected:
  std::string revised(std::string_view draft) override;
  std::string with_value(const KeyPath& path, const Node& value) override;
  std::string without_value(const KeyPath& path) override;
  std::optional<std::string> rekeyed() override;
  std::unique_ptr<Document> parse(std::string text) override;

 private:
  bool is_binary() const;
  void open();
  void check_values() const;
  bool is_mac_valid() const;
  void open_with_program(Attempts& attempts);
  std::string with_metadata(const Policy& policy) const;
  std::string shown(Showing showing);
  const Document& checked_draft();
  const Document& draft_with_values();
  void refuse_exposure_in(const Intent& intent);
  std::string sealed(const Draft& draft);
  std::string under_new_data_key(const Draft& draft);

  Syntax syntax_;
  std::unique_ptr<Document> document_;
  Value metadata_;
  Policy policy_;

  bool is_open_ = false;
  /// Nothing for a file that only the sops program opens. Its plaintext is then what that program printed.
  std::optional<std::string> data_key_;
  std::string printed_;
  Leaves leaves_;
  /// Only under `FileContext::ignores_mac` does such a file open.
  bool needs_mending_ = false;
  std::string draft_;
  std::unique_ptr<Document> draft_document_;

  std::unique_ptr<SopsFile> merged_;
  std::optional<Policy> merged_policy_;
};

/// A first encryption. It refuses to leave in the clear a value whose text `was_secret`.
NewFile encrypt(std::string_view plaintext, const FileContext& context, FunctionRef<bool(std::string_view)> was_secret);

}  // namespace inlay::secrets::sops
