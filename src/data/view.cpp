#include "data/view.h"

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "hcl/print.h"
#include "jinja/surroundings.h"
#include "value/guard.h"
#include "value/text.h"
#include "vars/vars.h"

namespace inlay::data {
namespace {

using vars::Data;

/// `ansible-inventory` prints no variable whose name Ansible keeps for itself.
bool is_ansibles_own(std::string_view name) {
  constexpr std::string_view kNames[] = {"ansible_config_file",
                                         "ansible_facts",
                                         "ansible_forks",
                                         "ansible_limit",
                                         "ansible_play_batch",
                                         "ansible_play_hosts",
                                         "ansible_play_hosts_all",
                                         "ansible_playbook_python",
                                         "ansible_role_name",
                                         "ansible_run_tags",
                                         "ansible_skip_tags",
                                         "ansible_verbosity",
                                         "ansible_version",
                                         "group_names",
                                         "groups",
                                         "hostvars",
                                         "inventory_dir",
                                         "inventory_file",
                                         "inventory_hostname",
                                         "inventory_hostname_short",
                                         "play_hosts",
                                         "playbook_dir",
                                         "role_name",
                                         "role_names",
                                         "role_path"};
  return std::ranges::count(kNames, name) > 0;
}

std::string path_to(const std::string& path, const std::string& key) {
  if (!hcl::is_identifier(key)) return fmt::format("{}[\"{}\"]", path, key);
  return path.empty() ? key : fmt::format("{}.{}", path, key);
}

/// `length_naming` says how much of `rest` names `key`, or 0.
size_t length_naming(std::string_view rest, const std::string& key) {
  for (const std::string& bracketed :
       {fmt::format("[\"{}\"]", key), fmt::format("['{}']", key), fmt::format("[{}]", key)}) {
    if (rest.starts_with(bracketed)) return bracketed.size();
  }
  const bool is_whole =
      rest.starts_with(key) && (rest.size() == key.size() || rest.find_first_of(".:[", key.size()) == key.size());
  return is_whole ? key.size() : 0;
}

/// A list's items go by their numbers.
std::vector<std::pair<std::string, Data>> parts_of(const Data& data) {
  std::vector<std::pair<std::string, Data>> parts;
  for (const Data& item : data.items()) parts.emplace_back(std::to_string(parts.size()), item);
  for (const vars::Member& each : data.members()) parts.emplace_back(each.key.text(), each.value);
  return parts;
}

Value hidden_text() { return Value::text(kHidden).marked(Mark(Secrecy::kSecret, "a value that was not read")); }

Value in_place_of(const Value& unknown) { return hidden_text().marked(unknown.deep_mark()); }

/// Answers every source with a secret text, and so shows which bytes of a template's result are public. It fetches
/// nothing and runs nothing.
class StandInReader final : public Reader {
 public:
  explicit StandInReader(Reader& real) : real_(real) {}

  Value read(const Reference& /*reference*/, const Site& /*site*/) override { return hidden_text(); }
  Value fail(const Error& /*error*/) override { return Value::pending(); }
  Value file(const std::string& path) override { return real_.file(path); }
  Value once(const std::string& /*key*/, FunctionRef<Value()> /*make*/) override { return hidden_text(); }

