#pragma once
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "job/delivery.h"
#include "job/tree.h"

namespace inlay::job {

/// Hides a job's secrets in what Nomad says about it, which carries no marks.
class Redactor {
 public:
  explicit Redactor(Delivery delivery) : delivery_(delivery) {}

  /// `of_open_values` gives a Redactor for values that the job holds in the open, and that have `mark` only so that a
  /// plan can hide them. It takes other secrets for public, and knows each line of a value too.
  static Redactor of_open_values(Mark mark, const JobBlock& job);

  /// `of_unseen_job` gives a Redactor for a job whose file is not at hand, and which may have any secret.
  static Redactor of_unseen_job();

  void learn(const JobBlock& block);

  /// `has_secrets` says whether the job has any secret, even one that only the cluster reads.
  bool has_secrets() const { return has_secrets_; }
  /// `job_holds_secrets` says whether the job that Nomad gets holds them.
  bool job_holds_secrets() const { return has_secrets_ && delivery_ == Delivery::kInline; }
  /// `has_unknown_secrets` says whether it has one that only the cluster reads, which cannot be looked for.
  bool has_unknown_secrets() const { return has_unknown_secrets_; }
  /// `config_may_have_secrets` says whether a driver may be given a secret: directly, or through a name that is not
  /// Nomad's own.
  bool config_may_have_secrets() const { return has_secrets_ && config_takes_values_; }

  /// A whole value of the job is redacted exactly. In any other text, secrets of a few bytes are taken for chance.
  std::string redact(std::string_view text) const;
  /// `redact_if_held` is for what Nomad repeats of the job itself. Hiding a public word that equals a secret would give
  /// the secret away.
  std::string redact_if_held(std::string_view text) const {
    return job_holds_secrets() ? redact(text) : std::string(text);
  }

 private:
  void learn(const Value& value);
  void learn_text(const Value& text);
  void learn_secret(std::string_view bytes);
  size_t longest_secret_at(std::string_view text) const;

  Delivery delivery_;
  /// If it is not empty, the one mark that counts.
  Mark only_;
  bool has_secrets_ = false;
  bool has_unknown_secrets_ = false;
  bool config_takes_values_ = false;
  std::map<std::string, std::string, std::less<>> redactions_;
  std::set<std::string, std::less<>> secrets_;
};

}  // namespace inlay::job
