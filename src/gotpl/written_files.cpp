#include "gotpl/written_files.h"

#include <algorithm>

#include "value/budget.h"
#include "value/unknown.h"

namespace inlay::gotpl {
namespace {

/// What a file counts for besides its content and its settings.
constexpr size_t kBytesOfOneFile = 1024;

}  // namespace

WrittenFiles::Draft& WrittenFiles::draft_for(std::span<const Value> settings, const Range& where) {
  if (std::ranges::any_of(settings, &Value::has_secret)) {
    throw Error({.summary = "the path, owner or mode of writeToFile is secret, and a plan would show it",
                 .where = where,
                 .hint = "write those into the template"});
  }
  const auto [position, is_new] = positions_.try_emplace(settings[0].as_text(), drafts_.size());
  if (is_new) {
    bytes_.spend(kBytesOfOneFile);
    drafts_.push_back({.file = WrittenFile{.path = settings[0], .is_conditional = true}});
  }
  for (const Value& setting : settings) bytes_.spend(bytes_to_read(setting));
  Draft& draft = drafts_[position->second];
  draft.file.user = settings[1].as_text();
  draft.file.group = settings[2].as_text();
  draft.file.mode = settings[3].as_text();
  draft.file.where = where;
  return draft;
}

void WrittenFiles::write(std::span<const Value> settings, const Value& content, bool appends, const Range& where) {
  if (appends && !has_skipped_ && !positions_.contains(settings[0].as_text())) {
    throw Error({.summary = "writeToFile would append to a file that this template has not written",
                 .detail = "the file would grow at each render",
                 .hint = "leave append out of the first call for this file"});
  }
  Draft& draft = draft_for(settings, where);
  bytes_.spend(bytes_to_read(content));
  if (!appends) draft.content = {};
  draft.content.append(content);
  draft.file.is_conditional = false;
}

void WrittenFiles::foresee(std::span<const Value> settings, const Value& decider, const Range& where) {
  has_skipped_ = true;
  if (decider.is_pending()) return;
  const auto is_public_text = [](const Value& setting) { return setting.is_text() && !setting.has_secret(); };
  if (std::ranges::all_of(settings, is_public_text)) {
    draft_for(settings, where).content.append(opaque_from(decider, where));
  } else if (!unforeseeable_) {
    unforeseeable_ = where;
  }
}

std::vector<WrittenFile> WrittenFiles::finish(const Reader& reader) && {
  if (unforeseeable_ && !reader.explores()) {
    throw Error({.summary = "a plan cannot tell which file this writeToFile makes",
                 .where = unforeseeable_,
                 .detail = "the call depends on something that is issued, and a plan issues nothing",
                 .hint = "write its path, user, group and mode as plain strings, or move it out of the condition"});
  }
  std::vector<WrittenFile> files;
  files.reserve(drafts_.size());
  for (Draft& draft : drafts_) files.emplace_back(std::move(draft.file)).content = std::move(draft.content).finish();
  return files;
}

}  // namespace inlay::gotpl
