#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "ct_config/settings.h"

namespace inlay::ct_config {

/// One block of the `inlay.hcl` that is being written. A value that must not be written goes to the overrides.
class BlockText {
 public:
  /// `outer` is the dotted key of the block that holds this one. The label may be empty.
  BlockText(Conversion& conversion, std::string_view type, std::string_view label = {}, std::string_view outer = {});

  void set_expression(std::string_view name, std::string_view expression);
  /// An empty text or list sets nothing.
  void set_text(std::string_view name, std::string_view text);
  void set_list(std::string_view name, const std::vector<std::string>& texts);
  /// Sets a key that stays out of the text, and leaves a comment in its place if a file gave it.
  void set_credential(std::string_view name, const std::string& value, const ToolSetting& origin);
  /// Sets a key to the value of a setting, if there is one. What a flag or a variable gave stays above the text.
  void copy(std::string_view name, const ToolSetting* setting);
  void add(const BlockText& inner);

  /// Gives nothing for a block with no label and no content.
  std::string text() const;

 private:
  Conversion& conversion_;
  std::string head_;
  std::string key_;
  bool has_label_;
  std::string body_;
};

/// Writes texts as a list of HCL.
std::string list_text(const std::vector<std::string>& texts);

}  // namespace inlay::ct_config
