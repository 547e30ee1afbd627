#include <algorithm>

#include "base/strings.h"
#include "formats/unicode.h"
#include "job/task_secrets.h"
#include "value/text.h"

namespace inlay::job {
namespace {

class FinalChecker {
 public:
  FinalChecker(const Splitter& splitter, Findings& findings) : splitter_(splitter), findings_(findings) {}

  void check(JobBlock& block) {
    if (block.type == "task" && is_all_plain(block)) return;
    path_.push_back(block.type);
    if (block.type == "task") variables_ = variable_names(block);
    for (Value& label : block.labels) {
      if (!is_plain(label)) check(label, "label", block.where());
    }
    for (JobAttribute& attribute : block.attributes) {
      if (!is_plain(attribute.value)) check(attribute.value, attribute.name, attribute.where());
    }
    for (JobBlock& inner : block.blocks) check(inner);
    if (block.type == "task") variables_.clear();
    path_.pop_back();
  }

  void check_collection(const JobAttribute& for_each) {
    const Value& collection = for_each.value;
    if (collection.is_unknown() && !splitter_.is_unissued(collection)) {
      findings_.refuse(needed_too_early(collection, for_each.where()));
    } else if (collection.is_unknown()) {
      findings_.refuse({.summary = "these blocks depend on a credential, and a preview issues none",
                        .where = for_each.where(),
                        .hint = "loop over a list of field names, and look each up in the credential"});
    } else if (splitter_.delivery() != Delivery::kInline) {
      findings_.refuse({.summary = "the number of these blocks is secret, and the job would show it",
                        .where = for_each.where(),
                        .hint = "loop over something public, such as nonsensitive(keys(...))",
                        .notes = {origin_note(collection.mark())}});
    }
  }

 private:
  void check(Value& value, std::string_view name, const Range& where) {
    path_.push_back(name);
    findings_.attempt(where, [&] {
      if (!value.is_wholly_known()) value = with_stand_ins(value);
      if (value.has_secret() && splitter_.delivery() != Delivery::kInline) refuse_secret(value);
      check_data(value);
    });
    path_.pop_back();
  }

  Value with_stand_ins(const Value& value) const {
    if (value.is_wholly_known()) return value;
    if (value.is_known())
      return value.with_parts([&](const Value& part) { return with_stand_ins(part); }).marked(value.mark());
    if (!splitter_.is_unissued(value)) throw Error(needed_too_early(value, {}));
    TextBuilder text;
    for (const Piece& piece : splitter_.to_pieces(value)) text.append(piece.bytes, piece.mark);
    return std::move(text).finish();
  }

  std::string place() const { return join(std::span(path_).subspan(path_.size() > 2 ? 1 : 0), "."); }

  /// `takes_secret_text` says whether a secret string could stand here.
  bool takes_secret_text() const {
    if (path_.size() < 3 || path_[path_.size() - 3] != "task") return false;
    const std::string_view block = path_[path_.size() - 2];
    return block == "env" || (block == "template" && path_.back() == "data");
  }

  [[noreturn]] void refuse_secret(const Value& value) const {
    if (!is_scalar(value) && takes_secret_text()) {
      throw Error({.summary = "a string must stand here, and this is a collection of secrets",
                   .hint = R"(take one field, as in vault("secret/web", "password"), or pass it all with jsonencode())",
                   .notes = {origin_note(value.deep_mark())}});
    }
    if ((value.is_seq() || value.is_map()) && value.mark().secret()) {
      throw Error({.summary = "the size or the keys of this collection are secret, and the job would show them",
                   .detail = fmt::format("anyone who may read the job could read {}", place()),
                   .hint = "write the collection out, with a secret in each element that needs one",
                   .notes = {origin_note(value.mark())}});
    }
    throw Error({.summary = "a secret stands where Nomad cannot protect it",
                 .detail = fmt::format("anyone who may read the job could read {}", place()),
                 .hint = "move it to a task's env or to the data of a template; if it is no secret, use nonsensitive()",
                 .notes = {origin_note(value.deep_mark())}});
  }

  void check_data(const Value& value) {
    if (is_plain(value)) return;
    if (value.is_seq()) {
      for (const Value& item : value.items()) check_data(item);
    } else if (value.is_map()) {
      for (const Entry& entry : value.entries()) {
        check_text(entry.key, value.deep_mark());
        check_data(entry.value);
      }
    } else if (value.is_text()) {
      check_text(value.as_text(), value.deep_mark());
      check_names(value);
    }
  }

  static void check_text(std::string_view text, Mark mark) {
    if (formats::is_utf8(text) && formats::is_nfc(text)) return;
    throw Error({.summary = "Nomad would alter this text, since it is not UTF-8 in Unicode's NFC form",
                 .hint = "store it in that form, or pass it in a task's env or the data of a template",
                 .notes = {origin_note(mark)}});
  }

  /// `is_rewritten` says whether the task's rewrite has kept the data here from being interpreted.
  bool is_rewritten() const {
    const auto task = std::ranges::find(path_, "task");
    return takes_secret_text() || (path_.end() - task > 1 && (task[1] == "env" || task[1] == "config"));
  }

  void check_names(const Value& text) const {
    const std::optional<FetchedName> found = is_rewritten() ? std::nullopt : fetched_name(text, variables_);
    if (!found) return;
    const Mark mark = found->opener.mark;
    if (found->opener.author == Author::kUnclear) throw Error(mixed_with_data("${", mark));
    throw Error(
        {.summary = "Nomad would fill a name that stands in fetched data",
         .detail = fmt::format("{} holds ${{{}}}, and Nomad has no escape for it there", place(),
                               text.has_secret() ? "..." : found->name),
         .hint = "write the name in the job, outside the value; a task's env and templates keep such text as it is",
         .notes = {origin_note(mark)}});
  }

  const Splitter& splitter_;
  Findings& findings_;
  std::vector<std::string_view> path_;
  /// The names in the `env` of the task that is being checked.
  std::set<std::string> variables_;
};

}  // namespace

void check_rewritten_job(StaticJob& job, const Splitter& splitter, Findings& findings) {
  FinalChecker checker(splitter, findings);
  for (const JobAttribute& for_each : job.hidden_collections) checker.check_collection(for_each);
  checker.check(job.root);
}

}  // namespace inlay::job
