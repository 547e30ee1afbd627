#pragma once
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/data.h"
#include "hcl/module.h"
#include "project/project.h"
#include "render/render.h"

namespace inlay::data::ansible {
class InventorySources;
struct InventoryReading;
}  // namespace inlay::data::ansible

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
  /// `chooses_hosts` says whether the command goes through the hosts, as `hosts` and `bundle make -all` do.
  bool chooses_hosts = false;
};

/// Merges the layers that apply to `host`, with `top` (a map, or null) above them all. Call it once for each host and
/// round. Files are read through `reader` and parsed once for the life of `runtime`; no value is evaluated.
/// `reading` is null if there is no inventory.
data::HostData load_data(const std::vector<data::Layer>& layers, const data::ansible::InventoryReading* reading,
                         const Value& top, const data::Host& host, render::Runtime& runtime, Reader& reader);

/// The stages, hosts and data layers that a command's flags and configuration name. Keep one for all rounds.
class Templating {
 public:
  /// `session` must outlive it.
  Templating(Session& session, DataOptions options);
  ~Templating();

  const DataOptions& options() const { return options_; }

  render::Runtime& runtime() { return runtime_; }
  /// Every `host` block, in order.
  const std::vector<data::Host>& hosts() const { return hosts_; }
  /// The host of that name: its block if it has one, with `-group` added and `-env` in place of its own.
  data::Host host(const std::string& name) const;
  /// The one that `-host` names. Without the flag it has no name.
  data::Host chosen_host() const;

  /// `may_read_inventory` is false if no host can have an inventory.
  bool may_read_inventory() const;
  /// Gives `host` with all the groups that its inventory puts it in; or as it is, if there is none or that is not read
  /// yet. Throws if a named host is neither in the inventory nor in a block.
  data::Host placed(data::Host host, Reader& reader);
  /// `this_machine` gives the host of this machine's name, or of that name without its domain if only that is known.
  data::Host this_machine(Reader& reader);
  /// Gives the hosts of the inventory and the blocks that one of Ansible's patterns chooses, each placed. It gives
  /// nothing while the inventory is not read. `@FILE` stands for the patterns on the lines of a file.
  std::optional<std::vector<data::Host>> hosts_matching(const std::string& pattern, Reader& reader);
  /// The host's `inlay_recipient`: a text, null, Pending or Unknown.
  Value recipient_of(const data::Host& host, Reader& reader);

  /// Call it once for each host and round. Throws if `-env` matches nothing.
  data::HostData load(const data::Host& host, Reader& reader);
  /// Says that something else matches `-env`, such as a `file` block.
  void accept_env() { env_is_accepted_ = true; }

  /// `render_file` gives what `inlay render` makes of `path`, where `-` is standard input: a text, Pending or Unknown.
  Value render_file(const std::string& path, Reader& reader);

 private:
  std::vector<data::Layer> inventory_layers(const data::Host& host, Reader& reader) const;
  /// Gives nothing if no inventory applies to the host of that name.
  std::optional<data::ansible::InventoryReading> read_inventory(const std::string& name, Reader& reader);
  void check_unrendered(const render::Input& input) const;

  const Session& session_;
  DataOptions options_;
  render::Runtime runtime_;
  std::vector<data::Host> hosts_;
  std::unordered_map<std::string_view, const data::Host*> hosts_by_name_;
  std::vector<data::Layer> layers_;
  std::unique_ptr<data::ansible::InventorySources> inventories_;
  Value given_variables_;
  Value standard_input_;
  bool env_is_accepted_ = false;
};

}  // namespace inlay::project
