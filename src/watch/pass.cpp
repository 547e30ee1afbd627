#include "watch/pass.h"

#include <algorithm>

#include "data/folder.h"
#include "sources/decrypt.h"
#include "watch/answers.h"
#include "watch/local_files.h"

namespace inlay::watch {
namespace {

Reference as_fetched(Reference reference) {
  reference.freshness = Freshness::kOnce;
  return reference;
}

/// Has each local file watched before it is read, so that no change falls in between.
class Witness final : public Reader {
 public:
  Witness(Reader& reader, LocalFiles& local_files, files::Inputs& seen)
      : reader_(reader), local_files_(local_files), seen_(seen) {}

  Value read(const Reference& reference, const Site& site) override {
    seen_.references.try_emplace(as_fetched(reference), site);
    if (reference.source == sources::kDecryptFile) note(reference.path);
    return reader_.read(reference, site);
  }

  Value fail(const Error& error) override { return reader_.fail(error); }

  Value file(const std::string& path) override {
    note(path);
    return reader_.file(path);
  }

  Value once(const std::string& key, FunctionRef<Value()> make) override {
    if (key.starts_with(data::kListingKey)) note(key.substr(data::kListingKey.size()));
    return reader_.once(key, make);
  }

 private:
  void note(const std::string& path) {
    local_files_.add(path);
    seen_.paths.insert(path);
  }

  Reader& reader_;
  LocalFiles& local_files_;
  files::Inputs& seen_;
};

}  // namespace

bool Changes::affect(const files::Inputs& inputs) const {
  return std::ranges::any_of(references, [&](const Reference& one) { return inputs.references.contains(one); }) ||
         std::ranges::any_of(paths, [&](const std::string& path) { return inputs.paths.contains(path); });
}

void add_inputs(files::Inputs& inputs, const files::Inputs& more) {
  inputs.paths.insert(more.paths.begin(), more.paths.end());
  for (const auto& [reference, site] : more.references) {
    inputs.references.try_emplace(inputs.references.end(), as_fetched(reference), site);
    if (reference.source == sources::kDecryptFile) inputs.paths.insert(reference.path);
  }
}

Pass::Pass(std::shared_ptr<Answers> answers, LocalFiles& local_files)
    : answers_(std::move(answers)), local_files_(local_files) {
  sources_.replace_all(answers_);
}

files::Settle Pass::settle_into(files::Inputs& seen) {
  return [this, &seen](FunctionRef<Value(Reader&)> evaluate) {
    return resolver_.settle([&](Reader& reader) {
      Witness witness(reader, local_files_, seen);
      return evaluate(witness);
    });
  };
}

}  // namespace inlay::watch
