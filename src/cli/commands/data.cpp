#include "base/strings.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "crypto/encoding.h"
#include "data/view.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "render/render.h"
#include "value/plain.h"
#include "value/text.h"

namespace inlay::cli {
namespace {

constexpr Flag kDataFlags[] = {
    {"explain", "", "Gives the file and line of each value, and what it replaced"},
    {"json", "", "Prints JSON"},
    {"raw", "", "Runs no template and opens no !vault value, as 'ansible-inventory --host' does"},
    {"reveal", "", "Prints secrets in place of (sensitive), and a string byte for byte"},
};

constexpr Flag kHostsFlags[] = {
    kInventoryFlag,
    {"env", "NAME", "Lists only the hosts of this environment, and those that have no environment"},
    {"json", "", "Prints JSON, with each host's groups"},
};

constexpr std::string_view kPlaybooksAreNotRead = "No playbook is read: give its variables with -data.";

/// JSON has no place for bytes that are not UTF-8, so they become `{"base64": "..."}`.
Value fit_for_json(const Value& value) {
  if (value.is_text() && !formats::is_utf8(value.as_text())) {
    return Value::map({{"base64", Value::text(crypto::to_base64(value.as_text()))}});
  }
  return value.with_parts([](const Value& part) { return fit_for_json(part); });
}

std::string place_text(const data::ValuePlace& place) {
  return place.group.empty() ? place.origin : fmt::format("{} (group {})", place.origin, place.group);
}

class DataPrinter {
 public:
  explicit DataPrinter(const Arguments& arguments)
      : is_json_(arguments.is_set("json")), reveals_(arguments.is_set("reveal")) {}

  std::string document(const Value& whole) const {
    const Value value = shown(whole);
    if (is_json_) return render::print_json(fit_for_json(value));
    if (value.is_map() || value.is_seq()) return render::print_yaml(value);
    if (!value.is_text()) return formats::to_json(value) + "\n";
    const bool is_exact = (reveals_ && !is_terminal(Stream::kOut)) || !formats::is_utf8(value.as_text());
    return value.as_text() + (is_exact || value.as_text().ends_with('\n') ? "" : "\n");
  }

  /// Python writes JSON with sorted keys, four spaces and its own numbers, and so does this filter.
  Value as_ansible_prints(const Value& whole, render::Runtime& runtime, Reader& reader) const {
    const render::Variables variables = render::Variables().with(Value::map({{"value", fit_for_json(shown(whole))}}));
    return render::Renderer(runtime, variables, reader)
        .render(
            {.name = "-raw", .text = Value::text("{{ value | to_nice_json(ensure_ascii=false) }}\n"), .pipe = "jinja"});
  }

  std::string explanation(const std::vector<data::ValueOrigin>& all, const data::HostData& host) const {
    if (is_json_) return as_json(all);
    return host.has_inventory ? fmt::format("{}{}\n", as_table(all), kPlaybooksAreNotRead) : as_table(all);
  }

 private:
  Value shown(const Value& value) const { return reveals_ ? value : redacted(value); }

  std::string brief(const Value& value) const {
    constexpr size_t kLongest = 48;
    if (!reveals_ && value.is_text() && redacted_text(value) == kHidden) return std::string(kHidden);
    const Value visible = shown(value);
    if (visible.is_text() && !formats::is_utf8(visible.as_text()))
      return fmt::format("({} bytes)", visible.as_text().size());
    const std::string text = formats::to_json(fit_for_json(visible));
    return count_code_points(text) <= kLongest ? text : fmt::format("{:.{}}...", text, kLongest - 3);
  }

  std::string as_table(const std::vector<data::ValueOrigin>& all) const {
    std::vector<std::vector<std::string>> rows;
    for (const auto& [path, value, place, replaced] : all) {
      rows.push_back({value ? fmt::format("{} = {}", path, brief(*value)) : path + " is dropped", place_text(place)});
      for (const auto& old : replaced) {
        rows.push_back(
            {fmt::format("  {} {}", value ? "replaces" : "was", old.value ? brief(*old.value) : "the value at"),
             place_text(old.place)});
      }
    }
    return printable(tabulate(rows));
  }

  std::vector<Entry> fields(const std::optional<Value>& value, const data::ValuePlace& place) const {
    std::vector<Entry> entries;
    if (value) entries.push_back({"value", fit_for_json(shown(*value))});
    entries.push_back({"origin", Value::text(place.origin)});
    if (!place.group.empty()) entries.push_back({"group", Value::text(place.group)});
    return entries;
  }

