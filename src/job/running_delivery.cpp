#include "job/running_delivery.h"

#include <algorithm>

#include "base/strings.h"
#include "job/difference.h"
#include "value/plain.h"

namespace inlay::job {
namespace {

/// `follows_mode` says whether `-secrets cluster` decides who reads a reference, if that does not ask to be watched.
bool follows_mode(Reference reference) {
  reference.freshness = Freshness::kOnce;
  return cluster_reads(reference, Delivery::kCluster);
}

/// `reads_of` gives what the templates that inlay wrote read from Vault and Nomad: each path, with what follows it on
/// its line.
std::vector<std::string> reads_of(const Value& job) {
  std::vector<std::string> reads;
  const auto add = [&](std::string_view line) {
    if (!is_declaration(line) || line.find(kWatchedSecretPrefix) == std::string::npos) return;
    for (const std::string_view call : {"with secret \"", "with nomadVar \""}) {
      if (const size_t at = line.find(call); at != std::string::npos) reads.emplace_back(line.substr(at + call.size()));
    }
  };
  for (const Value& group : items_or_none(job["TaskGroups"])) {
    for (const Value& task : items_or_none(group["Tasks"])) {
      for (const Value& block : items_or_none(task["Templates"])) {
        const std::string data = text_or_empty(block["EmbeddedTmpl"]);
        std::ranges::for_each(split(data, "\n"), add);
      }
    }
  }
  return reads;
}

bool is_watched_by(const sources::ListedCall& call, const std::string& read) {
  if (call.reference.freshness != Freshness::kWatch || !read.starts_with(call.path_parts.front())) return false;
  return !call.path_known() || read.find_first_of("\"?@") == call.reference.path.size();
}

}  // namespace

std::string_view delivery_marker(Delivery delivery, const Rewritten& job) {
  if (job.redactor.job_holds_secrets()) return name_of(Delivery::kInline);
  const bool watches = std::ranges::any_of(job.change_modes, [](const auto& read) { return follows_mode(read.first); });
  return delivery == Delivery::kCluster || watches ? name_of(delivery) : "";
}

Delivery inherited_delivery(Api& api, FunctionRef<std::vector<sources::ListedCall>()> calls) {
  const net::HttpResponse response = api.client().send(api.request("GET", api.job_path()));
  // A token without read-job may submit a job on which the mode has no bearing.
  if (response.status == 403 && std::ranges::none_of(calls(), follows_mode, &sources::ListedCall::reference))
    return Delivery::kVariables;
  const Value job = api.found_in(response, "ID", fmt::format("the job \"{}\"", api.job().id));
  const std::string marker = text_or_empty(job["Meta"][kDeliveryMetaKey]);
  if (!marker.empty()) return marker == name_of(Delivery::kCluster) ? Delivery::kCluster : Delivery::kVariables;

  // Release 0.1 wrote no entry, so its jobs show their mode only by what they read without being asked to watch.
  std::vector<std::string> reads = reads_of(job);
  if (reads.empty()) return Delivery::kVariables;
  for (const sources::ListedCall& call : calls()) {
    std::erase_if(reads, [&](const std::string& read) { return is_watched_by(call, read); });
  }
  return reads.empty() ? Delivery::kVariables : Delivery::kCluster;
}

}  // namespace inlay::job
