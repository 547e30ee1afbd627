#pragma once
#include <span>

#include "jinja/object.h"

/// An Unknown remembers which answer it stands for while only members are taken from it and `~` joins it, so that
/// `refs` can name the fields that a template uses and the known parts of a path.
namespace inlay::jinja {

Object with_recipe(const Value& unknown);
/// Opaque if `unknown` has none.
Value recipe_of(const Object& unknown);
/// What comes of any other use of a Pending or an Unknown.
Object without_recipe(const Object& unresolved);

/// Nothing unless `subject` has a recipe and `key` is a public text.
std::optional<Object> recipe_member(const Object& subject, const Object& key);
/// Nothing unless `joined`, which is what `parts` make together, is Unknown and each part is a text or an Unknown.
std::optional<Object> recipe_of_joined(const Object& joined, std::span<const Object> parts);

}  // namespace inlay::jinja
