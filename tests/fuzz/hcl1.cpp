// The parts of an input: a Nomad agent's file, a second one that is merged over it, and a key to explain.
// The first is also read as the file of each tool that inlay stands in for.

#include "formats/hcl1/hcl1.h"

#include <fstream>

#include "cli/config_output.h"
#include "ct_config/ct_config.h"
#include "formats/json.h"
#include "fuzz/targets.h"
#include "hcl/hcl.h"
#include "layers/flatten.h"
#include "nomad_agent/nomad_agent.h"

namespace inlay::fuzz {
namespace {

layers::Layers agent_layers(const std::string& input) {
  if (part(input, 1).empty()) return nomad_agent::read_layers(make_source("input", part(input, 0)));
  std::ofstream("first.hcl") << part(input, 0);
  std::ofstream("second.hcl") << part(input, 1);
  return nomad_agent::read_layers(layers::Request{.paths = {"first.hcl", "second.hcl"}});
}

void show_and_flatten(layers::Layers& layers, const std::string& key) {
  nomad_agent::needed_flags(layers);
  may_refuse([&] { formats::to_json(layers::nested_value(*layers.root, layers::View::kIntended)); });
  may_refuse([&] {
    const auto explanations = key.empty() ? layers::explanations(*layers.root, layers::View::kNomad)
                                          : layers::explanations(*layers.root, key, layers::View::kNomad);
    cli::explanation_text(explanations, Disclosure::kHide);
  });
  const SourcePtr flat = make_source("flat", nomad_agent::flattened(layers));
  expect(may_refuse([&] { formats::hcl1::parse(flat); }), "a flattened configuration parses");
}

void convert(const std::string& text) {
  std::ofstream("tool.hcl") << text;
  for (const auto tool :
       {ct_config::Tool::kConsulTemplate, ct_config::Tool::kEnvconsul, ct_config::Tool::kVaultAgent}) {
    std::string converted;
    may_refuse([&] { converted = ct_config::convert({.tool = tool, .paths = {"tool.hcl"}, .is_to_run = false}).text; });
    expect(may_refuse([&] { hcl::parse_body(make_source("converted", converted)); }),
           "a converted configuration parses");
  }
}

}  // namespace

void read_hcl1(const std::string& input) {
  convert(part(input, 0));
  may_refuse([&] { formats::hcl1::parse_plain_json(make_source("input", part(input, 0))); });
  may_refuse([&] {
    layers::Layers layers = agent_layers(input);
    if (layers.is_readable()) may_refuse([&] { show_and_flatten(layers, part(input, 2)); });
    nomad_agent::check_differences(layers);
    nomad_agent::check_values(layers);
    for (const layers::Finding& finding : layers.printable_findings()) check_place(finding.diagnostic);
  });
}

}  // namespace inlay::fuzz
