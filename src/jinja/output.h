#pragma once
#include "jinja/guard.h"
#include "vars/vars.h"

namespace inlay::jinja {

using vars::Dialect;

/// Takes what a template, a macro or a captured block prints. For Ansible, a lone printed value keeps its type, and
/// nothing at all is None.
class Output {
 public:
  explicit Output(Dialect dialect) : dialect_(dialect) {}

  void write(std::string_view text, Mark mark);
  void print(const Object& value, const Place& place);
  /// Records that something with this mark chose to print nothing here.
  void note_silence(Mark mark);
  /// Gives the number of values and texts that the output has taken.
  size_t count() const { return count_; }

  Object finish() &&;

  /// `muted` is set while a template that extends another runs: only its blocks print.
  bool muted = false;

 private:
  void append(const Object& value, const Place& place);
  void release_lone_value();

  Dialect dialect_;
  Concatenation text_;
  size_t count_ = 0;
  std::optional<Object> lone_value_;
  Place lone_place_;
  Mark silences_;
};

/// The text that `{{ value }}` gives; or Pending or Unknown.
Object printed(const Object& value, Dialect dialect, const Place& place);

}  // namespace inlay::jinja
