#include "secrets/age/age.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/process.h"
#include "base/strings.h"
#include "crypto/crypto.h"
#include "crypto/digest.h"
#include "crypto/random.h"
#include "secrets/age/encodings.h"
#include "secrets/age/payload.h"
#include "secrets/keys/keys.h"

namespace inlay::secrets::age {
namespace {

constexpr std::string_view kVersionLine = "age-encryption.org/v1";
constexpr size_t kMostHeaderBytes = size_t{2} << 20;

struct Header {
  std::vector<Stanza> stanzas;
  /// The part of the header that its MAC covers.
  std::string text;
  std::string mac;
};

std::string header_mac(std::string_view file_key, std::string_view text) {
  return crypto::hmac(crypto::Hash::kSha256, crypto::hkdf_sha256(file_key, "", "header"), text);
}

std::string next_line(ByteStream& message, Header& header) {
  const std::string_view line = message.take_line(kLongestLine);
  if (line.ends_with("\r\n")) throw_damaged("its line ends were changed to CRLF: mark it as binary in .gitattributes");
  if (!line.ends_with('\n')) throw_damaged("its age header has no end");
  header.text += line;
  if (header.text.size() > kMostHeaderBytes) refuse_past_limit("an age header is too large", kMostHeaderBytes, "bytes");
  return std::string(line.substr(0, line.size() - 1));
}

Stanza read_stanza(std::string_view first_line, ByteStream& message, Header& header) {
  const std::vector<std::string_view> words = split(first_line, " ");
  const auto is_word = [](std::string_view word) {
    return !word.empty() && std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~'; });
  };
  if (words.size() < 2 || words[0] != "->" || !std::ranges::all_of(words, is_word)) {
    throw_damaged("its age header has a malformed line");
  }
  Stanza stanza{std::string(words[1]), {words.begin() + 2, words.end()}};
  std::string line;
  do {
    line = next_line(message, header);
    if (line.size() > kColumns) throw_damaged("its age header has too long a line");
    stanza.body += decode(line);
  } while (line.size() == kColumns);
  return stanza;
}

Header read_header(ByteStream& message) {
  Header header;
  if (next_line(message, header) != kVersionLine) throw_damaged("it is not in version 1 of age's format");
  std::string line;
  while (!(line = next_line(message, header)).starts_with("--- ")) {
    header.stanzas.push_back(read_stanza(line, message, header));
  }
  header.mac = decode(line.substr(4));
  header.text.resize(header.text.size() - line.size() + 2);
  if (header.stanzas.empty()) throw_damaged("its age header names no recipient");
  if (header.stanzas.size() > 1 && std::ranges::count(header.stanzas, kScrypt, &Stanza::type) > 0) {
    throw_damaged("its age header has a passphrase beside other recipients");
  }
  return header;
}

std::string write_header(std::string_view file_key, const Sealing& sealing) {
  std::vector<Stanza> stanzas;
  if (sealing.passphrase) stanzas.push_back(wrap_with_passphrase(file_key, *sealing.passphrase));
  for (const std::string& recipient : sealing.recipients) stanzas.push_back(wrap(file_key, recipient));
  std::string text = fmt::format("{}\n", kVersionLine);
  for (const Stanza& stanza : stanzas) {
    text += fmt::format("-> {} {}\n{}", stanza.type, join(stanza.arguments, " "),
                        wrap_lines(encode(stanza.body), kColumns));
    if (encode(stanza.body).size() % kColumns == 0) text += '\n';
  }
  text += "---";
  return fmt::format("{} {}\n", text, encode(header_mac(file_key, text)));
}

std::string run_age(Process process, std::string_view what_needs_it) {
  if (!find_program("age")) {
    throw Error({.summary = "the age program is not on PATH",
                 .detail = fmt::format("a post-quantum, plugin or passphrase-protected SSH {} needs it", what_needs_it),
                 .hint = "install age 1.3 or later",
                 .cause = Cause::kUnavailable});
  }
  process.argv.insert(process.argv.begin(), "age");
  ProcessResult result = run_process(process);
  if (result.succeeded()) return std::move(result.out);
  throw Error({.summary = "the age program failed",
               .detail = std::string(split(result.err, "\n").front()),
               .hint = "check the keys, and that each plugin that they need is on PATH",
               .cause = Cause::kUnavailable});
}

/// rage, the Rust version of age, adds a "grease" stanza that is for nobody.
bool is_real(const Stanza& stanza) { return !stanza.type.ends_with("-grease"); }

/// Searches the keyring for what opens one header.
class FileKeySearch {
 public:
  /// `recipient` is the one that the message is known to be for, and may be empty.
  FileKeySearch(const Header& header, Keyring& keys, std::string recipient = {})
      : header_(header), keys_(keys), recipient_(std::move(recipient)) {}

