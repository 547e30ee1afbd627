#pragma once
#include <string>
#include <string_view>

#include "secrets/sops_leaves.h"

/// Between plain files, drafts and what the sops program reads, each value keeping its meaning.
namespace inlay::secrets::sops {

/// A plain file that is encrypted for the first time.
std::unique_ptr<Document> draft_of_plain(std::string_view plaintext, Syntax syntax, const std::string& name);
/// The reverse, for a file that stops being one of SOPS.
std::string plain_of_draft(const std::string& draft, Syntax syntax);

/// What an editor saved, less what SOPS cannot read in the parts that differ from `before`.
std::string tidied_edit(std::string_view edited, std::string_view before, Syntax syntax);

/// A dotenv draft in which each value that stays plain has a form that SOPS can hold in the clear. Null if it has.
std::unique_ptr<Document> with_storable_plain_values(const Document& draft, Syntax syntax, const Leaves& leaves);

/// To and from the plaintext of the sops program.
std::string draft_for_program(const Document& draft, Syntax syntax, const Policy& policy);
std::string draft_from_program(const Document& printed, Syntax syntax, const Policy& policy);

}  // namespace inlay::secrets::sops