  std::string as_json(const std::vector<data::ValueOrigin>& all) const {
    std::vector<Value> keys;
    for (const auto& [path, value, place, replaced] : all) {
      auto lower =
          vector_of<Value>(replaced, [&](const auto& old) { return Value::map(fields(old.value, old.place)); });
      std::vector<Entry> entries = fields(value, place);
      entries.push_back({"replaced", Value::seq(std::move(lower))});
      entries.insert(entries.begin(), {"key", Value::text(path)});
      keys.push_back(Value::map(std::move(entries)));
    }
    return json_report({{"keys", Value::seq(std::move(keys))}});
  }

  bool is_json_;
  bool reveals_;
};

int show_data(const Arguments& arguments) {
  Session session(session_options(arguments));
  Templating templating(session, data_options(arguments));
  const DataPrinter printer(arguments);
  const bool reveals = arguments.is_set("reveal");

  // A value that will be hidden is neither decrypted nor issued, unless a layer itself depends on it.
  bool is_loading = false;
  SourceReading run(session, [&](const Reference& reference) {
    const bool is_costly =
        sources::kind_of(reference).path_form == sources::PathForm::kCiphertext || reference.effect == Effect::kIssue;
    return is_costly && !reveals && !is_loading ? resolve::Handling::kLeave : resolve::Handling::kFetch;
  });
  std::vector<Diagnostic> failures;
  const resolve::Outcome outcome = run.settle([&](Reader& reader) {
    is_loading = true;
    data::HostData host = templating.load(templating.chosen_host(), reader);
    if (arguments.is_set("raw")) host = data::as_written(std::move(host));
    is_loading = false;
    render::Renderer renderer(templating.runtime(), host.variables, reader);
    const data::Selection view(host, renderer, arguments.operands().empty() ? "" : arguments.operands().front());
    if (view.value().is_pending()) return view.value();
    failures = view.failures();
    if (!failures.empty() && view.value().is_text()) return Value::text("");
    if (arguments.is_set("explain")) return Value::text(printer.explanation(view.explain(), host));
    if (arguments.is_set("raw") && arguments.is_set("json"))
      return printer.as_ansible_prints(view.value(), templating.runtime(), reader);
    return Value::text(printer.document(view.value()));
  });

  print(Stream::kOut, outcome.value.as_text());
  if (reveals) run.keep();
  if (!failures.empty()) throw Error::all(std::move(failures));
  return 0;
}

int list_hosts(const Arguments& arguments) {
  Session session(session_options(arguments));
  project::DataOptions options = data_options(arguments);
  options.chooses_hosts = true;
  Templating templating(session, std::move(options));
  std::vector<data::Host> hosts;
  SourceReading(session).settle([&](Reader& reader) {
    hosts = templating.hosts_matching(arguments.operands().empty() ? "all" : arguments.operands().front(), reader)
                .value_or(hosts);
    return Value();
  });
  if (arguments.is_set("json")) {
    const auto described = vector_of<Value>(hosts, [](const data::Host& host) {
      return Value::map({{"name", Value::text(host.name)}, {"groups", list_of_texts(host.groups)}});
    });
    print(Stream::kOut, json_report({{"hosts", Value::seq(described)}}));
  } else {
    print(Stream::kOut,
          printable(join(vector_of<std::string>(hosts, [](const data::Host& host) { return host.name + "\n"; }), "")));
  }
  return 0;
}

}  // namespace

std::vector<Command> data_commands() {
  return {{
              .name = "data",
              .operands = {"[PATH]", 0, 1},
              .summary = "Print the merged data that one host sees",
              .description = R"(
Merges the layers of data, runs the templates in their values, and prints the result as YAML, with
secrets hidden. PATH picks a part: db.users[0].name, or ssh:host_key.gpg as in Salt. A value that
is encrypted inline needs no key unless you pass -reveal.)",
              .example = R"(
inlay data -role roles/solr -env solr-prd -explain
inlay data -i inventory -host web1 -explain http_port
inlay data -pillar pillar -host web1 -env prod nginx:port)",
              .flags = with_session_flags({{"Flags", kDataFlags}, data_flags(), variable_flags()}),
              .run = show_data,
          },
          {
              .name = "hosts",
              .operands = {"[PATTERN]", 0, 1, "join several patterns with commas, as in web,db"},
              .summary = "List the hosts of an inventory and of the host blocks",
              .description = "Prints the name of each host on a line of its own. PATTERN chooses hosts as in Ansible. "
                             "It is made of hosts, groups, globs or ~REGEX, joined by commas or colons. A part that "
                             "starts with & must match too, and one that starts with '!' must not.",
              .example = R"(
inlay hosts -i inventory
inlay hosts -i inventory -json 'web:&prod:!web[0]')",
              .flags = with_session_flags({{"Flags", kHostsFlags}, variable_flags()}),
              .run = list_hosts,
          }};
}

}  // namespace inlay::cli
