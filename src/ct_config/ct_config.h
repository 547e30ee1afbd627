#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "call/call.h"
#include "gotpl/scanner.h"
#include "layers/layers.h"

/// Reads the flags and configuration files of consul-template, envconsul and Vault Agent, and turns them into an
/// `inlay.hcl`. `convert` is the way in. `keys.h` lists what the tools take, `settings.h` merges it as they do, and
/// each of the other files writes one kind of block.
namespace inlay::ct_config {

enum class Tool { kConsulTemplate, kEnvconsul, kVaultAgent };

/// Gives the name of inlay's command for the tool, such as `vault-agent`.
std::string_view name_of(Tool tool);

/// A flag of one of the tools.
struct ToolFlag {
  enum class Effect { kSetsKey, kNone, kRefused };

  std::string name;
  /// What the help calls its value. It is empty for a switch.
  std::string_view value;
  /// The dotted keys that it sets, joined by spaces.
  std::string keys;
  Effect effect = Effect::kSetsKey;
};

const std::vector<ToolFlag>& flags_of(Tool tool);

/// One command line of a tool.
struct ToolRun {
  struct Given {
    std::string_view flag;
    std::string value;
  };

  Tool tool;
  /// The files and folders of `-config`, lowest first.
  std::vector<std::string> paths;
  /// Flags that are not in `flags_of` are passed over.
  std::vector<Given> flags;
  /// The words after envconsul's flags.
  std::vector<std::string> program;
  bool once = false;
  /// Under `-dry`, a template needs no destination.
  bool dry = false;
  /// This is false for `config convert`, where the environment does not count and a program may be named later.
  bool is_to_run = true;
};

/// A template or a sink, for the checks that come before the first read.
struct ToolFile {
  Range where;
  /// A template has one of these two.
  std::string source;
  std::string contents;
  gotpl::Delimiters delimiters;
  /// The destination is empty for a variable.
  std::string destination;
  bool has_mode = false;
  /// Whether a mistake in the template stops the tool.
  bool is_fatal = true;

  bool is_sink() const { return source.empty() && contents.empty(); }
};

/// Under `-dry`, the path of a template with no destination begins with this.
inline constexpr std::string_view kNoDestination = "/dev/null/";

struct Conversion {
  /// The text of the `inlay.hcl`, which holds no credential.
  std::string text;
  /// What goes on top of the text: credentials, and the settings of servers that flags and variables gave.
  std::vector<layers::FlagValue> overrides;
  std::vector<Diagnostic> warnings;
  std::vector<ToolFile> files;
  bool has_program = false;
  /// Whether the run ends once the files are in place, or with its program.
  bool once = false;
};

/// Throws one Error that names every key which is unknown or not served. It contacts nothing.
Conversion convert(const ToolRun& run);

/// Throws for each template that does not parse, unless the tool would go on without it.
void check_templates(std::span<const ToolFile> files);
/// Throws for each file that would bring a secret to an existing file which everyone may read.
void check_destinations(std::span<const ToolFile> files);

/// The functions that the `inlay.hcl` of an envconsul configuration calls.
call::Group envconsul_functions();

}  // namespace inlay::ct_config
