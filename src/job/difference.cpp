#include "job/difference.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/credential_name.h"
#include "base/strings.h"
#include "formats/diff.h"
#include "formats/json.h"
#include "gotpl/scanner.h"
#include "job/clear_secrets.h"
#include "job/task_secrets.h"
#include "job/template_writer.h"
#include "value/plain.h"
#include "value/text.h"

namespace inlay::job {
namespace {

std::string_view stand_in_for(std::string_view variable) {
  return variable.starts_with(kWatchedPublicPrefix) ? kWatchedStandIn : kHidden;
}

std::string without_config_variables(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, fmt::format("${{{}", kConfigVariablePrefix));
  std::string shown(parts.front());
  for (const std::string_view part : std::span(parts).subspan(1)) {
    shown.append(kHidden).append(part.substr(part.find('}') + 1));
  }
  return shown;
}

using Change = Difference::Change;
using Lines = std::vector<std::string_view>;

constexpr std::string_view kWithheld = "(old value hidden)";

Change change_of(const Value& node) {
  const std::string type = text_or_empty(node["Type"]);
  if (type == "Added") return Change::kAdded;
  if (type == "Deleted") return Change::kDeleted;
  return type == "Edited" ? Change::kEdited : Change::kNone;
}

std::string in_quotes(std::string_view text) { return formats::to_json(Value::text(text)); }

Lines lines_of(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  Lines lines = text.empty() ? Lines() : split(text, "\n");
  std::erase_if(lines,
                [](std::string_view line) { return is_declaration(line) || line.starts_with(kRelayVariablePrefix); });
  return lines;
}

bool is_our_template(const Value& object) {
  return text_or_empty(object["Name"]) == "Template" &&
         std::ranges::any_of(items_or_none(object["Fields"]), [](const Value& field) {
           const std::string value = text_or_empty(field[change_of(field) == Change::kDeleted ? "Old" : "New"]);
           return text_or_empty(field["Name"]) == "DestPath" &&
                  (value == kEnvironmentFile || value == kOnceEnvironmentFile);
         });
}

/// Without this note, a password that the plan hides by its name or its form would pass for a protected one.
constexpr std::string_view kInTheClear = "in the clear in the job";

/// `is_relay_part` says whether a field or an object only relays items to the task's templates.
bool is_relay_part(const Value& diff) {
  const std::string name = text_or_empty(diff["Name"]);
  const auto names_relay = [](const Value& field) {
    return text_or_empty(field["Old"]) == kRelayBlock || text_or_empty(field["New"]) == kRelayBlock;
  };
  return name.starts_with(fmt::format("Env[{}", kRelayVariablePrefix)) ||
         (name == "Secret" && std::ranges::any_of(items_or_none(diff["Fields"]), names_relay));
}

/// Hides the value of a line such as `DB_PASSWORD=x`, unless it says where that comes from.
std::string without_credential(std::string line) {
  const size_t equals = line.find('=');
  if (equals == std::string::npos || !names_credential(std::string_view(line).substr(0, equals))) return line;
  const std::string_view value = trim_start(std::string_view(line).substr(equals + 1));
  const auto has = [&](std::string_view part) { return value.find(part) != std::string_view::npos; };
  if (value.empty() || has("{{") || has(kHidden) || has(kWatchedStandIn)) return line;
  return line.substr(0, line.size() - value.size()).append(kHidden);
}

/// Hides what `find_clear_secrets` finds, unless that says where a value comes from. No line is added or lost.
std::string with_clear_secrets_hidden(std::string_view name, std::string_view text) {
  std::string shown;
  size_t done = 0;
  for (const ClearSecret& secret : find_clear_secrets(name, text)) {
    const std::string_view found = text.substr(secret.begin, secret.end - secret.begin);
    const bool is_delivered =
        found.find(kHidden) != std::string::npos || found.find(kWatchedStandIn) != std::string::npos;
    if (is_delivered && secret.kind != ClearSecret::Kind::kPrivateKey) continue;
    const auto lines = vector_of<std::string_view>(
        split(found, "\n"), [](std::string_view line) { return trim(line).empty() ? line : kHidden; });
    shown.append(text.substr(done, secret.begin - done)).append(join(lines, "\n"));
    done = secret.end;
  }
  return shown.append(text.substr(done));
}

/// Gives the name that one side of a field stands under. For `args[1]` after `--password`, that is the flag.
std::string name_of_value(const Value& object, const std::string& name, const char* side) {
  const size_t open = name.rfind('[');
  const auto index =
      name.ends_with(']') ? number_from<size_t>(name.substr(open + 1, name.size() - open - 2)) : std::nullopt;
  if (index.value_or(0) == 0) return name;
  const std::string previous = fmt::format("{}[{}]", name.substr(0, open), *index - 1);
  for (const Value& field : items_or_none(object["Fields"])) {
    if (field["Name"].as_text() != previous) continue;
    const std::string flag = text_or_empty(field[side]);
    return flag.starts_with('-') && is_alphanumeric_or(flag, "-_.") ? flag : name;
  }
  return name;
}

bool is_free_form_field(std::string_view name) {
  return std::ranges::any_of(std::array{"Env[", "Meta[", "GetterSource", "GetterOptions[", "GetterHeaders["},
                             [&](const char* start) { return name.starts_with(start); });
}

/// Nomad shows a changed element of these lists as one that is deleted and one that is added.
bool is_list_field(std::string_view name) { return name == "Args" || name.ends_with("Tags"); }

bool is_count_or_switch(std::string_view text) {
  return text == "true" || text == "false" || std::ranges::all_of(text, is_digit);
}

/// `gain_in_stand_ins` says how many more of an object's lines name a secret than before.
int64_t gain_in_stand_ins(const Value& diff) {
  const auto count = [](const Value& side) {
    const std::string text = text_or_empty(side);
    return std::ranges::count_if(split(text, "\n"), has_stand_in);
  };
  int64_t gain = 0;
  for (const Value& field : items_or_none(diff["Fields"])) gain += count(field["New"]) - count(field["Old"]);
  for (const Value& inner : items_or_none(diff["Objects"])) gain += gain_in_stand_ins(inner);
  return gain;
}

/// Makes one line of a removed and an added one that differ only in the secret that they stand for.
void join_new_values(std::vector<Difference>& lines, std::string_view note) {
  std::multiset<std::string> removed;
  std::multiset<std::string> joined;
  for (Difference& line : lines) {
    if (line.change == Change::kDeleted) removed.insert(line.name);
    if (line.change == Change::kNone) removed.clear();
    const auto twin = line.change == Change::kAdded && line.delivers ? removed.find(line.name) : removed.end();
    if (twin == removed.end()) continue;
    joined.insert(removed.extract(twin));
    line.change = Change::kEdited;
    line.notes.emplace_back(note);
  }
  std::erase_if(lines, [&](const Difference& line) {
    return line.change == Change::kDeleted && !joined.extract(line.name).empty();
  });
}

/// The running job has no marks, so an old value is hidden wherever a secret may have stood: anywhere in a job with
/// inline secrets, and, in a job that has secrets now, where one may have been pasted before.
class Differ {
 public:
  Differ(const JobPlan& plan, const Redactor& redactor, const DifferenceOptions& options)
      : redactor_(redactor),
        credentials_(options.credentials),
        hides_(options.secrets == Disclosure::kHide),
        is_mocked_(options.is_mocked),
        old_is_inline_(plan.replaces_inline_secrets) {
    collect_delivering(plan.answer["Diff"]);
  }

