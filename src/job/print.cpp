#include "job/print.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "hcl/print.h"
#include "value/text.h"

namespace inlay::job {
namespace {

constexpr size_t kIndent = 2;
constexpr std::string_view kHeredocEnd = "EOT";
constexpr std::string_view kUnfitForHeredoc[] = {kHeredocEnd, kByteOrderMark, "$$",  "%%", "$%",
                                                 "%$",        "$\n",          "%\n", "%{", "${~"};

/// Whether a heredoc gives `text` back. Nomad's scanner has quirks there for `$` and `%`, so only plain uses pass.
bool fits_heredoc(std::string_view text) {
  const auto is_control = [](char c) { return (c >= 0 && c < ' ' && c != '\n' && c != '\t') || c == '\x7F'; };
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return text.ends_with('\n') && text.find('\n') + 1 < text.size() && std::ranges::none_of(text, is_control) &&
         std::ranges::none_of(kUnfitForHeredoc, has);
}

class Printer {
 public:
  /// `sought_line` is 0 when no origin is wanted.
  Printer(Secrets secrets, size_t sought_line) : secrets_(secrets), sought_line_(sought_line) {}

  void block(const Block& printed, size_t indent, bool free_form) {
    starts(printed);
    text_.append(indent, ' ').append(printed.type);
    for (const Value& label : printed.labels) text_.append(" ").append(hcl::quote(shown(label).as_text()));
    if (printed.attributes.empty() && printed.blocks.empty()) {
      text_ += " {}\n";
      return;
    }
    text_ += " {\n";
    body(printed, indent + kIndent, free_form || is_free_form(printed.type));
    text_.append(indent, ' ').append("}\n");
  }

  std::string take_text() { return std::move(text_); }
  const Range& origin() const { return origin_; }

 private:
  void body(const Block& printed, size_t indent, bool free_form) {
    size_t width = 0;
    for (const Attribute& attribute : printed.attributes) width = std::max(width, attribute.name.size());
    for (const Attribute& attribute : printed.attributes) {
      starts(attribute);
      text_.append(indent, ' ').append(attribute.name).append(width - attribute.name.size(), ' ').append(" = ");
      value(attribute, indent, free_form);
      text_ += '\n';
      if (text_.size() > limits::kFileBytes) {
        refuse_past_limit("the job is too large", limits::kFileBytes, "bytes", attribute.where());
      }
    }
    for (const Block& inner : printed.blocks) {
      if (!printed.attributes.empty() || &inner != printed.blocks.data()) text_ += '\n';
      block(inner, indent, free_form);
    }
  }

  void value(const Attribute& attribute, size_t indent, bool free_form) {
    const Value printed = shown(attribute.value);
    if (printed.is_text() && fits_heredoc(printed.as_text())) {
      text_.append("<<")
          .append(kHeredocEnd)
          .append("\n")
          .append(replace_all(printed.as_text(), "${", "$${"))
          .append(kHeredocEnd);
      return;
    }
    // In a free-form block Nomad makes a list of one from `{ ... }`, but not from any other expression.
    const bool computed_map = free_form && printed.is_map() && attribute.source->as<hcl::Object>() == nullptr;
    try {
      text_.append(computed_map ? "(" : "").append(hcl::print(printed, indent)).append(computed_map ? ")" : "");
    } catch (Error& error) {
      error.locate(attribute.where());
      throw;
    }
  }

  Value shown(const Value& value) const { return secrets_ == Secrets::kHidden ? redacted(value) : value; }

  template <typename Node>
  void starts(const Node& node) {
    if (sought_line_ == 0) return;
    line_ += static_cast<size_t>(std::ranges::count(text_, '\n'));
    text_.clear();
    if (line_ <= sought_line_) origin_ = node.where();
  }

  Secrets secrets_;
  std::string text_;
  size_t sought_line_;
  size_t line_ = 1;
  Range origin_;
};

}  // namespace

std::string print(const Block& job, Secrets secrets) {
  Printer printer(secrets, 0);
  printer.block(job, 0, false);
  return printer.take_text();
}

Range origin_of_line(const Block& job, size_t line) {
  Printer printer(Secrets::kShown, line);
  printer.block(job, 0, false);
  return printer.origin();
}

}  // namespace inlay::job
