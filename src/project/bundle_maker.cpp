#include "project/bundle_maker.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"
#include "bundle/signature.h"

namespace inlay::project {
namespace {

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

BundleMaker::BundleMaker(Session& session, const files::Project& project, BundleOptions options)
    : session_(session), project_(project), run_(session), options_(std::move(options)) {
  const files::Settle in_run = [this](auto evaluate) { return settle(evaluate); };
  hosts_ = options_.choose_hosts(in_run);
  std::vector<files::Listing> listings = files::list_files(project_, hosts_, files::RelativePaths::kRefused, in_run);
  std::vector<files::Wanted> wanted;
  for (files::Listing& listing : listings) std::ranges::move(listing.files, std::back_inserter(wanted));
  std::vector<files::RenderedFile> rendered = files::render_files(project_, wanted, in_run);
  auto next = std::make_move_iterator(rendered.begin());
  for (size_t i = 0; i < hosts_.size(); ++i) {
    names_.push_back(hosts_[i].name);
    files_.emplace_back(next, next + std::ssize(listings[i].files));
    next += std::ssize(listings[i].files);
    if (!files_.back().empty()) continue;
    session.warn({.summary = "no file block is for this host",
                  .detail = "the bundle of " + names_.back() + " is empty",
                  .hint = "check the hosts, groups and env of the file blocks"});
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
          .serial = options_.serial,
          .created = created_,
          .expires = created_ + options_.seconds_valid};
}

bundle::Bundle BundleMaker::bundle_of(size_t host, std::span<const files::RenderedFile> rendered) const {
  bundle::Bundle made = empty_bundle(host);
  made.files = files::files_of(rendered);
  for (const files::RenderedFile& file : rendered) {
    for (const auto& [reference, site] : file.inputs.references) {
      if (const auto end = lease_ends_.find(reference); end != lease_ends_.end())
        made.expires = std::min(made.expires, end->second);
    }
  }
  return made;
}

std::vector<std::string> BundleMaker::fingerprints() const {
  const std::string secret = bundle::secret_of_signer(options_.signing_key);
  std::vector<std::string> all;
  all.reserve(hosts_.size());
  for (size_t i = 0; i < hosts_.size(); ++i) {
    bundle::Bundle outline = empty_bundle(i);
    for (const files::RenderedFile& rendered : files_[i]) {
      for (const files::File* file : rendered.all()) {
        const Value content =
            rendered.awaits_issue() ? Value::text(hosts_[i].name + ":" + rendered.recipe) : file->content;
        outline.files.push_back({file->placement, content});
      }
    }
    all.push_back(bundle::fingerprint(std::move(outline), secret));
  }
  return all;
}

void BundleMaker::make(std::span<const size_t> chosen, Deliver deliver) {
  std::vector<files::RenderedFile> rendered;
  std::vector<size_t> starts = {0};
  for (const size_t host : chosen) {
    std::ranges::move(files_[host], std::back_inserter(rendered));
    starts.push_back(rendered.size());
  }
  files::issue_remaining(project_, rendered, nullptr, [this](auto evaluate) { return settle(evaluate); });

  secrets::Keyring& keys = session_.keyring();
  std::mutex delivering;
  size_t delivered = 0;
  parallel_for(chosen.size(), [&](size_t i) {
    const auto own = std::span(rendered).subspan(starts[i], starts[i + 1] - starts[i]);
    const bundle::Bundle made = bundle_of(chosen[i], own);
    const std::string bytes = bundle::seal(made, options_.signing_key, keys);
    const std::scoped_lock lock(delivering);
    deliver({chosen[i], made, bytes, std::ranges::all_of(own, &files::RenderedFile::recipe_is_whole), delivered});
    if (++delivered == 1) run_.keep();
  });
}

}  // namespace inlay::project
