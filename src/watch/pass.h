#pragma once
#include <memory>
#include <set>
#include <string>

#include "files/project.h"
#include "resolve/resolver.h"

namespace inlay::watch {

class Answers;
class LocalFiles;

/// What has changed in the world.
struct Changes {
  std::set<Reference> references;
  std::set<std::string> paths;

  bool empty() const { return references.empty() && paths.empty(); }
  bool affect(const files::Inputs& inputs) const;
};

/// Adds `more` in the form in which changes are told: who keeps a value fresh makes no difference here.
void add_inputs(files::Inputs& inputs, const files::Inputs& more);

/// One run of evaluations over the present answers. Files, the clock and random values hold for as long as it lives.
class Pass {
 public:
  Pass(std::shared_ptr<Answers> answers, LocalFiles& local_files);

  /// It notes in `seen` all that is read, whether or not the evaluation fails.
  files::Settle settle_into(files::Inputs& seen);
  const Answers& answers() const { return *answers_; }

 private:
  std::shared_ptr<Answers> answers_;
  LocalFiles& local_files_;
  resolve::Sources sources_;
  resolve::Resolver resolver_{sources_};
};

}  // namespace inlay::watch
