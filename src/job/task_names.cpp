#include "job/task_names.h"

#include <utility>

#include "base/strings.h"
#include "job/pieces.h"
#include "typing/typing.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

Value run_time_name(const std::string& name) { return labelled_unknown("${" + name + "}"); }

/// `env` and `meta` are blocks or attributes.
void add_strings(const JobBlock& outer, std::string_view type, TaskNames::Values& values) {
  const auto add = [&](std::string_view name, const Value& value) {
    if (is_scalar(value) || value.is_unknown()) values[std::string(name)] = labelled_string(value);
  };
  for (const JobBlock& block : outer.blocks) {
    if (block.type != type) continue;
    for (const JobAttribute& attribute : block.attributes) add(attribute.name, attribute.value);
  }
  const JobAttribute* map = outer.attribute_named(type);
  if (map == nullptr || !map->value.is_map() || map->value.mark().secret()) return;
  for (const auto& [name, value] : map->value.entries()) add(name, value);
}

/// Gives an attribute, or else the block's label.
Value name_of_block(const JobBlock& block, std::string_view attribute = {}) {
  const JobAttribute* own = block.attribute_named(attribute);
  if (own != nullptr && (is_scalar(own->value) || own->value.is_unknown())) return labelled_string(own->value);
  return block.labels.empty() ? Value::text("") : labelled_string(block.labels.front());
}

}  // namespace

Value labelled_unknown(std::string label, Mark mark) {
  return Value::unknown({.pieces = {Placeholder{.reference = Reference{.path = std::move(label)}, .mark = mark}}});
}

Value labelled_string(const Value& string) {
  if (!string.is_unknown()) return string.is_pending() ? string : typing::convert(string, Type::string());
  TextBuilder labelled;
  for (const auto& part : outline_of(string)) {
    const Placeholder* placeholder = std::get_if<Placeholder>(&part);
    if (placeholder == nullptr) {
      labelled.append(std::get<Value>(part));
    } else if (placeholder->reference.source.empty() && !placeholder->reference.path.empty()) {
      labelled.append(labelled_unknown(placeholder->reference.path, placeholder->mark));
    } else {
      const Range& where = placeholder->where ? placeholder->where : string.as_unknown().lost_at;
      const std::string_view call = where && !where.is_secret() ? where.text() : "...";
      labelled.append(labelled_unknown(fmt::format("${{{}}}", call), placeholder->mark));
    }
  }
  return std::move(labelled).finish();
}

Value with_labels(const Value& string) {
  Value labelled = labelled_string(string);
  if (!labelled.is_unknown()) return labelled;
  TextBuilder text;
  for (const auto& part : labelled.as_unknown().pieces) {
    const Placeholder* placeholder = std::get_if<Placeholder>(&part);
    text.append(placeholder != nullptr ? Value::text(placeholder->reference.path) : std::get<Value>(part));
  }
  return std::move(text).finish();
}

TaskNames::TaskNames(const Task& task, const Identity& identity) {
  nomads_["NOMAD_GROUP_NAME"] = name_of_block(task.group);
  nomads_["NOMAD_TASK_NAME"] = name_of_block(task.block);
  add_job(task.job, identity);
  add_meta(task);
  add_strings(task.block, "env", own_);
}

