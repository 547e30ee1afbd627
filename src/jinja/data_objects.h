#pragma once
#include "jinja/object.h"
#include "vars/document.h"

/// Turns variables as they were written into the objects that a template works on.
namespace inlay::jinja {

using vars::Datum;

/// A fresh object for `datum`, with Lazy cells for what is deferred. `name` is what errors call it. With no
/// interpreter, nothing is deferred and the object does not point into the document.
Object to_object(const Datum& datum, Interpreter* interpreter, std::string_view name = {});
/// `to_object`, put off until it is looked at.
Slot deferred(const Datum& datum, Interpreter& interpreter, std::string_view name);
/// `ciphertext_of` gives what a `!vault` value, or another armored one, was written as. It opens nothing, and so needs
/// no key.
std::optional<std::string_view> ciphertext_of(const Slot& slot);

/// A copy of a template's result that shares no collection with it.
Object stored_copy(const Object& result);

}  // namespace inlay::jinja
