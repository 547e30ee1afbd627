#pragma once
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace inlay::render {

struct Payload;
struct StageCall;

/// What flows from one stage to the next.
enum class Form {
  kText,  ///< Any bytes.
  kData,
  kEither,  ///< A stage that takes either gives what it took.
};

/// A user's own stage: a program from standard input to standard output.
struct Program {
  std::string name;
  std::vector<std::string> command;
  /// This is the program's working directory, or empty for ours.
  std::string folder;
  std::chrono::milliseconds timeout{};
  /// `secrecy` says whether its output is secret even when its input is not.
  Secrecy secrecy = Secrecy::kPublic;
  Range where;
};

/// A row of the table of stages.
struct Stage {
  enum class Kind {
    kParser,  ///< It reads a language, so a wholly encrypted file is opened for it.
    kCipher,
    kFilter,  ///< It gets the bytes as they are.
  };

  std::string_view name;
  Kind kind;
  Form takes;
  Form gives;
  /// The endings of file names that call for it, joined by spaces.
  std::string_view endings;
  Payload (*run)(const StageCall&, Payload);
  const Program* program = nullptr;
};

/// Stages of which each takes what the one before gives.
using Pipe = std::vector<Stage>;

/// inlay's stages and the user's, and the three ways to choose among them.
class Stages {
 public:
  /// Throws for a program that has the name of one of inlay's stages.
  explicit Stages(std::vector<Program> programs);
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;

  /// `gpg | jinja`. Throws for an unknown stage or a wrong order.
  Pipe parse(std::string_view text, const Range& where = {}) const;
  /// The pipe of a `#!a|b` first line. It gives nothing for any other line, such as `#!/bin/sh` or `#!ipxe`.
  std::optional<Pipe> of_first_line(std::string_view text, const Range& where) const;
  /// `of_name` chooses a pipe by the name's endings, from the outside in.
  Pipe of_name(std::string_view name) const;

  const Stage* find(std::string_view name) const;

 private:
  std::vector<Program> programs_;
  std::vector<Stage> all_;
};

/// `a.conf` for `a.conf.j2.gpg`.
std::string_view without_pipe_endings(std::string_view name);

/// `names_foreign_template` says whether the name says that the file is a template in a language that inlay does not
/// run, as `a.erb.age` does. `a.erb.j2` is Jinja that gives such a template.
bool names_foreign_template(std::string_view name);

/// The last ending of a file's name in lower case, with its dot. The result is empty if it has none.
std::string ending_of(std::string_view name);

}  // namespace inlay::render
