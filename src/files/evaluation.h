#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "files/inputs.h"
#include "hcl/hcl.h"

/// What listing and rendering share.
namespace inlay::files {

enum class Issues { kLeave, kMake };

/// Passes reads on, and notes them. Each issue becomes that of one host, so that no two hosts share a credential.
class InputTracker final : public Reader {
 public:
  InputTracker(Reader& reader, Issues issues, std::string host)
      : reader_(reader), issues_(issues), host_(std::move(host)) {}

  Value read(const Reference& reference, const Site& site) override;
  Value fail(const Error& error) override;
  Value file(const std::string& path) override;
  Value once(const std::string& key, FunctionRef<Value()> make) override;

  /// Counts what `other` read as read here too.
  void include(const InputTracker& other);
  void note_folder(const std::string& path) { inputs_.paths.insert(path); }
  /// Names what is being made, for failures.
  void set_subject(std::string subject) { subject_ = std::move(subject); }
  /// Runs `work`, and hands an Error to the round, which goes on to find the others.
  void attempt(FunctionRef<void()> work);

  /// `is_settled` says whether nothing was pending and nothing failed.
  bool is_settled() const { return settled_; }
  /// `reads` counts the reads of references and files, with repeats.
  size_t reads() const { return reads_; }
  const Inputs& inputs() const { return inputs_; }
  Inputs take_inputs() { return std::move(inputs_); }
  /// Every answer, file and environment variable, in the order of first reading.
  const std::vector<Value>& answers() const { return answers_; }

 private:
  Value note_and_read(const Reference& reference, const Site& site);

  Reader& reader_;
  Issues issues_;
  std::string host_;
  std::string subject_;
  Inputs inputs_;
  std::vector<Value> answers_;
  std::set<Reference> read_raw_;
  size_t reads_ = 0;
  bool settled_ = true;
};

/// Reads again what an evaluation that settled in an earlier round read, so that this round counts it as used.
void replay(const Inputs& inputs, Issues issues, Reader& reader);

/// Evaluates the attributes of `file` blocks for one host and round.
class BlockEvaluator {
 public:
  BlockEvaluator(const Project& project, const data::Host& host, render::Variables variables, Reader& reader);

  /// Gives null when the block does not set `attribute`. `each` is null without `for_each`.
  Value evaluate(const config::MergedBlock& block, std::string_view attribute, const Value& each);

 private:
  render::Renderer renderer_;
  hcl::Evaluator evaluator_;
  hcl::Scope host_;
};

/// The attribute's place, or else its block's.
Range place_of(const config::MergedBlock& block, std::string_view attribute);

}  // namespace inlay::files
