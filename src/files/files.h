#pragma once
#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.h"

/// This folder keeps managed files in place, in four steps. `listing.h` finds the files that a host should have,
/// `rendering.h` gives their contents, `plan.h` compares those with the disk and the state, and `apply.h` carries the
/// plan out. This header has the `File` that passes between them.
namespace inlay::files {

/// A program and its arguments. It holds no secret, and no shell reads it.
using Argv = std::vector<std::string>;

/// What a command's environment has in place of inlay's. A name with no value is unset.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

inline constexpr std::chrono::milliseconds kDefaultTimeout = std::chrono::minutes(5);

/// What is not given is kept, or for something new left to its default.
struct Attributes {
  std::optional<mode_t> mode;
  /// Names or numbers, looked up on the host that gets the file.
  std::string owner;
  std::string group;

  bool operator==(const Attributes&) const = default;
};

/// All that is said of a managed file but its content.
struct Placement {
  /// The path is absolute and normal, as seen from inside the root.
  std::string path;
  Attributes attributes;
  /// These attributes are for the folders that have to be made.
  Attributes folders;
  /// Each `%s` stands for the candidate's path.
  Argv validate;
  Argv on_change;
  /// The timeout holds for each of the two commands.
  std::chrono::milliseconds timeout = kDefaultTimeout;
  bool backup = false;
  /// Overwrite the file instead of replacing it, which is not atomic.
  bool in_place = false;
  /// `executable` says whether a new file without a mode may be run.
  bool executable = false;

  // The rest holds on this machine alone: no bundle or state carries it.

  bool makes_folders = true;
  /// If this is not empty, the old content is kept under the file's name with this ending, in place of the one before.
  std::string backup_suffix;
  EnvironmentChanges command_env;

  bool operator==(const Placement&) const = default;
};

/// Seconds since 1970.
using UnixTime = int64_t;
UnixTime now();

/// The life of content that holds issued credentials or certificates.
struct Lifetime {
  /// A keyed digest of all else that went into the content.
  std::string recipe;
  UnixTime begins = 0;
  UnixTime ends = 0;

  /// With a third of its life left, it is due to be replaced.
  UnixTime due() const { return ends - (ends - begins) / 3; }
};

/// A rendered file, ready for `make_plan`.
struct File {
  Placement placement;
  /// A text with its marks. In a plan that is not applied it may be Unknown.
  Value content;
  std::optional<Lifetime> term;
  /// In a plan that is not applied: whether an issued value has yet to decide that the file is written at all.
  bool is_conditional = false;
};

/// An absolute `path` without `.`, `..` or repeated and final slashes. It gives nothing if it would climb above `/`.
std::optional<std::string> normal_path(std::string_view path);

/// The object's `timeout_ms`, or the default. At most 100 years, so that a clock can add it.
std::chrono::milliseconds timeout_in(const Value& object);

/// `is_showable` says whether a diff can show `bytes`.
bool is_showable(std::string_view bytes);

}  // namespace inlay::files
