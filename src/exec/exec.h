#pragma once
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "exec/child.h"
#include "exec/memory_files.h"
#include "render/render.h"
#include "resolve/resolve.h"
#include "sources/sources.h"

/// Runs a program with secrets in its environment and in memory-only files. `supervise` is the way in.
namespace inlay::exec {

/// Whether secrets are hidden in the program's output.
enum class Masking {
  kIfLog,  ///< They are hidden, but the run fails if that has altered data.
  kOn,
  kOff,
};

/// What becomes of the program when a lease can be renewed no further.
enum class OnExpiry {
  kRestart,
  kSignal,  ///< The program's files get the new values, and it gets `reload_signal`.
  kStop,
};

struct ExecRequest {
  std::vector<std::string> argv;
  /// Gives the maps `env` and `files`, of texts, or Pending. A null unsets a variable. It is evaluated anew when a
  /// lease must be replaced.
  std::function<Value(Reader&)> evaluate;
  /// The ansible-vault passwords to hand on, each after its vault id.
  std::vector<std::pair<std::string, std::string>> passwords;
  /// Globs for those of inlay's own credentials that the program gets all the same.
  std::vector<std::string> passed_credentials;
  Masking masking = Masking::kIfLog;
  OnExpiry on_expiry = OnExpiry::kStop;
  int reload_signal = 0;
  int stop_signal = 0;
  std::chrono::nanoseconds stop_timeout{};
  std::function<void(const Diagnostic&)> warn;
  /// This is called once nothing more will be decrypted.
  std::function<void()> forget_keys;
};

/// Runs the program to its end and gives its status. Leases are renewed meanwhile, and revoked on every way out.
/// Throws NotStarted, or an Error if the values cannot be read or the program had to be stopped.
int supervise(const ExecRequest& request, resolve::Sources& sources, sources::Services& services, MemoryFiles& files);

/// Reads a dotenv, YAML or JSON file, which may be encrypted whole or by value, into a map of texts, or Pending.
/// Each value is as it was written, so `0644` and `no` stay that, and none is a template.
Value read_env_file(render::Renderer& renderer, const render::Input& file);

}  // namespace inlay::exec
