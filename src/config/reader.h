#pragma once
#include "config/config.h"
#include "hcl/module.h"
#include "hcl/syntax.h"
#include "layers/layers.h"
#include "sources/sources.h"

namespace inlay::config {

/// inlay's own configuration as it was read.
struct InlayLayers : Layers {
  /// What the expressions that wait until they are needed refer to.
  struct Program {
    /// There is one body for each file.
    std::vector<hcl::Body> bodies;
    hcl::Module module;
  };

  std::shared_ptr<const Program> program;
};

/// The keys of `inlay.hcl`.
const Key& inlay_schema();
/// The part of the schema that the services' rows make.
std::vector<Row> service_rows();

/// Parses HCL2's JSON syntax, in which the schema tells blocks from attributes, a string is a template and a `"//"` key
/// is a comment.
hcl::Body parse_json_body(const SourcePtr& source, const Key& schema);

/// Lays the default addresses, and then the environment, under the files. They configure the cluster named `default`.
void add_service_environment(Node& root);
/// Reports what resolving each cluster's settings would throw for, as far as that is known without reading a source.
void check_services(Layers& layers);
/// Gives the blocks of a service. Their settings are resolved through `sources`. Both arguments must outlive them.
sources::Services::Blocks cluster_blocks(const Configuration& configuration, const sources::Service& service,
                                         resolve::Sources& sources);

/// Reads inlay's own layers and contacts nothing. What is wrong with them is in the result's findings.
InlayLayers read_inlay_layers(const Request& request, const call::Library& functions);

/// Writes one file that holds what the files and flags set. What it cannot say becomes a warning in `layers`.
std::string flatten_inlay(InlayLayers& layers);

}  // namespace inlay::config
