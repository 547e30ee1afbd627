#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "value/reader.h"
#include "vars/vars.h"

/// What Ansible or Salt would know beside a template's own variables. `data` supplies it.
namespace inlay::jinja {

/// The hosts of an inventory, for `hostvars`. A host's files are read, and decrypted, only when an answer needs them.
class InventoryView {
 public:
  struct Answer {
    /// The datum lives as long as the view, and is null if there is no such variable.
    const vars::Datum* datum = nullptr;
    /// This is Pending or Unknown if a file that the answer needs is, and otherwise null.
    Value unresolved;
  };

  virtual ~InventoryView() = default;

  /// A host's number is its position here.
  virtual std::vector<std::string_view> host_names() const = 0;
  /// `find_host` also knows `localhost`, which Ansible has whether or not it is listed.
  virtual std::optional<size_t> find_host(std::string_view name) const = 0;
  virtual std::vector<std::string_view> hosts_matching(std::string_view pattern) const = 0;

  virtual Answer variable(size_t host, std::string_view name) = 0;
  /// `variables` gives the map of them all.
  virtual Answer variables(size_t host) = 0;
};

/// What `ansible.cfg` says of templates.
struct TemplateSettings {
  /// The pattern of `ansible_managed`.
  std::string managed = "Ansible managed";
  bool has_do = false;
  bool has_loop_controls = false;
};

/// Stands for a pillar that gave nothing because no host is named. It might have given or replaced any key of the data.
struct PillarGap {
  /// `settled` is the map of the keys that a higher layer sets, which no pillar could change.
  vars::Data settled;
  /// This is the error for reading any other key, or the data as a whole.
  Diagnostic refusal;
};

struct Surroundings {
  /// `settings` is called only for Ansible's dialect, so that no other template depends on `ansible.cfg`. It may be
  /// null.
  const TemplateSettings& (*settings)() = nullptr;
  /// `inventory` is unset when there is none.
  std::function<std::unique_ptr<InventoryView>(Reader&)> inventory;
  /// `has_unread_inventory` says that there is an inventory which this run does not read.
  bool has_unread_inventory = false;
  /// `is_ungathered_fact` says whether a play would have a fact of that name, which nobody gave. It may be null.
  bool (*is_ungathered_fact)(std::string_view name) = nullptr;
  /// The folders that `salt://` stands for, in the order in which they are searched.
  std::vector<std::string> file_roots;
  /// `lacks_grains` says that nobody gave the host's grains, so that a missing one may only be unknown.
  bool lacks_grains = false;
  /// If there is a gap, `pillar` is not among the variables.
  std::optional<PillarGap> pillar_gap;
};

}  // namespace inlay::jinja