  Difference job(const Value& diff) const {
    Difference node = object(diff, "Job: " + in_quotes(shown(text_or_empty(diff["ID"]))), {});
    for (const Value& group : items_or_none(diff["TaskGroups"])) adopt(node, this->group(group));
    return node;
  }

 private:
  /// What is known of the object that a field is in.
  struct Place {
    /// Its values are whatever the user likes.
    bool free_form = false;
    /// Its task gets a secret that it did not get before, and which may replace one that was pasted into it.
    bool gains_secrets = false;
  };

  void collect_delivering(const Value& diff) {
    for (const Value& one : items_or_none(diff["Fields"])) {
      const std::string after = text_or_empty(one["New"]);
      if (without_open_credentials(after) != after) delivering_.insert(text_or_empty(one["Name"]));
    }
    for (const char* list : {"Objects", "TaskGroups", "Tasks"}) {
      for (const Value& inner : items_or_none(diff[list])) collect_delivering(inner);
    }
  }

  static void adopt(Difference& parent, Difference child) {
    parent.delivers = parent.delivers || child.delivers;
    parent.children.push_back(std::move(child));
  }

  static std::vector<std::string> annotations(const Value& node) {
    std::vector<std::string> notes;
    for (const Value& note : items_or_none(node["Annotations"])) notes.push_back(text_or_empty(note));
    return notes;
  }

