#include "render/render.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/strings.h"
#include "base/suggest.h"
#include "gotpl/functions/functions.h"
#include "hcl/hcl.h"
#include "jinja/jinja.h"
#include "render/stages.h"
#include "sources/refs.h"
#include "value/guard.h"
#include "value/unknown.h"
#include "vars/vars.h"

namespace inlay::render {
namespace {

constexpr std::string_view kIsEncrypted = "the file is encrypted, so the references inside it are not listed";

std::optional<vars::Data> member(const vars::Data& map, const std::string& key) {
  if (std::optional<vars::Data> found = map.find(key)) return found;
  for (const vars::Member& each : map.members()) {
    if (each.key.text() == key) return each.value;
  }
  return std::nullopt;
}

vars::Data joined(const vars::Data& lower, const vars::Data& upper) {
  std::vector<vars::Member> members = lower.members();
  for (vars::Member& each : upper.members()) members.push_back(std::move(each));
  return vars::Data::map(members);
}

Value without_first_line(const Value& text) {
  const std::string& bytes = text.as_text();
  const size_t end = bytes.find('\n');
  return Value::text(end == std::string::npos ? "" : bytes.substr(end + 1)).marked(text.deep_mark());
}

/// A SOPS file is told by its metadata, which comes last. Without that, its ciphertext would pass for plain values.
void refuse_cut_sops(const Input& file) {
  const std::string& text = file.text.as_text();
  if (text.find("ENC[AES256_GCM,data:") == std::string::npos || text.find("lastmodified") != std::string::npos) return;
  throw Error({.summary = "a file has values that SOPS encrypted, but not the metadata that opens them",
               .where = file.where,
               .detail = file.name,
               .hint = "it was cut short or changed: restore it from version control or a backup"});
}

void refuse_foreign_template(const Input& file) {
  if (!names_foreign_template(file.name)) return;
  throw Error({.summary = "this file is named as a template that inlay cannot render",
               .where = file.where,
               .detail = fmt::format("{} ends in {}", file.name, ending_of(without_pipe_endings(file.name))),
               .hint = "rewrite it as a .tftpl or .j2 file, or name its language as the pipe; "
                       "to copy it for another program, give pipe = \"raw\" or -pipe raw"});
}

/// One input's way through its pipe, which is known only once the file is decrypted and its first line can be seen.
class PipeRun {
 public:
  PipeRun(Renderer& renderer, const Input& input)
      : renderer_(renderer),
        stages_(renderer.runtime().stages()),
        input_(input),
        payload_{.text = input.text, .kind = input.kind} {}

  Payload run() && {
    pipe_ = input_.pipe.empty() ? default_pipe() : stages_.parse(input_.pipe, input_.where);
    if (input_.kind != Input::Kind::kValue) open_file();
    const bool goes_by_name = input_.kind != Input::Kind::kValue && input_.pipe.empty() && !payload_.lacks_first_line;
    if (goes_by_name && payload_.text.is_text()) refuse_foreign_template(input_);
    const auto may_be_go = [&](const Stage& stage) {
      return stage.name == "consul-template" ||
             (stage.name == "hcl" && goes_by_name && input_.name.find(".tpl") != std::string::npos);
    };
    const bool expects_go = input_.delimiters != gotpl::Delimiters() || input_.restrictions != gotpl::Restrictions();
    if (expects_go && payload_.text.is_text() && std::ranges::none_of(pipe_, may_be_go)) {
      throw Error({.summary = "a file that is no Go template has a setting for one",
                   .where = input_.where,
                   .detail = input_.name,
                   .hint = R"(add pipe = "consul-template", or leave its delimiters and restrictions out)"});
    }
    for (const Stage& stage : pipe_) apply(stage);
    return std::move(payload_);
  }

 private:
  Pipe default_pipe() const {
    Pipe pipe = input_.kind == Input::Kind::kValue ? Pipe() : stages_.of_name(input_.name);
    if (input_.then.empty()) return pipe;
    for (const Stage& stage : stages_.parse(input_.then, input_.where)) {
      if (pipe.empty() || pipe.back().name != stage.name) pipe.push_back(stage);
    }
    return pipe;
  }

  void open_file() {
    if (!payload_.text.is_text() || take_first_line()) return;
    const Stage::Kind first = pipe_.empty() ? Stage::Kind::kParser : pipe_.front().kind;
    if (first == Stage::Kind::kFilter) return;
    refuse_wide_ciphertext(payload_.text.as_text(), input_.name);
    if (!is_wholly_encrypted(payload_.text.as_text())) return refuse_cut_sops(input_);
    apply(first == Stage::Kind::kCipher ? pipe_.front() : *stages_.find("decrypt"));
    if (first == Stage::Kind::kCipher) pipe_.erase(pipe_.begin());
    if (payload_.text.is_text()) take_first_line();
    // Even with no stage to follow, its first line may name one.
    if (payload_.text.is_unknown() && (input_.pipe.empty() || !pipe_.empty()))
      sources::note_unseen(renderer_.reader(), input_.name, kIsEncrypted);
  }

