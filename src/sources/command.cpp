#include "base/parallel.h"
#include "base/process.h"
#include "formats/duration.h"
#include "formats/json.h"
#include "sources/exchange.h"
#include "sources/kind.h"
#include "sources/services.h"
#include "sources/source_call.h"

namespace inlay::sources {
namespace {

/// They mostly wait for a network, so there are more than cores.
constexpr size_t kMostAtOnce = 16;

std::string_view without_final_line_end(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  return text;
}

class CommandSource final : public resolve::Source {
 public:
  CommandSource(Services& services, const std::string& /*cluster*/) : timeout_(services.settings().command().timeout) {}

  std::vector<resolve::Result> fetch(std::span<const Reference> references) override {
    std::vector<resolve::Result> results(references.size());
    const auto fetch_one = [&](size_t i) {
      try {
        results[i] = run(references[i]);
      } catch (const Error& error) {
        results[i] = unavailable(error);
      }
    };
    parallel_for(references.size(), fetch_one, kMostAtOnce);
    return results;
  }

 private:
  resolve::Answer run(const Reference& reference) const {
    Process process{.timeout = timeout_};
    const Value argv = formats::parse_json(reference.path);
    for (const Value& word : argv.items()) process.argv.push_back(word.as_text());
    if (const auto own = formats::parse_duration(parameter(reference, "timeout"))) {
      process.timeout = std::chrono::ceil<std::chrono::milliseconds>(*own);
    }
    const ProcessResult result = run_process(process);
    if (result.timed_out) {
      throw Error(
          {.summary = "a command took too long",
           .detail = fmt::format("{} was stopped after {}", reference.path, formats::duration_text(*process.timeout)),
           .hint = R"(if it waits for a login, log in first; or give it more with { timeout = "5m" })"});
    }
    if (!result.succeeded()) {
      throw Error({.summary = "a command failed",
                   .detail = fmt::format("{} exited with status {}", reference.path, result.status),
                   .hint = "run it yourself to see its messages: they are withheld here, since they may hold secrets"});
    }
    return {Value::text(reference.params.contains("trim") ? result.out : without_final_line_end(result.out))};
  }

  std::chrono::milliseconds timeout_;
};

Value command(const call::Call& call) {
  if (call[0].items().empty())
    throw Error({.summary = "a command needs a program",
                 .where = call.where(0),
                 .hint = "write it like command([\"pass\", \"show\", \"web\"])"});
  for (const Value& word : call[0].items()) {
    if (word.is_text() && word.as_text().find('\0') == std::string::npos) continue;
    throw Error({.summary = "a word of a command cannot be null or hold a NUL byte",
                 .where = call.where(0),
                 .hint = "give each word as a string"});
  }
  const Reference reference = Options(call, {"timeout", "trim"}).reference("command", formats::to_json(call[0]));
  const std::string timeout = parameter(reference, "timeout");
  if (!timeout.empty() && formats::parse_duration(timeout).value_or(std::chrono::seconds(0)).count() <= 0) {
    throw Error(
        {.summary = "not a timeout", .where = call.where(1), .detail = timeout, .hint = "write it like 30s or 2m"});
  }
  return call.read(reference);
}

}  // namespace

Kind command_kind() {
  return {{.signature = "command(argv: list(string), options?: object) -> string",
           .doc = "What a program prints, less one final line end. No shell is involved. A job or template needs "
                  "`-allow-command`. Options: `timeout`, `trim`.",
           .example = {R"(command(["pass", "show", "web/db"]))"},
           .run = command,
           .marking = call::Marking::kSecretAnswer},
          Shape::kText,
          open<CommandSource>};
}

}  // namespace inlay::sources
