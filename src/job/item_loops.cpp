#include "job/item_loops.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "base/strings.h"

namespace inlay::job {
namespace {

/// Follows what stands for one Nomad Variable in a template: the dot inside its `with`, and names that it is assigned
/// to.
class VariableTracker {
 public:
  explicit VariableTracker(std::string_view path) : path_(path) {}

  /// `seen` is the template so far, without spaces. Gives whether its last token takes all the variable's items.
  bool takes_all(std::span<const gotpl::Lexeme> seen) {
    const auto before = [&](size_t distance) {
      return distance < seen.size() ? seen[seen.size() - 1 - distance].text : "";
    };
    const gotpl::Lexeme& token = seen.back();
    if (seen.size() > 1 && seen[seen.size() - 2].kind == gotpl::Lexeme::Kind::kOpen) keyword_ = token.text;
    if (token.kind == gotpl::Lexeme::Kind::kWord) return word_takes_all(token.text);
    if (token.kind != gotpl::Lexeme::Kind::kString || before(1) != "nomadVar" ||
        split(token.contents(), "@").front() != path_)
      return false;
    if (keyword_ == "with") dot_depth_ = depth_;
    if (before(2) == "=") holders_.insert(before(before(3) == ":" ? 4 : 3));
    return keyword_ == "range";
  }

 private:
  bool word_takes_all(std::string_view word) {
    if (word == "with" || word == "if" || word == "range" || word == "define" || word == "block") ++depth_;
    if (word == "end" && dot_depth_ == depth_--) dot_depth_.reset();
    const size_t dot = std::min(word.find('.'), word.size());
    const std::string_view member = word.substr(dot);
    const bool is_variable =
        dot == 0 ? dot_depth_ && depth_ <= *dot_depth_ + 1 : holders_.contains(word.substr(0, dot));
    return is_variable && (member == ".Tuples" || member == ".Keys" || member == ".Values" ||
                           (keyword_ == "range" && member.size() <= 1));
  }

  std::string_view path_;
  /// The first word of the present action.
  std::string_view keyword_;
  int depth_ = 0;
  std::optional<int> dot_depth_;
  std::set<std::string_view> holders_;
};

}  // namespace

bool lists_all_items(std::string_view data, const gotpl::Delimiters& delimiters, std::string_view path) {
  std::vector<gotpl::Lexeme> tokens = gotpl::scan(data, delimiters);
  std::erase_if(tokens, [](const gotpl::Lexeme& token) { return token.kind == gotpl::Lexeme::Kind::kSpace; });
  const auto is_our_prefix = [](const gotpl::Lexeme& token) {
    return token.kind == gotpl::Lexeme::Kind::kString && trim_start(token.contents(), "^").starts_with("inlay");
  };
  if (std::ranges::any_of(tokens, is_our_prefix)) return false;
  VariableTracker tracker(path);
  for (size_t size = 1; size <= tokens.size(); ++size) {
    if (tracker.takes_all(std::span(tokens).first(size))) return true;
  }
  return false;
}

}  // namespace inlay::job