  std::string shown(std::string_view text) const { return hides_ ? redactor_.redact_if_held(text) : std::string(text); }

  /// `text` is a value, or a line of one.
  std::string without_open_credentials(std::string_view text) const {
    return hides_ ? credentials_.redact_if_held(text) : std::string(text);
  }

  /// A credential's name hides even a reference or a switch, and those are no secrets.
  bool holds_clear_secret(std::string_view name, std::string_view text) const {
    return without_open_credentials(text) != text || !find_clear_secrets(name, text).empty();
  }

  std::string without_clear(std::string_view name, std::string_view text) const {
    return hides_ ? with_clear_secrets_hidden(name, text) : std::string(text);
  }

  /// Gives each line as it may be printed. A private key takes many lines, so all are searched together first.
  std::vector<std::string> printable_lines(const Lines& lines, std::string (*make_readable)(std::string_view)) const {
    if (!hides_) return vector_of<std::string>(lines, make_readable);
    const auto readable_lines = vector_of<std::string>(lines, [&](std::string_view line) {
      return replace_all(make_readable(without_open_credentials(line)), "\n", "\\n");
    });
    const std::string text = with_clear_secrets_hidden("", join(readable_lines, "\n"));
    return vector_of<std::string>(split(text, "\n"),
                                  [](std::string_view line) { return without_credential(std::string(line)); });
  }

  bool has_secrets() const { return redactor_.has_secrets() || credentials_.has_secrets(); }

  Difference group(const Value& diff) const {
    Difference node = object(diff, "Task Group: " + in_quotes(shown(text_or_empty(diff["Name"]))), {});
    for (const auto& [update, count] : entries_or_none(diff["Updates"])) {
      node.notes.push_back(fmt::format("{} {}", integer_or_zero(count), update));
    }
    for (const Value& task : items_or_none(diff["Tasks"])) {
      adopt(node, object(task, "Task: " + in_quotes(shown(text_or_empty(task["Name"]))),
                         {.gains_secrets = gain_in_stand_ins(task) > 0}));
    }
    return node;
  }

  Difference object(const Value& diff, std::string name, Place place) const {
    Difference node{.change = change_of(diff), .name = std::move(name), .notes = annotations(diff)};
    place.free_form = place.free_form || node.name == "Config";
    for (const Value& one : items_or_none(diff["Fields"])) {
      if (is_relay_part(one)) continue;
      const bool is_template = text_or_empty(one["Name"]) == "EmbeddedTmpl";
      adopt(node, is_template ? text(one, place, readable) : field(diff, one, place));
    }
    for (const Value& inner : items_or_none(diff["Objects"])) {
      if (is_relay_part(inner)) continue;
      adopt(node, is_our_template(inner) ? environment(inner) : object(inner, text_or_empty(inner["Name"]), place));
    }
    return node;
  }

