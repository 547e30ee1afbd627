// The sources of AWS Systems Manager's Parameter Store.
#include "base/strings.h"
#include "sources/aws/internal.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

/// AWS's limit for one batch, and for one page.
constexpr size_t kParametersAtOnce = 10;

using ParameterResults = std::vector<std::optional<resolve::Result>>;

std::string parameter_subject(const Reference& reference) {
  return fmt::format("the parameter \"{}\"", reference.path);
}

/// A batch lists a malformed name, and any failure of a reference to Secrets Manager, as it does an absent parameter.
/// It also respells ARNs and versions. So those are read alone.
bool suits_a_batch(const Reference& reference) {
  return reference.path.starts_with('/') && is_alphanumeric_or(reference.path, "/._-") &&
         !reference.path.starts_with("/aws/") && !reference.params.contains("decrypt");
}

/// Takes the results that a batch's reply has for the references at `places`.
void take_batch(AwsApi& api, const Value& reply, References references, std::span<const size_t> places,
                ParameterResults& results) {
  const std::vector<std::string> invalid = texts_or_none(reply["InvalidParameters"]);
  for (const size_t i : places) {
    for (const Value& found : items_or_none(reply["Parameters"])) {
      if (found["Name"].as_text() == references[i].path)
        results[i] = resolve::SourceAnswer{Value::text(found["Value"].as_text())};
    }
    if (std::ranges::count(invalid, references[i].path) > 0) results[i] = api.absent(parameter_subject(references[i]));
  }
}

/// Leaves without a result what must be read alone. That is also all of a batch that is refused, since the batch needs
/// a permission of its own, and one forbidden name spoils it.
ParameterResults read_in_batches(AwsApi& api, References references) {
  ParameterResults results(references.size());
  std::vector<std::vector<size_t>> batches;
  for (size_t i = 0; i < references.size(); ++i) {
    if (!suits_a_batch(references[i])) continue;
    if (batches.empty() || batches.back().size() == kParametersAtOnce) batches.emplace_back();
    batches.back().push_back(i);
  }
  if (batches.size() == 1 && batches[0].size() == 1) return results;

  const auto requests = vector_of<net::HttpRequest>(batches, [&](const std::vector<size_t>& places) {
    const auto names = vector_of<Value>(places, [&](size_t i) { return Value::text(references[i].path); });
    return api.request("GetParameters",
                       Value::map({{"Names", Value::seq(names)}, {"WithDecryption", Value::boolean(true)}}));
  });
  api.http().send_all(requests, [&](size_t batch, const net::HttpResponse& response) {
    if (response.status == 400 || response.status == 403) return;
    try {
      const Value reply = api.reply_in(response, "GetParameters", "several parameters");
      expect_reply(api.http(), [&] { take_batch(api, reply, references, batches[batch], results); });
    } catch (const Error& error) {
      for (const size_t i : batches[batch]) results[i] = resolve::unavailable(error);
    }
  });
  return results;
}

std::vector<resolve::Result> read_alone(AwsApi& api, References references) {
  const auto ask = [&](const Reference& reference) {
    return api.request("GetParameter",
                       Value::map({{"Name", Value::text(reference.path)},
                                   {"WithDecryption", Value::boolean(!reference.params.contains("decrypt"))}}));
  };
  const auto interpret = [&](const Reference& reference, const net::HttpResponse& response) -> resolve::SourceAnswer {
    const Value reply = api.reply_in(response, "GetParameter", parameter_subject(reference));
    return {Value::text(reply["Parameter"]["Value"].as_text())};
  };
  return exchange(api.http(), references, ask, interpret);
}

std::vector<resolve::Result> read_parameters(AwsApi& api, References references) {
  const ParameterResults batched = read_in_batches(api, references);
  std::vector<Reference> others;
  for (size_t i = 0; i < references.size(); ++i) {
    if (!batched[i]) others.push_back(references[i]);
  }
  const std::vector<resolve::Result> singles = read_alone(api, others);
  auto single = singles.begin();
  return vector_of<resolve::Result>(batched, [&](const auto& result) { return result ? *result : *single++; });
}

