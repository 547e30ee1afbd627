#pragma once
#include <string>
#include <vector>

#include "base/error.h"
#include "base/functional.h"
#include "value/reference.h"
#include "value/value.h"

namespace inlay {

/// Which form of a source's answer a call takes. One fetch of a reference serves both.
enum class AnswerView {
  kPlain,  ///< What inlay's own function gives, such as the fields of a secret.
  kRaw,    ///< The server's reply. The file of each kind of source says what that holds.
};

/// The call that asks for a reference.
struct Site {
  Range where;
  /// This mark is secret when an argument was, and then the reference itself may not be shown.
  Mark arguments;
  AnswerView view = AnswerView::kPlain;

  /// `is_secret` says whether the reference may not be shown, since an argument is secret or the call stands in a
  /// decrypted file.
  bool is_secret() const { return arguments.secret() || (where && where.file->secret()); }
};

/// An evaluator's only view of the outside world.
class Reader {
 public:
  virtual ~Reader() = default;

  /// `read` never blocks. It gives Pending until `reference` is fetched, then the same unmarked answer, or the same
  /// Error, for the rest of the run. Gives an Unknown for what this run does not read.
  virtual Value read(const Reference& reference, const Site& site) = 0;

  /// Takes a failure that nothing may catch and gives Pending, so that the round goes on and finds the others.
  virtual Value fail(const Error& error) = 0;

  /// The bytes of a file as the run first saw them.
  virtual Value file(const std::string& path) = 0;

  /// `once` gives what `make` first gave under `key`. It keeps the clock and random values the same in every round.
  virtual Value once(const std::string& key, FunctionRef<Value()> make) = 0;

  /// `explores` gives true for a reader that lists references and reads none. Evaluators then enter every branch and
  /// loop body that an Unknown decides, and drop the errors that they meet there.
  virtual bool explores() const { return false; }

  /// Tells of a call to a source that could not be made, because an argument is or holds an Unknown.
  virtual void note_dependent(std::string_view /*function*/, std::span<const Value> /*arguments*/,
                              const Site& /*site*/) {}
};

/// Who deals with a source's answer that there is no such thing.
enum class Absence {
  kReported,  ///< The reader, along with the run's other failures.
  kThrown,    ///< An enclosing `try`, `can` or `default`.
};

/// What a call needs to know of the evaluation around it.
struct Context {
  Reader* reader;
  /// `folder` says where relative paths start; empty for the working directory.
  std::string folder;
  Absence absence = Absence::kReported;
  /// The turn of each enclosing loop. With the call site it is the identity of a random value.
  std::vector<size_t> loop_path;
};

}  // namespace inlay
