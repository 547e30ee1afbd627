#pragma once
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "files/rendering.h"
#include "project/run.h"

namespace inlay::project {

struct BundleOptions {
  std::string signing_key;
  int64_t serial;
  int64_t seconds_valid;
  /// Gives the hosts, each with its recipient. It may read an inventory.
  std::function<std::vector<data::Host>(const files::Settle&)> choose_hosts;
};

/// The bundles of some hosts, from one run.
class BundleMaker {
 public:
  /// Renders every host's files, and issues nothing yet.
  BundleMaker(Session& session, const files::Project& project, BundleOptions options);

  const std::vector<std::string>& hosts() const { return names_; }
  int64_t serial() const { return options_.serial; }
  /// `fingerprints` gives a digest for each host, which stays the same while the host's bundle would.
  std::vector<std::string> fingerprints() const;

  struct Made {
    /// An index into `hosts`.
    size_t host;
    const bundle::Bundle& bundle;
    std::string_view sealed;
    /// `fits_fingerprint` is false if an issue led a template to read more than the host's fingerprint knows of.
    bool fits_fingerprint;
    /// `earlier` counts the bundles that were delivered before this one.
    size_t earlier;
  };
  /// One call is made at a time, from any thread.
  using Deliver = FunctionRef<void(const Made&)>;
  /// Makes the issues of the hosts with these indices, and seals their bundles on all cores.
  void make(std::span<const size_t> chosen, Deliver deliver);

 private:
  resolve::Outcome settle(FunctionRef<Value(Reader&)> evaluate);
  /// `empty_bundle` gives the host's bundle without its files.
  bundle::Bundle empty_bundle(size_t host) const;
  /// The bundle expires no later than anything in it.
  bundle::Bundle bundle_of(size_t host, std::span<const files::RenderedFile> rendered) const;

  Session& session_;
  const files::Project& project_;
  SourceReading run_;
  BundleOptions options_;
  std::vector<data::Host> hosts_;
  files::UnixTime created_ = files::now();
  std::vector<std::string> names_;
  /// The files are kept by host.
  std::vector<std::vector<files::RenderedFile>> files_;
  std::map<Reference, files::UnixTime> lease_ends_;
};

}  // namespace inlay::project
