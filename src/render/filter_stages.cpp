#include "base/process.h"
#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "render/stages.h"
#include "value/unknown.h"

namespace inlay::render {
namespace {

/// New bytes in place of the payload's, with its strongest mark.
Payload replaced(const Payload& payload, const Value& bytes) {
  return {.text = bytes.marked(payload.text.deep_mark()),
          .kind = payload.kind == Input::Kind::kValue ? Input::Kind::kValue : Input::Kind::kStream};
}

Value output_of(const StageCall& step, const Program& program, const Value& input) {
  const Process process{.argv = program.command,
                        .in = Channel::feed(input.as_text()),
                        .folder = program.folder,
                        .timeout = program.timeout};
  ProcessResult result = locating(program.where, [&] { return run_process(process); });
  if (result.succeeded()) return Value::text(std::move(result.out));

  Diagnostic failure{
      .summary = result.timed_out ? Literal("a stage's program took too long") : "a stage's program failed",
      .where = program.where,
      .detail = step.describe(),
      .hint = result.timed_out ? Literal("raise the stage's timeout")
                               : "run its command by hand on the same input, to see why",
      .cause = Cause::kUnavailable};
  if (!result.timed_out) failure.detail += fmt::format(": exit status {}", result.status);
  if (const std::string_view said = trim(result.err); !said.empty()) {
    const bool is_secret = input.has_secret() || program.secrecy == Secrecy::kSecret;
    failure.notes = {is_secret ? "what it said is withheld, since it handles a secret"
                               : fmt::format("it said: {:.2000}", said)};
  }
  throw Error(std::move(failure));
}

Payload run_raw(const StageCall& /*step*/, Payload payload) { return payload; }

Payload run_base64(const StageCall& step, Payload payload) {
  const std::string_view text = step.source(payload, "")->text();
  const bool is_padded = text.find('=') != std::string_view::npos;
  std::optional<std::string> bytes =
      crypto::from_base64(text, is_padded ? crypto::Padding::kPadded : crypto::Padding::kUnpadded);
  if (bytes) return replaced(payload, Value::text(std::move(*bytes)));

  throw Error({.summary = "the text is not base64",
               .where = step.input.where,
               .detail = step.describe(),
               .hint = "the stage base64 decodes; to-base64 encodes"});
}

Payload run_to_base64(const StageCall& /*step*/, Payload payload) {
  return replaced(payload, Value::text(crypto::to_base64(payload.text.as_text())));
}

Payload run_program(const StageCall& step, Payload payload) {
  Reader& reader = step.renderer.reader();
  if (reader.explores()) return {.text = Value::unknown({.lost_at = step.stage.program->where})};
  const Program& program = *step.stage.program;
  const std::string key =
      fmt::format("stage {} {}", program.name, crypto::digest(crypto::Hash::kSha256, payload.text.as_text()));
  const Value output = reader.once(key, [&] { return output_of(step, program, payload.text); });
  if (program.secrecy == Secrecy::kPublic) return replaced(payload, output);
  return replaced(payload, output.marked(Mark(Secrecy::kSecret, "the stage " + program.name, program.where)));
}

constexpr Stage kFilterStages[] = {
    {"base64", Stage::Kind::kFilter, Form::kText, Form::kText, ".b64", run_base64},
    {"to-base64", Stage::Kind::kFilter, Form::kText, Form::kText, "", run_to_base64},
    {"raw", Stage::Kind::kFilter, Form::kText, Form::kText, "", run_raw},
};

}  // namespace

StageRows filter_stages() { return kFilterStages; }

Stage stage_of(const Program& program) {
  return {program.name, Stage::Kind::kFilter, Form::kText, Form::kText, "", run_program, &program};
}

}  // namespace inlay::render
