#include <algorithm>

#include "base/strings.h"
#include "render/stages.h"
#include "value/guard.h"
#include "value/unknown.h"

namespace inlay::render {
namespace {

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
class Passage {
 public:
  Passage(Renderer& renderer, const Input& input)
      : renderer_(renderer),
        stages_(renderer.workbench().stages()),
        input_(input),
        payload_{.text = input.text, .kind = input.kind} {}

  Payload run() && {
    pipe_ = input_.pipe.empty() ? default_pipe() : stages_.parse(input_.pipe, input_.where);
    if (input_.kind != Input::Kind::kValue) open_file();
    const bool goes_by_name = input_.kind != Input::Kind::kValue && input_.pipe.empty() && !payload_.lacks_first_line;
    if (goes_by_name && payload_.text.is_text()) refuse_foreign_template(input_);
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
  }

  /// Takes off a `#!` line that names a pipe, and follows it unless a pipe was given.
  bool take_first_line() {
    const bool given = !input_.pipe.empty();
    if (given && std::ranges::count(pipe_, Stage::Kind::kParser, &Stage::kind) == 0) return false;
    const std::string& text = payload_.text.as_text();
    if (!without_byte_order_mark(text).starts_with("#!")) return false;

    const std::string line = text.substr(0, text.find('\n'));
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

Payload Renderer::run(const Input& input) { return Passage(*this, input).run(); }

}  // namespace inlay::render