  /// Takes off a `#!` line that names a pipe, and follows it unless a pipe was given.
  bool take_first_line() {
    const bool given = !input_.pipe.empty();
    if (given && std::ranges::count(pipe_, Stage::Kind::kParser, &Stage::kind) == 0) return false;
    const std::string_view text = without_byte_order_mark(payload_.text.as_text());
    if (!text.starts_with("#!")) return false;

    const std::string line(text.substr(0, text.find('\n')));
    const Secrecy secrecy = payload_.text.has_secret() ? Secrecy::kSecret : Secrecy::kPublic;
    const Range where = Range::of(make_source(input_.name, line, secrecy), 0, trim_end(line).size());
    try {
      std::optional<Pipe> named = stages_.of_first_line(line, where);
      if (!named) return false;
      if (!given) pipe_ = std::move(*named);
    } catch (Error& error) {
      withhold(error, payload_.text.deep_mark(), where);
      if (!given) throw;
    }
    payload_.text = without_first_line(payload_.text);
    payload_.lacks_first_line = true;
    if (payload_.kind == Input::Kind::kFile) payload_.kind = Input::Kind::kStream;
    return true;
  }

  void apply(const Stage& stage) {
    if (payload_.text.is_unknown()) payload_.text = opaque_from(payload_.text, input_.where);
    if (payload_.text.is_unknown() && stage.kind == Stage::Kind::kParser && stage.gives == Form::kText)
      sources::note_unseen(renderer_.reader(), input_.name,
                           "the text of the template is not known until it is rendered");
    if (!payload_.text.is_known()) return;
    if (payload_.kind != Input::Kind::kValue && payload_.text.is_text()) written_ = payload_.text;
    payload_ = stage.run({renderer_, input_, stage, written_.as_text()}, std::move(payload_));
  }

