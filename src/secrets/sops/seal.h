#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "secrets/encrypted_file/encrypted_file.h"
#include "secrets/sops/leaves.h"
#include "secrets/sops/policy.h"

/// Writing a SOPS file. A plain file or an edit becomes a draft, in which each value keeps its meaning. `seal` encrypts
/// the draft and reads its own output back, with errors that name a line and quote no value. For a key of Huawei
/// Cloud the sops program does the work, and never sees a Vault address that a file names.
namespace inlay::secrets::sops {

/// Whether `first_difference` also requires that an encrypted leaf is still encrypted.
enum class Compared { kValues, kValuesAndEncryption };
/// Gives the first of `wanted` that `found` does not match in place, key, type or plaintext. Comments are left out. It
/// gives nothing when the two agree, and null when `found` only has more.
std::optional<const Leaf*> first_difference(const Leaves& wanted, const Leaves& found, Compared compared);

/// What a new file is meant to be.
struct IntendedFile {
  /// The text that the user gave, and its leaves.
  const TextDocument& document;
  const Leaves& leaves;
  FileSyntax syntax;
  const SopsPolicy& policy;
};

/// Reads `file` as SOPS would, and throws unless it has the values, the encryption, the MAC and the keys intended.
void read_back(const std::string& file, const IntendedFile& intent, std::string_view data_key);

/// Tells whether the MAC in `metadata` is that of `leaves`.
bool has_valid_mac(const Value& metadata, std::span<const Leaf> leaves, const SopsPolicy& policy,
                   std::string_view data_key);

/// Throws an UnencryptedSecret if a new plain value or comment has the place or the text of one that was encrypted in
/// `former`, or is an alias of one that is encrypted now.
void refuse_exposed_leaves(std::span<const Leaves* const> former, const IntendedFile& intent);

/// A draft that SOPS can hold, with what a policy would make of it.
class Draft {
 public:
  /// `policy` must outlive this.
  Draft(std::unique_ptr<TextDocument> document, FileSyntax syntax, const SopsPolicy& policy);

  IntendedFile intent() const { return {*document_, leaves_, syntax_, policy_}; }
  /// Does as `intent`, for the policy once its keys are wrapped.
  IntendedFile intent(const SopsPolicy& wrapped) const { return {*document_, leaves_, syntax_, wrapped}; }

 private:
  std::unique_ptr<TextDocument> document_;
  FileSyntax syntax_;
  const SopsPolicy& policy_;
  Leaves leaves_;
};

/// Encrypts a draft and reads the result back. With `old`, the metadata stays as that file has it, but for the MAC and
/// the date.
std::string seal(const IntendedFile& intent, std::string_view data_key, PreviousLeaves previous = {},
                 const TextDocument* old = nullptr);

struct NewFile {
  std::string bytes;
  /// The data key is missing when the sops program made the file.
  std::optional<std::string> data_key;
};

/// Encrypts a draft under a new data key.
NewFile seal_new(const Draft& draft, PreviousLeaves previous, const FileContext& context);

/// Gives all of the metadata of a file, in SOPS's order. `stamps` are its `mac` and `lastmodified`.
Value metadata_of(const SopsPolicy& policy, const std::vector<Entry>& stamps);

/// Makes the draft of a plain file that is encrypted for the first time.
std::unique_ptr<TextDocument> draft_of_plain(std::string_view plaintext, FileSyntax syntax, const std::string& name);
/// Undoes `draft_of_plain`, for a file that stops being one of SOPS.
std::string plain_of_draft(const std::string& draft, FileSyntax syntax);

/// Gives what an editor saved, without what SOPS cannot read in the parts that differ from `before`.
std::string tidied_edit(std::string_view edited, std::string_view before, FileSyntax syntax);

/// Gives a dotenv draft in which each plain value has a form that SOPS can hold in the clear, or null if `draft` is so
/// already.
std::unique_ptr<TextDocument> with_storable_plain_values(const TextDocument& draft, const Leaves& leaves);

/// These two turn a draft into the plaintext of the sops program, and back.
std::string draft_for_program(const TextDocument& draft, FileSyntax syntax, const SopsPolicy& policy);
std::string draft_from_program(const TextDocument& printed, const SopsPolicy& policy);

/// Has the sops program decrypt `file`, which has no transit key in its metadata.
std::string decrypt_with_program(std::string_view file, FileSyntax syntax, const FileContext& context);
std::string revise_with_program(std::string_view file, std::string_view draft, FileSyntax syntax,
                                const SopsPolicy& policy, const FileContext& context);

/// The keys are those of `policy.config_path` or of SOPS's environment variables, where the program finds them
/// too.
std::string encrypt_with_program(std::string_view plaintext, FileSyntax syntax, const SopsPolicy& policy,
                                 const FileContext& context);

}  // namespace inlay::secrets::sops
