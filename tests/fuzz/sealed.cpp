#include "fuzz/sealed.h"

#include "formats/json.h"
#include "hcl/functions/functions.h"
#include "resolve/resolve.h"
#include "sources/sources.h"

namespace inlay::fuzz {
namespace {

class FixedAnswers final : public resolve::Source {
 public:
  explicit FixedAnswers(Value reply) : reply_(std::move(reply)) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    std::vector<resolve::Result> results;
    for (const Reference& reference : references) results.push_back(answer(reference));
    return results;
  }

  Schedule schedule() const override { return Schedule::kAlone; }

 private:
  resolve::Result answer(const Reference& reference) const {
    if (reference.path == "absent") return Diagnostic{.summary = "no such thing", .cause = Cause::kAbsent};
    const std::string& source = reference.source;
    if (source == "consul_key" || source.starts_with("decrypt")) return resolve::SourceAnswer{Value::text("hunter2")};
    return resolve::SourceAnswer{
        .value = formats::parse_json(source.ends_with("_service") ? R"([{"address": "10.0.0.1", "port": 80}])"
                                                                  : R"({"a": "1", "password": "hunter2"})"),
        .raw = reply_};
  }

  Value reply_;
};

}  // namespace

const call::Library& sealed_library() {
  static const std::vector<call::Function> rows = [] {
    std::vector<call::Group> groups = hcl::functions::standard_functions();
    for (const call::Group& group : sources::function_groups(sources::Caller::kFile)) groups.push_back(group);
    std::vector<call::Function> kept;
    for (const call::Group& group : groups) {
      for (const call::Function& row : group.functions) {
        if (!row.name().starts_with("file") && row.name() != "bcrypt") kept.push_back(row);
      }
    }
    return kept;
  }();
  static const call::Library library({{"Sealed", rows}});
  return library;
}

Value settle_sealed(FunctionRef<Value(Reader&)> evaluate, const Value& reply) {
  resolve::Sources sources;
  sources.replace_all(std::make_shared<FixedAnswers>(reply));
  const auto policy = [](const Reference& reference) {
    return reference.path == "later" ? resolve::Handling::kLeave : resolve::Handling::kFetch;
  };
  return resolve::Resolver(sources, policy).settle(evaluate).value;
}

}  // namespace inlay::fuzz
