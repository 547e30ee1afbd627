#pragma once
#include <optional>
#include <string>
#include <vector>

#include "data/data.h"
#include "data/stack.h"

/// This folder reads variables as Ansible does. This header has the files of variables, and `roles.h` the roles. For an
/// inventory, `inventory_sources.h` reads the files into the model of `inventory.h`, and `host_variables.h` gives each
/// host its variables from that and from `group_vars` and `host_vars`.
namespace inlay::data::ansible {

/// Runs a YAML, JSON or dotenv file through its pipe.
render::Payload run_variables_file(render::Renderer& renderer, const std::string& path, const Layer& layer = {});
/// The map in such a file. It gives nothing if it is Pending or Unknown.
std::optional<vars::Data> read_variables(Stack& stack, const std::string& path);

/// A file, or each file of a folder. One that holds no variables becomes a raw value.
void add_path(Stack& stack, const Layer& layer);

/// Which files a name of variables stands for.
enum class Naming {
  kRoleMain,  ///< `main.yml` hides a folder `main`, where for any other name it is the other way round.
  kLoose,     ///< A folder's files count with every ending that `-data` reads as YAML or JSON.
  kAnsible,   ///< They count with Ansible's endings, alone or before `.gpg` or `.age`. Those of `kSops` are left out.
  kSops,      ///< The files that the plugin `community.sops.sops` reads.
};

/// Gives the file of that name in `folder`, or the files in the folder of that name. It gives nothing if neither
/// exists.
std::optional<std::vector<std::string>> find_variables_files(const Folder& folder, const std::string& name,
                                                             Naming naming);

/// A folder that may hold `group_vars` and `host_vars`.
struct VariableFolder {
  std::string path;
  /// This is the one of those two that counts, or empty for both.
  std::string only;
};

/// Gives nothing unless `layer` is the path of a `group_vars` or `host_vars`, or of a folder that holds one.
std::optional<VariableFolder> variable_folder_of(const Layer& layer, Reader& reader);

}  // namespace inlay::data::ansible
