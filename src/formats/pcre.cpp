#include "formats/pcre.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <map>
#include <string>

#include "base/error.h"
#include "base/strings.h"
#include "formats/unicode.h"

namespace inlay::formats {
namespace {

constexpr size_t kBytesPerStep = 8;
constexpr uint32_t kHeapKibibytes = 128 * 1024;
constexpr size_t kCachedPcrePatterns = 256;

template <typename T, void (*kFree)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

/// Rewrites the few things that the two syntaxes spell differently.
std::string from_python(std::string_view pattern) {
  std::string result;
  while (!pattern.empty()) {
    size_t size = pattern.starts_with('\\') ? std::min<size_t>(2, pattern.size()) : 1;
    if (pattern.starts_with("\\Z")) {
      result += "\\z";
    } else if (pattern.starts_with("\\v")) {
      result += "\\x0B";
    } else if (pattern.starts_with("\\u") || pattern.starts_with("\\U")) {
      size = std::min<size_t>(pattern[1] == 'u' ? 6 : 10, pattern.size());
      result += fmt::format("\\x{{{}}}", pattern.substr(2, size - 2));
    } else if (pattern.starts_with("{,") && trim_start(pattern.substr(2), "0123456789").starts_with('}')) {
      result += "{0";
    } else if (pattern.starts_with("(?u)")) {
      size = 4;
    } else {
      result += pattern.substr(0, size);
    }
    pattern.remove_prefix(size);
  }
  return result;
}

}  // namespace

struct Pcre::Compiled {
  Compiled(std::string_view pattern, uint32_t options) {
    const std::string own = from_python(pattern);
    int fault = 0;
    size_t offset = 0;
    code.reset(pcre2_compile(code_units(own), own.size(), options, &fault, &offset, nullptr));
    if (!code) {
      PCRE2_UCHAR message[256];
      pcre2_get_error_message(fault, message, sizeof message);
      throw Error({.summary = "not a regular expression",
                   .detail = fmt::format("{} in \"{:.200}\"", reinterpret_cast<const char*>(message), pattern),
                   .hint = "the syntax is Python's; regex_escape makes text match itself"});
    }
    pcre2_pattern_info(code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  }

  Owned<pcre2_code, pcre2_code_free> code;
  uint32_t groups = 0;
};

/// PCRE2's own limit starts afresh at each position of the text, so a callout counts the work of the whole search.
class Pcre::Search {
 public:
  Search(Pcre& regex, std::string_view text)
      : regex_(regex),
        text_(text.empty() ? "" : text),
        data_(pcre2_match_data_create_from_pattern(regex.compiled_->code.get(), nullptr)),
        context_(pcre2_match_context_create(nullptr)) {
    if (!is_utf8(text))
      throw Error({.summary = "a regular expression cannot search bytes that are not UTF-8",
                   .hint = "convert the text to UTF-8, or use replace or split"});
    pcre2_set_callout(context_.get(), count, this);
    pcre2_set_heap_limit(context_.get(), kHeapKibibytes);
  }

  std::optional<Groups> from(size_t offset, uint32_t options) {
    const int found = pcre2_match(regex_.compiled_->code.get(), code_units(text_), text_.size(), offset,
                                  options | PCRE2_NO_UTF_CHECK, data_.get(), context_.get());
    if (found == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (found < 0) regex_.steps_.refuse({});
    const size_t* bounds = pcre2_get_ovector_pointer(data_.get());
    Groups groups(regex_.group_count() + 1);
    for (size_t i = 0; i < static_cast<size_t>(found); ++i) {
      if (bounds[2 * i] != PCRE2_UNSET) groups[i] = text_.substr(bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]);
    }
    end = bounds[1];
    return groups;
  }

  /// This is where the last match ends.
  size_t end = 0;

 private:
  static int count(pcre2_callout_block* block, void* self) {
    Search& search = *static_cast<Search*>(self);
    const size_t before = std::exchange(search.position_, block->current_position);
    const size_t steps = 1 + (search.position_ > before ? (search.position_ - before) / kBytesPerStep : 0);
    return search.regex_.steps_.try_spend(steps) ? 0 : PCRE2_ERROR_CALLOUT;
  }

  Pcre& regex_;
  std::string_view text_;
  Owned<pcre2_match_data, pcre2_match_data_free> data_;
  Owned<pcre2_match_context, pcre2_match_context_free> context_;
  size_t position_ = 0;
};

Pcre::Pcre(std::string_view pattern, Flags flags) {
  thread_local std::map<std::pair<uint32_t, std::string>, std::shared_ptr<const Compiled>> recent;
  const uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_ALT_CIRCUMFLEX | PCRE2_AUTO_CALLOUT |
                           (flags.ignore_case ? PCRE2_CASELESS : 0) | (flags.multiline ? PCRE2_MULTILINE : 0);
  if (recent.size() >= kCachedPcrePatterns) recent.clear();
  std::shared_ptr<const Compiled>& known = recent[{options, std::string(pattern)}];
  if (!known) known = std::make_shared<const Compiled>(pattern, options);
  compiled_ = known;
}

std::optional<Pcre::Groups> Pcre::find(std::string_view text, Anchor anchor) {
  const uint32_t start = anchor == Anchor::kAnywhere ? 0 : PCRE2_ANCHORED;
  return Search(*this, text).from(0, start | (anchor == Anchor::kWhole ? PCRE2_ENDANCHORED : 0));
}

void Pcre::find_each(std::string_view text, FunctionRef<bool(const Groups&)> visit) {
  Search search(*this, text);
  std::optional<Groups> match = search.from(0, 0);
  while (match && visit(*match)) match = search.from(search.end, match->front().empty() ? PCRE2_NOTEMPTY_ATSTART : 0);
}

size_t Pcre::group_count() const { return compiled_->groups; }

std::optional<size_t> Pcre::group_named(std::string_view name) const {
  const std::string terminated(name);
  const int number = pcre2_substring_number_from_name(compiled_->code.get(), code_units(terminated));
  return number > 0 ? std::optional<size_t>(number) : std::nullopt;
}

}  // namespace inlay::formats
