#pragma once
#include <span>

#include "base/error.h"
#include "base/functional.h"
#include "jinja/object.h"

/// How marks, Pending and Undefined pass through filters and operators whose bodies never mention them.
///
/// `inlay::guard` takes the marks of whole arguments. Here arguments are lazy, and reading one in full could decrypt
/// values that nobody uses. So a body reads through `look`, and `guard` marks the result with all that was looked at.
namespace inlay::jinja {

struct Template;

/// A stretch of a template. The default names no place.
struct Place {
  const Template* source = nullptr;
  uint32_t begin = 0;
  uint32_t end = 0;

  Range range() const;
};

/// What stands for a name, key or item that is not there, until it is used.
struct Undefined final : Container {
  enum class Reason {
    kNoVariable,
    kNoMember,
    kNoElse,  ///< `a if false`. It reads as empty text.
    kGiven,   ///< `diagnostic` says why, such as a source's answer that it has no such thing.
  };

  void clear() override { owner = key = {}; }

  Reason reason = Reason::kGiven;
  Object key;
  Object owner;
  /// Its `notes` hold the chain of variables that it has come through.
  Diagnostic diagnostic;
};

Object undefined(Undefined::Reason reason, Object key = {}, Object owner = {});
Object undefined(Diagnostic diagnostic);
inline Undefined& as_undefined(const Object& object) { return *static_cast<Undefined*>(object.cell()); }

/// Says whether `object` stands for a source's answer that there is no such thing.
inline bool is_absence(const Object& object) {
  return object.is_undefined() && as_undefined(object).diagnostic.cause == Cause::kAbsent;
}

/// Unwinds a body that looked at Pending or Unknown, as far as its `guard`.
struct Unresolved {
  Object value;
};

/// Unwinds to the variable whose value is thereby undefined, or ends the render.
struct UndefinedUse {
  Object value;
};

/// Ends the round for a template, because what follows may depend on code that had to be skipped.
struct RoundOver {
  Object value;
};

/// An error that has left the template in which it arose, and holds no secret. Guards leave it alone.
struct TracedError {
  Error error;
};

/// The value with its own mark, for code that carries marks itself. It may be Undefined, Pending or Unknown.
inline Object force(const Slot& slot) {
  const Object& object = slot.unobserved();
  if (object.kind() != Object::Kind::kLazy) return object;
  return static_cast<Lazy*>(object.cell())->value().marked(object.overall_mark());
}

inline void observe(Mark mark) { meter.observed |= mark; }

/// Throws for Undefined, Pending and Unknown, but gives the empty text that `a if false` reads as.
Object usable(const Object& object);

/// The content of a slot, for a body under `guard`.
inline Object look(const Slot& slot) {
  spend(1);
  Object object = force(slot);
  observe(object.mark());
  return object.kind() < Object::Kind::kUndefined ? object : usable(object);
}

/// `look_if_defined` works as `look`, but it may give Undefined.
Object look_if_defined(const Slot& slot);
/// `look_at_all` works as `look` on each. All that they lack is asked for in the same round.
std::vector<Object> look_at_all(std::span<const Slot> slots);
/// Runs `read`, which looks at all of `object`. If that meets Pending, the rest is asked for in the same round.
void reading_all_of(const Object& object, FunctionRef<void()> read);

/// A filter, test or method of an undefined value is undefined for Ansible; an operator on one is an error.
enum class OnUndefined { kPassOn, kThrow };

/// The one wrapper around every filter, test, method and operator. It marks the result, passes Pending and Unknown on,
/// gives errors their place, and withholds what they say of secrets.
Object guard(const Place& place, OnUndefined on_undefined, FunctionRef<Slot()> body);

/// Concatenation: the one operation that keeps track of which bytes are secret. It observes nothing.
class Concatenation {
 public:
  void append(std::string_view bytes, Mark mark = {});
  /// Takes a text, Pending or Unknown.
  void append(const Object& text);
  /// `append_printed` appends any value as Python's `str` prints it.
  void append_printed(const Slot& slot);

  Object finish() &&;

 private:
  void append_marked(const Object& text);

  std::string bytes_;
  std::vector<Run> runs_;
  std::optional<Object> unresolved_;
};

/// `from_value` converts a value with its marks. The result is never a template.
Object from_value(const Value& value);
/// `to_value` converts a value at every depth, with its marks. It observes nothing.
Value to_value(const Slot& slot);

// An Unknown remembers which answer it stands for while only members are taken from it and `~` joins it, so that
// `refs` can name the fields that a template uses and the known parts of a path.

Object unknown_object(const Value& unknown);
/// The result of `unknown_value` is opaque if `unknown` has none.
Value unknown_value(const Object& unknown);
/// `made_opaque` drops the pieces of an Unknown, as any other use of it does.
Object made_opaque(const Object& unresolved);

/// `member_of_unknown` gives nothing unless `subject` still has its pieces and `key` is a public text.
std::optional<Object> member_of_unknown(const Object& subject, const Object& key);
/// `concatenated` is the operator `~`. Among texts, an Unknown keeps its pieces.
Object concatenated(std::span<const Object> parts);

}  // namespace inlay::jinja
