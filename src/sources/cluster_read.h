#pragma once
#include <string>
#include <string_view>

#include "sources/service.h"
#include "value/unknown.h"

/// Helps to write `Kind::cluster_read`. The template's variable must stay empty while the Nomad client waits for the
/// source, and an answer that lacks the part must fail the task.
namespace inlay::sources {

/// Says that a Nomad template cannot ask for `hole`, and why.
[[noreturn]] void refuse_cluster_read(const Placeholder& hole, std::string why);
/// Throws if `hole` is a whole answer and no field of one.
void expect_field(const Placeholder& hole);

/// Gives `name` back, or refuses one that has any of `special` in it. A template's functions take options after those
/// characters, and have no escape for them.
std::string plain_name(const Placeholder& hole, const std::string& name, std::string_view special);
/// Gives `name` as a string constant, followed by `separator` and the value of `option` if the call has that option.
std::string quoted_with_option(const Placeholder& hole, const std::string& name, std::string_view separator,
                               const std::string& option);
/// The action that fails the task with `message`.
std::string fail_action(std::string_view message);

/// Reads a field of one instance with the template function `function`.
TemplateActions read_instance_field(const std::string& variable, const Placeholder& hole, std::string_view function);

}  // namespace inlay::sources
