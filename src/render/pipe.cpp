#include "render/pipe.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "render/stages.h"

namespace inlay::render {
namespace {

using enum Form;

/// Salt's renderers that inlay lacks. A first line that names one is still meant as a pipe.
constexpr std::string_view kForeignStages[] = {"py",     "pydsl",   "pyobjects", "mako", "wempy",     "genshi",
                                               "yamlex", "cheetah", "nacl",      "toml", "stateconf", "aws_kms"};

constexpr std::string_view kForeignEndings[] = {".erb", ".epp", ".mako", ".mustache"};

const std::vector<Stage>& own_stages() {
  static const std::vector<Stage> all = [] {
    std::vector<Stage> stages;
    for (const StageRows rows : {template_stages(), data_stages(), cipher_stages(), filter_stages()}) {
      stages.insert(stages.end(), rows.begin(), rows.end());
    }
    return stages;
  }();
  return all;
}

const Stage* stage_of_ending(std::string_view name) {
  const std::string ending = ending_of(name);
  if (ending.empty()) return nullptr;
  for (const Stage& stage : own_stages()) {
    if (std::ranges::count(split(stage.endings, " "), ending) > 0) return &stage;
  }
  return nullptr;
}

std::string_view without_ending(std::string_view name) { return name.substr(0, name.rfind('.')); }

void check_order(const Pipe& pipe, const Range& where) {
  const Stage* maker = nullptr;
  for (const Stage& stage : pipe) {
    if (maker != nullptr && stage.takes == kText) {
      throw Error({.summary = "the stages of a pipe are in the wrong order",
                   .where = where,
                   .detail = fmt::format("{} gives data, but {} takes text", maker->name, stage.name),
                   .hint = "put the stages for text first, as in jinja | yaml | gpg"});
    }
    if (stage.gives == kData) maker = &stage;
  }
}

}  // namespace

Stages::Stages(std::vector<Program> programs) : programs_(std::move(programs)), all_(own_stages()) {
  for (const Program& program : programs_) {
    if (find(program.name) != nullptr) {
      throw Error({.summary = "a stage block has the name of one of inlay's own stages",
                   .where = program.where,
                   .hint = "give it another name"});
    }
    all_.push_back(stage_of(program));
  }
}

const Stage* Stages::find(std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Stage::name);
  return found == all_.end() ? nullptr : &*found;
}

Pipe Stages::parse(std::string_view text, const Range& where) const {
  Pipe pipe;
  for (const std::string_view written : split(text, "|")) {
    const std::string_view name = trim(written);
    if (const Stage* stage = find(name)) {
      pipe.push_back(*stage);
      continue;
    }
    std::vector<std::string_view> known(all_.size());
    std::ranges::transform(all_, known.begin(), &Stage::name);
    throw Error({.summary = name.empty() ? Literal("a pipe has an empty stage") : "unknown stage",
                 .where = where,
                 .detail = name.empty() ? "" : fmt::format("no stage is named \"{}\"", name),
                 .suggestion = name.empty() ? "" : suggest(name, known),
                 .hint = "join stages with |, and declare one of your own in a stage block",
                 .notes = {"the stages are " + join(known, ", ")}});
  }
  check_order(pipe, where);
  return pipe;
}

std::optional<Pipe> Stages::of_first_line(std::string_view text, const Range& where) const {
  if (!text.starts_with("#!")) return std::nullopt;
  const std::string_view line = trim(text.substr(0, text.find('\n')).substr(2));
  if (line.find_first_of("/\\{$") != std::string_view::npos) return std::nullopt;
  if (line == "yaml_jinja") return parse("jinja|yaml");
  if (line == "json_jinja") return parse("jinja|json");

  std::vector<std::string_view> names;
  for (const std::string_view written : split(line, "|")) {
    // Salt hands the words after a name to the renderer, and those that we have ignore them.
    const std::string_view name = trim(written).substr(0, trim(written).find_first_of(kWhitespace));
    const bool lacks_bar = find(trim(trim(written).substr(name.size()))) != nullptr;
    names.push_back(lacks_bar ? written : name);
  }
  const std::string_view first = split(trim(names.front()), " ").front();
  if (names.size() == 1 && find(first) == nullptr && std::ranges::count(kForeignStages, first) == 0) {
    return std::nullopt;
  }
  return parse(join(names, "|"), where);
}

Pipe Stages::of_name(std::string_view name) const {
  Pipe pipe;
  for (; const Stage* stage = stage_of_ending(name); name = without_ending(name)) pipe.push_back(*stage);
  return pipe;
}

std::string_view without_pipe_endings(std::string_view name) {
  while (stage_of_ending(name) != nullptr) name = without_ending(name);
  return name;
}

bool names_foreign_template(std::string_view name) {
  for (; const Stage* stage = stage_of_ending(name); name = without_ending(name)) {
    if (stage->kind == Stage::Kind::kParser) return false;
  }
  return std::ranges::count(kForeignEndings, ending_of(name)) > 0;
}

std::string ending_of(std::string_view name) {
  const size_t dot = name.find_last_of("./");
  return dot != std::string_view::npos && name[dot] == '.' ? ascii_lower(name.substr(dot)) : "";
}

}  // namespace inlay::render