void TaskNames::add_job(const JobBlock& job, const Identity& identity) {
  const Value id = name_of_block(job, "id");
  nomads_["NOMAD_JOB_ID"] = id;
  nomads_["NOMAD_JOB_NAME"] = name_of_block(job, "name");
  // Such a job runs as children, which are named after its ID.
  if (job.find("periodic") != nullptr || job.find("parameterized") != nullptr) {
    TextBuilder child;
    child.append(id);
    child.append(job.find("parameterized") != nullptr ? "/dispatch-" : "/periodic-");
    child.append(labelled_unknown("..."));
    nomads_["NOMAD_JOB_ID"] = nomads_["NOMAD_JOB_NAME"] = std::move(child).finish();
    nomads_["NOMAD_JOB_PARENT_ID"] = id;
  }
  if (job.attribute_named("namespace") != nullptr && job.attribute_named("namespace")->value.is_unknown()) {
    nomads_["NOMAD_NAMESPACE"] = run_time_name("NOMAD_NAMESPACE");
  } else if (!identity.name_space.empty()) {
    nomads_["NOMAD_NAMESPACE"] =
        job.text("namespace").empty() ? Value::text(identity.name_space) : name_of_block(job, "namespace");
  }
  if (!identity.region.empty() && identity.region != "global" && job.find("multiregion") == nullptr) {
    nomads_["NOMAD_REGION"] = others_["node.region"] =
        job.text("region").empty() ? Value::text(identity.region) : name_of_block(job, "region");
  }
  const JobAttribute* datacenters = job.attribute_named("datacenters");
  if (datacenters == nullptr || !datacenters->value.is_seq() || datacenters->value.items().size() != 1) return;
  const Value& only = datacenters->value.items().front();
  if (only.is_text() && only.as_text().find_first_of("*$") == std::string::npos)
    nomads_["NOMAD_DC"] = others_["node.datacenter"] = only;
}

void TaskNames::add_meta(const Task& task) {
  Values meta;
  for (const JobBlock* outer : {&task.job, &task.group, &std::as_const(task.block)}) add_strings(*outer, "meta", meta);
  // Whoever dispatches a job may give these keys other values.
  const JobBlock* dispatch = task.job.find("parameterized");
  for (const char* list : {"meta_required", "meta_optional"}) {
    const JobAttribute* keys = dispatch != nullptr ? dispatch->attribute_named(list) : nullptr;
    if (keys == nullptr || !keys->value.is_seq()) continue;
    for (const Value& key : keys->value.items()) meta.erase(text_or_empty(key));
  }
  Values added;
  for (const auto& [key, value] : meta) {
    const std::string name = replace_all(key, "-", "_");
    added["NOMAD_META_" + name] = added["NOMAD_META_" + ascii_upper(name)] = filled(value, false);
  }
  nomads_.merge(added);
}

Value TaskNames::find(const std::string& name) const {
  const auto own = own_.find(name);
  return own != own_.end() ? filled(own->second, true) : find_for_value(name, false);
}

/// Nomad fills one variable into another in no fixed order. inlay does so itself where the first is secret.
Value TaskNames::find_for_value(const std::string& name, bool follows_own) const {
  if (const auto own = own_.find(name); follows_own && own != own_.end() && own->second.has_secret())
    return filled(own->second, false);
  for (const Values* values : {&nomads_, &others_}) {
    if (const auto found = values->find(name); found != values->end()) return found->second;
  }
  return run_time_name(name);
}

Value TaskNames::filled(const Value& string) const { return filled(labelled_string(string), true); }

Value TaskNames::filled(const Value& string, bool follows_own) const {
  if (string.is_pending()) return string;
  TextBuilder result;
  for (const auto& part : string.is_unknown() ? pieces_of(string) : UnknownParts{string}) {
    if (const Placeholder* placeholder = std::get_if<Placeholder>(&part)) {
      result.append(labelled_unknown(placeholder->reference.path, placeholder->mark));
      continue;
    }
    for (const Segment& segment : segments_by_author(std::get<Value>(part))) {
      if (!segment.mark.empty() && segment.author != Author::kUser) {
        result.append(segment);
        continue;
      }
      for (const Piece& piece : split_run_time_names(segment.bytes)) {
        const bool is_name = piece.kind == Piece::Kind::kRunTime;
        result.append(
            (is_name ? find_for_value(piece.bytes, follows_own) : Value::text(piece.bytes)).marked(segment.mark));
      }
    }
  }
  return std::move(result).finish();
}

TaskNames::Values TaskNames::environment() const {
  Values all = nomads_;
  for (const auto& [name, value] : own_) all[name] = filled(value, true);
  return all;
}

}  // namespace inlay::job
