#include "base/credential_name.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/strings.h"

namespace inlay {
namespace {

/// These endings count even when they are run together with the word before, as in `PGPASSWORD` and `authtoken`.
constexpr auto kCredentialEndings = std::to_array<std::string_view>(
    {"password", "passwd", "passphrase", "secret", "token", "apikey", "privatekey", "privkey", "secretkey"});
constexpr auto kCredentialWords = std::to_array<std::string_view>({"pw", "credential", "credentials"});
/// The words that make a `key` a credential. Most other keys are names, as in `cache_key`.
constexpr auto kSecretKeyKinds = std::to_array<std::string_view>(
    {"access", "api", "auth", "encrypt", "encryption", "gossip", "master", "private", "secret", "signing"});

/// `fastcgi_pass` and the like hold an address. `proxy_pass` is as often a proxy's password, so it counts.
constexpr auto kNginxProtocols = std::to_array<std::string_view>({"fastcgi", "grpc", "scgi", "uwsgi"});

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

/// `starts_word` says whether a word starts at the letter `at`: the `K` of `apiKey` or of `APIKey`.
bool starts_word(std::string_view name, size_t at) {
  if (at == 0 || !is_letter(name[at - 1])) return true;
  const bool precedes_small_letter = at + 1 < name.size() && is_small_letter(name[at + 1]);
  return is_capital(name[at]) && (is_small_letter(name[at - 1]) || precedes_small_letter);
}

}  // namespace

std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  for (size_t at = 0; at < name.size(); ++at) {
    if (!is_letter(name[at])) continue;
    if (starts_word(name, at)) words.emplace_back();
    words.back() += ascii_lower(name.substr(at, 1));
  }
  return words;
}

bool names_credential(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  if (words.empty()) return false;
  const std::string& last = words.back();
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  if (last == "key") return std::ranges::count(kSecretKeyKinds, before) > 0;
  if (last == "id") return before == "secret";  // An AppRole's password, and a Nomad or Consul token.
  if (last == "pwd") return !before.empty();    // Alone it is the shell's working directory.
  if (last == "pass") return std::ranges::count(kNginxProtocols, before) == 0;
  if (last == "word") return before == "pass";
  return std::ranges::count(kCredentialWords, last) > 0 ||
         std::ranges::any_of(kCredentialEndings, [&](std::string_view ending) { return last.ends_with(ending); });
}

}  // namespace inlay
