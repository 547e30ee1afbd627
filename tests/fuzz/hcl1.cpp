// The parts of an input: a Nomad agent's file, a second one that is merged over it, and a key to explain.

#include "config/hcl1.h"

#include <fstream>

#include "cli/config_output.h"
#include "config/flatten.h"
#include "config/nomad.h"
#include "formats/json.h"
#include "fuzz/targets.h"

namespace inlay::fuzz {
namespace {

config::Layers agent_layers(const std::string& input) {
  if (part(input, 1).empty()) return config::read_nomad_layers(make_source("input", part(input, 0)));
  std::ofstream("first.hcl") << part(input, 0);
  std::ofstream("second.hcl") << part(input, 1);
  return config::read_nomad_layers(config::Request{.paths = {"first.hcl", "second.hcl"}});
}

void show_and_flatten(config::Layers& layers, const std::string& key) {
  config::needed_nomad_flags(layers);
  may_refuse([&] { formats::to_json(config::nested_value(*layers.root, config::View::kIntended)); });
  may_refuse([&] {
    const auto accounts = key.empty() ? config::accounts(*layers.root, config::View::kNomad)
                                      : config::accounts(*layers.root, key, config::View::kNomad);
    cli::explanation_text(accounts, cli::Secrets::kHidden);
  });
  const SourcePtr flat = make_source("flat", config::flatten_nomad(layers));
  expect(may_refuse([&] { config::hcl1::parse(flat); }), "a flattened configuration parses");
}

}  // namespace

void read_hcl1(const std::string& input) {
  may_refuse([&] { config::hcl1::parse_plain_json(make_source("input", part(input, 0))); });
  may_refuse([&] {
    config::Layers layers = agent_layers(input);
    if (layers.is_readable()) may_refuse([&] { show_and_flatten(layers, part(input, 2)); });
    config::check_nomad_differences(layers);
    config::check_nomad_values(layers);
    for (const config::Finding& finding : layers.printable_findings()) check_place(finding.diagnostic);
  });
}

}  // namespace inlay::fuzz
