#include "cli/bundle_flags.h"

#include <unistd.h>

#include "base/file.h"
#include "base/strings.h"
#include "files/state.h"
#include "formats/go/duration.h"
#include "secrets/age/age.h"
#include "value/plain.h"

namespace inlay::cli {
namespace {

constexpr Flag kBundleFlags[] = {
    {"signers", "FILE", "Who may sign bundles: an OpenSSH allowed-signers file"},
    {"cluster", "NAME", "The consul block to use for consul://PREFIX"},
};

constexpr Flag kMakerFlags[] = {
    {"all", "", "Makes a bundle for every host of the inventory and the host blocks, in place of -host"},
    {"limit", "PATTERN", "Makes bundles for the hosts that this Ansible pattern chooses, as 'inlay hosts' lists them"},
    {"signing-key", "FILE", "An SSH private key, or the public half of one in ssh-agent"},
    {"recipient", "KEY", "The host's age or SSH public key, or a file with it, in place of the one in its host block"},
    {"ttl", "DURATION", "How long hosts accept the bundle (default: 720h)"},
    {"serial", "N", "The bundle's serial number (default: the time, in milliseconds since 1970)"},
};

std::string signing_key_of(const Arguments& arguments) {
  const std::optional<std::string> key = arguments.value("signing-key");
  if (!key) throw Error({.summary = "a bundle must be signed", .hint = "name an SSH key with -signing-key FILE"});
  read_file(*key);
  return *key;
}

int64_t seconds_valid(const Arguments& arguments) {
  const std::string text = arguments.value("ttl").value_or("720h");
  const auto ttl = formats::parse_duration(text);
  if (ttl && *ttl >= std::chrono::seconds(1)) return std::chrono::ceil<std::chrono::seconds>(*ttl).count();
  throw Error({.summary = "-ttl takes a duration of a second or more",
               .detail = text,
               .hint = "write it like 90m or 168h; the largest unit is h, so a day is 24h"});
}

int64_t milliseconds_now() {
  const auto since = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since).count();
}

/// Gives the file's first line that is not a comment.
std::string recipient_in(std::string_view bytes) {
  for (const std::string_view line : split(without_byte_order_mark(bytes), "\n")) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) return std::string(trim(line));
  }
  return {};
}

void check_host(const data::Host& host) {
  try {
    bundle::check_host_name(host.name);
    if (!secrets::age::is_recipient(host.recipient)) {
      throw Error({.summary = "a host has no age or SSH public key",
                   .hint = "set recipient in its host block or inlay_recipient in its variables, or give -recipient; "
                           "/etc/ssh/ssh_host_ed25519_key.pub will do"});
    }
    secrets::age::check_recipient(host.recipient);
  } catch (Error& error) {
    error.locate(host.where);
    error.note("for the host " + host.name);
    throw;
  }
}

void check_choice_of_hosts(const Arguments& arguments) {
  const bool is_for_many = is_for_many_hosts(arguments);
  if (is_for_many == arguments.value("host").has_value() || arguments.values("host").size() > 1 ||
      arguments.values("limit").size() > 1) {
    throw Error({.summary = "choose one host, or all", .hint = "give either -host NAME, -all or -limit PATTERN"});
  }
  if (is_for_many && (arguments.value("recipient") || arguments.value("group") ||
                      (arguments.value("env") && !arguments.value("limit")))) {
    throw Error({.summary = "-recipient, -group and -env describe one host",
                 .hint = "with -all, each host's block or inventory says these"});
  }
  if (arguments.values("recipient").size() > 1)
    throw Error({.summary = "a bundle has one recipient", .hint = "give -recipient once"});
}

/// A host's recipient may be missing while a round lacks something.
std::vector<data::Host> read_hosts(const Arguments& arguments, project::Templating& templating, Reader& reader) {
  std::vector<data::Host> hosts;
  if (is_for_many_hosts(arguments)) {
    hosts = templating.hosts_matching(arguments.value("limit").value_or("all"), reader).value_or(hosts);
  } else {
    hosts = {templating.placed(templating.chosen_host(), reader)};
  }
  if (const std::optional<std::string> given = arguments.value("recipient")) {
    const bool is_file = !secrets::age::is_recipient(trim(*given)) && ::access(given->c_str(), F_OK) == 0;
    hosts.front().recipient = is_file ? recipient_in(reader.file(*given).as_text()) : *given;
  }
  for (data::Host& host : hosts) {
    if (host.recipient.empty()) host.recipient = text_or_empty(templating.recipient_of(host, reader));
  }
  return hosts;
}

std::vector<data::Host> chosen_hosts(const Arguments& arguments, project::Templating& templating,
                                     const files::Settle& settle) {
  std::vector<data::Host> hosts;
  settle([&](Reader& reader) {
    hosts = read_hosts(arguments, templating, reader);
    return Value();
  });
  if (hosts.empty())
    throw Error({.summary = "no host is chosen", .hint = "try the pattern with 'inlay hosts PATTERN'"});
  for (data::Host& host : hosts) {
    host.recipient = trim(host.recipient);
    check_host(host);
  }
  return hosts;
}

}  // namespace

bool is_for_many_hosts(const Arguments& arguments) { return arguments.is_set("all") || arguments.value("limit"); }

FlagGroup maker_flags() { return {"Making bundles", kMakerFlags}; }

project::BundleOptions bundle_options(const Arguments& arguments, project::Templating& templating) {
  project::BundleOptions options{signing_key_of(arguments), arguments.count("serial").value_or(milliseconds_now()),
                                 seconds_valid(arguments)};
  check_choice_of_hosts(arguments);
  options.choose_hosts = [&](const files::Settle& settle) { return chosen_hosts(arguments, templating, settle); };
  return options;
}

FlagGroup receiver_flags() { return {"Bundles", kBundleFlags}; }

bundle::Trust trust_of(const Arguments& arguments) {
  const std::optional<std::string> signers = arguments.value("signers");
  if (signers) return {*signers, arguments.value("host").value_or("")};
  throw Error({.summary = "a bundle's signature must be checked",
               .hint = "give -signers FILE, whose lines are like: deploy@example.com ssh-ed25519 AAAA..."});
}

std::string bundle_state_folder(const Arguments& arguments) {
  if (std::optional<std::string> given = arguments.value("state")) return *std::move(given);
  return files::default_state_folder("bundle " + absolute_path(arguments.value("root").value_or("/")));
}

}  // namespace inlay::cli