  Renderer& renderer_;
  const Stages& stages_;
  const Input& input_;
  Payload payload_;
  Pipe pipe_;
  Value written_ = Value::text("");
};

}  // namespace

Runtime::Runtime(const call::Library& functions, const hcl::Module& module, std::vector<Program> programs)
    : functions_(functions), module_(module), stages_(std::move(programs)) {}

SourcePtr Runtime::source(std::string_view name, const Value& text, Secrecy secrecy) {
  const std::string& bytes = text.as_text();
  const auto known = sources_.find({name, without_byte_order_mark(bytes), bytes.size(), secrecy});
  if (known != sources_.end()) return known->second;
  const std::shared_ptr<const std::string> shared(std::make_shared<const Value>(text), &bytes);
  const auto made = std::make_shared<const SourceFile>(std::string(name), shared, secrecy);
  return sources_[{made->name(), made->text(), bytes.size(), secrecy}] = made;
}

const hcl::Expr& Runtime::hcl_template(const SourcePtr& source) {
  auto& parsed = templates_[source];
  if (!parsed) parsed = hcl::parse_template(source);
  return *parsed;
}

const gotpl::TemplateFile& Runtime::go_template(const SourcePtr& source, const gotpl::Delimiters& delimiters) {
  auto& parsed = go_templates_[{source, delimiters}];
  if (parsed) return *parsed;
  auto fresh = std::make_shared<const gotpl::TemplateFile>(gotpl::parse(source, delimiters));
  gotpl::functions::check_functions(*fresh);
  return *(parsed = std::move(fresh));
}

vars::Data Runtime::data(const SourcePtr& source, const std::string& how, FunctionRef<vars::Data()> read) {
  if (const auto known = data_.find({source, how}); known != data_.end()) return known->second;
  return data_.emplace(std::pair(source, how), read()).first->second;
}

void Runtime::forget() {
  sources_.clear();
  templates_.clear();
  go_templates_.clear();
  data_.clear();
}

Variables Variables::with(const Value& top) const {
  if (top.is_known()) return with(vars::Data::of(top));
  Variables result = *this;
  if (!unresolved.is_pending()) result.unresolved = top;
  return result;
}

Variables Variables::with(const vars::Data& top) const {
  Variables result = *this;
  if (!top.is_map()) return result;
  result.names = joined(names, top);
  result.given = joined(given, top);
  return result;
}

const jinja::PillarGap* Variables::pillar_gap() const {
  return surroundings && surroundings->pillar_gap ? &*surroundings->pillar_gap : nullptr;
}

vars::Data Variables::dot() const {
  if (const jinja::PillarGap* gap = pillar_gap()) return joined(gap->settled, given);
  const vars::Data all = joined(data, given);
  return all.members().empty() ? vars::Data() : all;
}

Renderer::Renderer(Runtime& runtime, Variables variables, Reader& reader)
    : runtime_(runtime), variables_(std::move(variables)), reader_(reader) {}

Renderer::~Renderer() = default;

Value Renderer::render(const Input& input) {
  const Payload result = run(input);
  if (!result.data) return result.text;
  const Value value = evaluate(*result.data);
  return guard({&value, 1}, Reach::kDeep, input.where,
               [&] { return Value::text(result.syntax == "json" ? print_json(value) : print_yaml(value)); });
}

Input Renderer::file(const std::string& path, std::string pipe, Range where) {
  struct stat status{};
  const bool is_regular = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  try {
    const Value text = reader_.file(path);
    if (pipe.empty() && text.is_text()) refuse_wide_ciphertext(text.as_text(), path);
    return {.name = path,
            .text = text,
            .kind = is_regular ? Input::Kind::kFile : Input::Kind::kStream,
            .pipe = std::move(pipe),
            .where = where};
  } catch (Error& error) {
    error.locate(where);
    throw;
  }
}

Value Renderer::evaluate(const vars::Data& data) {
  return variables_.unresolved.is_pending() ? Value::pending() : engine(variables_.dialect, "").evaluate(data);
}

Value Renderer::call(std::string_view function, Value argument, const Range& where) {
  const call::Library& library = runtime_.functions();
  return library.call(*library.find(function), {std::move(argument)}, {}, where, {.reader = &reader_});
}

Value Renderer::load(const std::string& path) {
  const Value text = reader_.file(path);
  if (text.is_text()) refuse_wide_ciphertext(text.as_text(), path);
  const bool is_encrypted = text.is_text() && is_wholly_encrypted(text.as_text());
  if (is_encrypted) sources::note_unseen(reader_, path, kIsEncrypted);
  return is_encrypted ? call("decrypt_file", Value::text(path), {}) : text;
}

jinja::Engine& Renderer::engine(vars::Dialect dialect, const std::string& folder) {
  std::unique_ptr<jinja::Engine>& made = engines_[{dialect, folder}];
  if (made) return *made;
  const std::optional<RoleVariables> role = variables_.of_role ? variables_.of_role(folder) : std::nullopt;
  vars::Data names = role ? joined(role->names, variables_.given) : variables_.names;
  if (dialect != variables_.dialect) names = joined(variables_.salt_names, names);
  made =
      std::make_unique<jinja::Engine>(jinja::Environment{.dialect = dialect,
                                                         .variables = names,
                                                         .folders = role ? role->folders : variables_.folders,
                                                         .load = [this](const std::string& path) { return load(path); },
                                                         .functions = &runtime_.functions(),
                                                         .context = Context{.reader = &reader_, .folder = folder},
                                                         .surroundings = variables_.surroundings.get()});
  return *made;
}

hcl::EvaluatorOptions Renderer::hcl_options() {
  return {.names = [this](std::string_view name, std::span<const std::string> keys, const Context& /*context*/) {
    return find(name, keys);
  }};
}

std::optional<hcl::Found> Renderer::find(std::string_view name, std::span<const std::string> keys) {
  if (variables_.unresolved.is_pending()) return hcl::Found{Value::pending()};
  if (name == "var") {
    std::optional<hcl::Found> found = keys.empty() ? std::nullopt : find(keys.front(), keys.subspan(1));
    if (found) ++found->keys_taken;
    return found;
  }
  const jinja::PillarGap* gap = variables_.pillar_gap();
  vars::Data data = variables_.data;
  // A key that is named `pillar` does not hide the pillar.
  if (gap != nullptr) data = name == "pillar" ? vars::Data() : gap->settled;
  for (const vars::Data& map : {variables_.names, data}) {
    if (const std::optional<vars::Data> found = map.find(name)) return descend(*found, keys);
  }
  if (variables_.unresolved.is_unknown()) return hcl::Found{opaque_from(variables_.unresolved, {})};
  if (gap != nullptr) {
    const bool is_settled = (name == "data" || name == "pillar") && !keys.empty() && member(gap->settled, keys.front());
    if (!is_settled) throw Error(gap->refusal);
    return descend(gap->settled, keys);
  }
  if (name == "data") return descend(variables_.data.is_map() ? variables_.data : vars::Data::map({}), keys);
  return std::nullopt;
}

/// Evaluates no more than the part that the keys name, so that its neighbours need no key and no server.
hcl::Found Renderer::descend(vars::Data data, std::span<const std::string> keys) {
  size_t taken = 0;
  for (; taken < keys.size() && data.is_map(); ++taken) {
    const std::optional<vars::Data> inner = member(data, keys[taken]);
    if (!inner) {
      Suggester suggester(keys[taken]);
      for (const vars::Member& each : data.members()) {
        if (!vars::mark_of_key(each.key).secret()) suggester.consider(each.key.text());
      }
      throw Error({.summary = "the data has no such key",
                   .detail = fmt::format("there is no \"{}\"", keys[taken]),
                   .suggestion = suggester.best(),
                   .hint = "run 'inlay data' with the same flags to see what there is"});
    }
    data = *inner;
  }
  return {evaluate(data), taken};
}

Payload Renderer::run(const Input& input) { return PipeRun(*this, input).run(); }

}  // namespace inlay::render
