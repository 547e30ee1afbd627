#include "cli/bundle_maker.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "base/strings.h"
#include "bundle/signature.h"
#include "cli/terminal.h"
#include "formats/duration.h"
#include "secrets/age_keys.h"

namespace inlay::cli {
namespace {

constexpr Flag kMakerFlags[] = {
    {"all", "", "Every host that has a host block, in place of -host"},
    {"signing-key", "FILE", "An SSH private key, or the public half of one in ssh-agent"},
    {"recipient", "KEY", "The age or SSH public key of -host, or a file with it, in place of its block's"},
    {"ttl", "DURATION", "How long hosts accept the bundle (default: 720h)"},
    {"serial", "N", "Its serial (default: the time, in milliseconds since 1970)"},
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
  throw Error(
      {.summary = "-ttl takes a duration of a second or more", .detail = text, .hint = "write it like 90m or 168h"});
}

int64_t milliseconds_now() {
  const auto since = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since).count();
}

/// Its first line that is no comment.
std::string recipient_in(const std::string& path) {
  const std::string text = read_file(path);
  for (const std::string_view line : split(without_byte_order_mark(text), "\n")) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) return std::string(trim(line));
  }
  return {};
}

void check_host(const data::Host& host) {
  try {
    bundle::check_host_name(host.name);
    if (!secrets::age::is_recipient(host.recipient)) {
      throw Error(
          {.summary = "a host has no age or SSH public key",
           .hint = "set recipient in its host block, or give -recipient; /etc/ssh/ssh_host_ed25519_key.pub will do"});
    }
    if (!secrets::age::needs_program(host.recipient))
      secrets::age::wrap(std::string(secrets::age::kFileKeyBytes, '\0'), host.recipient);
  } catch (Error& error) {
    error.locate(host.where);
    error.note("for the host " + host.name);
    throw;
  }
}

std::vector<data::Host> chosen_hosts(const Arguments& arguments, const Templating& templating) {
  const std::vector<std::string> recipients = arguments.values("recipient");
  if (arguments.is_set("all") == arguments.value("host").has_value() || arguments.values("host").size() > 1) {
    throw Error({.summary = "choose one host, or all", .hint = "give either -host NAME or -all"});
  }
  std::vector<data::Host> hosts;
  if (arguments.is_set("all")) {
    if (!recipients.empty() || arguments.value("group") || arguments.value("env")) {
      throw Error({.summary = "-recipient, -group and -env describe one host",
                   .hint = "with -all, each host's block says these"});
    }
    hosts = templating.hosts();
    if (hosts.empty())
      throw Error({.summary = "-all found no host block", .hint = R"(add host "NAME" { recipient = "..." })"});
  } else {
    if (recipients.size() > 1) throw Error({.summary = "a bundle has one recipient", .hint = "give -recipient once"});
    hosts = {templating.chosen_host()};
    for (const std::string& given : recipients) {
      const bool is_file = !secrets::age::is_recipient(trim(given)) && ::access(given.c_str(), F_OK) == 0;
      hosts.front().recipient = is_file ? recipient_in(given) : given;
    }
  }
  for (data::Host& host : hosts) {
    host.recipient = trim(host.recipient);
    check_host(host);
  }
  return hosts;
}

/// A caching proxy answers equal requests with one lease.
void refuse_shared_leases(std::span<const resolve::Use> used) {
  std::map<std::string_view, std::string_view> holders;
  for (const resolve::Use& use : used) {
    if (use.reference.effect != Effect::kIssue || !use.lease || use.lease->id.empty()) continue;
    const std::string_view first = holders.try_emplace(use.lease->id, use.reference.holder).first->second;
    if (first == use.reference.holder) continue;
    throw Error({.summary = "two hosts were issued the same credential",
                 .where = use.site.where,
                 .detail = fmt::format("{} and {}", first, use.reference.holder),
                 .hint = "a caching Vault Proxy or Agent does that: make bundles against Vault itself"});
  }
}

}  // namespace

FlagGroup maker_flags() { return {"Bundles", kMakerFlags}; }

