#include "secrets/inline_proof.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "secrets/inline_values.h"
#include "secrets/key_path.h"

namespace inlay::secrets {
namespace {

[[noreturn]] void refuse_unreadable(const Range& where) {
  throw Error({.summary = "this value would not read back as it is, so nothing is written",
               .where = where,
               .hint = "put it in double quotes, on a line of its own"});
}

/// Null for a text that is no YAML.
std::unique_ptr<Document> yaml_or_null(SourcePtr source) {
  try {
    return parse_yaml_document(std::move(source));
  } catch (const Error&) {
    return nullptr;
  }
}

std::vector<const Node*> values_of(const Document& document) {
  std::vector<const Node*> values;
  for_each_value(document, [&](const std::string& /*path*/, const Node& node) { values.push_back(&node); });
  return values;
}

}  // namespace

std::string without_layout(std::string_view message) {
  std::string bare = replace_all(message, "\\n", "");
  std::erase_if(bare, is_space);
  return bare;
}

void require_messages(std::string_view text, const std::string& name, const std::vector<WrittenValue>& written) {
  std::set<std::string> found;
  for (const InlineValue& value : find_inline_values(text, name)) found.insert(without_layout(value.message));
  for (const WrittenValue& value : written) {
    if (!found.contains(without_layout(value.message))) refuse_unreadable(value.where);
  }
}

void require_values_of_draft(const SourcePtr& draft, const std::string& text,
                             const std::vector<WrittenValue>& written) {
  const std::vector<InlineValue> values = find_inline_values(text, draft->name());
  // A span's plaintext is not indented or escaped in a draft, which then reads as other YAML.
  if (std::ranges::count(values, InlineValue::Place::kSpan, &InlineValue::place) > 0) return;
  const std::unique_ptr<Document> before = yaml_or_null(draft);
  const std::unique_ptr<Document> after = yaml_or_null(make_source(draft->name(), text, Secrecy::kSecret));
  if (!before || !after) return;
  std::map<std::string, std::string_view> plaintexts;
  for (const WrittenValue& value : written) plaintexts[without_layout(value.message)] = value.plaintext;

  const std::vector<const Node*> wanted = values_of(*before);
  const std::vector<const Node*> found = values_of(*after);
  const auto [one, other] = std::ranges::mismatch(wanted, found, [&](const Node* a, const Node* b) {
    const auto opened = plaintexts.find(without_layout(b->scalar.text));
    return opened != plaintexts.end() ? opened->second == a->scalar.text : a->scalar == b->scalar;
  });
  if (one != wanted.end()) refuse_unreadable(before->where(**one));
  if (other != found.end()) refuse_unreadable({});
}

}  // namespace inlay::secrets
