#pragma once
#include <string>
#include <vector>

#include "data/data.h"
#include "hcl/module.h"
#include "project/project.h"
#include "render/render.h"

namespace inlay::project {

/// What the command line says of data and pipes.
struct DataOptions {
  /// These layers lie over those of the configuration.
  std::vector<data::Layer> layers;
  /// `-var` and `-var-file`, which need no declaration here.
  hcl::VariableInputs variables;
  std::optional<std::string> host;
  std::vector<std::string> groups;
  std::optional<std::string> env;
  std::optional<std::string> pipe;
  /// `writes_a_file` says whether the result replaces a file, in place of being printed.
  bool writes_a_file = false;
};

/// Merges the layers that apply to `host`, with `top` (a map, or null) above them all. Call it once for each host and
/// round. Files are read through `reader` and parsed once for the life of `runtime`; no value is evaluated.
data::HostData load_data(const std::vector<data::Layer>& layers, const Value& top, const data::Host& host,
                         render::Runtime& runtime, Reader& reader);

/// The stages, hosts and data layers that a command's flags and configuration name. Keep one for all rounds.
class Templating {
 public:
  /// `session` must outlive it.
  Templating(Session& session, DataOptions options);

  const DataOptions& options() const { return options_; }

  render::Runtime& runtime() { return runtime_; }
  /// Every `host` block, in order.
  const std::vector<data::Host>& hosts() const { return hosts_; }
  /// The host of that name: its block if it has one, with `-group` added and `-env` in place of its own.
  data::Host host(const std::string& name) const;
  /// The one that `-host` names. Without the flag it has no name.
  data::Host chosen_host() const;

  /// Call it once for each host and round. Throws if `-env` matches nothing.
  data::HostData load(const data::Host& host, Reader& reader);
  /// Says that something else matches `-env`, such as a `file` block.
  void accept_env() { env_is_accepted_ = true; }

  /// `render_file` gives what `inlay render` makes of `path`, where `-` is standard input: a text, Pending or Unknown.
  Value render_file(const std::string& path, Reader& reader);

 private:
  void check_unrendered(const render::Input& input) const;

  const Session& session_;
  DataOptions options_;
  render::Runtime runtime_;
  std::vector<data::Host> hosts_;
  std::vector<data::Layer> layers_;
  Value given_variables_;
  Value standard_input_;
  bool env_is_accepted_ = false;
};

}  // namespace inlay::project
