#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "value/value.h"

/// How a Nomad client reads the output of a template that has `env = true`.
namespace inlay::job {

/// Follows the text of an env template as Nomad will read it, to know how a value must be quoted.
class DotenvLine {
 public:
  void read(std::string_view text) {
    for (const char c : text) read(c);
  }

  bool in_value() const { return in_value_; }
  /// The quote that is open, if one is.
  std::string_view quote() const { return quote_; }

 private:
  void read(char c) {
    if (c == '\n') {
      *this = {};
    } else if (!in_value_) {
      in_value_ = c == '=';
    } else if (escaped_) {
      escaped_ = false;
    } else if (quote_.empty()) {
      if (c == '"' || c == '\'') quote_ = c;
    } else if (c == quote_.front()) {
      quote_.clear();
    } else {
      escaped_ = c == '\\' && quote_ == "\"";
    }
  }

  bool in_value_ = false;
  bool escaped_ = false;
  std::string quote_;
};

struct SetVariable {
  Value name;
  /// A text, or an Unknown with labels.
  Value value;
};

/// A line that fails the task, or a value that does not arrive whole.
struct EnvFault {
  /// The variable concerned. It is empty if that is not known, or is secret.
  std::string name;
  /// It has no place, and quotes no value.
  Diagnostic diagnostic;
  bool fails_task = false;
};

struct EnvOutput {
  std::vector<SetVariable> variables;
  std::vector<EnvFault> faults;
};

/// `output` is a text, or an Unknown with labels. A line that such a part may mend has no fault, and one whose name is
/// not known sets nothing. `written` is the template, by which its own text is told from data.
EnvOutput read_env_output(const Value& output, std::string_view written);

}  // namespace inlay::job
