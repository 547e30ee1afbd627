#include "ct_config/settings.h"

#include <sys/stat.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "ct_config/flag_items.h"
#include "formats/go/duration.h"
#include "formats/go/literals.h"
#include "formats/hcl1/hcl1.h"
#include "layers/masking.h"

namespace inlay::ct_config {
namespace {

using formats::hcl1::Item;
using formats::hcl1::Term;
using formats::hcl1::Word;

std::optional<std::string> duration_of(const std::string& text, KeyType type) {
  std::string written = is_digits(text) ? text + (type == KeyType::kSeconds ? "s" : "ns") : std::string(trim(text));
  const bool is_in_days = type == KeyType::kSeconds && written.ends_with('d');
  if (is_in_days) written.back() = 'h';
  const std::optional<std::chrono::nanoseconds> length = formats::parse_duration(written);
  if (!length || length->count() < 0 || (is_in_days && *length > std::chrono::hours(10'000))) return std::nullopt;
  return formats::duration_text(*length * (is_in_days ? 24 : 1));
}

/// A text is octal. A number is what it says, so `644` without its 0 has bits that no mode has.
std::optional<std::string> mode_of(const Term& term) {
  if (term.kind != Term::Kind::kInteger) {
    const std::optional<mode_t> mode = parse_mode(term.text);
    return mode ? std::optional(mode_text(*mode)) : std::nullopt;
  }
  const int64_t number = formats::parse_go_integer(term.text).value_or(-1);
  if (number < 0 || number > (term.text.starts_with('0') ? ALLPERMS : ACCESSPERMS)) return std::nullopt;
  return mode_text(static_cast<mode_t>(number));
}

std::string word_of(const ToolSetting& setting, const Term& term) {
  const auto required = [&](const std::optional<std::string>& word, std::string_view wanted) {
    if (!word || !term.is_scalar()) throw Error(not_valid(setting, wanted));
    return *word;
  };
  const std::optional<bool> truth = formats::parse_go_bool(term.text);
  const std::optional<int64_t> number = formats::parse_go_integer(term.text);
  switch (setting.key.type) {
    case KeyType::kBool:
      return required(truth ? std::optional<std::string>(*truth ? "true" : "false") : std::nullopt, "true or false");
    case KeyType::kNumber:
      return required(number ? std::optional(std::to_string(*number)) : std::nullopt, "a whole number");
    case KeyType::kDuration:
    case KeyType::kSeconds: return required(duration_of(term.text, setting.key.type), "a duration, like \"30s\"");
    case KeyType::kMode: return required(mode_of(term), "a mode in octal, like 0640");
    default: return required(term.text, "a string");
  }
}

void assign_words(ToolSetting& setting, const Term& term) {
  const KeyType type = setting.key.type;
  if (type != KeyType::kList) setting.words.clear();
  if (term.kind == Term::Kind::kList && (type == KeyType::kList || type == KeyType::kCommand)) {
    for (const Term& element : term.elements) setting.words.push_back(word_of(setting, element));
  } else if (type == KeyType::kList && term.is_scalar() && setting.given_by.empty()) {
    for (const std::string_view part : split(term.text, ",")) {
      if (!part.empty()) setting.words.emplace_back(part);
    }
  } else if (!term.is_scalar() || !term.text.empty()) {
    setting.words.push_back(word_of(setting, term));
  }
}

/// Whether a feature that inlay lacks is only named, and turned off.
bool is_turned_off(const ToolSetting& setting) {
  if (setting.key.type == KeyType::kOpen) return setting.text("enabled") == "false";
  return setting.words.empty() || setting.words.front() == "false" || setting.words.front() == "0s";
}

/// Vault Agent takes each of these from the last file that has it, and merges none of their keys.
constexpr std::string_view kAgentsWholeBlocks[] = {"auto_auth", "exec", "template_config", "vault"};

/// Emacs marks a file that is being edited with a link whose name starts with `.#`.
bool is_agents_file(std::string_view name) {
  return (name.ends_with(".hcl") || name.ends_with(".json")) && !name.starts_with(".#");
}

std::string name_of_item(const Item& item) { return ascii_lower(item.keys.front().text); }

class SettingsReader {
 public:
  explicit SettingsReader(Tool tool) : tool_(tool), keys_(keys_of(tool)) {}

  void read_path(const std::string& path) {
    if (!is_folder(path)) return attempt([&] { read_file(make_source(path, read_text(path))); });
    const std::optional<std::vector<std::string>> names = names_in_folder(path);
    if (!names) throw_errno("cannot read a configuration folder", path, "check that you may read it");
    for (const std::string& name : *names) {
      const std::string inner = path_from(trim_end(path, "/"), name);
      // Kubernetes keeps a second copy of a mounted folder under names that start with two dots.
      const bool counts = tool_ == Tool::kVaultAgent ? !is_folder(inner) && is_agents_file(name)
                                                     : !name.starts_with("..") && !(is_folder(inner) && is_link(inner));
      if (counts) read_path(inner);
    }
  }

  void read_file(const SourcePtr& source) {
    masked_ = layers::mask_values(*source, {});
    given_by_.clear();
    const formats::hcl1::ParsedFile parsed = formats::hcl1::parse(source);
    for (const Diagnostic& mistake : parsed.mistakes) {
      if (mistake.severity == Severity::kError) keep(mistake);
    }
    if (tool_ == Tool::kVaultAgent) drop_replaced_blocks(parsed.items);
    // No later file turns this off.
    const bool exits_after_auth = root_.is_on("exit_after_auth");
    for (const Item& item : parsed.items) {
      if (!exits_after_auth || name_of_item(item) != "exit_after_auth") read_item(root_, item.keys, item.value);
    }
  }

  void read_given(const GivenItem& given) {
    given_by_ = given.given_by;
    attempt([&] { read_item(root_, given.item.keys, given.item.value); });
  }

  void read_variables() {
    for (const auto& [name, key] : variables_of(tool_)) {
      if (const std::optional<std::string> value = environment(name)) read_given({name, item_at(key, *value)});
    }
  }

  void attempt(FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      for (const Diagnostic& failure : error.diagnostics()) keep(failure);
    }
  }

  ToolSettings finish() && {
    judge(root_);
    if (!failures_.empty()) throw Error::all(std::move(failures_));
    return {std::move(root_), std::move(without_effect_)};
  }

 private:
  Range shown(const Range& where) const { return where ? Range::of(masked_, where.begin, where.end) : where; }

  void keep(Diagnostic failure) {
    failure.where = shown(failure.where);
    failures_.push_back(std::move(failure));
  }

  void drop_replaced_blocks(std::span<const Item> later) {
    for (const std::string_view name : kAgentsWholeBlocks) {
      const auto earlier = std::ranges::find(root_.inside, name, &ToolSetting::name);
      if (earlier == root_.inside.end() || std::ranges::count(later, name, name_of_item) == 0) continue;
      without_effect_.push_back(fmt::format("{} ({}, which a later file replaces)", name, earlier->origin()));
      root_.inside.erase(earlier);
    }
  }

  /// `keys` lead from `block` to `value`. Those after the first are labels, or the names of inner blocks.
  void read_item(ToolSetting& block, std::span<const Word> keys, const Term& value) {
    if (value.kind == Term::Kind::kNull) return;
    const std::string name = ascii_lower(keys.front().text);
    const std::string path = block.path.empty() ? name : block.path + "." + name;
    const bool is_open = block.key.type == KeyType::kOpen;
    if (is_open && block.key.use != KeyUse::kServed && name != "enabled") return;
    if (!is_open && !keys_.contains(path)) return keep(unknown_key(block, keys.front()));
    const ToolKey key = is_open ? ToolKey{KeyType::kText} : keys_.at(path);
    if (!key.stands_for.empty()) return read_older_spelling(block, key, keys, value);

    const bool lists_blocks = key.type >= KeyType::kBlock && keys.size() == 1 && value.kind == Term::Kind::kList;
    if (lists_blocks) {
      for (const Term& element : value.elements) read_item(block, keys, element);
      return;
    }
    auto found = std::ranges::find(block.inside, name, &ToolSetting::name);
    if (found == block.inside.end() || key.type == KeyType::kRepeated)
      found = block.inside.insert(block.inside.end(), ToolSetting{.name = name, .path = path, .key = key});
    found->where = shown(keys.front().where);
    found->given_by = given_by_;
    attempt([&] { read_value(*found, keys.subspan(1), value); });
  }

  void read_value(ToolSetting& setting, std::span<const Word> keys, const Term& value) {
    if (setting.key.type < KeyType::kBlock) return assign_words(setting, keys.empty() ? value : Term{});
    if (setting.key.type == KeyType::kRepeated && !keys.empty() && is_label(setting, keys.front())) {
      const Item label = item_at(keys_.contains(setting.path + ".type") ? "type" : "name", keys.front().text);
      read_item(setting, label.keys, label.value);
      keys = keys.subspan(1);
    }
    if (!keys.empty()) return read_item(setting, keys, value);
    const std::vector<Item> short_form =
        value.is_scalar() ? items_of_short_form(setting, value.text) : std::vector<Item>();
    for (const Item& item : value.is_scalar() ? short_form : value.items) read_item(setting, item.keys, item.value);
  }

  bool is_label(const ToolSetting& block, const Word& word) const {
    const auto inner = keys_.find(block.path + "." + word.text);
    return inner == keys_.end() || inner->second.type < KeyType::kBlock;
  }

  void read_older_spelling(ToolSetting& block, const ToolKey& key, std::span<const Word> keys, const Term& value) {
    for (std::string_view path : split(key.stands_for, " ")) {
      if (!block.path.empty()) path.remove_prefix(block.path.size() + 1);
      std::vector<Word> longer;
      for (const std::string_view name : split(path, ".")) longer.push_back({std::string(name), keys.front().where});
      longer.insert(longer.end(), keys.begin() + 1, keys.end());
      read_item(block, longer, value);
    }
  }

  Diagnostic unknown_key(const ToolSetting& block, const Word& key) const {
    const std::string prefix = block.path.empty() ? "" : block.path + ".";
    Suggester suggester(key.text);
    for (const auto& [path, known] : keys_) {
      if (path.starts_with(prefix))
        suggester.consider(split(std::string_view(path).substr(prefix.size()), ".").front());
    }
    return {.summary = "the tool that inlay stands in for has no such key",
            .where = key.where,
            .detail = fmt::format("{} has no {}{}", name_of(tool_), prefix, key.text),
            .suggestion = suggester.best(),
            .hint = "correct its name, or take it out"};
  }

  /// Looks at what is left after merging, since a later layer may turn a feature off.
  void judge(const ToolSetting& block) {
    for (const ToolSetting& setting : block.inside) {
      if (setting.key.use == KeyUse::kRefused) {
        if (!is_turned_off(setting)) failures_.push_back(not_served(setting));
      } else if (setting.key.use == KeyUse::kTunes) {
        if (named_.insert(setting.path).second)
          without_effect_.push_back(fmt::format("{} ({})", setting.path, setting.origin()));
      } else {
        judge(setting);
      }
    }
  }

  Tool tool_;
  const ToolKeys& keys_;
  ToolSetting root_;
  /// The masked copy of the file that is being read, or else the flag or variable.
  SourcePtr masked_;
  std::string given_by_;
  std::vector<Diagnostic> failures_;
  std::vector<std::string> without_effect_;
  std::set<std::string> named_;
};

}  // namespace

const ToolSetting* ToolSetting::find(std::string_view dotted) const {
  const ToolSetting* found = this;
  for (const std::string_view part : split(dotted, ".")) {
    const std::vector<const ToolSetting*> named = found->all(part);
    if (named.empty()) return nullptr;
    found = named.back();
  }
  return found;
}

std::vector<const ToolSetting*> ToolSetting::all(std::string_view block) const {
  std::vector<const ToolSetting*> found;
  for (const ToolSetting& setting : inside) {
    if (setting.name == block) found.push_back(&setting);
  }
  return found;
}

std::vector<std::string> ToolSetting::list(std::string_view dotted) const {
  const ToolSetting* found = find(dotted);
  return found == nullptr ? std::vector<std::string>() : found->words;
}

std::string ToolSetting::text(std::string_view dotted) const { return join(list(dotted), ","); }

std::optional<bool> ToolSetting::flag(std::string_view dotted) const { return formats::parse_go_bool(text(dotted)); }

Diagnostic not_served(const ToolSetting& setting) {
  return {
      .summary = "inlay does not serve this key",
      .where = setting.where,
      .detail = setting.given_by.empty() ? setting.path : fmt::format("{}, from {}", setting.path, setting.given_by),
      .hint = "take it out if you can do without it, or keep the other tool for this part"};
}

Diagnostic not_valid(const ToolSetting& setting, std::string_view wanted) {
  return {.summary = "a setting is not valid",
          .where = setting.where,
          .detail = fmt::format("{} must be {}", setting.given_by.empty() ? setting.path : setting.given_by, wanted),
          .hint = "correct it"};
}

ToolSettings read_settings(const ToolRun& run) {
  SettingsReader reader(run.tool);
  const bool variables_beat_files = run.tool == Tool::kVaultAgent;
  if (run.is_to_run && !variables_beat_files) reader.read_variables();
  for (const std::string& path : run.paths) reader.read_path(path);
  if (run.is_to_run && variables_beat_files) reader.read_variables();
  const std::optional<std::string> local = environment("CT_LOCAL_CONFIG");
  if (run.is_to_run && run.tool == Tool::kConsulTemplate && local)
    reader.attempt([&] { reader.read_file(make_source("CT_LOCAL_CONFIG", *local)); });
  for (const GivenItem& given : flag_items(run)) reader.read_given(given);
  return std::move(reader).finish();
}

}  // namespace inlay::ct_config
