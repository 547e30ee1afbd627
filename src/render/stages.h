#pragma once
#include <initializer_list>
#include <span>

#include "render/render.h"

/// What the stages share. Each gets a payload that is known, and of a form that it takes.
namespace inlay::render {

/// One stage at work on one input.
struct StageCall {
  Renderer& renderer;
  const Input& input;
  const Stage& stage;
  /// The input as its author wrote it: decrypted, and with no value put in. It is empty for an input that is a value.
  std::string_view written;

  /// The payload's text, to be parsed. `blank_line` is a line of its language that gives nothing.
  SourcePtr source(const Payload& payload, std::string_view blank_line) const;
  /// Throws if a fetched or inline encrypted part of the payload opens a tag with one of `openers`, or lies in one.
  void refuse_live_values(const Payload& payload, std::initializer_list<std::string_view> openers) const;
  /// The input's name and the stage's, for a message.
  std::string describe() const;
};

using StageRows = std::span<const Stage>;

/// The rows of each `*_stages.cpp`.
StageRows template_stages();
StageRows data_stages();
StageRows cipher_stages();
StageRows filter_stages();

Payload run_go_template(const StageCall& step, Payload payload);
/// Whether a file that only its ending `.tpl` has brought to the stage `hcl` is a Go template.
bool is_go_by_content(const StageCall& step, const Payload& payload);

/// The row for a user's own stage. `program` must outlive it.
Stage stage_of(const Program& program);

/// `is_wholly_encrypted` says whether `text` is one encrypted message and nothing else.
bool is_wholly_encrypted(std::string_view text);
/// Throws for encrypted data that was saved as UTF-16 or UTF-32, which would otherwise pass for a plain file.
void refuse_wide_ciphertext(std::string_view bytes, std::string_view name);

}  // namespace inlay::render
