#pragma once
#include "jinja/builtin.h"
#include "value/reader.h"

/// What the files of lookups share.
namespace inlay::jinja {

/// Gives each term its own guard, so that all are asked for in one round and one secret does not mark the others.
Slot for_each_term(const Call& call, FunctionRef<Slot(const Object&)> answer);
/// Moves the `name=value` words of a term into `options`, and gives its other words.
std::string take_inline_options(std::string_view term, Table& options);

/// Calls a function of the library, with arguments that carry the marks of all that was looked at.
Slot call_source(const Call& call, std::string_view name, Arguments arguments, AnswerView view = AnswerView::kPlain);
/// The text of the file that a lookup finds under `name`, decrypted.
Object content_of(const Call& call, const Object& name);
Slot secret_text(const Call& call, std::string_view text);
/// A named argument as Ansible's plugins read a boolean: `yes` and `no` count.
bool option_is_on(const Table& options, std::string_view name, bool fallback = false);

}  // namespace inlay::jinja
