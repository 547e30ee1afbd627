#include "base/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "base/wide_text.h"

namespace inlay {

namespace {

constexpr size_t kStride = 1024;

}  // namespace

SourceFile::SourceFile(std::string name, std::shared_ptr<const std::string> bytes, Secrecy secrecy)
    : name_(std::move(name)),
      byte_order_mark_(*bytes, 0, bytes->size() - without_byte_order_mark(*bytes).size()),
      text_(byte_order_mark_.empty() ? std::move(bytes)
                                     : std::make_shared<const std::string>(*bytes, byte_order_mark_.size())),
      secrecy_(secrecy),
      line_starts_{0} {
  if (text_->size() > limits::kFileBytes) refuse_past_limit("the file is too large", limits::kFileBytes, "bytes");
  for (size_t at = text_->find('\n'); at != std::string::npos; at = text_->find('\n', at + 1)) {
    line_starts_.push_back(static_cast<uint32_t>(at + 1));
  }
  size_t characters = 0;
  for (size_t at = 0; at <= text_->size(); at += kStride) {
    characters_before_stride_.push_back(static_cast<uint32_t>(characters));
    characters += count_code_points(std::string_view(*text_).substr(at, kStride));
  }
}

size_t SourceFile::characters_before(size_t offset) const {
  offset = std::min(offset, text_->size());
  const size_t rest = offset % kStride;
  return characters_before_stride_[offset / kStride] +
         count_code_points(std::string_view(*text_).substr(offset - rest, rest));
}

Position SourceFile::position(size_t offset) const {
  const auto next_line = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset);
  return {.line = static_cast<size_t>(next_line - line_starts_.begin()),
          .column = characters_before(offset) - characters_before(*(next_line - 1)) + 1};
}

std::string_view SourceFile::line(size_t number) const {
  std::string_view rest = std::string_view(*text_).substr(line_starts_.at(number - 1));
  rest = rest.substr(0, rest.find('\n'));
  if (rest.ends_with('\r')) rest.remove_suffix(1);
  return rest;
}

SourcePtr make_source(std::string name, std::string bytes, Secrecy secrecy) {
  return std::make_shared<const SourceFile>(std::move(name), std::make_shared<const std::string>(std::move(bytes)),
                                            secrecy);
}

Range Range::of(SourcePtr file, size_t begin, size_t end) {
  return {std::move(file), static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
}

std::string_view Range::text() const {
  return file ? std::string_view(file->text()).substr(begin, end - begin) : std::string_view();
}

std::string Range::place() const {
  if (!file) return {};
  const Position start = file->position(begin);
  return fmt::format("{}:{}:{}", file->name(), start.line, start.column);
}

std::string Range::file_and_line() const { return fmt::format("{}:{}", file->name(), file->position(begin).line); }

void refuse_utf16(const SourceFile& file) { refuse_wide_text(file.text(), file.name()); }

void refuse_cr_line_ends(const SourceFile& file) {
  if (!has_cr_line_ends(file.text())) return;
  throw Error({.summary = "lines end in CR alone", .detail = file.name(), .hint = "save it with LF or CRLF line ends"});
}

}  // namespace inlay
