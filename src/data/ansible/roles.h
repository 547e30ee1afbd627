#pragma once
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/data.h"
#include "data/stack.h"

namespace inlay::data::ansible {

/// The roles of a play, with all that they depend on.
class Roles {
 public:
  /// Reads the roles among `layers`. `playbook` is the playbook's folder.
  Roles(Stack& stack, std::span<const Layer* const> layers, std::string playbook);

  /// Adds every role's defaults, and tells the stack what each role's own templates see.
  void add_defaults();
  /// Adds `vars/main` of one role and of its dependencies, and then its `vars/ENV`.
  void add_variables(const Layer& layer);

 private:
  struct Node;
  using Nodes = std::vector<const Node*>;

  /// An entry of `dependencies`. Its `vars` and parameters hold only inside the role that it names.
  struct Dependency {
    const Node* role;
    vars::Data vars;
    vars::Data parameters;
    Range where;
  };

  struct Node {
    std::string name;
    std::string path;
    std::vector<Part> defaults;
    std::vector<Part> variables;
    std::vector<Part> of_env;
    std::vector<Dependency> dependencies;
    /// Each role that this one needs, at any depth, in the order in which Ansible first meets it.
    Nodes needed;
    /// The roles whose defaults, and whose variables, this one brings, lowest first. It is the last itself.
    Nodes default_order;
    Nodes variable_order;
  };

  /// How a play comes to apply a role.
  struct Route {
    /// The role that the play names.
    const Node* start;
    std::vector<const Dependency*> steps;
    /// This is a second dependency that applies the role with other parameters, if there is one.
    const Dependency* rival = nullptr;
  };

  std::vector<std::string> search_path(const std::string& beside) const;
  std::optional<std::string> find(const std::string& name, const std::string& beside) const;
  std::string name_of(const std::string& path) const;
  Node& open_named(const Layer& layer);
  Node& open(const std::string& name, const std::string& path, const Range& where);
  std::vector<Part> read(const std::optional<std::vector<std::string>>& files);
  void read_dependencies(Node& role);
  Dependency read_dependency(const vars::Data& entry, const Node& owner);
  void trace(const Node& role, const Route& route);
  RoleScope scope_of(const Node& role) const;

  Stack& stack_;
  std::string playbook_;
  /// The roles are kept by their real paths.
  std::map<std::string, Node> roles_;
  /// `open_` holds the roles whose dependencies are being read, outermost first.
  Nodes open_;
  std::vector<std::pair<const Layer*, Node*>> named_;
  std::map<const Node*, Route> routes_;
};

}  // namespace inlay::data::ansible
