#pragma once
#include <map>
#include <string>

#include "gotpl/scanner.h"
#include "job/findings.h"
#include "job/pieces.h"
#include "job/template_writer.h"

namespace inlay::job {

/// The variables that left a task's `env` for a template, where other templates no longer see them.
using MovedVariables = std::map<std::string, Pieces, std::less<>>;

/// The `data` of a template block of the user's.
struct UserTemplate {
  enum class Output { kFile, kEnvironment };

  Pieces data;
  gotpl::Delimiters delimiters;
  Output output;
  Range where;
};

/// Writes the template so that its data arrives byte for byte, and its `env` calls still see the moved variables.
void splice(const UserTemplate& source, const MovedVariables& moved, TemplateWriter& writer, Findings& findings);

}  // namespace inlay::job
