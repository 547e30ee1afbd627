#pragma once
#include <optional>
#include <string>
#include <vector>

#include "call/call.h"
#include "hcl/module.h"
#include "job/tree.h"
#include "value/reader.h"
#include "value/text.h"

/// This folder deploys Nomad jobs without their secrets in them. A `JobFile` evaluates to a static tree (`tree.h`),
/// `rewrite.h` moves the secrets into templates and Nomad Variables, `submit.h` plans or registers the result, and
/// `follow.h` follows its deployment.
namespace inlay::job {

/// `is_job` says whether a line of `source` opens a `job` block.
bool is_job(const SourcePtr& source);
/// This form says whether JSON that nobody named as a job is one, in the API's form or in HCL's.
bool is_job(const Value& json);

/// A job with its variables set. One in JSON is read only to be looked into, since it goes to Nomad as it is.
class JobFile {
 public:
  JobFile(const SourcePtr& source, const hcl::VariableInputs& inputs);
  JobFile(const JobFile&) = delete;
  JobFile& operator=(const JobFile&) = delete;

  const hcl::Body& body() const { return body_; }
  /// The object `var`.
  const Value& variables() const { return module_.variables(); }

  /// `evaluate` runs one round. It refuses no Pending or Unknown: they stay in the tree.
  StaticJob evaluate(const call::Library& library, Reader& reader) const;
  /// `evaluate_marking_credentials` works as `evaluate`, with `mark` on the strings in variables that are named as
  /// credentials. Literal locals of such names are added to the job, marked too. It gives nothing if there are none.
  std::optional<StaticJob> evaluate_marking_credentials(Mark mark, const call::Library& library, Reader& reader) const;
  /// `evaluate_identity` works as `evaluate`, for no more than `identity_of` needs.
  JobBlock evaluate_identity(const call::Library& library, Reader& reader) const;

 private:
  hcl::Body body_;
  const hcl::Block& job_;
  hcl::Module module_;
};

/// A key of a job in JSON, in lower case and without underscores. Go matches keys in any letter case, and HCL's JSON
/// syntax parts their words.
std::string json_key(std::string_view key);
/// The member whose `json_key` is `key`, or null.
const Value& json_member(const Value& object, std::string_view key);

/// Gives a job in JSON, of either form, as if it were written in HCL's native syntax. It has the blocks that lead to
/// tasks, and those of a task that bring it values. All else becomes attributes.
hcl::Body body_of_json(const SourcePtr& source);

/// A job in JSON, which goes to Nomad as it is.
struct JsonJob {
  /// The job as Nomad's API takes it. It is null when the file is in HCL's JSON syntax, which Nomad has to parse first.
  Value api_job;
  Identity identity;

  /// `read` gives nothing when `source` is not JSON.
  static std::optional<JsonJob> read(const SourcePtr& source);
};

/// Static HCL, which Nomad parses to the job that the tree stands for. Every value is known.
std::string print(const JobBlock& job, Disclosure secrets);

/// `origin_of_line` says where the user wrote what stands on a line, counted from 1, of the job as printed with its
/// secrets.
Range origin_of_line(const JobBlock& job, size_t line);

}  // namespace inlay::job
