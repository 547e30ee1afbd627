// Warns of the secrets that a job holds in the clear, and reads the comments that accept a warning.
#include "job/clear_secrets.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/credential_name.h"
#include "base/strings.h"
#include "inspect/inspection.h"
#include "job/task_names.h"
#include "value/plain.h"

namespace inlay::inspect {
namespace {

/// Gives what the user wrote of a string, with a reference in place of all else.
std::string written_part_of(const Value& value) {
  const Value string = job::with_labels(value);
  std::string text;
  for (const Segment& segment : segments_by_author(string))
    text += segment.mark.empty() || segment.author == Author::kUser ? segment.bytes : "${}";
  return text;
}

/// Gives the expression of a collection's element, or `outer` if the collection is not written out.
const hcl::Expr* element_of(const hcl::Expr* outer, std::string_view key, size_t index) {
  if (const auto* list = outer->as<hcl::Tuple>(); list != nullptr && index < list->items.size())
    return list->items[index].get();
  if (const auto* object = outer->as<hcl::ObjectExpr>()) {
    for (const auto& [name, value] : object->items) {
      if (trim(name->where.text(), "\"") == key) return value.get();
    }
  }
  return outer;
}

/// Gives each place of `var.NAME` inside `where`.
std::vector<Range> uses_of_variable(const std::string& name, const Range& where) {
  const std::string use = "var." + name;
  const std::string_view text = where.text();
  std::vector<Range> places;
  for (size_t at = text.find(use); at != std::string_view::npos; at = text.find(use, at + 1)) {
    const size_t end = at + use.size();
    if (end == text.size() || !is_alphanumeric_or(text[end], "_-"))
      places.push_back(Range::of(where.file, where.begin + at, where.begin + end));
  }
  return places;
}

std::string_view line_at(const Range& where) { return where.file->line(where.file->position(where.begin).line); }

class ClearSecretFinder {
 public:
  ClearSecretFinder(const job::JobFile& file, const job::JobBlock& job, const job::WrittenTexts& texts,
                    Observations& seen)
      : file_(file), job_(job), texts_(texts), seen_(seen) {}

  std::vector<std::string> find() && {
    visit(job_);
    for (const hcl::Block& block : file_.body().blocks) {
      if (block.type == "variable") check_variable(block.labels.front(), block.where);
      if (block.type != "variables") continue;
      for (const hcl::Attribute& attribute : block.body.attributes) check_variable(attribute.name, attribute.where);
    }
    return {values_.begin(), values_.end()};
  }

 private:
  void visit(const job::JobBlock& block) {
    // Its keys are the labels of ports, such as `ssh_pass`.
    if (block.type == "port_map") return;
    for (const job::JobAttribute& attribute : block.attributes)
      visit(attribute.value, attribute.name, *attribute.source);
    for (const job::JobBlock& inner : block.blocks) visit(inner);
  }

  void visit(const Value& value, std::string_view name, const hcl::Expr& source) {
    if (value.is_map() && !value.mark().secret()) {
      for (const auto& [key, inner] : value.entries()) visit(inner, key, *element_of(&source, key, SIZE_MAX));
    } else if (value.is_seq()) {
      // Among a program's arguments, a flag names the one after it.
      std::string flag;
      for (size_t i = 0; i < value.items().size(); ++i) {
        const std::string word = text_or_empty(value.items()[i]);
        visit(value.items()[i], word.starts_with('-') ? "" : flag, *element_of(&source, "", i));
        flag = word.starts_with('-') && is_alphanumeric_or(word, "_.-") && !value.items()[i].has_secret() ? word : "";
      }
    } else if (value.is_text() || value.is_unknown() || (value.is_number() && names_credential(name))) {
      const std::string text = written_part_of(value);
      for (const job::ClearSecret& secret : job::find_clear_secrets(name, text)) warn(secret, text, source);
    }
  }

  void warn(const job::ClearSecret& secret, std::string_view text, const hcl::Expr& source) {
    const std::string_view value = text.substr(secret.begin, secret.end - secret.begin);
    values_.emplace(value);
    for (const auto& [name, given] : file_.variables().entries()) {
      const bool brings_it =
          given.is_text() && !given.has_secret() && given.as_text().find(trim(value)) != std::string::npos;
      if (brings_it && warn_of_use(name, secret, source.where)) return;
    }
    const bool is_whole = value.size() == text.size();
    const Range inner =
        is_whole ? source.where : texts_.find(source, text, value.substr(0, value.find_first_of("\r\n")));
    Diagnostic warning = literal_warning(secret, is_whole);
    warning.where = inner ? inner : source.where;
    if (!inner)
      warning.notes.push_back(
          fmt::format("it is on line {} of the text", count_occurrences(text.substr(0, secret.begin), "\n") + 1));
    seen_.findings.push_back(std::move(warning));
  }

