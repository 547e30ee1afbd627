#include "sources/table.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "sources/decrypt.h"

namespace inlay::sources {
namespace {

Value refuse_command(const call::Call& /*call*/) {
  throw Error({.summary = "this file may not run a command",
               .hint = "if you trust it, pass -allow-command, or set allow_command = true in inlay.hcl",
               .cause = Cause::kUnavailable});
}

std::vector<call::Function> rows(Commands commands) {
  std::vector<call::Function> functions;
  for (const Kind& kind : kinds()) {
    functions.push_back(kind.function);
    if (commands == Commands::kRefused && kind.function.name() == "command") functions.back().run = refuse_command;
  }
  return functions;
}

}  // namespace

/// Declares and calls the `NAME_kind` of a source's file, so that its row is all that the source needs here.
#define INLAY_SOURCE(name)     \
  [] {                         \
    extern Kind name##_kind(); \
    return name##_kind();      \
  }()

std::span<const Kind> kinds() {
  static const std::array table = {
      INLAY_SOURCE(vault),  //
      INLAY_SOURCE(vault_issue),
      INLAY_SOURCE(consul_key),
      INLAY_SOURCE(consul_tree),
      INLAY_SOURCE(consul_service),
      INLAY_SOURCE(nomad_var),
      INLAY_SOURCE(nomad_service),
      INLAY_SOURCE(kubernetes_secret),
      INLAY_SOURCE(command),
  };
  return table;
}

const Kind* find_kind(std::string_view name) {
  const auto found = std::ranges::find_if(kinds(), [&](const Kind& kind) { return kind.function.name() == name; });
  return found == kinds().end() ? nullptr : &*found;
}

call::Group source_functions(Commands commands) {
  static const std::array functions = {rows(Commands::kAllowed), rows(Commands::kRefused)};
  return {"Sources", functions.at(static_cast<size_t>(commands))};
}

void add_sources(resolve::Sources& sources, Services& services) {
  for (const Kind& kind : kinds()) {
    sources.add(std::string(kind.function.name()),
                [&services, &kind](const std::string& cluster) { return kind.open(services, cluster); });
  }
}

std::string describe(const Reference& reference) {
  if (reference.source == kDecryptText) return "decrypt(...)";  // Its path is the ciphertext.
  std::vector<std::string> options;
  for (const auto& [name, value] : reference.params) {
    const bool is_literal = reference.effect == Effect::kIssue || name == "partial" || name == "trim" ||
                            std::ranges::all_of(value, is_digit);
    options.push_back(is_literal ? fmt::format("{} = {}", name, value) : fmt::format("{} = \"{}\"", name, value));
  }
  if (reference.cluster != kDefaultCluster) options.push_back(fmt::format("cluster = \"{}\"", reference.cluster));
  if (reference.freshness == Freshness::kWatch) options.emplace_back("watch = true");
  return fmt::format("{0}({1}{2}{1}{3})", reference.source, reference.source == "command" ? "" : "\"", reference.path,
                     options.empty() ? "" : ", { " + join(options, ", ") + " }");
}

}  // namespace inlay::sources
