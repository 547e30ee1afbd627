#include "files/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file.h"
#include "base/limits.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "base/turn.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "crypto/random.h"
#include "formats/json.h"
#include "value/plain.h"

namespace inlay::files {
namespace {

constexpr int64_t kVersion = 1;
constexpr size_t kKeyBytes = 32;
/// Redacted texts only improve a diff, so those past this are left out, and the state stays small enough to read.
constexpr size_t kMostRedactedBytes = limits::kFileBytes / 2;
constexpr std::string_view kStateFile = "state.json";
/// A run that was killed holds the lock until its staged files are gone.
constexpr int kLockTries = 100;
constexpr useconds_t kLockPause = 10'000;

[[noreturn]] void throw_unusable(const std::string& folder) {
  throw_errno("cannot use the state folder", folder, "choose another with -state DIR");
}

void make_folders(const std::string& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  const std::string parent = folder_of(trim_end(path, "/"));
  if (errno != ENOENT || parent.empty()) throw_unusable(path);
  make_folders(parent, 0755);
  if (::mkdir(path.c_str(), mode) != 0 && errno != EEXIST) throw_unusable(path);
}

Value encode_term(const Lifetime& term) {
  return Value::map({{"recipe", Value::text(term.recipe)},
                     {"begins", Value::integer(term.begins)},
                     {"ends", Value::integer(term.ends)}});
}

/// `encode_redacted` gives null unless the text fits in `room`, from which it then takes the most that its JSON can
/// need.
Value encode_redacted(const std::optional<std::string>& text, size_t& room) {
  if (!text) return {};
  const auto is_escaped = [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; };
  const size_t size = text->size() + 5 * static_cast<size_t>(std::ranges::count_if(*text, is_escaped));
  if (size > room) return {};
  room -= size;
  return Value::text(*text);
}

Value encode_record(const Record& record, size_t& room_for_redacted) {
  return sparse_object({
      {"digest", Value::text(record.digest)},
      {"secret", Value::boolean(record.secret)},
      {"redacted", encode_redacted(record.redacted, room_for_redacted)},
      {"on_change", list_of_texts(record.on_change)},
      {"timeout_ms", record.timeout == kDefaultTimeout ? Value() : Value::integer(record.timeout.count())},
      {"owed", Value::boolean(record.owed)},
      {"backup", Value::boolean(record.backup)},
      {"term", record.term ? encode_term(*record.term) : Value()},
  });
}

Record decode_record(const Value& object) {
  Record record{.digest = object["digest"].as_text(),
                .secret = bool_or_false(object["secret"]),
                .on_change = texts_or_none(object["on_change"]),
                .timeout = timeout_in(object),
                .owed = bool_or_false(object["owed"]),
                .backup = bool_or_false(object["backup"])};
  if (record.digest.empty()) throw Error({.summary = "a digest is empty"});
  if (const Value* redacted = object.find("redacted")) record.redacted = redacted->as_text();
  if (const Value* term = object.find("term")) {
    record.term = Lifetime{(*term)["recipe"].as_text(), (*term)["begins"].as_integer(), (*term)["ends"].as_integer()};
    if (record.term->begins < 0 || record.term->ends < 0) throw Error({.summary = "a term lies before 1970"});
  }
  return record;
}

}  // namespace

State::State(std::string folder, Use use) : folder_(std::move(folder)) {
  key_ = crypto::random_bytes(kKeyBytes);
  if (folder_ == kNoStateFolder) {
    origin_ = Origin::kRead;
    return;
  }
  if (use == Use::kWrite) lock();
  load();
  if (was_damaged()) key_ = crypto::random_bytes(kKeyBytes);
}

void State::lock() {
  make_folders(folder_, 0700);
  lock_ = Descriptor(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock_) throw_unusable(folder_);
  for (int tries = 0; tries < kLockTries; ++tries) {
    if (::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
    if (errno != EWOULDBLOCK) throw_unusable(folder_);
    ::usleep(kLockPause);
  }
  throw Error({.summary = "another run of inlay is using the state folder",
               .detail = folder_ + " is locked",
               .hint = "wait for that apply to end, or stop that watch",
               .cause = Cause::kUnavailable});
}

void State::load() {
  std::optional<std::string> text = read_file_if_present(path_from(folder_, kStateFile));
  if (!text) return;
  int64_t version = 0;
  try {
    const Value document = formats::parse_json(*text);
    version = document["version"].as_integer();
    if (version == kVersion) decode(document);
  } catch (const Error&) {
    version = 0;
  }
  if (version > kVersion) {
    throw Error({.summary = "the state was written by a later release of inlay",
                 .detail = fmt::format("{} has version {}, and this release reads {}", folder_, version, kVersion),
                 .hint = "upgrade inlay, or start anew with another -state DIR"});
  }
  origin_ = version == kVersion ? Origin::kRead : Origin::kDamaged;
  saved_ = *std::move(text);
  if (!was_damaged()) return;
  files.clear();
  bundle.reset();
}

void State::decode(const Value& document) {
  key_ = crypto::from_hex(document["key"].as_text()).value_or("");
  if (key_.size() != kKeyBytes) throw Error({.summary = "the state has no key"});
  for (const auto& [path, record] : document["files"].entries()) files[path] = decode_record(record);
  if (const Value& last = document["bundle"]; !last.is_null()) {
    bundle = BundleRecord{last["host"].as_text(), last["serial"].as_integer()};
  }
}

std::string State::encode() const {
  std::vector<Entry> records;
  records.reserve(files.size());
  size_t room_for_redacted = kMostRedactedBytes;
  for (const auto& [path, record] : files) records.push_back({path, encode_record(record, room_for_redacted)});
  std::vector<Entry> document = {{"version", Value::integer(kVersion)},
                                 {"key", Value::text(crypto::to_hex(key_))},
                                 {"files", Value::map(std::move(records))}};
  if (bundle) {
    document.push_back(
        {"bundle", Value::map({{"host", Value::text(bundle->host)}, {"serial", Value::integer(bundle->serial)}})});
  }
  return formats::to_json(Value::map(std::move(document)), {.indent = 1}) + "\n";
}

const Record* State::record(const std::string& path) const {
  const auto found = files.find(path);
  return found == files.end() ? nullptr : &found->second;
}

void State::save() {
  if (folder_ == kNoStateFolder) return;
  static std::recursive_mutex saving;
  const TurnLock alone(saving);
  std::string text = encode();
  if (text == saved_) return;
  if (text.size() > limits::kFileBytes) refuse_past_limit("the state is too large", limits::kFileBytes, "bytes");
  const Pause pause;
  write_file(path_from(folder_, kStateFile), text, {.mode = 0600});
  saved_ = std::move(text);
}

Diagnostic State::reset_warning() const {
  return {.summary = was_damaged() ? Literal("the state is damaged, so it starts anew")
                                   : "there is no state for files that already exist, so it starts anew",
          .detail = fmt::format("in {}\nif inlay wrote them, it has forgotten which on_change commands have yet to "
                                "run, which files to prune, and the serial of the last bundle",
                                folder_),
          .hint =
              "no file is harmed, and on a first run there is nothing to do; otherwise, check that your services have "
              "reloaded",
          .severity = Severity::kWarning};
}

std::string State::digest(std::string_view bytes) const {
  return crypto::to_hex(crypto::hmac(crypto::Hash::kSha256, key_, bytes));
}

std::string default_state_folder(std::string_view identity) {
  const std::optional<std::string> home = state_home();
  if (!home) throw Error({.summary = "there is no home for the state folder", .hint = "name one with -state DIR"});
  return path_from(*home, crypto::to_hex(crypto::digest(crypto::Hash::kSha256, identity)).substr(0, 16));
}

}  // namespace inlay::files
