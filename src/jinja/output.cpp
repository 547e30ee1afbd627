#include "jinja/output.h"

#include "jinja/data_objects.h"
#include "jinja/syntax.h"

namespace inlay::jinja {

void Output::write(std::string_view text, Mark mark) {
  release_lone_value();
  ++count_;
  text_.append(text, mark);
}

void Output::print(const Object& value, const Place& place) {
  if (dialect_ == Dialect::kAnsible && value.is_none()) return note_silence(value.mark());
  release_lone_value();
  // A whole secret is not copied, so that a variable that only names a `!vault` value is still `vault_encrypted`.
  const bool is_kept = value.is_text() ? value.overall_mark().secret() && !value.is_markup() : !value.is_undefined();
  if (++count_ == 1 && dialect_ == Dialect::kAnsible && is_kept) {
    // It may be printed later, and must then be as it is now.
    const bool may_change = (value.is_list() || value.is_dict()) && place.source != nullptr && place.source->mutates;
    lone_value_ = may_change ? stored_copy(value) : value;
    lone_place_ = place;
  } else {
    append(value, place);
  }
}

void Output::note_silence(Mark mark) {
  silences_ |= mark;
  if (!lone_value_) text_.append("", mark);
}

void Output::append(const Object& value, const Place& place) {
  if (value.is_text() || value.kind() == Object::Kind::kInteger) {
    text_.append_printed(value);
  } else {
    text_.append(printed(value, dialect_, place));
  }
}

void Output::release_lone_value() {
  if (lone_value_) append(std::exchange(lone_value_, {})->marked(silences_), lone_place_);
}

Object Output::finish() && {
  if (lone_value_) return lone_value_->marked(silences_);
  if (count_ == 0 && dialect_ == Dialect::kAnsible) return Object().marked(silences_);
  return std::move(text_).finish();
}

Object printed(const Object& value, Dialect dialect, const Place& place) {
  if (value.is_text()) return value;
  return guard(place, OnUndefined::kThrow, [&] {
    const Object object = look(value);
    if (dialect == Dialect::kSalt) return Object::text(str(object));
    return object.is_none() || object.is_omit() ? Object::view("") : Object::text(ansible_str(object));
  });
}

}  // namespace inlay::jinja
