#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "hcl/syntax.h"
#include "value/value.h"

/// A job with every expression evaluated and every `dynamic` block expanded. It points into the JobFile that made it.
namespace inlay::job {

struct JobAttribute {
  std::string_view name;
  Value value;
  /// `source` is null for one that inlay added.
  const hcl::Expr* source = nullptr;

  Range where() const { return source != nullptr ? source->where : Range{}; }
};

struct JobBlock {
  std::string_view type;
  std::vector<Value> labels;
  std::vector<JobAttribute> attributes;
  std::vector<JobBlock> blocks;
  /// `source` is null for one that inlay added.
  const hcl::Block* source = nullptr;

  Range where() const { return source != nullptr ? source->where : Range{}; }
  /// Its one label; empty when that is not known.
  std::string name() const;
  /// The first block of a type, or null.
  const JobBlock* find(std::string_view block_type) const;
  /// An attribute, or null.
  const JobAttribute* attribute_named(std::string_view attribute) const;
  /// An attribute as a string; `otherwise` when it is absent, empty, not known or no scalar.
  std::string text(std::string_view attribute, std::string_view otherwise = {}) const;
  /// Replaces an attribute, or adds it ahead of a template's `data`.
  void set(std::string_view attribute, Value value);
};

struct StaticJob {
  JobBlock root;
  /// The `for_each` collections that are secret or unknown, and so make the number of blocks so.
  std::vector<JobAttribute> hidden_collections;
  /// All that the job's file holds, its variables and locals too.
  const hcl::Body* file = nullptr;
};

/// What names a job in a cluster. Where the job leaves the namespace or the region empty, the client's setting holds.
struct Identity {
  std::string id;
  std::string name_space;
  std::string region;
};

Identity identity_of(const JobBlock& job);

/// The blocks of a job or group that its tasks take over when they have none of their own. Each may be null.
struct Inherited {
  const JobBlock* vault = nullptr;
  const JobBlock* consul = nullptr;

  /// `within` gives a copy with the blocks of `inner` in place of these.
  Inherited within(const JobBlock& inner) const;
};

/// A task with the blocks around it. One that stands directly in the job is its own group.
struct Task {
  const JobBlock& job;
  const JobBlock& group;
  JobBlock& block;
  Inherited inherited;

  /// The Nomad Variable that this task, and no other, reads with no policy.
  std::string variable_path() const;
};

std::vector<Task> tasks_of(JobBlock& job);

/// `is_free_form` says whether Nomad takes a block's contents without a schema, so that their syntax decides their
/// shape.
inline bool is_free_form(std::string_view block_type) { return block_type == "config" || block_type == "policy"; }

inline bool is_scalar(const Value& value) { return value.is_text() || value.is_number() || value.is_bool(); }

}  // namespace inlay::job
