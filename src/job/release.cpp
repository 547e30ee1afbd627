#include "job/release.h"

#include <array>
#include <charconv>

#include "base/process.h"
#include "base/strings.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

using VersionNumbers = std::array<int, 3>;

/// `text` has a version such as `1.11.3` at its first digit.
Release release_named(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  const std::vector<std::string_view> parts = split(text, ".");
  VersionNumbers version{};
  if (parts.size() < version.size()) {
    throw Error(
        {.summary = "Nomad names no version", .hint = "check that NOMAD_ADDR and the nomad on PATH are Nomad's"});
  }
  for (size_t i = 0; i < version.size(); ++i) {
    std::from_chars(parts[i].data(), parts[i].data() + parts[i].size(), version.at(i));
  }
  return {.limits_retries = version >= VersionNumbers{1, 9, 7},
          .has_once = version >= VersionNumbers{1, 10, 2},
          .has_secret_blocks = version >= VersionNumbers{1, 11, 0}};
}

bool parses_in_a_task(Api& api, std::string_view block) {
  const std::string text = fmt::format("job \"j\" {{\ngroup \"g\" {{\ntask \"t\" {{\n{}\n}}\n}}\n}}\n", block);
  const net::HttpResponse response = api.parse(text);
  if (!response.ok() && response.status != 400) throw Error(api.client().failure(response, "the parsing of the job"));
  return response.ok();
}

}  // namespace

Release release_of_server(Api& api) {
  const net::HttpResponse response = api.client().send(api.request("GET", "agent/self"));
  if (!response.ok()) {
    if (parses_in_a_task(api, "secret \"s\" {\nprovider = \"nomad\"\npath = \"p\"\n}")) return {};
    return {.has_once = parses_in_a_task(api, "template { once = true }"), .has_secret_blocks = false};
  }
  const Value config = api.object_in(response, "config")["config"];
  Release release = release_named(text_or_empty(config["Version"]["Version"]));
  if (const int64_t kept = integer_or_zero(config["Server"]["JobTrackedVersions"]);
      kept > 0 && bool_or_false(config["Server"]["Enabled"])) {
    release.kept_versions = static_cast<size_t>(kept);
  }
  return release;
}

Release release_of_program(const std::string& path) {
  return release_named(run_process({.argv = {path, "version"}}).out);
}

}  // namespace inlay::job
