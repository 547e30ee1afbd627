#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace inlay {

/// `words_of_name` gives the words in lower case. They are parted by a capital, as in camelCase, and by anything that
/// is not a letter.
std::vector<std::string> words_of_name(std::string_view name);

/// `names_credential` says whether the last word of a key's or a variable's name says that its value is a credential:
/// `db_password`, `app/apiKey` and `PGPASSWORD` do, `token_ttl` and `public_key` do not. Letter case does not count.
bool names_credential(std::string_view name);

}  // namespace inlay
