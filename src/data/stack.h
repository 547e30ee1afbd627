#pragma once
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/data.h"
#include "jinja/surroundings.h"

namespace inlay::data {

enum class MergeDepth {
  kTopLevel,  ///< As Ansible: a key of the later layer replaces all that was under it.
  kDeep,      ///< As Salt: maps merge at every depth.
};

/// Maps laid one over another. Adding one costs no more than its own keys.
class Overlay {
 public:
  void add(const vars::Data& map, MergeDepth merge);
  vars::Data data() const;

 private:
  struct Slot {
    vars::Member member;
    /// `inner` is set once a second map has been merged into the member's.
    std::unique_ptr<Overlay> inner;
  };

  Slot* find(const vars::Data& key);

  std::vector<Slot> slots_;
  std::multimap<std::string, size_t> by_text_;
  Range where_;
};

/// What the templates of one role see above the other roles' variables.
struct RoleScope {
  /// The role's folder, with its links followed.
  std::string folder;
  /// Each list has maps, lowest first.
  std::vector<vars::Data> defaults;
  std::vector<vars::Data> variables;
  MergeDepth merge = MergeDepth::kTopLevel;
  bool hides_other_roles = false;
  std::vector<vars::Member> supplied;
  std::vector<std::string> folders;
  /// The refusal is set if the role's variables are not the same each time that it is applied.
  std::optional<Diagnostic> refusal;
};

/// One host's data while its layers are added, lowest first.
class Stack {
 public:
  enum class Giver { kOther, kRoleDefaults, kRoleVariables };

  /// `top` is laid on by `finish`, but templates among the layers see it too.
  Stack(const Host& host, Value top, render::Runtime& runtime, Reader& reader);

  const Host& host() const { return host_; }
  Reader& reader() const { return reader_; }
  render::Runtime& runtime() const { return runtime_; }

  /// Data whose keys are names in every template.
  void add(const Part& part, MergeDepth merge, Giver giver = Giver::kOther);
  /// This form takes parts that were merged among themselves first.
  void add(const vars::Data& merged, std::span<const Part> parts, MergeDepth merge, Giver giver = Giver::kOther);
  void add_role_scope(RoleScope scope) { recipe_->roles.push_back(std::move(scope)); }
  /// Data that Salt's templates find under `pillar`.
  void add_pillar(const Part& part);
  /// Takes the place of a pillar that needs a host. Reading what it might have given is then the error `refusal`.
  void leave_pillar_gap(Diagnostic refusal) { pillar_refusal_ = std::move(refusal); }
  void add_grains(const vars::Data& grains);
  bool has_grains() const { return has_grains_; }
  /// A name that Ansible or Salt would supply, and that is no part of the data.
  void supply(const std::string& name, const vars::Data& value);
  /// `presume` works as `supply`, but any layer's key of that name wins.
  void presume(const std::string& name, const vars::Data& value);
  jinja::Surroundings& surroundings() { return surroundings_; }
  /// A folder that is added later is searched first.
  void search(const std::string& folder) { folders_.insert(folders_.begin(), folder); }
  void use_salt() { dialect_ = vars::Dialect::kSalt; }
  bool uses_salt() const { return dialect_ == vars::Dialect::kSalt; }
  void note_env() { knows_env_ = true; }

  /// The map that `payload` holds, with null as an empty one. It gives nothing if it is Pending or Unknown, which is
  /// noted.
  std::optional<vars::Data> map_in(const render::Payload& payload, const std::string& name);
  /// This form takes a block's values.
  std::optional<vars::Data> map_in(const Value& values, const Range& where);
  /// Gives false for a Pending or Unknown value, and notes it, since all the data is then unresolved too.
  bool is_known(const Value& value);

  /// `variables` gives what a template would see if no more were added.
  render::Variables variables() const;
  /// `variables_for` gives the variables for a file that Ansible's rules read. Only a file that `path` shows to be a
  /// template gets the data so far.
  render::Variables variables_for(const std::string& path, std::string_view pipe) const;
  HostData finish() &&;

 private:
  /// All that makes the names, kept so that they can be put together again for one role.
  struct NameRecipe {
    struct Step {
      vars::Data map;
      MergeDepth merge;
      Giver giver;
    };

    std::optional<render::RoleVariables> of_role(const std::string& folder) const;
    Overlay layers_for(const RoleScope& role) const;

    std::vector<vars::Member> presumed;
    std::vector<Step> steps;
    std::vector<vars::Member> supplied;
    vars::Data top;
    std::vector<RoleScope> roles;
  };

  void add_data(const vars::Data& map, MergeDepth merge);
  std::optional<jinja::PillarGap> pillar_gap(const vars::Data& data) const;
  std::vector<vars::Member> salt_names(const vars::Data& pillar) const;

  const Host& host_;
  Value top_;
  render::Runtime& runtime_;
  Reader& reader_;
  Overlay data_;
  Overlay names_;
  Overlay grains_;
  bool has_grains_ = false;
  std::optional<Diagnostic> pillar_refusal_;
  /// The keys whose whole value was given after `leave_pillar_gap`.
  std::set<std::string> settled_keys_;
  std::shared_ptr<NameRecipe> recipe_ = std::make_shared<NameRecipe>();
  jinja::Surroundings surroundings_;
  std::vector<std::string> folders_;
  std::vector<Part> parts_;
  vars::Dialect dialect_ = vars::Dialect::kAnsible;
  Value unresolved_;
  bool knows_env_ = false;
};

/// The map that `payload` holds, with null as an empty one. `name` is what an error calls the file.
vars::Data required_map(const render::Payload& payload, const std::string& name);
/// This form takes a block's values, which are known.
vars::Data required_map(const Value& values, const Range& where);

/// Gives an absolute path with its links followed, as far as it exists.
std::string real_path(const std::string& path);

vars::Member member(std::string_view name, vars::Data value);
vars::Data text_data(std::string_view text);
/// Nests `value` under each of `keys`, outermost first. Empty keys, `.` and `..` are left out.
vars::Data nested(const std::vector<std::string_view>& keys, vars::Data value);
/// A file's bytes under the parts of `name`: `ssh/key.gpg` gives `ssh:key.gpg`.
Part raw_part(const std::string& path, std::string_view name, const Value& bytes);

}  // namespace inlay::data
