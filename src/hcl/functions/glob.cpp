#include <sys/stat.h>

#include <cerrno>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/strings.h"
#include "formats/regex.h"
#include "hcl/functions/functions.h"

namespace inlay::hcl::functions {
namespace {

constexpr size_t kLongestPattern = 4096;
constexpr size_t kMostAlternatives = 1024;

[[noreturn]] void refuse_pattern() {
  throw Error({.summary = "not a valid file pattern", .hint = "close each `[` and `{`, or escape it with a backslash"});
}

/// `alternative_ends` says where the braces that open at `open` have their commas and their end.
std::vector<size_t> alternative_ends(std::string_view pattern, size_t open) {
  std::vector<size_t> ends;
  size_t depth = 0;
  for (size_t i = open; i < pattern.size(); i += pattern[i] == '\\' ? 2 : 1) {
    if (pattern[i] == '{') ++depth;
    if (depth == 1 && (pattern[i] == ',' || pattern[i] == '}')) ends.push_back(i);
    if (pattern[i] == '}' && --depth == 0) return ends;
  }
  refuse_pattern();
}

void expand_braces(const std::string& pattern, std::vector<std::string>& patterns) {
  size_t open = 0;
  while (open < pattern.size() && pattern[open] != '{') open += pattern[open] == '\\' ? 2 : 1;
  if (open >= pattern.size()) {
    if (patterns.size() == kMostAlternatives) {
      refuse_past_limit("the file pattern has too many alternatives", kMostAlternatives, "alternatives");
    }
    patterns.push_back(pattern);
    return;
  }
  const std::vector<size_t> ends = alternative_ends(pattern, open);
  size_t begin = open + 1;
  for (const size_t end : ends) {
    expand_braces(pattern.substr(0, open) + pattern.substr(begin, end - begin) + pattern.substr(ends.back() + 1),
                  patterns);
    begin = end + 1;
  }
}

std::string regex_literal(char c) {
  return static_cast<unsigned char>(c) < 0x80 ? fmt::format("\\x{:02x}", c) : std::string(1, c);
}

formats::Regex name_regex(std::string_view pattern) {
  std::string regex = "(?s)";
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') {
      if (++i == pattern.size()) refuse_pattern();
      regex += regex_literal(pattern[i]);
    } else if (c == (in_class ? ']' : '[')) {
      in_class = !in_class;
      regex += c;
    } else if (in_class) {
      regex += c == '-' || c == '^' ? std::string(1, c) : regex_literal(c);
    } else if (c == '*' || c == '?') {
      regex += c == '*' ? ".*" : ".";
    } else {
      regex += regex_literal(c);
    }
  }
  try {
    return formats::Regex(regex);
  } catch (const Error&) {
    refuse_pattern();
  }
}

/// What a pattern has between two slashes.
struct GlobStep {
  std::string name;
  /// `wildcard` is unset for a plain name, and for `**`.
  std::optional<formats::Regex> wildcard;

  bool any_depth() const { return name == "**"; }
};

std::vector<GlobStep> steps_of(std::string_view pattern) {
  std::vector<GlobStep> steps;
  for (const std::string_view part : split(pattern, "/")) {
    const bool repeated = part == "**" && !steps.empty() && steps.back().any_depth();
    if (part.empty() || part == "." || repeated) continue;
    const bool plain = part == "**" || part.find_first_of("*?[\\") == std::string_view::npos;
    steps.push_back({std::string(part), plain ? std::nullopt : std::optional(name_regex(part))});
  }
  return steps;
}

class GlobWalk {
 public:
  explicit GlobWalk(const std::string& root) : root_(root) {}

  std::set<std::string> take() { return std::move(found_); }

  void visit(const std::string& path, std::span<const GlobStep> steps) {
    visited_.spend(1);
    struct stat status{};
    if (::stat(path_from(root_, path).c_str(), &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return;
      refuse_unreadable(path);
    }
    const bool at_end = steps.empty() || (steps.size() == 1 && steps.front().any_depth());
    if (S_ISREG(status.st_mode) && at_end) found_.insert(path);
    if (!S_ISDIR(status.st_mode) || steps.empty()) return;

    const GlobStep& step = steps.front();
    if (step.any_depth()) {
      descend(path, {status.st_dev, status.st_ino}, steps);
    } else if (!step.wildcard) {
      visit(path_from(path, step.name), steps.subspan(1));
    } else {
      for (const std::string& name : names_in(path)) {
        if (step.wildcard->matches(name)) visit(path_from(path, name), steps.subspan(1));
      }
    }
  }

 private:
  using FolderId = std::pair<dev_t, ino_t>;

  void descend(const std::string& path, FolderId id, std::span<const GlobStep> steps) {
    // A link back to an enclosing folder would never end.
    if (!enclosing_.insert({id, steps.size()}).second) return;
    visit(path, steps.subspan(1));
    for (const std::string& name : names_in(path)) visit(path_from(path, name), steps);
    enclosing_.erase({id, steps.size()});
  }

  std::vector<std::string> names_in(const std::string& path) const {
    std::optional<std::vector<std::string>> names = names_in_folder(path_from(root_, path));
    if (!names) refuse_unreadable(path);
    return *std::move(names);
  }

  [[noreturn]] void refuse_unreadable(const std::string& path) const {
    throw_errno("cannot list files", path_from(root_, path), "check your permissions, or narrow the pattern");
  }

  const std::string& root_;
  std::set<std::string> found_;
  std::set<std::pair<FolderId, size_t>> enclosing_;
  Budget visited_{limits::kLoopTurns, "the file pattern looks at too many files", "files"};
};

}  // namespace

std::set<std::string> glob_files(const std::string& folder, std::string_view pattern) {
  if (pattern.size() > kLongestPattern) refuse_past_limit("the file pattern is too long", kLongestPattern, "bytes");
  if (pattern.find('\0') != std::string_view::npos) refuse_pattern();
  std::vector<std::string> patterns;
  expand_braces(std::string(pattern), patterns);
  GlobWalk walk(folder);
  for (const std::string& alternative : patterns) walk.visit("", steps_of(alternative));
  return walk.take();
}

}  // namespace inlay::hcl::functions
