#include "sources/sources.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/functional.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "base/trace.h"
#include "sources/jwt_login.h"

namespace inlay::sources {
namespace {

constexpr std::chrono::milliseconds kTimeoutInDoctor = std::chrono::seconds(5);

Value refuse_command(const call::Call& /*call*/) {
  throw Error({.summary = "this file may not run a command",
               .hint = "if you trust it, pass -allow-command, or set allow_command = true in inlay.hcl",
               .cause = Cause::kUnavailable});
}

Value refuse_outside_configuration(const call::Call& /*call*/) {
  throw Error({.summary = "only inlay.hcl may call this function",
               .hint = "call it in the content or the vars of a file block, or in the exec block",
               .cause = Cause::kMistake});
}

using FunctionsByHeading = std::vector<std::pair<std::string_view, std::vector<call::Function>>>;

FunctionsByHeading functions_by_heading(Caller caller) {
  FunctionsByHeading groups;
  for (const Service* service : all_services()) {
    for (const Kind* kind : service->kinds) {
      if (kind->heading.empty()) continue;
      auto group = std::ranges::find(groups, kind->heading, &FunctionsByHeading::value_type::first);
      if (group == groups.end()) group = groups.insert(group, {kind->heading, {}});
      call::Function& function = group->second.emplace_back(kind->function);
      if (caller == Caller::kFile && kind->path_form == PathForm::kCommand) function.run = refuse_command;
      if (caller != Caller::kConfiguration && kind->is_for_configuration) function.run = refuse_outside_configuration;
    }
  }
  return groups;
}

/// One kind of source on one cluster, as the resolver sees it.
class KindSource final : public resolve::Source {
 public:
  KindSource(const Kind& kind, std::unique_ptr<ServiceClient> client) : kind_(kind), client_(std::move(client)) {}

  std::vector<resolve::Result> fetch(References references) override {
    const Override withholding(trace_withholds_paths, resolve::trace_must_withhold(references));
    return kind_.fetch(*client_, references);
  }

  Schedule schedule() const override {
    return kind_.is_local() || kind_.shares_connections ? Schedule::kAlone : Schedule::kTogether;
  }

  std::vector<resolve::ReadPermission> check(References references) override {
    if (kind_.check != nullptr) return kind_.check(*client_, references);
    if (kind_.service->policy == nullptr) return Source::check(references);
    return {references.size(),
            {resolve::ReadPermission::Verdict::kUnknown, "only the answer shows what a token may see of it"}};
  }

  void revoke(const Reference& reference, const resolve::SourceAnswer& answer) override {
    const Override withholding(trace_withholds_paths, true);  // A lease's id is part of the secret answer.
    if (kind_.issue != nullptr) kind_.issue->revoke(*client_, reference, answer);
  }