  Difference field(const Value& object, const Value& diff, Place place) const {
    const std::string name = text_or_empty(diff["Name"]);
    const std::string before = text_or_empty(diff["Old"]);
    const std::string after = text_or_empty(diff["New"]);
    const bool is_credential = hides_ && (place.free_form || is_free_form_field(name)) && names_credential(name);
    const std::string without_secrets = shown(after);
    std::string after_shown = readable(without_open_credentials(without_secrets));
    const bool is_hidden_by_name = is_credential && !after.empty() && after_shown == after;
    if (is_hidden_by_name) after_shown = kHidden;
    const std::string after_printed = without_clear(name_of_value(object, name, "New"), after_shown);
    Difference node{.kind = Difference::Kind::kField,
                    .change = change_of(diff),
                    .name = shown(name),
                    .before = in_quotes(without_clear(name_of_value(object, name, "Old"), readable(before))),
                    .after = in_quotes(after_printed),
                    .notes = annotations(diff),
                    .delivers = after_shown != after};
    if (is_hidden_by_name ? holds_clear_secret(name, after) : after_printed != readable(without_secrets))
      node.notes.emplace_back(kInTheClear);
    place.free_form = place.free_form || is_free_form_field(name) || delivering_.contains(name) ||
                      (credentials_.has_secrets() && is_list_field(name));
    const bool may_be_secret = place.free_form || node.delivers || !is_count_or_switch(before);
    const bool gives_way = node.change == Change::kDeleted || node.delivers ||
                           (node.change == Change::kEdited && place.gains_secrets && !is_count_or_switch(before));
    const bool may_be_pasted =
        !has_stand_in(before) && (is_credential || (has_secrets() && gives_way && (place.free_form || node.delivers)));
    if (hides_ && !before.empty() && (may_be_pasted || (may_be_secret && may_hold_secret(before)))) {
      node.before = kWithheld;
    }
    return node;
  }

  Difference environment(const Value& diff) const {
    const auto fields = items_or_none(diff["Fields"]);
    const auto data =
        std::ranges::find(fields, "EmbeddedTmpl", [](const Value& one) { return text_or_empty(one["Name"]); });
    Difference node = data != fields.end() ? text(*data, {}, readable_assignment) : Difference();
    node.kind = Difference::Kind::kText;
    node.change = change_of(diff);
    node.name = "Env, from a template";
    return node;
  }

  Difference text(const Value& diff, Place place, std::string (*make_readable)(std::string_view)) const {
    const std::string before = text_or_empty(diff["Old"]);
    const std::string after = text_or_empty(diff["New"]);
    const std::string after_shown = shown(after);
    const Lines old_lines = lines_of(before);
    const Lines new_lines = lines_of(after);
    // An inline secret is escaped, so hiding it moves no line.
    const Lines shown_lines = lines_of(after_shown);

    Difference node{.kind = Difference::Kind::kText, .change = change_of(diff), .name = text_or_empty(diff["Name"])};
    const auto stand_ins = [](const Lines& lines) { return std::ranges::count_if(lines, has_stand_in); };
    const bool has_credential =
        std::ranges::any_of(new_lines, [&](std::string_view line) { return without_open_credentials(line) != line; });
    const bool may_be_pasted = has_secrets() && (place.gains_secrets || stand_ins(old_lines) == 0 ||
                                                 stand_ins(old_lines) < stand_ins(new_lines));
    const std::vector<std::string> old_printed = printable_lines(old_lines, make_readable);
    const std::vector<std::string> new_printed = printable_lines(shown_lines, make_readable);
    for (const formats::LineEdit& edit : formats::diff_lines(old_lines, new_lines)) {
      Difference line{.kind = Difference::Kind::kLine};
      if (edit.kind == formats::LineEdit::Kind::kRemoved) {
        const std::string_view old = old_lines[edit.index];
        const bool hidden =
            old_is_inline_ || has_credential || (!has_stand_in(old) && (may_be_pasted || may_hold_secret(old)));
        line.change = Change::kDeleted;
        line.name = hides_ && hidden ? std::string(kWithheld) : old_printed[edit.index];
      } else {
        const std::string_view now = edit.index < shown_lines.size() ? shown_lines[edit.index] : kHidden;
        line.change = edit.kind == formats::LineEdit::Kind::kAdded ? Change::kAdded : Change::kNone;
        line.name = edit.index < shown_lines.size() ? new_printed[edit.index] : kHidden;
        line.delivers = has_stand_in(now) || now != new_lines[edit.index];
        const bool is_hidden_by_guess = !line.delivers && line.name.find(kHidden) != std::string::npos &&
                                        now.find(kHidden) == std::string_view::npos;
        const auto is_hidden_by_name = [&] { return without_credential(std::string(now)) != now; };
        if (is_hidden_by_guess && line.change == Change::kAdded &&
            (!is_hidden_by_name() || holds_clear_secret("", now)))
          line.notes.emplace_back(kInTheClear);
      }
      adopt(node, std::move(line));
    }
    join_new_values(node.children, is_mocked_ ? "not read under -mock: cannot tell whether it changes" : "new value");
    return node;
  }

