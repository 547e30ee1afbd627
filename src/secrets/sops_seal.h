#pragma once
#include <memory>
#include <string>

#include "base/function_ref.h"
#include "secrets/encrypted_file.h"
#include "secrets/sops_proof.h"
#include "secrets/sops_values.h"

/// From a draft to a SOPS file. Every write goes through `seal`, which reads its own output back.
namespace inlay::secrets::sops {

/// A draft that SOPS can hold, with what a policy would make of it.
class Draft {
 public:
  /// `policy` must outlive this.
  Draft(std::unique_ptr<Document> document, Syntax syntax, const Policy& policy);

  Intent intent() const { return {*document_, leaves_, syntax_, policy_}; }
  /// The same, for the policy once its keys are wrapped.
  Intent intent(const Policy& wrapped) const { return {*document_, leaves_, syntax_, wrapped}; }

 private:
  std::unique_ptr<Document> document_;
  Syntax syntax_;
  const Policy& policy_;
  Leaves leaves_;
};

/// The edits that give a document its metadata, with the new `mac` and `lastmodified`.
using PlaceMetadata = FunctionRef<std::vector<Edit>(const Document&, const std::vector<Entry>& changed)>;

std::string seal(const Intent& intent, std::string_view data_key, Stash stash, PlaceMetadata place_metadata);

struct NewFile {
  std::string bytes;
  /// Nothing when the sops program made the file.
  std::optional<std::string> data_key;
};

/// With a new data key.
NewFile seal_new(const Draft& draft, Stash stash, const FileContext& context);

/// All of the metadata of a file, in SOPS's order. `stamps` are its `mac` and `lastmodified`.
Value metadata_of(const Policy& policy, const std::vector<Entry>& stamps);

}  // namespace inlay::secrets::sops
