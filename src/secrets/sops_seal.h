#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/encrypted_file.h"
#include "secrets/sops_values.h"

/// From a plain document to a SOPS file.
namespace inlay::secrets::sops {

/// Refuses what SOPS could not read back.
void check_plain(const Document& document, Syntax syntax);

/// The edits that give a document its metadata, with the new `mac` and `lastmodified`.
using PlaceMetadata = FunctionRef<std::vector<Edit>(const Document&, const std::vector<Entry>& changed)>;

/// The values in `stash` keep their ciphertext. Checks that the result reads back.
std::string seal(std::unique_ptr<Document> plain, Syntax syntax, const Policy& policy, std::string_view data_key,
                 Stash stash, PlaceMetadata place_metadata);

/// With a new data key.
std::string seal_new(std::string_view plaintext, Syntax syntax, const Policy& wanted, const FileContext& context);

}  // namespace inlay::secrets::sops
