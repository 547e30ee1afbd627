#pragma once
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace inlay::layers {
struct Request;
}

/// This folder parses command lines and does all the printing. Start with `Command`, a row that drives the parsing, the
/// help and the man pages. `flags.h` has the flags that many commands share, and `terminal.h` prints. The commands
/// themselves are in `commands/`.
namespace inlay::cli {

struct Flag {
  std::string_view name;
  /// `value` is what help calls the flag's value, such as `PATH`, or lists the choices, as in `text|json`. It is empty
  /// for a switch.
  std::string_view value;
  std::string_view help;
  /// Another spelling, for a tool that inlay stands in for.
  std::string_view alias;
};

/// Flags that share a heading in the help.
struct FlagGroup {
  std::string_view title;
  std::span<const Flag> flags;
  /// This takes the place of `flags` where they are worked out, so that only a command that needs them pays for it.
  std::span<const Flag> (*gather)() = nullptr;

  std::span<const Flag> all() const { return gather != nullptr ? gather() : flags; }
};

/// A parsed command line. Flags go by their name, without the dash.
class Arguments {
 public:
  struct Given {
    std::string_view flag;
    std::string value;
  };

  Arguments(std::vector<Given> given, std::vector<std::string> operands)
      : given_(std::move(given)), operands_(std::move(operands)) {}

  /// `is_set` says whether a switch is on.
  bool is_set(std::string_view flag, bool otherwise = false) const;
  /// The last value of a flag.
  std::optional<std::string> value(std::string_view flag) const;
  /// Throws unless the value is a whole number from 0 up.
  std::optional<int64_t> count(std::string_view flag) const;
  std::vector<std::string> values(std::string_view flag) const;
  /// Every flag in the order given, for those whose order across names matters.
  const std::vector<Given>& given() const { return given_; }
  const std::vector<std::string>& operands() const { return operands_; }

  /// A command that runs another with a configuration of its own making sets this. It is called at each loading.
  std::function<void(layers::Request&)> configure;

 private:
  std::vector<Given> given_;
  std::vector<std::string> operands_;
};

struct Operands {
  static constexpr size_t kMany = std::numeric_limits<size_t>::max();

  /// As in the usage line: `FILE [KEY]`.
  std::string_view usage;
  size_t least = 0;
  size_t most = 0;
  /// For a command that is often given one operand too many, this says what the user probably wants.
  Literal hint_for_surplus;
  /// Whether all that follows the first operand is an operand too, as for Go's flags.
  bool end_the_flags = false;
};

/// A row of the command table.
struct Command {
  /// The name is one word, or a group and a word: `job plan`.
  std::string_view name;
  Operands operands;
  std::string_view summary;
  /// A blank line parts paragraphs.
  std::string_view description;
  std::string_view example;
  std::vector<FlagGroup> flags;
  /// Gives the exit status, or throws Error.
  int (*run)(const Arguments&) = nullptr;
  int error_status = 1;
  /// The heading under which the help lists it. `all_commands` sets it.
  std::string_view task;
};

/// `words` follow the command's name. Gives nothing when they ask for help.
std::optional<Arguments> parse_arguments(const Command& command, std::span<const std::string_view> words);

}  // namespace inlay::cli
