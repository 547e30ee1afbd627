#include "sources/foreign_spelling.h"

#include <algorithm>

#include "base/strings.h"
#include "sources/table.h"

namespace inlay::sources {
namespace {

bool is_option_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == ',';
  });
}

/// Takes the options out of a path, from its end to its start.
class Respelling {
 public:
  explicit Respelling(Reference reference) : reference_(std::move(reference)) {
    const std::string& source = reference_.source;
    const bool is_service = source.ends_with("_service");
    if (is_service) take_filters();
    if (source.starts_with("consul_")) take_suffix('@', "datacenter");
    if (source == "nomad_service" && cut('@')) unserved_.emplace_back("a region");
    if (source == "nomad_var") take_namespace();
    take_query();
    if (is_service) take_tag();
  }

  const Reference& reference() const { return reference_; }
  /// What the name asks for that is no option of the call.
  const std::vector<std::string>& unserved() const { return unserved_; }

 private:
  /// Removes `sign` and the one word after it, and gives that word.
  std::optional<std::string> cut(char sign) {
    const size_t at = reference_.path.rfind(sign);
    if (at == std::string::npos || at == 0 || !is_option_word(reference_.path.substr(at + 1))) return std::nullopt;
    std::string word = reference_.path.substr(at + 1);
    reference_.path.resize(at);
    return word;
  }

  void take_suffix(char sign, const std::string& option) {
    if (const std::optional<std::string> word = cut(sign)) reference_.params[option] = *word;
  }

  void take_filters() {
    if (cut('|').value_or("passing") != "passing") unserved_.emplace_back("instances that are not healthy");
    if (cut('~')) unserved_.emplace_back("an order by distance");
  }

  /// `PATH@NAMESPACE.REGION`
  void take_namespace() {
    if (reference_.path.find('@') < reference_.path.rfind('.') && reference_.path.find('.') != std::string::npos &&
        cut('.')) {
      unserved_.emplace_back("a region");
    }
    take_suffix('@', "namespace");
  }

  void take_query() {
    const size_t at = reference_.path.find('?');
    if (at == std::string::npos || reference_.path.find('=', at) == std::string::npos) return;
    const std::string query = reference_.path.substr(at + 1);
    reference_.path.resize(at);
    for (const std::string_view pair : split(query, "&")) {
      constexpr std::string_view kVersion = "version=";
      if (reference_.source == "vault" && pair.starts_with(kVersion)) {
        reference_.params["version"] = pair.substr(kVersion.size());
      } else {
        unserved_.emplace_back(pair);
      }
    }
  }

  /// `TAG.NAME`, also as Consul's DNS has it.
  void take_tag() {
    constexpr std::string_view kDomain = ".service.consul";
    std::string& path = reference_.path;
    if (path.ends_with(kDomain)) path.resize(path.size() - kDomain.size());
    const size_t dot = path.rfind('.');
    if (dot == std::string::npos || dot == 0 || dot + 1 == path.size()) return;
    reference_.params["tag"] = path.substr(0, dot);
    path.erase(0, dot + 1);
  }

  Reference reference_;
  std::vector<std::string> unserved_;
};

}  // namespace

std::optional<Diagnostic> foreign_spelling(const Reference& reference) {
  const Respelling ours(reference);
  if (ours.reference().path == reference.path) return std::nullopt;
  Diagnostic failure{.summary = "nothing has this name, which is written as consul-template writes options",
                     .detail = fmt::format("for \"{}\" write {}", reference.path, describe(ours.reference())),
                     .hint = "inlay takes a name as it is, and options in a last argument",
                     .cause = Cause::kUnavailable};
  if (!ours.unserved().empty()) failure.notes = {"the call has no option for " + join(ours.unserved(), ", ")};
  return failure;
}

}  // namespace inlay::sources
