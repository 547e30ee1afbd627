#include "config/schema.h"
#include "layers/schema.h"

namespace inlay::config {
namespace {

constexpr Row kExecRows[] = {
    {.path = "exec", .shape = Shape::kBlock, .names = "data"},
    {"exec.env", Shape::kMap},
    {"exec.files", Shape::kMap},
    {"exec.env_from", Shape::kPathList},
    {"exec.pass_keys", Shape::kOneOrMore},
    {"exec.pass_env", Shape::kOneOrMore},
    {"exec.mask", Shape::kBool, "true"},
    {"exec.on_expiry", Shape::kString, "stop"},
    {"exec.reload_signal", Shape::kString, "SIGHUP"},
    {"exec.stop_signal", Shape::kString, "SIGTERM"},
    {"exec.stop_timeout", Shape::kDuration, "30s"},
};

}  // namespace

std::span<const Row> exec_rows() { return kExecRows; }

}  // namespace inlay::config