 private:
  Reader& real_;
};

/// `partly_hidden` gives the text of a template that gave `unknown`, with only the secret parts hidden, where that can
/// be told.
Value partly_hidden(const Data& data, const Value& unknown, render::Renderer& renderer) {
  StandInReader reader(renderer.reader());
  try {
    const Value text = render::Renderer(renderer.runtime(), renderer.variables(), reader).evaluate(data);
    return text.is_text() && text.has_secret() ? text : in_place_of(unknown);
  } catch (const Error&) {
    return in_place_of(unknown);
  }
}

}  // namespace

HostData as_written(HostData host) {
  std::vector<vars::Member> members = host.variables.data.members();
  if (host.has_inventory)
    std::erase_if(members, [](const vars::Member& each) { return is_ansibles_own(each.key.text()); });
  host.variables.data = vars::as_written(Data::map(members));
  return host;
}

Selection::Selection(const HostData& host, render::Renderer& renderer, std::string_view path)
    : renderer_(renderer), data_(host.variables.data), value_(host.variables.unresolved) {
  if (const jinja::PillarGap* gap = host.variables.pillar_gap(); gap != nullptr && value_.is_known()) {
    const auto is_named = [&](const vars::Member& each) { return length_naming(path, each.key.text()) > 0; };
    if (std::ranges::none_of(gap->settled.members(), is_named)) throw Error(gap->refusal);
  }
  history_.reserve(host.parts.size());
  for (const Part& part : host.parts) history_.push_back({part.data, ValuePlace{part.origin, part.group}});
  while (!path.empty() && value_.is_known()) step(path);
  if (value_.is_known()) value_ = evaluate(data_).marked(mark_);
  if (value_.is_unknown()) value_ = in_place_of(value_);
}

/// The longest key wins, so that `ssh:key.gpg` needs no quotes.
void Selection::step(std::string_view& rest) {
  if (data_.is_deferred()) {
    value_ = renderer_.evaluate(data_);
    if (!value_.is_known()) return;
    mark_ |= value_.mark();
    data_ = Data::of(value_);
  }
  const std::vector<std::pair<std::string, Data>> parts = parts_of(data_);
  const auto best =
      std::ranges::max_element(parts, {}, [&](const auto& part) { return length_naming(rest, part.first); });
  if (best == parts.end() || length_naming(rest, best->first) == 0) {
    const std::string_view typed = rest.substr(0, rest.find_first_of(".:[", 1));
    Suggester suggester(typed);
    for (const auto& part : parts) suggester.consider(part.first);
    Error error(
        {.summary = "the data has nothing at this path",
         .detail = fmt::format("{} has no {}", path_.empty() ? "the top level" : path_, typed),
         .suggestion = suggester.best(),
         .hint = "leave the path out to see all the data, and check -host, -group and -env; a file goes to -data"});
    withhold(error, mark_ | vars::mark_of_keys(data_), {});
    throw Error(error);
  }
  path_ = data_.is_list() ? fmt::format("{}[{}]", path_, best->first) : path_to(path_, best->first);
  // Inside a list, or what a template gave, all has the origin of the whole.
  History inner = by_key(history_)[best->first];
  if (!history_.empty() && (inner.empty() || history_.back().data.is_deferred()))
    inner = {{Data(), history_.back().place}};
  history_ = std::move(inner);
  data_ = best->second;
  rest = trim_start(rest.substr(length_naming(rest, best->first)), ".:");
}

Value Selection::evaluate(const Data& data) {
  try {
    Value whole = renderer_.evaluate(data);
    if (whole.is_wholly_known()) return whole;
    if (!data.is_map() && !data.is_list()) return whole.is_pending() ? whole : partly_hidden(data, whole, renderer_);
  } catch (const Error& error) {
    if (error.cause() == Cause::kLimit) throw;
    if (!data.is_map() && !data.is_list()) {
      failures_.insert(failures_.end(), error.diagnostics().begin(), error.diagnostics().end());
      return Value::text("(error)");
    }
  }
  auto items = vector_of<Value>(data.items(), [&](const Data& item) { return evaluate(item); });
  std::vector<Entry> entries;
  for (const vars::Member& each : data.members()) entries.push_back({each.key.text(), evaluate(each.value)});
  return data.is_list() ? Value::seq(std::move(items))
                        : Value::map(std::move(entries)).marked(vars::mark_of_keys(data));
}

std::map<std::string, Selection::History> Selection::by_key(const History& history) {
  std::map<std::string, History> inner;
  for (const auto& [data, place] : history) {
    for (const auto& [name, value] : data.members()) {
      const std::string shown = vars::mark_of_key(name).secret() ? std::string(kHidden) : name.text();
      inner[shown].push_back(
          {value, ValuePlace{name.where() ? name.where().file_and_line() : place.origin, place.group}});
    }
  }
  return inner;
}

std::vector<ValueOrigin> Selection::explain() const {
  std::vector<ValueOrigin> all;
  explain(path_, value_, history_, all);
  return all;
}

std::vector<ValueOrigin::Replaced> Selection::replaced_in(const History& history, size_t count) const {
  std::vector<ValueOrigin::Replaced> replaced;
  replaced.reserve(count);
  for (size_t i = count; i-- > 0;) {
    const Data& data = history[i].data;
    const bool is_plain = !data.is_deferred() && !data.is_map() && !data.is_list();
    replaced.push_back({is_plain ? std::optional(renderer_.evaluate(data)) : std::nullopt, history[i].place});
  }
  return replaced;
}

void Selection::explain(const std::string& path, const Value& value, const History& history,
                        std::vector<ValueOrigin>& all) const {
  const bool shows_keys = path.empty() || !value.mark().secret();
  const bool has_keys = value.is_map() && shows_keys && !history.empty() && history.back().data.is_map();
  if (!has_keys || (value.entries().empty() && !path.empty())) {
    if (!history.empty()) all.push_back({path, value, history.back().place, replaced_in(history, history.size() - 1)});
    return;
  }
  std::map<std::string, History> inner = by_key(history);
  for (const Entry& entry : value.entries()) {
    if (inner.contains(entry.key)) explain(path_to(path, entry.key), entry.value, inner[entry.key], all);
  }
  if (const auto secret = inner.find(std::string(kHidden)); secret != inner.end() && value.mark().secret()) {
    all.push_back({secret->first, Value::text(kHidden), secret->second.back().place});
    inner.erase(secret);
  }
  for (const auto& [key, lost] : inner) {
    if (value.find(key) == nullptr)
      all.push_back({path_to(path, key), {}, history.back().place, replaced_in(lost, lost.size())});
  }
}

}  // namespace inlay::data
