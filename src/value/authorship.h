#pragma once
#include <span>

#include "value/value.h"

/// Marked bytes are data, and an operation marks its whole result. But a Nomad job also has text that the client
/// interprets, such as `${NOMAD_PORT_http}` and a template's actions, and the user may pass that through an operation
/// together with a secret. These functions mark as `Value::marked` does, and note who wrote such text.
namespace inlay {

/// Whether bytes that the user wrote, or may have, open a run-time name or an action with one of the usual delimiters.
bool has_run_time_syntax(const Value& value);

/// For a value that was only picked or moved. Showing what a secret picked would tell of the secret.
Value chosen_by(const Value& value, Mark mark);

/// For a text whose unmarked bytes are all the user's.
Value joined_with(const Value& text, Mark mark);

/// For a result that may have any bytes of `inputs` anywhere. It gets their marks.
Value computed_from(const Value& result, std::span<const Value> inputs);

}  // namespace inlay
