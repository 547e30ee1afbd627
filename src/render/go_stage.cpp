#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/strings.h"
#include "gotpl/functions/functions.h"
#include "gotpl/gotpl.h"
#include "jinja/surroundings.h"
#include "render/stages.h"

namespace inlay::render {
namespace {

/// Whether nothing but an ending that several languages use has chosen the stage.
bool goes_by_ending(const StageCall& step, const Payload& payload, std::string_view ending) {
  const std::string endings = ascii_lower(step.input.name.substr(without_pipe_endings(step.input.name).size())) + ".";
  return step.input.pipe.empty() && !payload.lacks_first_line &&
         endings.find(fmt::format("{}.", ending)) != std::string::npos;
}

/// Gives the first thing that is written like a Go action, and not like HCL's `${{ a = 1 }}`, or an empty text.
std::string_view first_go_action(std::string_view text) {
  size_t close = 0;
  for (size_t open = text.find("{{"); open != std::string_view::npos; open = text.find("{{", open + 2)) {
    if (close <= open) close = text.find("}}", open);
    if (close == std::string_view::npos) break;
    const std::string_view action = trim_start(text.substr(open + 2, close - open - 2), " \t\r\n-");
    if ((open > 0 && text[open - 1] == '$') || action.starts_with("${") || action.empty()) continue;
    if (is_letter(action.front()) || action.find_first_of(".$\"(/") == 0) return text.substr(open, close + 2 - open);
  }
  return {};
}

void refuse_unless_it_reads(const StageCall& step, const SourcePtr& source) {
  const gotpl::Delimiters& delimiters = step.input.delimiters;
  if (delimiters != gotpl::Delimiters()) return;
  gotpl::TemplateScanner scanner(source->text(), delimiters);
  while (const std::optional<gotpl::Lexeme> next = scanner.next()) {
    if (next->kind == gotpl::Lexeme::Kind::kWord &&
        gotpl::functions::reads_a_server(next->text.substr(0, next->text.find('.'))))
      return;
  }
  const std::string_view action = first_go_action(source->text());
  const size_t begin = action.empty() ? 0 : static_cast<size_t>(action.data() - source->text().data());
  throw Error(
      {.summary = "this template calls none of consul-template's reading functions, so it may be another program's",
       .where = Range::of(source, begin, begin + action.size()),
       .hint = R"(to render it, give pipe = "consul-template" or -pipe consul-template; to copy it, give "raw")"});
}

void refuse_denied_functions(const gotpl::TemplateFile& file, const std::vector<std::string>& globs) {
  for (const auto& function : file.functions) {
    const auto denies = [&](const std::string& glob) { return glob_matches(glob, std::string(function.first)); };
    if (std::ranges::none_of(globs, denies)) continue;
    throw Error({.summary = "this template may not call this function",
                 .where = function.second,
                 .hint = "do without it, or take it off the block's deny_functions or function_denylist",
                 .cause = Cause::kMistake});
  }
}

/// Links are followed, so none leads out. A part that does not exist is left to the reading.
void refuse_outside(const std::string& sandbox, const std::string& path) {
  std::error_code failure;
  const std::filesystem::path folder = std::filesystem::canonical(sandbox, failure);
  const std::filesystem::path file =
      failure ? "" : std::filesystem::weakly_canonical(path_from(working_folder(), path), failure);
  if (!failure && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end()) return;
  throw Error({.summary = "a template reads a file outside its sandbox",
               .detail = fmt::format("{} is not below {}", path, sandbox),
               .hint = "move the file there, or widen the block's sandbox or sandbox_path",
               .cause = Cause::kMistake});
}

}  // namespace

bool is_go_by_content(const StageCall& step, const Payload& payload) {
  return goes_by_ending(step, payload, ".tpl") &&
         (step.input.delimiters != gotpl::Delimiters() || !first_go_action(payload.text.as_text()).empty());
}

Payload run_go_template(const StageCall& step, Payload payload) {
  Renderer& renderer = step.renderer;
  const gotpl::Delimiters& delimiters = step.input.delimiters;
  step.refuse_live_values(payload, {delimiters.left});
  const SourcePtr source = step.source(payload, fmt::format("{}/*\n*/{}", delimiters.left, delimiters.right));
  if (goes_by_ending(step, payload, ".tpl") || goes_by_ending(step, payload, ".tmpl"))
    refuse_unless_it_reads(step, source);
  const gotpl::TemplateFile& parsed = renderer.runtime().go_template(source, delimiters);
  const gotpl::Restrictions& restrictions = step.input.restrictions;
  refuse_denied_functions(parsed, restrictions.denied_functions);
  const auto load = [&](const std::string& path) {
    if (!restrictions.sandbox.empty()) refuse_outside(restrictions.sandbox, path);
    return renderer.load(path);
  };

  const Variables& variables = renderer.variables();
  if (variables.unresolved.is_pending()) return {.text = variables.unresolved};
  const jinja::PillarGap* gap = variables.pillar_gap();
  gotpl::RenderedText rendered =
      gotpl::render(parsed, {.functions = &gotpl::functions::library(),
                             .context = Context{.reader = &renderer.reader()},
                             .data = variables.dot(),
                             .unread_data = variables.unresolved,
                             .lacking_data = gap != nullptr ? &gap->refusal : nullptr,
                             .evaluate = [&](const vars::Data& data) { return renderer.evaluate(data); },
                             .load = load,
                             .strict_keys = restrictions.strict_keys,
                             .sources = &renderer.runtime().functions()});
  if (step.input.written_files != nullptr) {
    std::ranges::move(rendered.files, std::back_inserter(*step.input.written_files));
  } else if (!rendered.files.empty() && !renderer.reader().explores()) {
    throw Error({.summary = "writeToFile works only in a file block",
                 .where = rendered.files.front().where,
                 .hint = "name the template in a file block of inlay.hcl, and run 'inlay apply'"});
  }
  return {.text = rendered.text};
}

}  // namespace inlay::render