Value parameters_below(const std::string& path, const Value& listed) {
  std::vector<Entry> entries;
  for (const Value& found : listed.items()) {
    std::string_view name = found["Name"].as_text();
    if (!skip_prefix(name, path + "/")) throw Error({.summary = "it lists a parameter of another path"});
    entries.push_back({std::string(name), Value::text(found["Value"].as_text())});
  }
  std::ranges::sort(entries, {}, &Entry::key);
  return Value::map(std::move(entries), MapKind::kMap, Type::string());
}

std::vector<resolve::Result> read_paths(AwsApi& api, References paths) {
  const auto bodies = vector_of<Value>(paths, [](const Reference& path) {
    return Value::map({{"Path", Value::text(path.path)},
                       {"Recursive", Value::boolean(!path.params.contains("recursive"))},
                       {"WithDecryption", Value::boolean(!path.params.contains("decrypt"))},
                       {"MaxResults", Value::integer(kParametersAtOnce)}});
  });
  const auto subjects =
      vector_of<std::string>(paths, [](const Reference& path) { return fmt::format("the path \"{}\"", path.path); });
  std::vector<resolve::Result> results = api.list_all("GetParametersByPath", "Parameters", bodies, subjects);
  for (size_t i = 0; i < results.size(); ++i) {
    auto* listed = std::get_if<resolve::SourceAnswer>(&results[i]);
    if (listed == nullptr) continue;
    expect_reply(api.http(), [&] { listed->value = parameters_below(paths[i].path, listed->value); });
    if (listed->value.entries().empty()) results[i] = api.absent(subjects[i]);
  }
  return results;
}

Value aws_parameter(const call::Call& call) { return call.read(aws_reference(call, kAwsParameterKind, call.text(0))); }

Value aws_parameters(const call::Call& call) {
  return call.read(aws_reference(call, kAwsParametersKind, "/" + path_argument(call)));
}

constexpr OptionRow kDecryptOption = {"decrypt", OptionRow::Type::kBool, "true"};
constexpr OptionRow kParameterOptions[] = {kDecryptOption, kRegionOption, kProfileOption, kClusterOption};
constexpr OptionRow kParametersOptions[] = {
    {"recursive", OptionRow::Type::kBool, "true"}, kDecryptOption, kRegionOption, kProfileOption, kClusterOption};

}  // namespace

const Kind kAwsParameterKind = {
    .function =
        call::Function{
            .signature = "aws_parameter(name: string, options?: object) -> string",
            .doc = "A value of AWS Parameter Store, decrypted. `NAME:3` and `NAME:LABEL` pick a version. Options: "
                   "`decrypt`, `region`, `profile`, `cluster`.",
            .example = {R"(aws_parameter("/prod/db/password"))"},
            .run = aws_parameter,
            .marking = call::Marking::kSecretAnswer},
    .service = &kAwsService,
    .options = kParameterOptions,
    .fetch =
        [](ServiceClient& client, References names) {
          return client.as<AwsAccount>().fetch_all(kParameterStore, names, read_parameters);
        },
    .path_form = PathForm::kExactName,
};

const Kind kAwsParametersKind = {
    .function =
        call::Function{
            .signature = "aws_parameters(path: string, options?: object) -> map(string)",
            .doc = "The values of AWS Parameter Store below a path, by the rest of their names. A path with none is "
                   "absent. Options: `recursive`, `decrypt`, `region`, `profile`, `cluster`.",
            .example = {R"(aws_parameters("/prod/web"))"},
            .run = aws_parameters,
            .marking = call::Marking::kSecretAnswer},
    .service = &kAwsService,
    .options = kParametersOptions,
    .fetch = [](ServiceClient& client,
                References paths) { return client.as<AwsAccount>().fetch_all(kParameterStore, paths, read_paths); },
    .mock = {AnswerShape::kTexts},
    .path_form = PathForm::kExactName,
};

}  // namespace inlay::sources
