#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "files/files.h"

namespace inlay::files {

/// What is remembered of a managed file. It holds no secret.
struct Record {
  /// This is what `State::digest` gives for the file's content.
  std::string digest;
  bool secret = false;
  /// A text that holds a secret is remembered in its redacted form.
  std::optional<std::string> redacted;
  Argv on_change;
  std::chrono::milliseconds timeout = kDefaultTimeout;
  /// `owed` says whether `on_change` has yet to succeed for the present content.
  bool owed = false;
  bool backup = false;
  /// Clear it after revoking what the file holds, so that the next run issues anew.
  std::optional<Lifetime> term;
};

/// The last bundle that was applied.
struct BundleRecord {
  std::string host;
  int64_t serial = 0;
};

/// With this as its folder, a state lasts only as long as the process.
inline constexpr std::string_view kNoStateFolder = "/dev/null";

/// The state folder. docs/files.md has its format.
class State {
 public:
  enum class Use {
    kRead,   ///< Writes nothing and takes no lock.
    kWrite,  ///< Makes the folder, and locks it for as long as this lives.
  };

  /// Throws if another run has the lock, or a later release wrote the state. A missing or damaged one starts empty.
  State(std::string folder, Use use);

  const std::string& folder() const { return folder_; }
  /// `is_new` says whether there was no state to read.
  bool is_new() const { return origin_ != Origin::kRead; }
  bool was_damaged() const { return origin_ == Origin::kDamaged; }
  /// The warning that says what starting empty has reset.
  Diagnostic reset_warning() const;

  /// The digest is in hex, and keyed with this folder's own random key.
  std::string digest(std::string_view bytes) const;

  /// Gives null when the state has no record of the file.
  const Record* record(const std::string& path) const;

  /// `save` writes atomically and syncs. It does nothing when nothing has changed.
  void save();

  /// The records are kept by `Placement::path`.
  std::map<std::string, Record> files;
  std::optional<BundleRecord> bundle;

 private:
  enum class Origin { kRead, kMissing, kDamaged };

  void lock();
  void load();
  void decode(const Value& document);
  std::string encode() const;

  std::string folder_;
  Descriptor lock_;
  Origin origin_ = Origin::kMissing;
  std::string key_;
  std::string saved_;
};

/// A folder of its own for each `identity`, such as the paths of a configuration, in the user's state home.
std::string default_state_folder(std::string_view identity);

}  // namespace inlay::files
