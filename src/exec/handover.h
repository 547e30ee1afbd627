#pragma once
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "exec/child.h"
#include "exec/masker.h"
#include "exec/memory_files.h"
#include "resolve/source.h"

namespace inlay::exec {

enum class Output {
  kMaskedIfLog,  ///< It is masked, but the run fails if that has altered data.
  kMasked,
  kAsItIs,
};

struct HandoverRules {
  /// ansible-vault passwords, each after its vault id.
  std::vector<std::pair<std::string, std::string>> passwords;
  /// Globs for those of our own credentials that the program gets all the same.
  std::vector<std::string> passed;
  /// Whether we have read from the source of that name, and so used its credentials.
  std::function<bool(std::string_view source)> has_used;
  Output output = Output::kMaskedIfLog;
};

/// All that the program is given: its environment, its files in memory, and what to hide in its output.
class Handover {
 public:
  Handover(const HandoverRules& rules, MemoryFiles& files);

  /// `values` has the maps `env` and `files`, of texts. A null unsets a variable. `answers` are what they were made of.
  void take(const Value& values, const std::map<Reference, resolve::Result>& answers);

  const Environment& environment() const { return environment_; }
  const Secrets& secrets() const { return secrets_; }

 private:
  Environment inherited() const;
  void name_passwords();

  const HandoverRules& rules_;
  Environment environment_;
  MemoryFiles& files_;
  std::map<std::string, std::string> password_paths_;
  Secrets secrets_;
};

}  // namespace inlay::exec
