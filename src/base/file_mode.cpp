#include "base/file_mode.h"

#include <sys/stat.h>

#include "base/numbers.h"

namespace inlay {

std::optional<mode_t> parse_mode(std::string_view text) {
  if (text.starts_with("0o")) text.remove_prefix(2);
  const std::optional<mode_t> mode = number_from<mode_t>(text, 8);
  if (text.size() < 3 || mode > 07777U) return std::nullopt;
  return mode;
}

std::string mode_text(mode_t mode) { return fmt::format("{:04o}", mode); }

std::optional<mode_t> mode_of_flag(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (const std::optional<mode_t> mode = parse_mode(*text)) return mode;
  throw Error({.summary = "not a mode", .detail = *text, .hint = "write it in octal, like -mode 0640"});
}

Diagnostic secret_readable_by_all(std::string_view path, mode_t mode, Literal hint) {
  return {.summary = "a secret would go into a file that everyone may read",
          .detail = fmt::format("{} has mode {}, and is left as it is", path, mode_text(mode & ALLPERMS)),
          .hint = hint};
}

}  // namespace inlay
