// Evaluates all that a configuration can read: its settings and keys, its data, its files and its `exec` block.
#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "config/blocks.h"
#include "config/reader.h"
#include "files/evaluation.h"
#include "inspect/references.h"
#include "layers/schema.h"
#include "project/exec_values.h"
#include "project/managed_files.h"
#include "value/plain.h"
#include "value/unknown.h"

namespace inlay::inspect {
namespace {

/// Data holds only known values, so an entry that is not known makes each name that is not found so.
render::Variables with_names(const render::Variables& variables, const Value& names) {
  if (!names.is_map() || names.is_wholly_known()) return variables.with(names);
  std::vector<Entry> known(names.entries().begin(), names.entries().end());
  std::erase_if(known, [](const Entry& entry) { return !entry.value.is_wholly_known(); });
  return variables.with(Value::map(std::move(known))).with(opaque_from(names, {}));
}

class ConfigurationExplorer {
 public:
  ConfigurationExplorer(project::Session& session, const project::DataOptions& data, Reader& reader,
                        std::vector<sources::Unseen>& unseen)
      : session_(session), data_(data), files_(session, {.data = data}), reader_(reader), unseen_(unseen) {}

  void explore() {
    const config::Configuration& configuration = session_.configuration();
    configuration.layers().root->walk([&](layers::Node& node) { explore_setting(node); });
    const project::Templating& templating = files_.templating();
    const bool is_for_all_hosts = !data_.host && data_.groups.empty() && !data_.env;
    const std::vector<data::Host> hosts = hosts_to_explore(is_for_all_hosts);
    const std::vector<config::MergedBlock> blocks = config::file_blocks(configuration);
    std::vector<config::MergedBlock> for_no_host = blocks;
    for (const data::Host& host : hosts) {
      const auto is_for_host = [&](const config::MergedBlock& block) {
        return data::Target{block.texts("hosts"), block.texts("groups"), block.texts("env")}.matches(host);
      };
      std::vector<config::MergedBlock> own;
      std::ranges::copy_if(blocks, std::back_inserter(own), is_for_host);
      std::erase_if(for_no_host, is_for_host);
      explore_host(host, own);
    }
    // A host needs no block of its own, so such a file may be for one that only a flag will name.
    if (is_for_all_hosts && !for_no_host.empty()) explore_host(templating.chosen_host(), for_no_host);
    if (is_for_all_hosts) note_data_for_no_host(hosts);
    attempt(configuration.root().block("exec")->where(),
            [&] { project::ExecValues(session_, {.data = data_}).evaluate(reader_); });
  }

 private:
  std::vector<data::Host> hosts_to_explore(bool is_for_all_hosts) {
    project::Templating& templating = files_.templating();
    std::vector<data::Host> hosts =
        is_for_all_hosts && !templating.hosts().empty() ? templating.hosts() : std::vector{templating.chosen_host()};
    if (!templating.may_read_inventory()) return hosts;
    attempt({}, [&] {
      if (is_for_all_hosts) hosts = templating.hosts_matching("all", reader_).value_or(hosts);
      if (!is_for_all_hosts) hosts.front() = templating.placed(hosts.front(), reader_);
    });
    return hosts;
  }

  void attempt(const Range& where, FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      const Range& own = error.first().where;
      const Range whole = Range::of(session_.configuration().layers().files.front().source, 0, 0);
      unseen_.push_back({own ? own : where ? where : whole, error.what()});
    }
  }

  /// The settings of `file` and `exec` use names that only their own evaluations bind.
  void explore_setting(const layers::Node& node) {
    if (node.kind() != layers::Node::Kind::kAttribute || node.path().starts_with("file.") ||
        node.path().starts_with("exec."))
      return;
    if (std::ranges::none_of(node.steps(), [](const layers::Step& step) { return step.deferred.has_value(); })) return;
    const config::Setting setting(node);
    attempt(setting.where(), [&] { setting.evaluate(reader_); });
  }

  void note_data_for_no_host(const std::vector<data::Host>& hosts) {
    for (const config::DataBlock& block : config::data_blocks(session_.configuration())) {
      const data::Target target{block.hosts, block.groups, block.envs};
      if (std::ranges::none_of(hosts, [&](const data::Host& host) { return target.matches(host); }))
        unseen_.push_back(
            {block.where, "this data is for no host that has a block: choose one with -host, -group or -env"});
    }
  }

