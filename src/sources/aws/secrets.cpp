// The sources of AWS Secrets Manager.
#include "base/strings.h"
#include "formats/json.h"
#include "sources/aws/internal.h"
#include "sources/exchange.h"
#include "sources/source_call.h"
#include "sources/sources.h"
#include "value/plain.h"

namespace inlay::sources {
namespace {

constexpr Literal kOtherForm = "the secret does not have the form that this call needs";
constexpr Literal kReadItWhole = "read all of it with aws_secretsmanager_raw, and take it apart with jsondecode";

std::vector<resolve::Result> read_secrets(AwsApi& api, References references) {
  const auto ask = [&](const Reference& secret) {
    return api.request("GetSecretValue", object_of_texts({{"SecretId", secret.path},
                                                          {"VersionId", parameter(secret, "version")},
                                                          {"VersionStage", parameter(secret, "stage")}}));
  };
  const auto interpret = [&](const Reference& secret, const net::HttpResponse& response) -> resolve::SourceAnswer {
    const Value reply = api.reply_in(response, "GetSecretValue", fmt::format("the secret \"{}\"", secret.path));
    if (reply["SecretBinary"].is_null()) return {Value::text(reply["SecretString"].as_text())};
    if (&kind_of(secret) != &kAwsSecretKind) return {decoded(reply["SecretBinary"])};
    throw Error({.summary = kOtherForm,
                 .detail = secret.path + " is binary",
                 .hint = "read its bytes with aws_secretsmanager_raw",
                 .cause = Cause::kUnavailable});
  };
  return exchange(api.http(), references, ask, interpret);
}

/// A secret that was listed and has no current value is left out.
resolve::SourceAnswer read_listed_secrets(AwsApi& api, const Reference& prefix, const Value& listed) {
  std::vector<Reference> secrets;
  expect_reply(api.http(), [&] {
    for (const Value& secret : listed.items())
      secrets.push_back({.source = prefix.source, .path = secret["Name"].as_text()});
  });
  // AWS's filter is more than a prefix: a leading `!` turns it round.
  std::erase_if(secrets, [&](const Reference& secret) { return !secret.path.starts_with(prefix.path); });
  std::ranges::sort(secrets);
  std::vector<resolve::Result> results = read_secrets(api, secrets);
  std::vector<Entry> entries;
  for (size_t i = 0; i < secrets.size(); ++i) {
    const auto* failure = std::get_if<Diagnostic>(&results[i]);
    if (failure == nullptr) entries.push_back({secrets[i].path, std::get<resolve::SourceAnswer>(results[i]).value});
    if (failure != nullptr && failure->cause != Cause::kAbsent) throw Error(*failure);
  }
  if (!entries.empty()) return {Value::map(std::move(entries), MapKind::kMap, Type::string())};
  throw Error(api.absent(fmt::format("a secret whose name starts with \"{}\"", prefix.path)));
}

std::vector<resolve::Result> read_secrets_by_prefix(AwsApi& api, References prefixes) {
  const auto bodies = vector_of<Value>(prefixes, [](const Reference& prefix) {
    const Value filter = Value::map({{"Key", Value::text("name")}, {"Values", list_of_texts({prefix.path})}});
    return Value::map({{"Filters", Value::seq({filter})}, {"MaxResults", Value::integer(100)}});
  });
  const auto subjects = vector_of<std::string>(
      prefixes, [](const Reference& prefix) { return fmt::format("the secrets under \"{}\"", prefix.path); });
  std::vector<resolve::Result> results = api.list_all("ListSecrets", "SecretList", bodies, subjects);
  for (size_t i = 0; i < results.size(); ++i) {
    try {
      if (const auto* listed = std::get_if<resolve::SourceAnswer>(&results[i]))
        results[i] = read_listed_secrets(api, prefixes[i], listed->value);
    } catch (const Error& error) {
      results[i] = error.first();
    }
  }
  return results;
}

/// Gives null for a text that is not the JSON of an object.
Value object_in(const std::string& text) {
  if (!trim_start(without_byte_order_mark(text)).starts_with('{')) return {};
  try {
    return formats::parse_json(text);
  } catch (const Error& error) {
    if (error.cause() != Cause::kInvalid) throw;
    return {};
  }
}

Value member_as_text(const Reference& secret, const std::string& key, const Value& member) {
  if (member.is_text()) return member;
  if (member.kind() == Value::Kind::kDecimal) return Value::text(member.as_decimal());
  if (member.is_number() || member.is_bool()) return Value::text(formats::to_json(member));
  throw Error({.summary = kOtherForm,
               .detail = fmt::format("\"{}\" of {} is {}", key, secret.path, describe(member.kind())),
               .hint = kReadItWhole});
}

/// Follows Packer, but never rounds a number, and never gives the whole secret in place of a member.
Value aws_secretsmanager(const call::Call& call) {
  const Reference reference = aws_reference(call, kAwsSecretKind, call.text(0));
  const std::string key = field_argument(call).value_or("");
  Value answer = call.read(reference);
  if (!answer.is_known()) return key.empty() ? answer : field_of_answer(call, reference, answer, key);

  const Value object = object_in(answer.as_text());
  if (object.is_null() && key.empty()) return answer;
  if (object.is_null()) {
    throw Error({.summary = kOtherForm,
                 .where = call.where(1),
                 .detail = fmt::format("{} is not a JSON object, so it has no key \"{}\"", reference.path, key),
                 .hint = "leave the key out to get its text"});
  }
  if (!key.empty()) return member_as_text(reference, key, field_of_answer(call, reference, object, key));
  const std::span<const Entry> members = object.entries();
  if (members.size() == 1) return member_as_text(reference, members[0].key, members[0].value);
  throw Error({.summary = kOtherForm,
               .detail = fmt::format("{} is a JSON object with {}", reference.path, counted(members.size(), "key")),
               .hint = "name one key as the second argument, or read all of it with aws_secretsmanager_raw"});
}

std::vector<resolve::Result> fetch_secrets(ServiceClient& client, References references) {
  return client.as<AwsAccount>().fetch_all(kSecretsManager, references, read_secrets);
}

constexpr OptionRow kAwsSecretOptions[] = {{"version"}, {"stage"}, kRegionOption, kProfileOption, kClusterOption};
constexpr OptionRow kAwsSecretsOptions[] = {kRegionOption, kProfileOption, kClusterOption};

}  // namespace

const Kind kAwsSecretKind = {
    .function =
        call::Function{
            .signature = "aws_secretsmanager(name: string, key?: string | object | null, options?: object) -> string",
            .doc = "A secret of AWS Secrets Manager, or one key of its JSON. As in Packer, JSON with just one key "
                   "gives that key's value. Options: `version`, `stage`, `region`, `profile`, `cluster`.",
            .example = {R"(aws_secretsmanager("prod/db", "password"))"},
            .run = aws_secretsmanager,
            .marking = call::Marking::kSecretAnswer},
    .service = &kAwsService,
    .options = kAwsSecretOptions,
    .fetch = fetch_secrets,
    .mock = {AnswerShape::kTextOrJson},
    .path_form = PathForm::kExactName,
};

const Kind kAwsRawSecretKind = {
    .function =
        call::Function{
            .signature = "aws_secretsmanager_raw(name: string, options?: object) -> string",
            .doc = "The whole text of a secret of AWS Secrets Manager, or the bytes of a binary one. Options: "
                   "`version`, `stage`, `region`, `profile`, `cluster`.",
            .example = {R"(jsondecode(aws_secretsmanager_raw("prod/db")).hosts)"},
            .run =
                [](const call::Call& call) { return call.read(aws_reference(call, kAwsRawSecretKind, call.text(0))); },
            .marking = call::Marking::kSecretAnswer},
    .service = &kAwsService,
    .options = kAwsSecretOptions,
    .fetch = fetch_secrets,
    .mock = {AnswerShape::kTextOrJson},
    .path_form = PathForm::kExactName,
};

const Kind kAwsSecretsKind = {
    .function =
        call::Function{
            .signature = "aws_secretsmanager_all(prefix: string, options?: object) -> map(string)",
            .doc = "The whole text of each secret of AWS Secrets Manager whose name starts with `prefix`, by its "
                   "full name. Options: `region`, `profile`, `cluster`.",
            .example = {R"(aws_secretsmanager_all("prod/"))"},
            .run = [](const call::Call& call) { return call.read(aws_reference(call, kAwsSecretsKind, call.text(0))); },
            .marking = call::Marking::kSecretAnswer},
    .service = &kAwsService,
    .options = kAwsSecretsOptions,
    .fetch =
        [](ServiceClient& client, References prefixes) {
          return client.as<AwsAccount>().fetch_all(kSecretsManager, prefixes, read_secrets_by_prefix);
        },
    .mock = {AnswerShape::kTexts},
    .path_form = PathForm::kExactName,
};

}  // namespace inlay::sources