  bool may_hold_secret(std::string_view old) const {
    return old_is_inline_ || credentials_.redact(redactor_.redact(old)) != old;
  }

  const Redactor& redactor_;
  const Redactor& credentials_;
  bool hides_;
  bool is_mocked_;
  bool old_is_inline_;
  /// The names of the fields that hold a credential somewhere in the new job.
  std::set<std::string> delivering_;
};

}  // namespace

bool is_declaration(std::string_view line) {
  const size_t variable = line.find(kVariablePrefix);
  return variable != std::string::npos &&
         line.substr(std::min(line.find(' ', variable), line.size())).starts_with(R"( := "" )");
}

bool has_stand_in(std::string_view text) {
  return text.find(kVariablePrefix) != std::string::npos || text.find(kConfigVariablePrefix) != std::string::npos;
}

std::string readable(std::string_view text) {
  std::string shown;
  for (size_t begin = text.find(kVariablePrefix); begin != std::string::npos; begin = text.find(kVariablePrefix)) {
    const size_t end = std::min(text.find_first_of(" )", begin), text.size());
    const std::string_view stand_in = stand_in_for(text.substr(begin));
    std::string_view before = text.substr(0, begin);
    text.remove_prefix(end);
    for (const std::string_view close : {" }}", " | toJSON }}"}) {
      if (!before.ends_with("{{ ") || !text.starts_with(close)) continue;
      before.remove_suffix(3);
      text.remove_prefix(close.size());
    }
    shown.append(before).append(stand_in);
  }
  return without_config_variables(shown.append(text));
}

std::string readable_assignment(std::string_view line) {
  const size_t equals = line.find('=');
  if (equals == std::string::npos) return std::string(line);
  std::string value;
  bool at_run_time_name = false;
  for (const gotpl::Lexeme& token : gotpl::scan(line.substr(equals + 1), {})) {
    if (token.text == "envOrDefault") {
      at_run_time_name = true;  // Its default, which follows, is the name as the user wrote it.
    } else if (token.kind == gotpl::Lexeme::Kind::kString && !std::exchange(at_run_time_name, false)) {
      value += token.contents();
    } else if (token.text.starts_with(kVariablePrefix)) {
      value += stand_in_for(token.text);
    }
  }
  return fmt::format("{} = \"{}\"", line.substr(0, equals), value);
}

Difference difference_of(const JobPlan& plan, const Redactor& redactor, const DifferenceOptions& options) {
  return Differ(plan, redactor, options).job(plan.answer["Diff"]);
}

}  // namespace inlay::job
