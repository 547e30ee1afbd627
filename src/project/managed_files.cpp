#include "project/managed_files.h"

#include "base/strings.h"
#include "config/blocks.h"
#include "layers/layers.h"

namespace inlay::project {

ManagedFiles::ManagedFiles(Session& session, FileOptions options)
    : has_root_(options.root.has_value()),
      templating_(session, std::move(options.data)),
      project_{.configuration = session.configuration(),
               .functions = session.trusted_functions(),
               .runtime = templating_.runtime(),
               .variables = [this](const data::Host& host,
                                   Reader& reader) { return templating_.load(host, reader).variables; },
               .flags = std::move(options.flags)} {
  if (session.configuration().layers().files.empty()) {
    throw Error({.summary = "there is no configuration",
                 .hint = "write file blocks into ./inlay.hcl, or name another file with -config PATH"});
  }
  const std::optional<std::string>& env = templating_.options().env;
  if (env && files::names_env(session.configuration(), *env)) templating_.accept_env();
}

files::Listing ManagedFiles::list(const files::Settle& settle, FunctionRef<void(const Diagnostic&)> warn) {
  const bool is_named = templating_.options().host.has_value();
  data::Host host;
  settle([&](Reader& reader) {
    host = is_named ? templating_.placed(templating_.chosen_host(), reader) : templating_.this_machine(reader);
    return Value();
  });
  const auto relative_paths = has_root_ ? files::RelativePaths::kFromRoot : files::RelativePaths::kFromConfiguration;
  files::Listing listing = std::move(files::list_files(project_, {&host, 1}, relative_paths, settle).front());
  if (listing.files.empty() && listing.skipped > 0) {
    warn({.summary = "no file block is for this host",
          .detail = fmt::format("the host is {}{}", host.name, is_named ? "" : ", this machine's name"),
          .hint = "choose with -host, -group and -env",
          .severity = Severity::kWarning});
  }
  return listing;
}

}  // namespace inlay::project
