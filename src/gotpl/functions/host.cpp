#include <algorithm>
#include <chrono>
#include <filesystem>

#include "base/credential_name.h"
#include "base/strings.h"
#include "formats/go/go.h"
#include "gotpl/functions/support.h"
#include "value/environment.h"
#include "value/guard.h"
#include "value/unknown.h"

namespace inlay::gotpl::functions {
namespace {

/// Null when it is unset. A variable whose name says that it holds a credential is secret.
Value variable_of(const Call& call) {
  const RenderInputs& inputs = state_of(call).inputs;
  if (inputs.variable) return inputs.variable(call.text(0));
  Value value = environment_variable(*call.context().reader, call.text(0));
  if (value.is_null()) return value;
  const std::string origin =
      call[0].has_secret() ? "the environment" : fmt::format("the environment variable {:.200}", call.text(0));
  return value.marked({names_credential(call.text(0)) ? Secrecy::kSecret : Secrecy::kPublic, origin, call.where()});
}

Value variable_or_default(const Call& call) {
  const Value value = variable_of(call);
  if (!value.is_null()) return value.marked(call[0].deep_mark());
  return (call.size() > 1 ? call[1] : Value::text("")).marked(call[0].deep_mark());
}

Value needed_variable(const Call& call) {
  const Value value = variable_of(call);
  if (!value.is_known() || is_true(value)) return value.marked(call[0].deep_mark());
  throw Error({.summary = "an environment variable that the template needs is empty",
               .detail = call.text(0),
               .hint = "set it, or read it with envOrDefault"});
}

Value file_text(const Call& call) {
  return call.text(0).empty() ? call[0] : state_of(call).inputs.load(std::string(without_spaces(call.text(0))));
}

Value timestamp(const Call& call) {
  constexpr int64_t kNanoseconds = 1'000'000'000;
  const int64_t now =
      call.context()
          .reader
          ->once("the time of Go templates",
                 [] {
                   return Value::integer(
                       std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
                 })
          .as_integer();
  if (call.size() > 0 && call.text(0) == "unix") return Value::text(std::to_string(now / kNanoseconds));
  const formats::Timestamp time{now / kNanoseconds, static_cast<int32_t>(now % kNanoseconds)};
  return Value::text(formats::go::formatted_time(time, call.size() > 0 ? call.text(0) : "2006-01-02T15:04:05Z07:00"));
}

Value plugin(const Call& call) {
  const call::Library* sources = state_of(call).inputs.sources;
  if (call.text(0).empty()) return call[0];
  if (sources == nullptr) return Value::unknown({.lost_at = call.where()});
  std::vector<Value> words;
  for (const Value& word : call.arguments()) {
    if (const std::string_view text = without_spaces(word.as_text()); !text.empty())
      words.push_back(Value::text(text).marked(word.deep_mark()));
  }
  const Value output =
      sources->call(*sources->find("command"), {Value::seq(std::move(words))}, {}, call.where(), call.context());
  return guard({&output, 1}, Reach::kDeep, call.where(), [&] { return Value::text(without_spaces(output.as_text())); });
}

Value write_to_file(const Call& call) {
  RenderState& state = state_of(call);
  const std::string flags = call.size() > 5 ? call.text(4) : "";
  TextBuilder content;
  content.append(state.unresolved_argument.value_or(call[call.size() - 1]).marked(state.control));
  if (flags.find("newline") != std::string::npos) content.append("\n", state.control);
  state.files.write(call.arguments().first(call.size() - 1), std::move(content).finish(),
                    flags.find("append") != std::string::npos, call.where());
  return Value::text("");
}

std::string cleaned_path(const std::string& path) {
  std::string clean = std::filesystem::path(path).lexically_normal().string();
  if (clean.size() > 1 && clean.ends_with('/'))
    clean = clean.substr(0, clean.find_last_not_of('/') + 1).append(trim(clean, "/").empty() ? "/" : "");
  return clean.empty() ? "." : clean;
}

Value base_name(const Call& call) {
  const std::string_view path = trim_end(call.text(0), "/");
  if (path.empty()) return Value::text(call.text(0).empty() ? "." : "/");
  return Value::text(path.substr(path.rfind('/') + 1));
}

Value extension(const Call& call) {
  const size_t dot = call.text(0).find_last_of("./");
  return Value::text(dot != std::string::npos && call.text(0)[dot] == '.' ? call.text(0).substr(dot) : "");
}

constexpr Function kHostRows[] = {
    {.signature = "env(name: string) -> string",
     .doc = "An environment variable, or an empty string. It is secret if its name ends in a word such as `PASSWORD` "
            "or `TOKEN`.",
     .example = {R"(env "HOME")"},
     .run = variable_or_default,
     .marking = Marking::kExact},
    {.signature = "envOrDefault(name: string, fallback: string) -> string",
     .doc = "The variable, or `fallback` if it is not set.",
     .example = {R"(envOrDefault "NO_SUCH_NAME" "none")", "none"},
     .run = variable_or_default,
     .marking = Marking::kExact},
    {.signature = "mustEnv(name: string) -> string",
     .doc = "The variable. It is an error if that is empty.",
     .example = {R"(mustEnv "HOME")"},
     .run = needed_variable,
     .marking = Marking::kExact},
    {.signature = "file(path: string) -> string",
     .doc = "The text of a file, from the working directory. An encrypted one is opened.",
     .example = {R"(file "/etc/hostname")"},
     .run = file_text},
    {.signature = "timestamp(layout?: string) -> string",
     .doc = "The time of the run in UTC: as in RFC 3339, by one of Go's layouts, or in seconds for `unix`.",
     .example = {R"(timestamp "2006-01-02" | len)", "10"},
     .run = timestamp},
    {.signature = "plugin(program: string, arguments...: string) -> string",
     .doc = "What a program prints, trimmed. It is secret, and needs `-allow-command`.",
     .example = {R"(plugin "hostname" "-f")"},
     .run = plugin,
     .marking = Marking::kExact},
    {.signature =
         "writeToFile(path: string, user: string, group: string, mode: string, flags: string, text?: string) -> string",
     .doc = "Makes the last argument a managed file, and prints nothing. The flags `append` and `newline` may stand "
            "before it.",
     .example = {R"(.Key | writeToFile "web.key" "" "" "0600")"},
     .run = write_to_file,
     .marking = Marking::kExact},
    {.signature = "sprig_base(path: string) -> string",
     .doc = "A path's last part.",
     .example = {R"(sprig_base "a/b.txt")", "b.txt"},
     .run = base_name},
    {.signature = "sprig_dir(path: string) -> string",
     .doc = "All but its last part.",
     .example = {R"(sprig_dir "a/b.txt")", "a"},
     .run =
         [](const Call& call) {
           return Value::text(cleaned_path(call.text(0).substr(0, call.text(0).rfind('/') + 1)));
         }},
    {.signature = "sprig_ext(path: string) -> string",
     .doc = "Its ending, with the dot.",
     .example = {R"(sprig_ext "a/b.txt")", ".txt"},
     .run = extension},
    {.signature = "sprig_clean(path: string) -> string",
     .doc = "The shortest path that means the same.",
     .example = {R"(sprig_clean "a/./b/../c/")", "a/c"},
     .run = [](const Call& call) { return Value::text(cleaned_path(call.text(0))); }},
    {.signature = "sprig_isAbs(path: string) -> bool",
     .doc = "Whether it starts with a slash.",
     .example = {R"(sprig_isAbs "/a")", "true"},
     .run = [](const Call& call) { return Value::boolean(call.text(0).starts_with('/')); }},
};

}  // namespace

Rows host_rows() { return kHostRows; }

}  // namespace inlay::gotpl::functions