BundleMaker::BundleMaker(const Arguments& arguments, Session& session)
    : session_(session),
      project_(arguments, session),
      run_(session),
      signing_key_(signing_key_of(arguments)),
      serial_(arguments.count("serial").value_or(milliseconds_now())),
      seconds_valid_(seconds_valid(arguments)),
      hosts_(chosen_hosts(arguments, project_.templating())) {
  const files::Settle in_run = [this](auto evaluate) { return settle(evaluate); };
  std::vector<files::Listing> listings =
      files::list_files(project_.project(), hosts_, files::RelativePaths::kRefused, in_run);
  std::vector<files::Wanted> wanted;
  for (files::Listing& listing : listings) std::ranges::move(listing.files, std::back_inserter(wanted));
  std::vector<files::Rendered> rendered = files::render_files(project_.project(), wanted, in_run);
  auto next = std::make_move_iterator(rendered.begin());
  for (size_t i = 0; i < hosts_.size(); ++i) {
    names_.push_back(hosts_[i].name);
    files_.emplace_back(next, next + std::ssize(listings[i].files));
    next += std::ssize(listings[i].files);
    if (!files_.back().empty()) continue;
    report({.summary = "no file block is for this host",
            .detail = "the bundle of " + names_.back() + " is empty",
            .hint = "check the hosts, groups and env of the file blocks",
            .severity = Severity::kWarning});
  }
}

resolve::Outcome BundleMaker::settle(FunctionRef<Value(Reader&)> evaluate) {
  resolve::Outcome outcome = run_.settle(evaluate);
  refuse_shared_leases(outcome.used);
  for (const resolve::Use& use : outcome.used) {
    if (use.lease) lease_ends_[use.reference] = std::chrono::system_clock::to_time_t(use.lease->ends);
  }
  return outcome;
}

bundle::Bundle BundleMaker::empty_bundle(size_t host) const {
  return {.host = hosts_[host].name,
          .recipient = hosts_[host].recipient,
          .serial = serial_,
          .created = created_,
          .expires = created_ + seconds_valid_};
}

bundle::Bundle BundleMaker::bundle_of(size_t host, std::span<const files::Rendered> rendered) const {
  bundle::Bundle made = empty_bundle(host);
  made.files = files::files_of(rendered);
  for (const files::Rendered& file : rendered) {
    for (const auto& [reference, site] : file.inputs.references) {
      if (const auto end = lease_ends_.find(reference); end != lease_ends_.end())
        made.expires = std::min(made.expires, end->second);
    }
  }
  return made;
}

std::vector<std::string> BundleMaker::fingerprints() const {
  const std::string secret = bundle::secret_of_signer(signing_key_);
  std::vector<std::string> all;
  all.reserve(hosts_.size());
  for (size_t i = 0; i < hosts_.size(); ++i) {
    bundle::Bundle outline = empty_bundle(i);
    for (const files::Rendered& rendered : files_[i]) {
      const Value content =
          rendered.awaits_issue() ? Value::text(hosts_[i].name + ":" + rendered.recipe) : rendered.file.content;
      outline.files.push_back({rendered.file.placement, content});
    }
    all.push_back(bundle::fingerprint(std::move(outline), secret));
  }
  return all;
}

void BundleMaker::make(std::span<const size_t> chosen, Deliver deliver) {
  std::vector<files::Rendered> rendered;
  std::vector<size_t> starts = {0};
  for (const size_t host : chosen) {
    std::ranges::move(files_[host], std::back_inserter(rendered));
    starts.push_back(rendered.size());
  }
  files::issue_remaining(project_.project(), rendered, nullptr, [this](auto evaluate) { return settle(evaluate); });

  secrets::Keyring& keys = session_.keyring();
  const bool shows_progress = chosen.size() > 1 && is_terminal(Stream::kErr);
  std::mutex delivering;
  size_t delivered = 0;
  parallel_for(chosen.size(), [&](size_t i) {
    const auto own = std::span(rendered).subspan(starts[i], starts[i + 1] - starts[i]);
    const bundle::Bundle made = bundle_of(chosen[i], own);
    const std::string bytes = bundle::seal(made, signing_key_, keys);
    const std::scoped_lock lock(delivering);
    deliver({chosen[i], made, bytes, std::ranges::all_of(own, &files::Rendered::recipe_is_whole)});
    if (++delivered == 1) run_.keep();
    if (!shows_progress) return;
    print(Stream::kErr,
          delivered < chosen.size() ? fmt::format("{} of {} bundles\r", delivered, chosen.size()) : "\x1b[K");
  });
}

}  // namespace inlay::cli