  const Sealing& sealing() const { return sealing_; }

  /// Finds the file key, and checks the header's MAC with it.
  std::optional<std::string> file_key() {
    std::optional<std::string> found = has_passphrase() ? by_passphrase() : by_identities();
    if (found && !crypto::equal_in_constant_time(header_mac(*found, header_.text), header_.mac)) {
      throw_damaged("its age header is not authentic");
    }
    return found;
  }

  bool has_keys_for_program() const { return !for_program_.empty(); }

  /// Has the age program decrypt the message, with the identities that `file_key` could not use. Throws if they fail
  /// too.
  std::string open_with_program(FunctionRef<std::string()> whole_message) {
    for (LazyKey* key : for_program_) {
      // The program may ask for a passphrase or a touch, which two runs of it cannot do at once.
      Keyring::require_own_thread();
      try {
        const std::string message = whole_message();
        return run_age({.argv = {"--decrypt", "--identity", "/dev/fd/3"},
                        .in = Channel::feed(message),
                        .extra = {Channel::feed(text_start(key->text()))}},
                       "identity");
      } catch (const Error& error) {
        attempts_.note(key->origin(), error);
      }
    }
    give_up();
  }

  [[noreturn]] void give_up() const {
    if (has_passphrase()) attempts_.give_up("age data with a passphrase", "give -passphrase-file, or use a terminal");
    std::set<std::string> types;
    for (const Stanza& stanza : header_.stanzas) types.insert(stanza.type);
    attempts_.give_up(fmt::format("age data for keys of type {}", join(types, ", ")),
                      "give its key with -identity FILE");
  }

 private:
  bool has_passphrase() const { return header_.stanzas[0].type == kScrypt; }

  std::optional<std::string> by_passphrase() {
    for (LazyKey& key : keys_.passphrases()) {
      const std::string* passphrase = attempts_.load(key);
      if (passphrase == nullptr) continue;
      if (auto found = unwrap_with_passphrase(header_.stanzas[0], *passphrase)) {
        sealing_ = {.format = Format::kAge, .passphrase = *passphrase};
        return found;
      }
      attempts_.note(key.origin(), "wrong passphrase");
    }
    return std::nullopt;
  }

  std::optional<std::string> by_identities() {
    for (LazyKey* key : keys_.identities_for(recipient_)) {
      if (auto found = by_identities_of(*key)) return found;
    }
    return std::nullopt;
  }

  std::optional<std::string> by_identities_of(LazyKey& key) {
    std::vector<AgeIdentity> identities;
    try {
      identities = parse_identities(key.text());
    } catch (const Error& error) {
      attempts_.note(key.origin(), error);
      return std::nullopt;
    }
    bool suits_program = false;
    for (const AgeIdentity& identity : identities) {
      for (const Stanza& stanza : header_.stanzas) {
        if (!identity.unwrap) {
          suits_program = suits_program || identity.suits_program(stanza);
        } else if (auto found = identity.unwrap(stanza)) {
          sealing_.recipients = {identity.recipient};
          sealing_.partial = std::ranges::count_if(header_.stanzas, is_real) > 1;
          return found;
        }
      }
    }
    if (suits_program && keys_.asking() != Asking::kNever) for_program_.push_back(&key);
    if (!suits_program)
      attempts_.note(key.origin(), identities.empty() ? "it holds no identity" : "the data is not encrypted to it");
    return std::nullopt;
  }

