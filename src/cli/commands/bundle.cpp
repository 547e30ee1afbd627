#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <numeric>

#include "base/staged_file.h"
#include "base/strings.h"
#include "bundle/store.h"
#include "cli/bundle_flags.h"
#include "cli/commands/commands.h"
#include "cli/file_report.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "formats/time.h"
#include "project/bundle_maker.h"
#include "sources/consul/consul.h"
#include "sources/sources.h"

namespace inlay::cli {
namespace {

using project::BundleMaker;

constexpr Flag kMakeFlags[] = {
    {"out", "PATH", "The file to write, or - for standard output; with -all or -limit, a folder that gets HOST.bundle"},
};
constexpr Flag kPublishFlags[] = {
    {"force", "", "Publishes also for hosts whose bundle is unchanged, or has a later serial"},
    {"cluster", "NAME", "The consul block to use"},
};
constexpr Flag kHostFlags[] = {
    {"host", "NAME", "The name that the bundle must be for (default for Consul: this machine's)"},
};

std::string describe(const bundle::Bundle& bundle) {
  return fmt::format("{}, serial {}, valid until {}", counted(bundle.files.size(), "file"), bundle.serial,
                     formats::rfc3339_text({bundle.expires}));
}

sources::ServiceSettings consul_settings(const Arguments& arguments, Session& session) {
  sources::Services& services = session.services();
  return services.settings(
      services.block(sources::kConsulService, arguments.value("cluster").value_or(kDefaultCluster)));
}

project::FileOptions maker_file_options(const Arguments& arguments) {
  project::FileOptions options = file_options(arguments);
  options.data.chooses_hosts = is_for_many_hosts(arguments);
  return options;
}

void make_with_progress(BundleMaker& maker, std::span<const size_t> chosen, BundleMaker::Deliver deliver) {
  maker.make(chosen, [&](const BundleMaker::Made& made) {
    deliver(made);
    if (chosen.size() == 1 || !is_terminal(Stream::kErr)) return;
    const size_t done = made.earlier + 1;
    print(Stream::kErr, done < chosen.size() ? fmt::format("{} of {} bundles\r", done, chosen.size()) : "\x1b[K");
  });
}

int make(const Arguments& arguments) {
  const std::string out = arguments.value("out").value_or("");
  const bool all = is_for_many_hosts(arguments);
  if (out.empty() || (out == "-" && all)) {
    throw Error({.summary = "the bundle needs a place to go", .hint = "name a file with -out; with -all, a folder"});
  }
  if (out == "-" && is_terminal(Stream::kOut)) {
    throw Error({.summary = "a bundle is binary, and is not printed on a terminal",
                 .hint = "send it into a pipe, or name a file with -out"});
  }
  Session session(session_options(arguments));
  ManagedFiles managed(session, maker_file_options(arguments));
  BundleMaker maker(session, managed.project(), bundle_options(arguments, managed.templating()));
  if (all && ::mkdir(out.c_str(), 0777) != 0 && errno != EEXIST)
    throw_errno("cannot make a folder", out, "check that its parent exists, and that you may write there");
  std::vector<size_t> everyone(maker.hosts().size());
  std::iota(everyone.begin(), everyone.end(), 0);
  make_with_progress(maker, everyone, [&](const BundleMaker::Made& made) {
    const bundle::Bundle& bundle = made.bundle;
    if (out == "-") return print(Stream::kOut, made.sealed);
    write_file(all ? path_from(out, bundle.host + ".bundle") : out, made.sealed, {.new_file_mode = 0666});
    if (!all) print(Stream::kOut, printable(fmt::format("Made {} for {}: {}.\n", out, bundle.host, describe(bundle))));
  });
  if (all) print(Stream::kOut, printable(fmt::format("Made {} in {}.\n", counted(everyone.size(), "bundle"), out)));
  return 0;
}

/// The indices of the hosts whose bundle differs, or has passed half its life.
std::vector<size_t> hosts_due(const BundleMaker& maker, const std::map<std::string, bundle::Published>& by_host,
                              std::span<const std::string> fingerprints) {
  std::vector<size_t> due;
  for (size_t i = 0; i < maker.hosts().size(); ++i) {
    const std::optional<bundle::Head>& head = by_host.at(maker.hosts()[i]).head;
    if (head && head->fingerprint == fingerprints[i] && files::now() < std::midpoint(head->created, head->expires))
      continue;
    if (head && head->serial > maker.serial()) {
      throw Error(
          {.summary = "a bundle with a later serial is already published",
           .detail = fmt::format("{} has {}, and would refuse {}", maker.hosts()[i], head->serial, maker.serial()),
           .hint = "check this machine's clock, or give a higher -serial; -force publishes anyway"});
    }
    due.push_back(i);
  }
  return due;
}

int publish(const Arguments& arguments) {
  Session session(session_options(arguments));
  sources::ConsulClient consul(consul_settings(arguments, session));
  bundle::Store store(consul, arguments.operands().front());
  ManagedFiles managed(session, maker_file_options(arguments));
  BundleMaker maker(session, managed.project(), bundle_options(arguments, managed.templating()));
  const std::map<std::string, bundle::Published> by_host = store.survey(maker.hosts());
  const std::vector<std::string> fingerprints = maker.fingerprints();
  std::vector<size_t> due(maker.hosts().size());
  std::iota(due.begin(), due.end(), 0);
  if (!arguments.is_set("force")) due = hosts_due(maker, by_host, fingerprints);

  make_with_progress(maker, due, [&](const BundleMaker::Made& made) {
    const bundle::Bundle& bundle = made.bundle;
    // Without a fingerprint the host is never skipped.
    const std::string fingerprint = made.fits_fingerprint ? fingerprints[made.host] : "";
    store.publish(bundle.host, by_host.at(bundle.host), {bundle.serial, bundle.created, bundle.expires, fingerprint},
                  made.sealed);
    print(Stream::kOut, fmt::format("{}: {}\n", bundle.host, describe(bundle)));
  });
  print(Stream::kOut,
        fmt::format("Published {}, {} unchanged.\n", counted(due.size(), "bundle"), maker.hosts().size() - due.size()));
  return 0;
}

bundle::Bundle receive(const Arguments& arguments) {
  bundle::Trust trust = trust_of(arguments);
  const std::string& place = arguments.operands().front();
  Session session(session_options(arguments));
  if (!bundle::Store::is_address(place)) {
    return bundle::open(place == "-" ? read_all(STDIN_FILENO, "standard input") : read_file(place), trust,
                        session.keyring());
  }
  if (trust.host.empty()) trust.host = machine_name();
  sources::ConsulClient consul(consul_settings(arguments, session));
  bundle::Store store(consul, place);
  if (const std::optional<std::string> bytes = store.fetch(trust.host))
    return bundle::open(*bytes, trust, session.keyring());
  throw Error({.summary = "no bundle is published for this host",
               .detail = "Consul has no key " + store.head_key(trust.host),
               .hint = "run 'inlay bundle publish', or name the host with -host"});
}

/// Prints what the bundle is or, for `-json`, gives it.
std::vector<Entry> introduce(const Arguments& arguments, const bundle::Bundle& bundle) {
  if (!arguments.is_set("json")) {
    print(Stream::kOut,
          printable(fmt::format("Bundle for {}, signed by {}: {}.\n", bundle.host, bundle.signer, describe(bundle))));
  }
  return {{"bundle", Value::map({{"host", Value::text(bundle.host)},
                                 {"signer", Value::text(bundle.signer)},
                                 {"serial", Value::integer(bundle.serial)},
                                 {"created", Value::text(formats::rfc3339_text({bundle.created}))},
                                 {"expires", Value::text(formats::rfc3339_text({bundle.expires}))}})}};
}

files::Plan plan_of(const Arguments& arguments, const bundle::Bundle& bundle, files::State& state) {
  bundle::admit(bundle, state);
  return files::make_plan(bundle.files, root_of(arguments), state, others_of(arguments));
}

int show_bundle(const Arguments& arguments) {
  const bundle::Bundle bundle = receive(arguments);
  files::State state(bundle_state_folder(arguments), files::State::Use::kRead);
  const files::Plan plan = plan_of(arguments, bundle, state);
  return show_plan(arguments, plan, state, introduce(arguments, bundle));
}

int apply_bundle(const Arguments& arguments) {
  const bundle::Bundle bundle = receive(arguments);
  files::State state(bundle_state_folder(arguments), files::State::Use::kWrite);
  const files::Plan plan = plan_of(arguments, bundle, state);
  return apply_plan(arguments, plan, state, [] {}, introduce(arguments, bundle));
}

std::vector<FlagGroup> host_side_flags(FlagGroup output) {
  return {receiver_flags(), {"Host", kHostFlags}, output,          destination_flags(),
          key_flags(),      config_flags(),       variable_flags()};
}

}  // namespace

std::vector<Command> bundle_commands() {
  return {
      {.name = "bundle make",
       .summary = "Render a host's files into a signed bundle that only it can open",
       .description = "Renders the file blocks for one host, or for every host, and packs each host's files into a "
                      "bundle. It signs the bundle, and encrypts it with age to that host's key. The host then needs "
                      "no token, and no key of the repository.",
       .example = R"(
inlay bundle make -host web1 -signing-key ~/.ssh/deploy -out web1.bundle
inlay bundle make -all -signing-key ~/.ssh/deploy -out bundles
inlay bundle make -i inventory -limit 'web:&prod' -signing-key ~/.ssh/deploy -out bundles)",
       .flags = with_project_flags({maker_flags(), {"Output", kMakeFlags}}),
       .run = make},
      {.name = "bundle publish",
       .operands = {"consul://PREFIX", 1, 1},
       .summary = "Make bundles and put them in Consul, for the hosts to fetch",
       .description = "Makes bundles as 'bundle make' does, and writes them to Consul's KV store. It skips a host "
                      "whose files are unchanged until half of its bundle's life is over, so it is cheap to run often.",
       .example = R"(
inlay bundle publish -all -signing-key ~/.ssh/deploy consul://inlay/bundles)",
       .flags = with_project_flags({maker_flags(), {"Consul", kPublishFlags}}),
       .run = publish},
      {.name = "bundle show",
       .operands = {"FILE|consul://PREFIX", 1, 1},
       .summary = "Check a bundle, and show what applying it would change",
       .description = R"(
Checks the bundle's signer, host, serial and expiry, and then does what 'inlay plan' does.)",
       .example = R"(
inlay bundle show web1.bundle -identity /etc/ssh/ssh_host_ed25519_key -signers /etc/inlay/signers)",
       .flags = host_side_flags(plan_flags()),
       .run = show_bundle},
      {.name = "bundle apply",
       .operands = {"FILE|consul://PREFIX", 1, 1},
       .summary = "Check a bundle, and put its files in place",
       .description = R"(
Checks the bundle's signer, host, serial and expiry, and then does what 'inlay apply' does.
Give - to read the bundle from standard input.)",
       .example = R"(
inlay bundle apply web1.bundle -identity /etc/ssh/ssh_host_ed25519_key -signers /etc/inlay/signers)",
       .flags = host_side_flags(apply_flags()),
       .run = apply_bundle},
  };
}

}  // namespace inlay::cli
