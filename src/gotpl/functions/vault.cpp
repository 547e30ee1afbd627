#include <algorithm>

#include "base/strings.h"
#include "formats/json.h"
#include "gotpl/functions/reading.h"
#include "sources/exchange.h"
#include "sources/refs.h"
#include "sources/sources.h"
#include "value/plain.h"
#include "value/unknown.h"

namespace inlay::gotpl::functions {
namespace {

constexpr QueryForm kSecretQuery = {R"(^\s*/*([^?]*[^?/\s])/*(?:\?version=(\d*))?\s*$)", "path version",
                                    "PATH[?version=N]"};
constexpr QueryForm kVaultPathQuery = {R"(^\s*/*([^?]*[^?/\s])/*\s*$)", "path", "PATH"};

constexpr StructField kAuthFields[] = {{"ClientToken", &kStringType},
                                       {"Accessor", &kStringType},
                                       {"Policies", &kStringsType, "policies"},
                                       {"Metadata", &kStringMapType, "metadata"},
                                       {"LeaseDuration", &kIntType, "lease_duration"},
                                       {"Renewable", &kBoolType, "renewable"}};
constexpr GoType kAuthType{{}, GoType::Kind::kStruct, "*dependency.SecretAuth", nullptr, kAuthFields};
constexpr GoType kWrapInfoType{{}, GoType::Kind::kStruct, "*dependency.SecretWrapInfo"};
constexpr StructField kSecretFields[] = {{"RequestID", &kStringType, "request_id"},
                                         {"LeaseID", &kStringType},
                                         {"LeaseDuration", &kIntType, "lease_duration"},
                                         {"Renewable", &kBoolType, "renewable"},
                                         {"Data", &kDictType},
                                         {"Warnings", &kStringsType, "warnings"},
                                         {"Auth", &kAuthType},
                                         {"WrapInfo", &kWrapInfoType}};
constexpr GoType kSecretType{{}, GoType::Kind::kStruct, "*dependency.Secret", nullptr, kSecretFields};
constexpr StructField kCertificateFields[] = {
    {"Cert", &kStringType}, {"Key", &kStringType}, {"CA", &kStringType}, {"CAChain", &kStringsType}};
constexpr GoType kCertificateType{{},      GoType::Kind::kStruct, "dependency.PemEncoded",
                                  nullptr, kCertificateFields,    "certificate"};

/// The write that a path and its `NAME=VALUE` arguments ask for.
Reference issue_reference(const Call& call) {
  Reference reference = parse_query("vault_issue", call.text(0), kVaultPathQuery);
  reference.effect = Effect::kIssue;
  for (const Value& argument : call.arguments().subspan(1)) {
    const std::string_view text = argument.as_text();
    const size_t equals = text.find('=');
    if (text.empty()) continue;
    if (equals == std::string_view::npos && text != sources::kUnknownPart) refuse_text(text, "NAME=VALUE");
    const Value value = Value::text(without_spaces(text.substr(equals + 1)));
    reference.params[std::string(without_spaces(text.substr(0, equals)))] = formats::to_json(value);
  }
  // A parameter without a name only says that this is a write.
  if (reference.params.empty()) reference.params[""] = "null";
  return reference;
}

/// The values of a secret's fields are secret, and their names are not.
Value with_secret_fields(const Value& fields, Mark mark) {
  std::vector<Entry> entries;
  for (const auto& [name, value] : entries_or_none(fields))
    entries.push_back({name, decoded_as(value, nullptr).marked(mark)});
  return fields.is_map() ? dict(std::move(entries)) : typed(kDictType, {});
}

/// The metadata of KV v2 is public. A secret of KV v1 may have the same fields, but it has a duration.
Value secret_data(const Value& reply, Mark mark) {
  const Value& data = reply["data"];
  const bool is_versioned = integer_or_zero(reply["lease_duration"]) == 0 && data["data"].is_map() &&
                            data["metadata"]["created_time"].is_text() && data.entries().size() == 2;
  if (!is_versioned) return with_secret_fields(data, mark);
  return dict({{"data", with_secret_fields(data["data"], mark)}, {"metadata", decoded_as(data["metadata"], nullptr)}});
}

Value secret_of(const Value& reply, Mark mark) {
  const auto hidden = [&](const Value& text) {
    return text_or_empty(text).empty() ? Value::text("") : text.marked(mark);
  };
  const Value& auth = reply["auth"];
  const Value login =
      auth.is_null()
          ? Value()
          : decoded_as(auth, &kAuthType,
                       {{"ClientToken", hidden(auth["client_token"])}, {"Accessor", hidden(auth["accessor"])}});
  return decoded_as(reply, &kSecretType,
                    {{"LeaseID", hidden(reply["lease_id"])}, {"Data", secret_data(reply, mark)}, {"Auth", login}});
}

/// A struct is true whatever it holds, so a template goes on into its `with` even when this run does not read it.
Value unread(const GoType& type, const Value& unknown, const Call& call) {
  const Value hidden = opaque_from(unknown, call.where()).marked(call.origin(Secrecy::kSecret));
  std::vector<Value> fields(type.fields.size(), hidden);
  if (&type == &kSecretType) {
    const Value data = unknown.marked(call.origin(Secrecy::kSecret));
    const bool is_versioned = call.text(0).find("/data/") != std::string::npos;
    fields[4] = is_versioned ? dict({{"data", data}, {"metadata", hidden}}) : data;
  }
  return typed(type, Value::seq(std::move(fields)));
}

/// Only Vault's mounts tell a stored secret from a credential. `refs` asks no server, and goes by the path.
Reference read_or_issue(const Call& call) {
  Reference read = parse_query("vault", call.text(0), kSecretQuery);
  Reference issue{.source = "vault_issue", .path = read.path, .effect = Effect::kIssue, .spelling = read.spelling};
  if (call.context().reader->explores()) {
    const bool looks_issued =
        read.path.find("/data/") == std::string::npos && sources::kind_of(issue).issue->will_expire(issue);
    return looks_issued ? issue : read;
  }
  return call.read(read).is_bool() ? issue : read;
}

Value secret(const Call& call) {
  if (call.size() == 0) return {};
  const Reference reference = call.size() > 1 ? issue_reference(call) : read_or_issue(call);
  const Value reply = call.read(reference);
  if (reply.is_unknown()) return unread(kSecretType, reply, call);
  return read_as(call, reference,
                 [&](const Value& answer) { return secret_of(answer, call.origin(Secrecy::kSecret)); });
}

Value secrets(const Call& call) {
  if (call.text(0).empty()) return typed(kStringsType, {});
  return read_as(call, parse_query("vault_list", call.text(0), kVaultPathQuery), [](const Value& names) {
    return typed(kStringsType, items_or_none(names).empty() ? Value() : sorted_texts(names));
  });
}

Value certificate_of(const Value& data, Mark mark) {
  const auto pem = [&](const Value& text) {
    return Value::text(text_or_empty(text).empty() ? "" : std::string(trim(text.as_text())) + "\n").marked(mark);
  };
  if (!data["certificate"].is_text()) refuse_type("a certificate in Vault's answer", data["certificate"]);
  std::vector<Value> chain;
  for (const Value& authority : items_or_none(data["ca_chain"])) chain.push_back(pem(authority));
  if (chain.empty() && data["issuing_ca"].is_text()) chain.push_back(pem(data["issuing_ca"]));
  return typed(kCertificateType, Value::seq({pem(data["certificate"]), pem(data["private_key"]),
                                             pem(data["issuing_ca"]), string_list(std::move(chain))}));
}

Value pki_certificate(const Call& call) {
  if (call.size() == 0) return {};
  const Reference reference = issue_reference(call);
  const Value reply = call.read(reference);
  if (reply.is_unknown()) return unread(kCertificateType, reply, call);
  return read_as(call, reference,
                 [&](const Value& answer) { return certificate_of(answer["data"], call.origin(Secrecy::kSecret)); });
}

constexpr Function kVaultRows[] = {
    {.signature = "secret(path_and_parameters...: string) -> Secret",
     .doc = "Vault's whole answer, with `Data`, `LeaseDuration` and `Auth`. A KV v2 secret has its fields in "
            "`.Data.data`. Outside KV it is an issue, and `NAME=VALUE` arguments make it a write.",
     .example = {R"(with secret "secret/web" }}{{ .Data.data.password }}{{ end)"},
     .run = secret,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "secrets(path: string) -> []string",
     .doc = "The names under a path, in order. Those of folders end in a slash.",
     .example = {R"(secrets "secret/apps")"},
     .run = secrets,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "pkiCert(path_and_parameters...: string) -> Certificate",
     .doc = "A new certificate, with `Cert`, `Key`, `CA` and `CAChain`.",
     .example = {R"((pkiCert "pki/issue/web" "common_name=web.example.com").Cert)"},
     .run = pki_certificate,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "certificate.Data(certificate: any) -> Certificate",
     .doc = "The certificate itself.",
     .example = {R"((pkiCert "pki/issue/web" "common_name=web.example.com").Data.Key)"},
     .run = [](const Call& call) { return call[0]; },
     .marking = Marking::kElements},
};

}  // namespace

Rows vault_rows() { return kVaultRows; }

}  // namespace inlay::gotpl::functions
