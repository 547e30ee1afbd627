#pragma once
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/session.h"
#include "data/layers.h"
#include "render/renderer.h"

namespace inlay::cli {

/// `-data`, `-role`, `-pillar`, `-grains`, and `-host`, `-group` and `-env`, which choose among them.
FlagGroup data_flags();
/// `-pipe`.
FlagGroup pipe_flags();

/// The stages, hosts and data layers that a command's flags and configuration name. Keep one for all rounds.
class Templating {
 public:
  /// `arguments` and `session` must outlive it.
  Templating(const Arguments& arguments, Session& session);

  render::Workbench& workbench() { return workbench_; }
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

  /// What `inlay render` makes of `path`, where `-` is standard input: a text, Pending or Unknown.
  Value render_file(const std::string& path, Reader& reader);

 private:
  const Arguments& arguments_;
  render::Workbench workbench_;
  std::vector<data::Host> hosts_;
  std::vector<data::Layer> layers_;
  Value given_variables_;
  Value standard_input_;
  bool env_is_accepted_ = false;
};

}  // namespace inlay::cli