  const Header& header_;
  Keyring& keys_;
  std::string recipient_;
  KeyAttempts attempts_;
  std::vector<LazyKey*> for_program_;
  Sealing sealing_{.format = Format::kAge, .partial = true};
};

[[noreturn]] void refuse_size_for_program() {
  refuse_past_limit("the file is too large", limits::kFileBytes, "bytes for a key that needs the age program");
}

void require_one_kind_of_key(const Sealing& sealing) {
  if (sealing.passphrase.has_value() != sealing.recipients.empty()) {
    throw Error({.summary = "age needs either recipients or a passphrase",
                 .hint = "give -recipient or -recipients-file, or else -passphrase or -passphrase-file"});
  }
}

void seal_binary(ByteStream& plaintext, const Sealing& sealing, Sink sink) {
  if (std::ranges::any_of(sealing.recipients, needs_program)) {
    const std::string_view whole = plaintext.take(limits::kFileBytes + 1);
    if (whole.size() > limits::kFileBytes) refuse_size_for_program();
    const std::string recipients = join(sealing.recipients, "\n");
    return sink(run_age({.argv = {"--encrypt", "--recipients-file", "/dev/fd/3"},
                         .in = Channel::feed(whole),
                         .extra = {Channel::feed(recipients)}},
                        "recipient"));
  }
  const std::string file_key = crypto::random_bytes(kFileKeyBytes);
  sink(write_header(file_key, sealing));
  seal_payload(file_key, plaintext, sink);
}

bool recognises(std::string_view bytes) {
  return without_byte_order_mark(bytes).starts_with("age-encryption.org/v") ||
         text_start(bytes).starts_with(kArmorBegin);
}

void check_message(std::string_view message) {
  ByteStream stream(message);
  check_layout(stream);
}

Opened open(std::string_view message, Keyring& keys) { return open_for("", message, keys); }

std::string seal(std::string_view plaintext, const Sealing& sealing, Keyring& /*keys*/) {
  ByteStream stream(plaintext);
  std::string message;
  seal_stream(stream, sealing, [&](std::string_view piece) { message += piece; });
  return message;
}

}  // namespace

Sealing open_stream(ByteStream& message, FunctionRef<std::string()> whole_message, Keyring& keys, Sink sink,
                    const std::string& recipient) {
  Sealing sealing;
  read_binary_form(message, [&](ByteStream& binary, Armor armor) {
    const Header header = read_header(binary);
    FileKeySearch search(header, keys, recipient);
    if (const std::optional<std::string> file_key = search.file_key()) {
      open_payload(*file_key, binary, sink);
    } else {
      sink(search.open_with_program(whole_message));
    }
    sealing = search.sealing();
    sealing.armor = armor;
  });
  return sealing;
}

Opened open_for(const std::string& recipient, std::string_view message, Keyring& keys) {
  ByteStream stream(message);
  Opened opened;
  opened.plaintext.reserve(message.size());
  const auto collect = [&](std::string_view piece) { opened.plaintext += piece; };
  opened.sealing = open_stream(stream, [&] { return std::string(text_start(message)); }, keys, collect, recipient);
  return opened;
}

std::vector<Stanza> stanzas_of(ByteStream& message) {
  std::vector<Stanza> stanzas;
  read_binary_form(message, [&](ByteStream& binary, Armor /*armor*/) {
    std::ranges::copy_if(read_header(binary).stanzas, std::back_inserter(stanzas), is_real);
  });
  return stanzas;
}

void check_layout(ByteStream& message) {
  read_binary_form(message, [](ByteStream& binary, Armor armor) {
    read_header(binary);
    while (armor == Armor::kText && !binary.take(kLongestLine).empty()) {
    }
  });
}

std::string recipient_at_hand(const Stanza& stanza, Keyring& keys) {
  for (LazyKey& key : keys.identities()) {
    for (const AgeIdentity& identity : empty_on_error([&] { return parse_identities(key.text()); })) {
      if (identity.unwrap && empty_on_error([&] { return identity.unwrap(stanza); })) return identity.recipient;
    }
  }
  return "";
}

void seal_stream(ByteStream& plaintext, const Sealing& sealing, Sink sink) {
  require_one_kind_of_key(sealing);
  write_binary_form(sealing.armor, sink, [&](Sink out) { seal_binary(plaintext, sealing, out); });
}

void reseal_stream(ByteStream& message, FunctionRef<Sealing(const Sealing&)> next_sealing, Keyring& keys, Sink sink) {
  read_binary_form(message, [&](ByteStream& binary, Armor armor) {
    const Header header = read_header(binary);
    FileKeySearch search(header, keys);
    const std::optional<std::string> old_key = search.file_key();
    if (!old_key && search.has_keys_for_program()) refuse_size_for_program();
    if (!old_key) search.give_up();
    Sealing old = search.sealing();
    old.armor = armor;
    const Sealing sealing = next_sealing(old);
    if (std::ranges::any_of(sealing.recipients, needs_program)) refuse_size_for_program();
    require_one_kind_of_key(sealing);
    write_binary_form(sealing.armor, sink, [&](Sink out) {
      const std::string new_key = crypto::random_bytes(kFileKeyBytes);
      out(write_header(new_key, sealing));
      reseal_payload(*old_key, new_key, binary, out);
    });
  });
}

constinit const Cipher kCipher = {Format::kAge, limits::kFileBytes, recognises, check_message, open, seal};

}  // namespace inlay::secrets::age
