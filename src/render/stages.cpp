#include "render/stages.h"

#include <utility>

#include "base/wide_text.h"
#include "value/text.h"

namespace inlay::render {
namespace {

std::string_view closer_of(std::string_view opener) {
  if (opener == "{{") return "}}";
  if (opener == "{%") return "%}";
  return opener == "{#" ? "#}" : "}";
}

/// `first_mark_in_tags` gives the mark of the first marked bytes that open a tag, or lie inside one.
Mark first_mark_in_tags(const Value& text, std::string_view opener, std::string_view closer) {
  const std::string_view bytes = text.as_text();
  size_t open = bytes.find(opener);
  size_t close = 0;
  size_t done = 0;
  for (const Segment& part : segments(text)) {
    const size_t begin = std::exchange(done, done + part.bytes.size());
    while (!part.mark.empty() && open < done) {
      if (close != std::string_view::npos) close = bytes.find(closer, open + opener.size());
      const size_t end = close == std::string_view::npos ? open + opener.size() : close + closer.size();
      if (end > begin) return part.mark;
      open = bytes.find(opener, end);
    }
  }
  return {};
}

}  // namespace

SourcePtr StageCall::source(const Payload& payload, std::string_view blank_line) const {
  const Secrecy secrecy = payload.text.has_secret() ? Secrecy::kSecret : Secrecy::kPublic;
  const std::string& text = payload.text.as_text();
  refuse_wide_text(text, input.name);
  if (!payload.lacks_first_line) return renderer.runtime().source(input.name, payload.text, secrecy);
  return renderer.runtime().source(input.name, Value::text(std::string(blank_line) + text), secrecy);
}

void StageCall::refuse_live_values(const Payload& payload, std::initializer_list<std::string_view> openers) const {
  if (payload.kind != Input::Kind::kValue) return;
  for (const std::string_view opener : openers) {
    const Mark mark = first_mark_in_tags(payload.text, opener,
                                         opener == input.delimiters.left ? input.delimiters.right : closer_of(opener));
    if (mark.empty()) continue;
    throw Error({.summary = "a fetched or inline encrypted value would be run as a template",
                 .where = input.where,
                 .detail = describe(),
                 .hint = "only a whole file can be a template: bring the value in last, as in jinja | gpg",
                 .notes = {"the value comes from " + mark.describe()}});
  }
}

std::string StageCall::describe() const { return fmt::format("{}, at the stage {}", input.name, stage.name); }

}  // namespace inlay::render
