#include "secrets/sops/seal.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/process.h"
#include "base/staged_file.h"
#include "base/strings.h"
#include "crypto/crypto.h"
#include "crypto/random.h"
#include "formats/unicode.h"
#include "secrets/sops/master_keys.h"
#include "secrets/sops/metadata.h"
#include "secrets/sops/policy.h"

namespace inlay::secrets::sops {
namespace {

/// The version of SOPS whose files these are.
constexpr const char* kVersion = "3.13.1";

bool has_space_at_an_end(std::string_view name) {
  return formats::is_unicode_space(formats::first_code_point(name).value) ||
         formats::is_unicode_space(formats::last_code_point(name).value);
}

/// SOPS's YAML library takes no other version than 1.1, so it could not open the file.
void refuse_yaml_version(const TextDocument& document) {
  constexpr std::string_view kDirective = "%YAML 1.2";
  const std::string& text = document.text();
  size_t gap = 0;
  for (const TextNode& root : document.roots()) {
    const size_t at = std::string_view(text).substr(0, root.begin).find(kDirective, gap);
    gap = root.end;
    if (at == std::string::npos || column_of(text, at) > 0) continue;
    throw Error({.summary = "SOPS cannot read a file that declares YAML 1.2",
                 .where = document.at(at),
                 .hint = "delete the %YAML line"});
  }
}

void check_keys(const TextDocument& document, const TextNode& node) {
  std::set<std::string_view> seen;
  for (const TextNode& child : node.children) {
    if (node.kind == TextNode::Kind::kMap && !child.is_comment()) {
      const auto refuse = [&](Literal summary, Literal hint) {
        throw Error({.summary = summary, .where = document.at(child.start), .hint = hint});
      };
      if (child.typed_key) refuse("SOPS takes only strings as keys", "quote the key");
      if (document.syntax() == FileSyntax::kIni && (child.key.empty() || (child.key == "-" && !child.section))) {
        refuse("SOPS cannot keep this name", "rename it, or encrypt the file as a whole, with -input-type binary");
      }
      if (document.syntax() == FileSyntax::kIni && !child.section && has_space_at_an_end(child.key)) {
        refuse("a name starts or ends with white space that SOPS would drop, such as a no-break space",
               "type it again with plain spaces");
      }
      if (!child.section && document.syntax() != FileSyntax::kDotenv && !seen.insert(child.key).second) {
        refuse("a key is there twice", "keep one of them, or encrypt the file as a whole, with -input-type binary");
      }
    }
    check_keys(document, child);
  }
}

void check_plain(const TextDocument& document) {
  if (document.syntax() == FileSyntax::kYaml) refuse_yaml_version(document);
  for (const TextNode& root : document.roots()) {
    if (root.kind != TextNode::Kind::kMap) {
      throw Error({.summary = "SOPS needs a map at the top of a file",
                   .where = document.at(root.begin),
                   .hint = "put it under a key, or give -input-type binary"});
    }
    for (const TextNode& entry : root.children) {
      if (!is_metadata(entry, document.syntax())) continue;
      throw Error({.summary = "this name is kept for SOPS's own metadata",
                   .where = document.at(entry.start),
                   .hint = "rename it"});
    }
    check_keys(document, root);
  }
}

/// Gives the draft with its `expansions`, or null when it needs none.
std::unique_ptr<TextDocument> expanded(const IntendedFile& intent) {
  const Selector selector(intent.policy);
  std::vector<TextEdit> edits = intent.document.expansions(
      [&](const TextNode& comment) { return selector.matches_comment(comment.scalar.text); });
  return edits.empty() ? nullptr : intent.document.with_edits(std::move(edits));
}

/// The exit status of `sops edit` when the editor changed nothing.
constexpr int kUnchanged = 200;

std::string run_sops(Process process, const std::string& action, FileSyntax syntax, const FileContext& context) {
  if (!find_program("sops")) {
    throw Error({.summary = "the sops program is not on PATH",
                 .detail = "a key of Huawei Cloud needs it",
                 .hint = "install sops 3.10 or later",
                 .cause = Cause::kUnavailable});
  }
  const std::string type(name_of(syntax));
  process.argv.insert(process.argv.begin(), {"sops", action, "--input-type", type, "--output-type", type});
  if (context.ignores_mac && action != "encrypt") process.argv.insert(process.argv.begin() + 2, "--ignore-mac");
  process.environment["SOPS_DISABLE_VERSION_CHECK"] = "1";
  if (const std::string& home = context.keys.settings().gpg_homedir; !home.empty())
    process.environment["GNUPGHOME"] = home;
  process.timeout = std::chrono::minutes(10);
  ProcessResult result = run_process(process);
  if (result.succeeded() || result.status == kUnchanged) return std::move(result.out);
  // Only the program's report on the keys is safe to show: its other messages can quote a value.
  const bool is_about_keys = result.err.find("data key") != std::string::npos;
  throw Error(
      {.summary = "the sops program failed",
       .detail = is_about_keys ? std::string(trim(result.err)) : fmt::format("it gave status {}", result.status),
       .hint = "check that sops itself can use the file's keys",
       .cause = Cause::kUnavailable});
}

void refuse_transit_keys(const SopsPolicy& policy) {
  const auto is_hidden = [](const MasterKey& key) { return key.kind->is_hidden_from_program; };
  if (std::ranges::none_of(policy.groups | std::views::join, is_hidden)) return;
  throw Error({.summary = "cannot write a file with both a key of Huawei Cloud and a Vault transit key",
               .detail = "the sops program would send the Vault token to whatever address a file names",
               .hint = "check the address, and run sops yourself"});
}

}  // namespace

Draft::Draft(std::unique_ptr<TextDocument> document, FileSyntax syntax, const SopsPolicy& policy)
    : document_(std::move(document)), syntax_(syntax), policy_(policy) {
  check_plain(*document_);
  leaves_ = leaves_of(*document_, policy);
  if (std::unique_ptr<TextDocument> storable = with_storable_plain_values(*document_, leaves_)) {
    document_ = std::move(storable);
    leaves_ = leaves_of(*document_, policy);
  }
  if (syntax == FileSyntax::kBinary && !leaves_.front().encrypted && leaves_.front().has_content()) {
    throw Error({.summary = "the settings would leave this binary file unencrypted",
                 .hint = "give it a creation rule of its own, or name its syntax with -input-type"});
  }
}

std::string seal(const IntendedFile& intent, std::string_view data_key, PreviousLeaves previous,
                 const TextDocument* old) {
  const std::unique_ptr<TextDocument> changed = expanded(intent);
  const TextDocument& plain = changed ? *changed : intent.document;
  Leaves leaves = leaves_of(plain, intent.policy);
  std::vector<TextEdit> edits = seal_leaves(plain, leaves, data_key, previous);

  const std::string now = time_now();
  const std::string mac = seal_token({.text = mac_of(leaves, intent.policy)}, data_key, now);
  const std::vector<Entry> stamps = {{"lastmodified", Value::text(now)}, {"mac", Value::text(mac)}};
  std::ranges::move(old != nullptr ? metadata_transfers(*old, plain, stamps)
                                   : metadata_insertions(plain, metadata_of(intent.policy, stamps)),
                    std::back_inserter(edits));
  std::string sealed = plain.bytes(std::move(edits));
  read_back(sealed, intent, data_key);
  return sealed;
}

NewFile seal_new(const Draft& draft, PreviousLeaves previous, const FileContext& context) {
  const IntendedFile wanted = draft.intent();
  if (wanted.policy.groups.empty()) {
    throw Error({.summary = "there is no key to encrypt to",
                 .hint = "give -recipient, or add a creation rule for this path to .sops.yaml"});
  }
  if (wanted.policy.needs_program()) {
    const std::unique_ptr<TextDocument> changed = expanded(wanted);
    const std::string text = draft_for_program(changed ? *changed : wanted.document, wanted.syntax, wanted.policy);
    return {encrypt_with_program(text, wanted.syntax, wanted.policy, context)};
  }
  const std::string data_key = crypto::random_bytes(crypto::kKeyBytes);
  const SopsPolicy policy = wrap_data_key(wanted.policy, data_key, context.keys);
  return {seal(draft.intent(policy), data_key, std::move(previous)), data_key};
}

Value metadata_of(const SopsPolicy& policy, const std::vector<Entry>& stamps) {
  std::vector<Entry> entries = policy.entries();
  entries.insert(entries.end(), stamps.begin(), stamps.end());
  entries.push_back({"version", Value::text(kVersion)});
  std::ranges::sort(entries, {}, &Entry::key);
  return Value::map(std::move(entries));
}

std::string decrypt_with_program(std::string_view file, FileSyntax syntax, const FileContext& context) {
  return run_sops({.argv = {"/dev/stdin"}, .in = Channel::feed(file)}, "decrypt", syntax, context);
}

std::string revise_with_program(std::string_view file, std::string_view draft, FileSyntax syntax,
                                const SopsPolicy& policy, const FileContext& context) {
  refuse_transit_keys(policy);
  const PrivateFolder folder;
  write_file(folder.path("file"), file);
  write_file(folder.path("draft"), draft);
  run_sops({.argv = {"file"},
            .environment = {{"SOPS_EDITOR", "cp draft"}, {"TMPDIR", folder.path("")}},
            .folder = folder.path("")},
           "edit", syntax, context);
  return read_encrypted(folder.path("file"));
}

std::string encrypt_with_program(std::string_view plaintext, FileSyntax syntax, const SopsPolicy& policy,
                                 const FileContext& context) {
  refuse_transit_keys(policy);
  Process process{.argv = {"--filename-override", context.name}, .in = Channel::feed(plaintext)};
  for (const auto& [flag, value] : {std::pair("aws-profile", context.target.sops.aws_profile),
                                    {"encryption-context", context.target.sops.encryption_context}}) {
    if (!value.empty()) process.argv.push_back(fmt::format("--{}={}", flag, value));
  }
  if (!policy.config_path.empty()) process.environment["SOPS_CONFIG"] = policy.config_path;
  for (const auto& [name, value] : context.target.sops.settings) {
    process.argv.push_back(fmt::format("--{}={}", replace_all(name, "_", "-"), value));
  }
  return run_sops(std::move(process), "encrypt", syntax, context);
}

}  // namespace inlay::secrets::sops
