#include <algorithm>

#include "base/strings.h"
#include "base/wide_text.h"
#include "render/stages.h"
#include "secrets/secrets.h"
#include "value/text.h"

namespace inlay::render {
namespace {

using secrets::Format;

/// Appends the bytes between `from` and `to` of the text that `parts` make, with their marks.
void append_part(TextBuilder& builder, const std::vector<Segment>& parts, size_t from, size_t to) {
  size_t begin = 0;
  for (const Segment& part : parts) {
    const size_t first = std::max(from, begin);
    const size_t last = std::min(to, begin + part.bytes.size());
    if (first < last) builder.append(part.bytes.substr(first - begin, last - first), part.mark);
    begin += part.bytes.size();
  }
}

Payload open_whole(const StageCall& step, const Payload& payload, Format format) {
  const std::optional<Format> wanted = secrets::format_named(step.stage.name);
  if (wanted && *wanted != format) {
    throw Error({.summary = "the text is encrypted in another format than the stage reads",
                 .where = step.input.where,
                 .detail = fmt::format("{}: it is in the format {}", step.describe(), secrets::name_of(format)),
                 .hint = "name that stage, or decrypt, which reads every format"});
  }
  const Range& where = step.input.where;
  return {.text = payload.kind == Input::Kind::kFile
                      ? step.renderer.call("decrypt_file", Value::text(step.input.name), where)
                      : step.renderer.call("decrypt", payload.text, where),
          .kind = Input::Kind::kStream,
          .sops = format == Format::kSops ? payload.text : Value()};
}

Payload open_spans(const StageCall& step, const Payload& payload, const std::vector<secrets::Span>& spans) {
  const std::string& text = payload.text.as_text();
  const SourcePtr source = step.source(payload, "\n");
  // The source may lack a byte-order mark or have one more line, so offsets agree only from the end.
  const auto in_source = [&](size_t at) {
    return source->text().size() - std::min(text.size() - at, source->text().size());
  };
  const std::vector<Segment> parts = segments(payload.text);
  TextBuilder builder;
  size_t done = 0;
  for (const auto [begin, end] : spans) {
    append_part(builder, parts, done, begin);
    builder.append(step.renderer.call("decrypt", Value::text(text.substr(begin, end - begin)),
                                      Range::of(source, in_source(begin), in_source(end))));
    done = end;
  }
  append_part(builder, parts, done, text.size());
  return {.text = std::move(builder).finish(), .lacks_first_line = payload.lacks_first_line};
}

Payload open_text(const StageCall& step, Payload payload) {
  const std::string& text = payload.text.as_text();
  if (const std::optional<Format> format = secrets::format_of(text); format && is_wholly_encrypted(text)) {
    return open_whole(step, payload, *format);
  }
  refuse_wide_ciphertext(text, step.input.name);
  const bool reads_spans = step.stage.name == "gpg" || step.stage.name == "decrypt";
  const std::vector<secrets::Span> spans = reads_spans ? secrets::armored_spans(text) : std::vector<secrets::Span>();
  if (!spans.empty()) return open_spans(step, payload, spans);
  if (step.stage.name != "gpg" && text.find("$ANSIBLE_VAULT;") != std::string::npos) {
    return {.text = step.renderer.call("decrypt", payload.text, step.input.where)};
  }
  // A `#!` line, or a pipe for all pillars, names a cipher for the values that a file may have.
  const bool is_pillar = !step.input.then.empty() && step.renderer.variables().dialect == vars::Dialect::kSalt;
  if (payload.lacks_first_line || is_pillar || step.input.text.as_text() != text) return payload;
  refuse_wide_text(text, step.input.name);
  throw Error({.summary = "there is nothing to decrypt",
               .where = step.input.where,
               .detail = step.describe() + ": the text is not encrypted, and has no encrypted value in it",
               .hint = "check that the file is whole, or leave the stage out"});
}

Payload run_cipher(const StageCall& step, Payload payload) {
  if (!payload.data) return open_text(step, std::move(payload));
  const std::string& text = payload.source->text();
  if (text.find("-----BEGIN") == std::string::npos && text.find("$ANSIBLE_VAULT") == std::string::npos) return payload;
  const vars::Dialect dialect = step.renderer.variables().dialect;
  const std::string how = fmt::format("{} {} opened", payload.syntax, static_cast<int>(dialect));
  payload.data = step.renderer.runtime().data(payload.source, how,
                                              [&] { return vars::with_armor_opened(*payload.data, dialect); });
  return payload;
}

constexpr Stage kCipherStages[] = {
    {"gpg", Stage::Kind::kCipher, Form::kEither, Form::kEither, ".gpg .pgp", run_cipher},
    {"age", Stage::Kind::kCipher, Form::kEither, Form::kEither, ".age", run_cipher},
    {"ansible-vault", Stage::Kind::kCipher, Form::kEither, Form::kEither, "", run_cipher},
    {"sops", Stage::Kind::kCipher, Form::kEither, Form::kEither, "", run_cipher},
    {"decrypt", Stage::Kind::kCipher, Form::kEither, Form::kEither, "", run_cipher},
};

}  // namespace

StageRows cipher_stages() { return kCipherStages; }

bool is_wholly_encrypted(std::string_view text) {
  const std::optional<Format> format = secrets::format_of(text);
  if (format != Format::kOpenPgp) return format.has_value();
  const std::vector<secrets::Span> spans = secrets::armored_spans(text);
  return spans.empty() || trim(text.substr(spans.front().end)).empty();
}

void refuse_wide_ciphertext(std::string_view bytes, std::string_view name) {
  constexpr std::string_view kSigns[] = {"$ANSIBLE_VAULT;", "-----BEGIN PGP MESSAGE-----",
                                         "-----BEGIN AGE ENCRYPTED FILE-----", "age-encryption.org/v1",
                                         "ENC[AES256_GCM,"};
  const std::optional<WideText> wide = as_wide_text(bytes);
  if (!wide) return;
  const auto is_in_it = [&](std::string_view sign) { return wide->text.find(sign) != std::string::npos; };
  if (std::ranges::any_of(kSigns, is_in_it)) refuse_wide_text(bytes, fmt::format("{} holds encrypted data", name));
}

}  // namespace inlay::render