  void explore_host(const data::Host& host, const std::vector<config::MergedBlock>& blocks) {
    attempt(host.where, [&] {
      const render::Variables variables = files_.templating().load(host, reader_).variables;
      render::Renderer renderer(files_.templating().runtime(), variables, reader_);
      explore_data(variables.data, renderer);
      for (const config::MergedBlock& block : blocks) {
        attempt(block.where(), [&] {
          files::BlockEvaluator evaluator(files_.project(), host, variables, reader_);
          for (const Value& each : turns_in(block, evaluator))
            attempt(block.where(), [&] { explore_file(block, each, evaluator, variables); });
        });
      }
    });
  }

  /// Each value is evaluated apart, so that one that fails hides no other.
  void explore_data(const vars::Data& data, render::Renderer& renderer) {
    if (data.is_deferred()) attempt(data.where(), [&] { renderer.evaluate(data); });
    for (const vars::Member& member : data.members()) explore_data(member.value, renderer);
    for (const vars::Data& item : data.items()) explore_data(item, renderer);
  }

  /// A collection that is not known has one turn, with an `each` that is not known either.
  static std::vector<Value> turns_in(const config::MergedBlock& block, files::BlockEvaluator& evaluator) {
    if (!block.setting("for_each")) return {Value()};
    const Value collection = evaluator.evaluate(block, "for_each", {});
    std::vector<Value> turns;
    const auto add = [&](Value key, Value value) {
      turns.push_back(Value::map({{"key", std::move(key)}, {"value", std::move(value)}}));
    };
    if (collection.is_unknown()) {
      add(opaque_from(collection, block.where()), opaque_from(collection, block.where()));
    } else if (collection.is_map()) {
      for (const auto& [key, value] : collection.entries()) add(Value::text(key).marked(collection.mark()), value);
    } else {
      for (const Value& item : collection.items())
        add(item.is_text() || item.is_unknown() ? item : Value::integer(static_cast<int64_t>(turns.size())), item);
    }
    return turns;
  }

  void explore_file(const config::MergedBlock& block, const Value& each, files::BlockEvaluator& evaluator,
                    const render::Variables& variables) {
    const auto value = [&](std::string_view name) { return evaluator.evaluate(block, name, each); };
    for (const layers::Key& key : config::inlay_schema().find("file")->children) {
      if (key.name != "for_each") attempt(block.where(), [&] { value(key.name); });
    }
    render::Input input{.text = value("content"), .pipe = text_or_empty(value("pipe")), .where = block.where()};
    if (std::string left = text_or_empty(value("left_delimiter")); !left.empty())
      input.delimiters.left = std::move(left);
    if (std::string right = text_or_empty(value("right_delimiter")); !right.empty())
      input.delimiters.right = std::move(right);
    const Value source = value("source");
    if (source.is_unknown() || source.has_secret() || value("pipe").is_unknown())
      return unseen_.push_back({block.where(), "the file's source or pipe depends on another answer"});

    const Value names = each.is_null() ? Value() : Value::map({{"each", each}});
    render::Renderer renderer(files_.templating().runtime(), with_names(with_names(variables, names), value("vars")),
                              reader_);
    if (source.is_text()) return explore_source(source.as_text(), input, renderer);
    input.name = fmt::format("{} (the content of a file block)", block.where().file->name());
    if (!input.pipe.empty() && !input.text.is_null()) renderer.render(input);
  }

  void explore_source(const std::string& path, const render::Input& settings, render::Renderer& renderer) {
    if (!is_folder(path)) {
      return attempt(settings.where, [&] {
        render::Input input = renderer.file(path, settings.pipe, settings.where);
        input.delimiters = settings.delimiters;
        renderer.render(input);
      });
    }
    struct stat status{};
    const std::optional<std::vector<std::string>> names = names_in_folder(path);
    if (!names || ::stat(path.c_str(), &status) != 0)
      throw_errno("cannot read a folder", path, "check that you may read it");
    if (!open_folders_.emplace(status.st_dev, status.st_ino).second) return;
    for (const std::string& name : *names) {
      if (name != ".git") explore_source(path_from(path, name), settings, renderer);
    }
    open_folders_.erase({status.st_dev, status.st_ino});
  }

  project::Session& session_;
  const project::DataOptions& data_;
  project::ManagedFiles files_;
  Reader& reader_;
  std::vector<sources::Unseen>& unseen_;
  std::set<std::pair<dev_t, ino_t>> open_folders_;
};

}  // namespace

void explore_configuration(project::Session& session, const project::DataOptions& data, Reader& reader,
                           std::vector<sources::Unseen>& unseen) {
  ConfigurationExplorer(session, data, reader, unseen).explore();
}

}  // namespace inlay::inspect
