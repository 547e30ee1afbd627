#pragma once
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/data.h"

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

/// One host's data while its layers are added, lowest first.
class Stack {
 public:
  /// `top` is laid on by `finish`, but templates among the layers see it too.
  Stack(const Host& host, Value top, render::Runtime& runtime, Reader& reader);

  const Host& host() const { return host_; }
  Reader& reader() const { return reader_; }
  render::Runtime& runtime() const { return runtime_; }

  /// Data whose keys are names in every template.
  void add(const Part& part, MergeDepth merge);
  /// Data that Salt's templates find under `pillar`.
  void add_pillar(const Part& part);
  void add_grains(const vars::Data& grains) { grains_.add(grains, MergeDepth::kDeep); }
  /// A name that Ansible or Salt would supply, and that is no part of the data.
  void supply(const std::string& name, const vars::Data& value);
  /// A folder that is added later is searched first.
  void search(const std::string& folder) { folders_.insert(folders_.begin(), folder); }
  void use_salt() { dialect_ = vars::Dialect::kSalt; }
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
  std::vector<vars::Member> salt_names(const vars::Data& pillar) const;

  const Host& host_;
  Value top_;
  render::Runtime& runtime_;
  Reader& reader_;
  Overlay data_;
  Overlay names_;
  Overlay grains_;
  std::vector<vars::Member> supplied_;
  std::vector<std::string> folders_;
  std::vector<Part> parts_;
  vars::Dialect dialect_ = vars::Dialect::kAnsible;
  Value unresolved_;
  bool knows_env_ = false;
};

vars::Member member(std::string_view name, vars::Data value);
vars::Data text_data(std::string_view text);
/// Nests `value` under each of `keys`, outermost first. Empty keys, `.` and `..` are left out.
vars::Data nested(const std::vector<std::string_view>& keys, vars::Data value);
/// A file's bytes under the parts of `name`: `ssh/key.gpg` gives `ssh:key.gpg`.
Part raw_part(const std::string& path, std::string_view name, const Value& bytes);

}  // namespace inlay::data
