#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "hcl/syntax.h"

namespace inlay::job {

/// Finds where a part of an evaluated string is written in the job file, since a value does not keep that.
class WrittenTexts {
 public:
  /// `file` must outlive this object.
  explicit WrittenTexts(const hcl::Body& file) : file_(file) {}

  /// Gives the place of `part`, which views `text`, the value of `source`. The constants of `source` come first, and
  /// then those of locals and variables. There is no place for text from another file, or that a function changed.
  Range find(const hcl::Expr& source, std::string_view text, std::string_view part) const;

  /// Whether a part of `source` that is not known may bring text with `opener` that `text` lacks.
  bool may_add(const hcl::Expr& source, std::string_view text, std::string_view opener) const;

 private:
  /// The constant strings of some expressions.
  struct Constants {
    std::vector<const hcl::Expr*> all;
    bool reads_files = false;

    void add(const hcl::Expr& expression);
    void add(const hcl::Body& body);
  };

  const Constants& shared() const;

  const hcl::Body& file_;
  mutable std::optional<Constants> shared_;
};

}  // namespace inlay::job
