#include "secrets/sops_syntax.h"

#include "base/strings.h"
#include "secrets/cipher.h"
#include "secrets/sops_leaves.h"

namespace inlay::secrets::sops {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool has_line_starting(std::string_view text, const std::string& start) {
  return without_byte_order_mark(text).starts_with(start) || has(text, "\n" + start);
}

/// The first line of a YAML text's top level, with its indent.
std::string_view root_line(std::string_view text) {
  for (size_t start = 0; start < text.size(); start = next_line_start(text, start)) {
    std::string_view line = without_byte_order_mark(line_after(text, start));
    const bool is_marker = line.starts_with("---");
    if (is_marker) line = trim_start(line.substr(3));
    const std::string_view content = trim_start(line);
    if (content.empty() || content[0] == '#' || content[0] == '%') continue;
    if (!is_marker || content[0] == '{') return line;
  }
  return "";
}

}  // namespace

std::optional<Syntax> syntax_by_content(std::string_view text) {
  if (!has(text, kTokenStart)) return std::nullopt;
  // Each syntax can have a key like a later one's mark.
  if (has_line_starting(text, "sops_mac=") && has_line_starting(text, "sops_lastmodified=")) return Syntax::kDotenv;
  if (has_line_starting(text, "[sops]")) return Syntax::kIni;
  const std::string_view root = root_line(text);
  const std::string indent(root.substr(0, root.size() - trim_start(root).size()));
  if (has_line_starting(text, indent + "sops:")) return Syntax::kYaml;
  const bool has_json_marks = has(text, "\"sops\"") && has(text, "\"lastmodified\"");
  if (text_start(text).starts_with('{') && has_json_marks) return Syntax::kJson;
  // YAML that has every key in quotes, or is in brackets as a whole.
  if (has_line_starting(text, "\"sops\":")) return Syntax::kYaml;
  if (trim_start(root).starts_with('{') && (has_json_marks || has(text, "sops: {"))) return Syntax::kYaml;
  return std::nullopt;
}

std::string recognisable(std::string file, Syntax syntax) {
  if (cipher_of(file) != nullptr) {
    throw Error({.summary = "the first line would be taken for the header of another encrypted format",
                 .hint = "rename the first key, or put another before it"});
  }
  const std::optional<Syntax> found = syntax_by_content(file);
  if (found == (syntax == Syntax::kBinary ? Syntax::kJson : syntax)) return file;
  if (!found) {
    throw Error({.summary = "SOPS's metadata would not be found in this layout",
                 .hint = "write the top level as plain `key: value` lines"});
  }
  throw Error({.summary = "a line would be taken for SOPS's own metadata",
               .hint = "rename the key that starts with sops_mac= or [sops]"});
}

void refuse_if_cut_short(std::string_view bytes, std::string_view name) {
  const size_t token = bytes.find(kTokenStart);
  if (token == std::string_view::npos) return;
  const bool is_data = syntax_by_ending(name) != Syntax::kBinary || text_start(bytes).starts_with('{');
  // An indented `sops:` is a whole file that another holds as text.
  if (is_data && !has(bytes, " sops:"))
    throw_damaged_text(bytes, "it has values that SOPS encrypted, but not SOPS's metadata");
}

}  // namespace inlay::secrets::sops