  Diagnostic literal_warning(const job::ClearSecret& secret, bool is_whole) const {
    using enum job::ClearSecret::Kind;
    const std::string field = secret.kind == kNamed         ? join(words_of_name(secret.name), "_")
                              : secret.kind == kUrlPassword ? "password"
                                                            : "private_key";
    const std::string call = fmt::format(R"(vault("secret/{}", "{}"))", job_.name(), field);
    const bool is_setting = is_whole && is_alphanumeric_or(secret.name, "_");
    const std::string rewrite =
        is_setting ? fmt::format("{} = {}", secret.name, call) : fmt::format("${{{}}} in its place", call);
    return {
        .summary = secret.kind == kNamed         ? Literal("a credential stands in the job in the clear")
                   : secret.kind == kUrlPassword ? Literal("a URL in the job holds a password")
                                                 : "a private key stands in the job in the clear",
        .detail = fmt::format("anyone who may read the job can read {}", secret.kind == kNamed ? secret.name : "it"),
        .hint = "if it is no secret, put the comment # inlay:accept on its line",
        .notes = {fmt::format("store it, and in a task's env or template write {}", rewrite)},
        .severity = Severity::kWarning};
  }

  /// Gives whether the variable is used in `expression`, and has then warned of it.
  bool warn_of_use(const std::string& variable, const job::ClearSecret& secret, const Range& expression) {
    const std::vector<Range> uses = uses_of_variable(variable, expression);
    // A variable that holds a whole template brings the template's literals, which are reported as such.
    const bool is_text_around = secret.kind == job::ClearSecret::Kind::kNamed &&
                                file_.variables()[variable].as_text().find(secret.name) != std::string::npos &&
                                file_.variables()[variable].as_text().size() > secret.end - secret.begin;
    if (uses.empty() || is_text_around) return false;
    const auto beside_name = std::ranges::find_if(
        uses, [&](const Range& use) { return line_at(use).find(secret.name) != std::string_view::npos; });
    if (beside_name == uses.end() && expression.text().find(secret.name) != std::string_view::npos) return false;
    warn_of_variable(variable, beside_name != uses.end() ? *beside_name : uses.front());
    return true;
  }

  void warn_of_variable(const std::string& name, const Range& where) {
    reported_variables_.insert(name);
    seen_.findings.push_back(
        {.summary = "a plain variable brings a credential into the job in the clear",
         .where = where,
         .detail = fmt::format("anyone who may read the job can read var.{}", name),
         .hint = "if it is no secret, put the comment # inlay:accept on its line",
         .notes = {fmt::format("give the variable sensitive = true, or pass -sensitive-var {}", name)},
         .severity = Severity::kWarning});
  }

  /// A variable that is named as a credential counts wherever it is used, and even while it is empty.
  void check_variable(const std::string& name, const Range& declaration) {
    const Value& value = file_.variables()[name];
    if (!value.is_text() || value.has_secret() || !names_credential(name)) return;
    if (!value.as_text().empty() && job::find_clear_secrets(name, value.as_text()).empty()) return;
    values_.insert(value.as_text());
    const std::vector<Range> uses =
        uses_of_variable(name, Range::of(declaration.file, 0, declaration.file->text().size()));
    if (!uses.empty() && !reported_variables_.contains(name)) warn_of_variable(name, declaration);
  }

  const job::JobFile& file_;
  const job::JobBlock& job_;
  const job::WrittenTexts& texts_;
  Observations& seen_;
  std::set<std::string> values_;
  std::set<std::string> reported_variables_;
};

/// The last two are what other scanners of secrets take.
bool accepts(std::string_view line) {
  return std::ranges::any_of(std::array{"inlay:accept", "gitleaks:allow", "pragma: allowlist secret"},
                             [&](const char* words) { return line.find(words) != std::string_view::npos; });
}

bool is_accepted_on_or_above(const Range& where) {
  const size_t line = where.file->position(where.begin).line;
  const std::string_view above = line > 1 ? trim(where.file->line(line - 1)) : "";
  const bool is_comment =
      above.starts_with('#') || above.starts_with("//") || above.starts_with("/*") || above.starts_with("{{");
  return accepts(where.file->line(line)) || (is_comment && accepts(above));
}

}  // namespace

std::vector<std::string> check_clear_secrets(const job::JobFile& file, const job::JobBlock& job,
                                             const job::WrittenTexts& texts, Observations& seen) {
  return ClearSecretFinder(file, job, texts, seen).find();
}

bool is_accepted(const Range& where, const hcl::Body& file) {
  if (is_accepted_on_or_above(where)) return true;
  // A heredoc can have no comment of HCL's, so one above its attribute counts for all of it.
  const auto accepts_inside = [&](const hcl::Attribute& attribute) {
    const Range& value = attribute.value->where;
    return value.file == where.file && value.begin <= where.begin && where.begin < value.end &&
           is_accepted_on_or_above(attribute.where);
  };
  return std::ranges::any_of(file.attributes, accepts_inside) ||
         std::ranges::any_of(file.blocks, [&](const hcl::Block& block) { return is_accepted(where, block.body); });
}

}  // namespace inlay::inspect
