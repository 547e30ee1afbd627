#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "files/evaluation.h"
#include "files/listing.h"

namespace inlay::files {

/// Reads the attributes of one block for one `each`, all but `content` and `vars`. They are shown in plans and stored,
/// so none may be secret.
class BlockReader {
 public:
  BlockReader(BlockEvaluator& evaluator, const config::MergedBlock& block, Value each)
      : evaluator_(evaluator), block_(block), each_(std::move(each)) {}

  /// Nothing while an attribute is pending.
  std::optional<Wanted> read(const std::shared_ptr<const data::Host>& host, RelativePaths relative_paths);

 private:
  /// Null when it is not set or is pending.
  Value value(std::string_view attribute);
  Value checked(std::string_view attribute, const Value& value);
  std::string text(std::string_view attribute);
  std::optional<mode_t> mode(const std::string& attribute);
  Attributes attributes(const std::string& prefix);
  Argv command(std::string_view attribute, RelativePaths relative_paths);
  std::string path(RelativePaths relative_paths);
  [[noreturn]] void refuse(std::string_view attribute, Literal summary, std::string detail, Literal hint) const;

  BlockEvaluator& evaluator_;
  const config::MergedBlock& block_;
  Value each_;
  bool pending_ = false;
};

/// Throws for a name that a plan, the state or a bundle could not hold.
void check_path_text(const std::string& path, const Range& where);

}  // namespace inlay::files