 private:
  const Kind& kind_;
  std::unique_ptr<ServiceClient> client_;
};

}  // namespace

/// Declares the row that a service's folder defines, so that one line here is all that the service needs.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare
#define INLAY_SERVICE(row)    \
  [] {                        \
    extern const Service row; \
    return &row;              \
  }()
// NOLINTEND(bugprone-macro-parentheses)

std::span<const Service* const> all_services() {
  static const std::array services = {
      INLAY_SERVICE(kVaultService),        //
      INLAY_SERVICE(kConsulService),       //
      INLAY_SERVICE(kNomadService),        //
      INLAY_SERVICE(kKubernetesService),   //
      INLAY_SERVICE(kAwsService),          //
      INLAY_SERVICE(kGoogleService),       //
      INLAY_SERVICE(kAzureService),        //
      INLAY_SERVICE(kCommandService),      //
      INLAY_SERVICE(kEnvironmentService),  //
      INLAY_SERVICE(kSystemdService),      //
      INLAY_SERVICE(kDecryptService),      //
  };
  return services;
}

const Kind* find_kind(std::string_view name) {
  static const auto kinds = [] {
    std::map<std::string_view, const Kind*> by_name;
    for (const Service* service : all_services()) {
      for (const Kind* kind : service->kinds) by_name.emplace(kind->function.name(), kind);
    }
    return by_name;
  }();
  const auto found = kinds.find(name);
  return found == kinds.end() ? nullptr : found->second;
}

const Kind& kind_of(const Reference& reference) {
  const Kind* kind = find_kind(reference.source);
  if (kind == nullptr) throw std::logic_error("a reference has no source");
  return *kind;
}

std::vector<call::Group> function_groups(Caller caller) {
  static const std::array rows = {functions_by_heading(Caller::kConfiguration),
                                  functions_by_heading(Caller::kTrustedFile), functions_by_heading(Caller::kFile)};
  std::vector<call::Group> groups;
  for (const auto& [heading, functions] : rows.at(static_cast<size_t>(caller))) groups.push_back({heading, functions});
  return groups;
}

std::string describe(const Reference& reference) {
  const Kind& kind = kind_of(reference);
  if (kind.path_form == PathForm::kCiphertext) return reference.source + "(...)";
  std::vector<std::string> options;
  for (const auto& [name, value] : reference.params) {
    if (name.empty()) continue;
    const auto row = std::ranges::find(kind.options, name, &OptionRow::name);
    const bool is_bool = row != kind.options.end() && row->type == OptionRow::Type::kBool;
    const bool is_literal = reference.effect == Effect::kIssue || is_bool || std::ranges::all_of(value, is_digit);
    options.push_back(is_literal ? fmt::format("{} = {}", name, value) : fmt::format("{} = \"{}\"", name, value));
  }
  if (reference.cluster != kDefaultCluster) options.push_back(fmt::format("cluster = \"{}\"", reference.cluster));
  if (reference.freshness == Freshness::kWatch) options.emplace_back("watch = true");
  if (kind.is_for_configuration)
    return fmt::format("{}({})", reference.source, options.empty() ? "" : "{ " + join(options, ", ") + " }");
  std::string path = reference.path;
  if (const size_t slash = path.rfind('/'); kind.path_form == PathForm::kTwoNames && slash != std::string::npos)
    path.replace(slash, 1, R"(", ")");
  return fmt::format("{0}({1}{2}{1}{3})", reference.source, kind.path_form == PathForm::kCommand ? "" : "\"", path,
                     options.empty() ? "" : ", { " + join(options, ", ") + " }");
}

std::string describe(const Reference& reference, const Site& site) {
  return site.is_secret() ? reference.source + "(...)" : describe(reference);
}

void Services::refuse_in_doctor(std::string action) const {
  if (mode_ != Mode::kDoctor) return;
  throw Error({.summary = kNotForDoctor, .detail = std::move(action), .cause = Cause::kUnavailable});
}

const Services::Blocks& Services::blocks(const Service& service) {
  if (!blocks_.contains(&service)) blocks_.emplace(&service, inputs_.blocks(service));
  return blocks_.at(&service);
}

const ClusterBlock& Services::block(const Service& service, const std::string& cluster) {
  Suggester suggester(cluster);
  for (const auto& known : blocks(service)) {
    if (known->name() == cluster) return *known;
    suggester.consider(known->name());
  }
  throw Error({.summary = "no such cluster is configured",
               .detail = fmt::format("no {} block has name = \"{}\"", service.name, cluster),
               .suggestion = suggester.best(),
               .hint = "add the block to inlay.hcl, or name its file with -config",
               .cause = Cause::kUnavailable});
}

ServiceSettings Services::settings(const ClusterBlock& block) {
  const Service& service = block.service();
  if (mode_ == Mode::kOffline && service.diagnose.check != nullptr)
    throw Error({.summary = kNotOffline, .detail = std::string(service.name), .cause = Cause::kUnavailable});
  ServiceSettings resolved = block.settings();
  net::Connection& connection = resolved.connection;
  used_.insert(&service);
  if (mode_ == Mode::kWatch) {
    connection.max_retries = std::min(connection.max_retries, 1);
    connection.max_in_flight = service.most_requests_in_watch;
    // A server that tells of changes is seldom read, and Consul allows a whole fleet behind one address 200
    // connections.
    connection.stays_connected =
        std::ranges::none_of(service.kinds, [](const Kind* kind) { return kind->watch != nullptr; });
  }
  if (mode_ == Mode::kDoctor && service.diagnose.check != nullptr) {
    if (!service.diagnose.is_named(block) || (service.setting("address") != nullptr && connection.address.empty())) {
      refuse_in_doctor(fmt::format("reading from {}", service.diagnose.fallback));
    }
    connection.timeout = std::min(connection.timeout, kTimeoutInDoctor);
    connection.max_retries = 0;
  }
  if (resolved.values.contains("login")) {
    refuse_in_doctor(fmt::format("logging in to {}", service.login->title));
    shared<JwtLogins>().add_token(resolved, block.name());
  }
  return resolved;
}

std::unique_ptr<ServiceClient> Services::connect(const Service& service, const std::string& cluster) {
  used_.insert(&service);
  return service.connect(*this, block(service, cluster));
}

void Services::add_sources(resolve::Sources& sources) {
  for (const Service* service : all_services()) {
    for (const Kind* kind : service->kinds) {
      sources.add(std::string(kind->function.name()), [this, kind](const std::string& cluster) {
        if (kind->issue != nullptr) refuse_in_doctor("issuing a credential");
        return std::make_shared<KindSource>(*kind, connect(*kind->service, cluster));
      });
    }
  }
}

std::vector<std::string_view> Services::used_credentials() const {
  std::vector<std::string_view> names;
  for (const Service* service : used_) {
    for (const SettingRow& row : service->settings) {
      if (row.credential.is_withheld) std::ranges::copy(split(row.variables, " "), std::back_inserter(names));
    }
  }
  return names;
}

}  // namespace inlay::sources
