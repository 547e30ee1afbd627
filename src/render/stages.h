#pragma once
#include <initializer_list>

#include "render/renderer.h"

/// The bodies of the stages. Each gets a payload that is known, and of a form that it takes.
namespace inlay::render {

/// One stage at work on one input.
struct Step {
  Renderer& renderer;
  const Input& input;
  const Stage& stage;
  /// The input as its author wrote it: decrypted, and with no value put in. Empty for an input that is a value.
  std::string_view written;

  /// The payload's text, to be parsed. `blank_line` is a line of its language that gives nothing.
  SourcePtr source(const Payload& payload, std::string_view blank_line) const;
  /// Throws if a fetched or inline encrypted part of the payload opens a tag with one of `openers`, or lies in one.
  void refuse_live_values(const Payload& payload, std::initializer_list<std::string_view> openers) const;
  /// The input's name and the stage's, for a message.
  std::string describe() const;
};

Payload run_hcl(const Step& step, Payload payload);
Payload run_jinja(const Step& step, Payload payload);
Payload run_salt_jinja(const Step& step, Payload payload);

Payload run_yaml(const Step& step, Payload payload);
Payload run_json(const Step& step, Payload payload);
Payload run_dotenv(const Step& step, Payload payload);

Payload run_cipher(const Step& step, Payload payload);
/// Whether `text` is one encrypted message and nothing else.
bool is_wholly_encrypted(std::string_view text);

Payload run_raw(const Step& step, Payload payload);
Payload run_base64(const Step& step, Payload payload);
Payload run_to_base64(const Step& step, Payload payload);
Payload run_program(const Step& step, Payload payload);

}  // namespace inlay::render
