#include "ct_config/block_text.h"

#include "base/functional.h"
#include "base/strings.h"
#include "hcl/print.h"
#include "layers/masking.h"

namespace inlay::ct_config {

BlockText::BlockText(Conversion& conversion, std::string_view type, std::string_view label, std::string_view outer)
    : conversion_(conversion), head_(type), key_(type), has_label_(!label.empty()) {
  if (!outer.empty()) key_ = fmt::format("{}.{}", outer, type);
  if (!has_label_) return;
  head_ += " " + hcl::quote(label);
  key_.append(".").append(label);
}

void BlockText::set_expression(std::string_view name, std::string_view expression) {
  body_ += fmt::format("  {} = {}\n", name, replace_all(expression, "\n", "\n  "));
}

void BlockText::set_text(std::string_view name, std::string_view text) {
  if (text.empty()) return;
  // A template of several lines stays readable in a heredoc, which is not indented.
  const bool fits_heredoc = text.ends_with('\n') && text.find_first_of("\r$%") == std::string::npos &&
                            text.find("EOT") == std::string::npos && !key_.starts_with("exec.");
  if (!fits_heredoc) return set_expression(name, hcl::quote(text));
  body_ += fmt::format("  {} = <<EOT\n{}EOT\n", name, text);
}

void BlockText::set_list(std::string_view name, const std::vector<std::string>& texts) {
  if (!texts.empty()) set_expression(name, list_text(texts));
}

void BlockText::set_credential(std::string_view name, const std::string& value, const ToolSetting& origin) {
  conversion_.overrides.push_back({fmt::format("{}.{}", key_, name), value, origin.origin()});
  if (origin.given_by.empty())
    body_ += fmt::format("  # {} is a credential, and is left out. See {}.\n", hcl::quote(name),
                         hcl::quote(origin.origin()));
}

void BlockText::copy(std::string_view name, const ToolSetting* setting) {
  if (setting == nullptr || setting->words.empty()) return;
  const std::string& value = setting->words.front();
  const bool has_password = name == "address" && layers::may_hold_credentials(value);
  if (setting->key.use == KeyUse::kCredential || has_password || !setting->given_by.empty())
    return set_credential(name, value, *setting);
  setting->key.type == KeyType::kBool ? set_expression(name, value) : set_text(name, value);
}

void BlockText::add(const BlockText& inner) {
  const std::string text = inner.text();
  if (!text.empty()) body_ += "\n  " + replace_all(trim(text), "\n", "\n  ") + "\n";
}

std::string BlockText::text() const {
  return body_.empty() && !has_label_ ? "" : fmt::format("{} {{\n{}}}\n\n", head_, body_);
}

std::string list_text(const std::vector<std::string>& texts) {
  return "[" + join(vector_of<std::string>(texts, [](const std::string& text) { return hcl::quote(text); }), ", ") +
         "]";
}

}  // namespace inlay::ct_config
