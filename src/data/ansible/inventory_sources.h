#pragma once
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/ansible/inventory.h"
#include "data/data.h"

namespace inlay::data::ansible {

/// What one round makes of an inventory's sources.
struct InventoryReading {
  /// The inventory is null while `unresolved` is not.
  std::shared_ptr<const AnsibleInventory> inventory;
  /// This is Pending or Unknown if a source is, and otherwise null.
  Value unresolved;
  /// The folders whose `group_vars` and `host_vars` count, in order.
  std::vector<std::string> folders;
  /// The sources as Ansible names them: an absolute path, or a list of hosts.
  std::vector<std::string> sources;
  /// `is_resolved_by_ansible` says that each source is the output of `ansible-inventory --list`.
  bool is_resolved_by_ansible = false;
};

/// Reads inventories through a Reader, and parses each again only when one of its texts has changed.
class InventorySources {
 public:
  /// The hosts of `blocks` join every inventory. They and `runtime` must outlive this object.
  InventorySources(render::Runtime& runtime, std::span<const Host> blocks, std::function<void(const Diagnostic&)> warn)
      : runtime_(runtime), blocks_(blocks), warn_(std::move(warn)) {}

  /// Reads the files, folders, scripts and lists of hosts that `layers` name. The groups of `joining`, which may have
  /// no name or no groups, are added to those that the inventory gives it.
  InventoryReading read(std::span<const Layer> layers, const Host& joining, Reader& reader);

 private:
  struct SourceText {
    enum class Kind { kFile, kHostList, kListing, kOfHost };

    Kind kind;
    std::string path;
    Value text;
    /// For kOfHost, the host for which the script printed the text.
    std::string host;
  };

  struct Parsed {
    std::vector<SourceText> texts;
    std::shared_ptr<const AnsibleInventory> inventory;
    bool is_resolved_by_ansible = false;
  };

  void gather_folder(const Folder& folder, render::Renderer& renderer, std::vector<SourceText>& texts);
  void gather_file(const std::string& path, const Range& where, render::Renderer& renderer,
                   std::vector<SourceText>& texts);
  void gather_script(const std::string& path, const Range& where, render::Renderer& renderer,
                     std::vector<SourceText>& texts);
  vars::Data script_answer(const SourceText& answer);
  Parsed parse(std::vector<SourceText> texts, const Host& joining);

  render::Runtime& runtime_;
  std::span<const Host> blocks_;
  std::function<void(const Diagnostic&)> warn_;
  /// The bytes that were last read from each file that is not encrypted.
  std::map<std::string, Value> plain_files_;
  /// The inventories are kept by their sources, and by what joined them.
  std::map<std::string, Parsed> parsed_;
};

}  // namespace inlay::data::ansible
