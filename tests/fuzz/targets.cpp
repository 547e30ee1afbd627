#include "fuzz/targets.h"

#include <algorithm>
#include <stdexcept>

#include "base/strings.h"

namespace inlay::fuzz {

std::span<const Target> targets() {
  static constexpr Target kTargets[] = {
      {"age", read_age},           {"ansible-vault", read_ansible_vault},
      {"bundle", read_bundle},     {"gotpl", read_gotpl},
      {"hcl1", read_hcl1},         {"hcl2", read_hcl2},
      {"jinja", read_jinja},       {"sops", read_sops},
      {"state", read_state},       {"inventory", read_inventory},
      {"jmespath", read_jmespath},
  };
  return kTargets;
}

std::string part(std::string_view input, size_t index) {
  const std::vector<std::string_view> parts = split(input, "\f");
  return std::string(index < parts.size() ? parts[index] : "");
}

void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(fmt::format("a broken promise: {}", promise));
}

void check_place(const Diagnostic& diagnostic) {
  const Range& where = diagnostic.where;
  if (!where) return;
  expect(where.begin <= where.end && where.end <= where.file->text().size(), "an error's place lies inside its file");
  where.file->line(where.file->position(where.begin).line);
}

void check_timeout(std::chrono::milliseconds timeout) {
  expect(timeout.count() > 0 && timeout.count() < std::chrono::milliseconds(std::chrono::years(200)).count(),
         "a timeout gives a deadline");
}

bool may_refuse(FunctionRef<void()> step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    std::ranges::for_each(error.diagnostics(), check_place);
    return false;
  }
}

}  // namespace inlay::fuzz
