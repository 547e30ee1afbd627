#include "job/task_template.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "gotpl/functions/functions.h"
#include "gotpl/gotpl.h"
#include "hcl/functions/functions.h"
#include "job/env_output.h"
#include "job/findings.h"
#include "job/job.h"
#include "job/template_gaps.h"
#include "job/template_writer.h"

namespace inlay::job {
namespace {

bool is_left_out(std::string_view function) {
  return std::ranges::any_of(gotpl::functions::left_out(), [&](const gotpl::functions::LeftOut& group) {
    return std::ranges::count(split(group.names, " "), function) > 0;
  });
}

/// Of the functions that inlay leaves out, only those of Consul's partitions and peers read a server.
bool may_read_a_server(std::string_view function) {
  return !is_left_out(function) ||
         !(function.starts_with("sprig_") || function.starts_with("spew_") || function == "sockaddr");
}

bool is_public_number(const Segment& segment) {
  return !segment.mark.secret() && !segment.bytes.empty() && trim(segment.bytes, "-.0123456789").empty();
}

/// Gives a value as it stands after `NAME=` in an env template, where `quote` is open. See `splice`.
Value quoted_for_env(const Value& value, std::string_view quote) {
  if (!value.is_text() || !formats::is_utf8(value.as_text())) return value;
  if (!value.has_secret() && is_alphanumeric_or(value.as_text(), "_-.:/@")) return value;
  const std::string json = formats::to_json(value, {.escapes = formats::JsonEscapes::kHtml});
  TextBuilder quoted;
  quoted.append(fmt::format("{}\"", quote));
  quoted.append(std::string_view(json).substr(1, json.size() - 2), value.deep_mark());
  quoted.append(fmt::format("\"{}", quote));
  return std::move(quoted).finish();
}

/// Gives what the template's own text is called in messages.
std::string name_of_text(const hcl::Expr* data, const Range& block) {
  const auto* call = data != nullptr ? data->as<hcl::FunctionCall>() : nullptr;
  const bool is_a_file = call != nullptr && call->name == "file" && call->arguments.size() == 1;
  const auto* path = is_a_file ? call->arguments.front()->as<hcl::Constant>() : nullptr;
  if (path != nullptr && path->value.is_text()) return path->value.as_text();
  return fmt::format("<the template of {}>", (data != nullptr ? data->where : block).file_and_line());
}

/// Shows an action that only the client can run as it is written.
Value shown_as_written(const gotpl::Action& action, const Value& unknown, size_t gaps) {
  using enum gotpl::Action::Kind;
  const auto is_labelled = [](const std::variant<Value, Placeholder>& part) {
    const Placeholder* placeholder = std::get_if<Placeholder>(&part);
    return placeholder == nullptr || (placeholder->reference.source.empty() && placeholder->path.empty());
  };
  if (action.kind == kPrint && !action.pipeline.targets.empty()) return Value::text("");
  if (action.kind == kPrint && !unknown.as_unknown().opaque() &&
      std::ranges::all_of(unknown.as_unknown().pieces, is_labelled))
    return unknown;
  std::string code(action.pipeline.where ? action.pipeline.where.text() : "...");
  while (const std::optional<Gap> gap = first_gap(code, gaps)) code.replace(gap->begin, gap->end - gap->begin, "...");
  const std::string_view keyword = action.kind == kIf      ? "if "
                                   : action.kind == kWith  ? "with "
                                   : action.kind == kRange ? "range "
                                                           : "";
  return labelled_unknown(fmt::format("{{{{ {}{} }}}}{}", keyword, code, keyword.empty() ? "" : "...{{ end }}"),
                          unknown.deep_mark());
}

void add_keys_taken(const Value& value, const std::string& prefix, const Range& where,
                    std::map<std::string, Range>& keys) {
  if (value.is_seq()) {
    for (const Value& item : value.items()) add_keys_taken(item, prefix, where, keys);
  } else if (value.is_map()) {
    for (const Entry& entry : value.entries()) add_keys_taken(entry.value, prefix, where, keys);
  } else if (value.is_text() || value.is_unknown()) {
    for (const Piece& piece : split_run_time_names(redacted_text(with_labels(value)))) {
      if (piece.kind == Piece::Kind::kRunTime && piece.bytes.starts_with(prefix))
        keys.emplace(piece.bytes.substr(prefix.size()), where);
    }
  }
}

}  // namespace

TaskTemplate::TaskTemplate(const JobBlock& block, const TaskNames& names, const WrittenTexts& texts)
    : block_(&block), texts_(&texts) {
  if (block.type == "secret") {
    if (std::string text = secret_block_text(names); !text.empty()) parse(std::move(text), {});
    return;
  }
  if (const JobAttribute* source = block.attribute_named("source");
      source != nullptr && (source->value.is_unknown() || !block.text("source").empty())) {
    obstacle_ = "the template is a file that only the task has";
    return;
  }
  const JobAttribute* data = block.attribute_named("data");
  if (data == nullptr || (!is_scalar(data->value) && !data->value.is_unknown())) return;
  data_ = data->source;
  const gotpl::Delimiters delimiters = delimiters_of(block);
  std::string text = with_gaps(data->value, delimiters);
  if (data->value.is_unknown() && data->value.as_unknown().opaque() && texts.may_add(*data_, text, delimiters.left))
    obstacle_ = "a part of the template depends on a value that is not known here";
  if (block.text("env") == "true") quote_gaps(text, delimiters);
  parse(std::move(text), delimiters);
}

std::vector<const JobBlock*> TaskTemplate::blocks_of(const Task& task) {
  std::vector<const JobBlock*> blocks;
  const auto add = [&](const JobBlock& outer, std::string_view type) {
    for (const JobBlock& block : outer.blocks) {
      if (block.type == type) blocks.push_back(&block);
    }
  };
  add(task.job, "secret");
  if (&task.group != &task.block) add(task.group, "secret");
  add(task.block, "secret");
  add(task.block, "template");
  return blocks;
}

std::string TaskTemplate::add_gap(Value value) {
  gaps_.push_back(std::move(value));
  return gap_word(gaps_.size() - 1);
}

/// What went through a function together with data is all data, unless the user's own actions are in it.
std::string TaskTemplate::with_gaps(const Value& data, const gotpl::Delimiters& delimiters) {
  const Value string = labelled_string(data);
  std::string text;
  for (const auto& part : string.is_unknown() ? pieces_of(string) : UnknownParts{string}) {
    if (const Placeholder* placeholder = std::get_if<Placeholder>(&part)) {
      text += add_gap(labelled_unknown(placeholder->reference.path, placeholder->mark));
      continue;
    }
    const std::vector<Segment> all = segments_by_author(std::get<Value>(part));
    const bool is_interpreted = std::ranges::any_of(all, [&](const Segment& one) {
      return !one.mark.empty() && one.author == Author::kUser &&
             one.bytes.find(delimiters.left) != std::string_view::npos;
    });
    for (const Segment& one : all) {
      const bool is_written =
          one.mark.empty() || (is_interpreted && one.author == Author::kUser) || is_public_number(one);
      text += is_written ? std::string(one.bytes) : add_gap(Value::text(one.bytes).marked(one.mark));
    }
  }
  return text;
}

/// Nomad reads such a block with an env template that sets `secret.NAME.KEY`, and quotes nothing.
std::string TaskTemplate::secret_block_text(const TaskNames& names) {
  const std::string provider = block_->text("provider");
  const JobAttribute* path = block_->attribute_named("path");
  if (provider != "vault" && provider != "nomad") obstacle_ = "a plugin on the Nomad client reads this secret";
  if (!obstacle_.empty() || path == nullptr || (!is_scalar(path->value) && !path->value.is_unknown())) return "";
  const JobBlock* config = block_->find("config");
  const auto setting = [&](std::string_view key) { return config != nullptr ? config->text(key) : ""; };
  const std::string query = add_gap(names.filled(path->value));
  const std::string line =
      fmt::format("secret.{}.{{{{ $key }}}}={{{{ $value }}}}\n", add_gap(Value::text(block_->name())));
  if (provider == "nomad") {
    const std::string in = add_gap(Value::text(setting("namespace").empty() ? "" : "@" + setting("namespace")));
    return fmt::format(R"({{{{ range $key, $value := nomadVar "{}{}" }}}}{}{{{{ end }}}})", query, in, line);
  }
  return fmt::format(R"({{{{ range $key, $value := (secret "{}").Data{} }}}}{}{{{{ end }}}})", query,
                     setting("engine") == "kv_v2" ? ".data" : "", line);
}

void TaskTemplate::quote_gaps(std::string_view text, const gotpl::Delimiters& delimiters) {
  if (gaps_.empty()) return;
  DotenvLine line;
  for (const gotpl::Lexeme& token : gotpl::scan(text, delimiters)) {
    std::string_view rest = token.kind == gotpl::Lexeme::Kind::kText ? token.text : "";
    while (const std::optional<Gap> gap = first_gap(rest, gaps_.size())) {
      line.read(rest.substr(0, gap->begin));
      if (line.in_value()) gaps_[gap->number] = quoted_for_env(gaps_[gap->number], line.quote());
      rest.remove_prefix(gap->end);
    }
    line.read(rest);
  }
}

void TaskTemplate::parse(std::string text, const gotpl::Delimiters& delimiters) {
  source_ = make_source(name_of_text(data_, block_->where()), std::move(text));
  try {
    parsed_ = gotpl::parse(source_, delimiters);
    fill_gaps(*parsed_, gaps_);
  } catch (Error& error) {
    // Nomad has none of inlay's limits, and the part that is not known may mend the syntax.
    if (error.cause() == Cause::kLimit) obstacle_ = "the template is past one of inlay's limits";
    if (obstacle_.empty()) throw Error(placed(error.first()));
  }
}

std::vector<sources::Unseen> TaskTemplate::unseen() const {
  std::vector<sources::Unseen> all;
  if (!obstacle_.empty()) all.push_back({block_->where(), std::string(obstacle_)});
  if (!parsed_) return all;
  for (const auto& [name, where] : parsed_->functions) {
    if (gotpl::functions::library().find(name) == nullptr && may_read_a_server(name))
      all.push_back({place(where), fmt::format("inlay does not know the function {}", name)});
  }
  return all;
}

std::vector<Range> TaskTemplate::unknown_functions() const {
  std::vector<Range> places;
  if (!parsed_) return places;
  for (const auto& [name, where] : parsed_->functions) {
    const bool is_unknown = gotpl::functions::library().find(name) == nullptr && !is_left_out(name);
    if (is_unknown || gotpl::functions::is_inlays_own(name)) places.push_back(where);
  }
  return places;
}

Value TaskTemplate::run(const TaskNames& names, Reader& reader, const Hooks& hooks) const {
  const Mark from_task(Secrecy::kPublic, "the task's environment");
  // With the functions of HCL at hand, `plugin` would run its program here.
  const bool has_plugin = parsed_->functions.contains("plugin");
  gotpl::RenderInputs inputs{.functions = &gotpl::functions::library(), .context = Context{.reader = &reader}};
  inputs.variable = [&](const std::string& name) { return names.find(name).marked(from_task); };
  inputs.load = [](const std::string& /*path*/) { return Value::unknown({}); };
  inputs.sources = has_plugin ? nullptr : hooks.library;
  inputs.in_place_of = [&](const gotpl::Action& action, const Value& unknown) {
    return shown_as_written(action, unknown, gaps_.size());
  };
  if (hooks.recover) {
    inputs.recover = [&](const Error& error) {
      for (const Diagnostic& diagnostic : error.diagnostics()) hooks.recover(placed(diagnostic));
    };
  }
  try {
    const Value output = gotpl::render(*parsed_, inputs).text;
    // That also loses the settings that make a key secret.
    return has_plugin && output.is_known() ? output.marked({Secrecy::kSecret, "a template that calls plugin"}) : output;
  } catch (const Error& error) {
    throw Error(placed(error.first()));
  }
}

std::vector<sources::ListedCall> TaskTemplate::list(const TaskNames& names,
                                                    std::vector<sources::Unseen>& unseen) const {
  if (!parsed_) return {};
  const auto note = [&](const Diagnostic& error) {
    if (error.cause != Cause::kInvalid) unseen.push_back({error.where, std::string(error.summary.view())});
  };
  return sources::list_calls([&](Reader& reader) {
    try {
      run(names, reader, {.recover = note});
    } catch (const Error& error) {
      note(error.first());
    }
  });
}

Range TaskTemplate::exact_place(const Range& inner) const {
  return data_ != nullptr && inner.file == source_ ? texts_->find(*data_, source_->text(), inner.text()) : Range();
}

Range TaskTemplate::place(const Range& inner) const {
  Range exact = exact_place(inner);
  if (exact) return exact;
  return data_ != nullptr ? data_->where : block_->where();
}

Diagnostic TaskTemplate::placed(Diagnostic diagnostic) const {
  const Range inner = std::exchange(diagnostic.where, place(diagnostic.where));
  if (data_ == nullptr || inner.file != source_ || exact_place(inner)) return diagnostic;
  const auto [line, column] = source_->position(inner.begin);
  diagnostic.notes.push_back(source_->name().starts_with('<')
                                 ? fmt::format("it is at line {}, column {} of the template", line, column)
                                 : "it is at " + inner.place());
  return diagnostic;
}

std::string function_like(std::string_view name) {
  const call::Library& functions = gotpl::functions::library();
  const std::string in_sprig = fmt::format("sprig_{}", name);
  return functions.find(in_sprig) != nullptr ? in_sprig : functions.suggest(name);
}

void check_templates(StaticJob& job) {
  const WrittenTexts texts(*job.file);
  Findings findings;
  // A dynamic block mostly repeats its templates as they are.
  std::map<const hcl::Expr*, std::string> checked;
  for (const Task& task : tasks_of(job.root)) {
    for (const JobBlock& block : task.block.blocks) {
      const JobAttribute* data = block.type == "template" ? block.attribute_named("data") : nullptr;
      if (data == nullptr) continue;
      const std::string text = delimiters_of(block).left + block.text("data");
      if (std::exchange(checked[data->source], text) == text && data->value.is_known()) continue;
      findings.attempt(block.where(), [&] { static_cast<void>(TaskTemplate(block, TaskNames(task, {}), texts)); });
    }
  }
  findings.take_warnings();
}

void check_templates(const SourcePtr& json_job) {
  const call::Library functions(hcl::functions::standard_functions());
  std::optional<JobFile> file;
  StaticJob job;
  try {
    file.emplace(json_job, hcl::VariableInputs());
    sources::list_calls([&](Reader& reader) { job = file->evaluate(functions, reader); });
  } catch (const Error&) {
    return;
  }
  check_templates(job);
}

std::vector<sources::Unseen> unexpanded_blocks(const JobBlock& job) {
  std::vector<sources::Unseen> all;
  if (const JobAttribute* dynamic = job.attribute_named("dynamic"))
    all.push_back({dynamic->where(), "inlay expands no dynamic block in JSON"});
  for (const JobBlock& inner : job.blocks) {
    if (inner.type == "group" || inner.type == "task")
      std::ranges::move(unexpanded_blocks(inner), std::back_inserter(all));
  }
  return all;
}

std::map<std::string, Range> keys_taken_from(const JobBlock& secret, const Task& task) {
  const std::string prefix = fmt::format("secret.{}.", secret.name());
  std::map<std::string, Range> keys;
  std::vector<const JobBlock*> blocks = {&task.block};
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (const JobAttribute& attribute : blocks[i]->attributes)
      add_keys_taken(attribute.value, prefix, attribute.where(), keys);
    for (const JobBlock& inner : blocks[i]->blocks) {
      if (inner.type != "template") blocks.push_back(&inner);
    }
  }
  return keys;
}

}  // namespace inlay::job
