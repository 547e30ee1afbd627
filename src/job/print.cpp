#include "hcl/print.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/strings.h"
#include "job/job.h"
#include "value/text.h"

namespace inlay::job {
namespace {

constexpr size_t kIndent = 2;
constexpr std::string_view kHeredocEnd = "EOT";
constexpr std::string_view kUnfitForHeredoc[] = {kHeredocEnd, kByteOrderMark, "$$",  "%%", "$%",
                                                 "%$",        "$\n",          "%\n", "%{", "${~"};

/// `fits_heredoc` says whether a heredoc gives `text` back. Nomad's scanner has quirks there for `$` and `%`, so only
/// plain uses pass.
bool fits_heredoc(std::string_view text) {
  const auto is_unfit = [](char c) { return is_control(c) && c != '\n' && c != '\t'; };
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return text.ends_with('\n') && text.find('\n') + 1 < text.size() && std::ranges::none_of(text, is_unfit) &&
         std::ranges::none_of(kUnfitForHeredoc, has);
}

class JobPrinter {
 public:
  /// `sought_line` is 0 when no origin is wanted.
  JobPrinter(Disclosure secrets, size_t sought_line) : secrets_(secrets), sought_line_(sought_line) {}

  void block(const JobBlock& printed, size_t indent, bool free_form) {
    starts(printed);
    text_.append(indent, ' ').append(printed.type);
    for (const Value& label : printed.labels)
      text_.append(" ").append(hcl::quote(disclosed(label, secrets_).as_text()));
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
  void body(const JobBlock& printed, size_t indent, bool free_form) {
    size_t width = 0;
    for (const JobAttribute& attribute : printed.attributes) width = std::max(width, attribute.name.size());
    for (const JobAttribute& attribute : printed.attributes) {
      starts(attribute);
      text_.append(indent, ' ').append(attribute.name).append(width - attribute.name.size(), ' ').append(" = ");
      value(attribute, indent, free_form);
      text_ += '\n';
      if (text_.size() > limits::kFileBytes) {
        refuse_past_limit("the job is too large", limits::kFileBytes, "bytes", attribute.where());
      }
    }
    for (const JobBlock& inner : printed.blocks) {
      if (!printed.attributes.empty() || &inner != printed.blocks.data()) text_ += '\n';
      block(inner, indent, free_form);
    }
  }

  void value(const JobAttribute& attribute, size_t indent, bool free_form) {
    const Value printed = disclosed(attribute.value, secrets_);
    if (printed.is_text() && fits_heredoc(printed.as_text())) {
      text_.append("<<")
          .append(kHeredocEnd)
          .append("\n")
          .append(replace_all(printed.as_text(), "${", "$${"))
          .append(kHeredocEnd);
      return;
    }
    // In a free-form block Nomad makes a list of one from `{ ... }`, but not from any other expression.
    const bool computed_map = free_form && printed.is_map() && attribute.source->as<hcl::ObjectExpr>() == nullptr;
    locating(attribute.where(), [&] {
      text_.append(computed_map ? "(" : "").append(hcl::print(printed, indent)).append(computed_map ? ")" : "");
    });
  }

  template <typename Node>
  void starts(const Node& node) {
    if (sought_line_ == 0) return;
    line_ += static_cast<size_t>(std::ranges::count(text_, '\n'));
    text_.clear();
    if (line_ <= sought_line_) origin_ = node.where();
  }

  Disclosure secrets_;
  std::string text_;
  size_t sought_line_;
  size_t line_ = 1;
  Range origin_;
};

}  // namespace

std::string print(const JobBlock& job, Disclosure secrets) {
  JobPrinter printer(secrets, 0);
  printer.block(job, 0, false);
  return printer.take_text();
}

Range origin_of_line(const JobBlock& job, size_t line) {
  JobPrinter printer(Disclosure::kReveal, line);
  printer.block(job, 0, false);
  return printer.origin();
}

}  // namespace inlay::job
