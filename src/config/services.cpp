// Turns the rows of the services into their part of the schema, and their blocks into settings.
#include <algorithm>
#include <array>
#include <deque>

#include "base/strings.h"
#include "config/reader.h"
#include "formats/regex.h"
#include "layers/merge.h"
#include "net/net.h"
#include "value/plain.h"
#include "value/text.h"

namespace inlay::config {
namespace {

using sources::BlockForm;
using sources::Service;
using sources::ServiceSettings;
using sources::SettingRow;
using sources::SettingType;

/// Gives the value of an attribute, or null to leave it out.
using ResolveAttribute = std::function<Value(const Node&)>;

/// A named block gets its default address only as the cluster `default`, so the schema cannot hold that.
bool is_preset_of_default_cluster(const Service& service, const SettingRow& row) {
  return service.block == BlockForm::kNamed && row.key == "address";
}

/// What the reference says of the keys that mean the same for several services.
constexpr SettingRow kUsualMeanings[] = {
    {"name",
     "A call reads through this block if its option `cluster` gives this name. A block with no name serves all other "
     "calls."},
    {"address", "The server is at this address, which is like `https://HOST:PORT` or `unix://PATH`."},
    {"token", "inlay sends this ACL token with each request."},
    {"auth", "inlay sends this `user:password` as HTTP basic authentication."},
    {"ca_file", "inlay trusts the CA certificates in this file, in place of the system's."},
    {"ca_path", "inlay trusts the CA certificates in this folder, in place of the system's."},
    {"cert_file", "inlay shows the server the client certificate in this file."},
    {"key_file", "This file holds the private key of the client certificate."},
    {"tls_server_name", "The server's certificate must have this name, in place of the host in `address`."},
    {"tls_skip_verify", "With true, inlay does not check the server's certificate."},
    {.key = "timeout", .doc = "A request fails after this long, and is then not tried again.", .fallback = "60s"},
    {.key = "max_retries",
     .doc = "A request is tried again up to this many times after a broken connection, or an answer that says to try "
            "later. Under `watch`, it is tried again once at most.",
     .fallback = "4"},
    {"login",
     "This block trades a JWT, such as that of a CI pipeline, for an ACL token. Its label must be `jwt`. See "
     "docs/job-repositories.md."},
    {.key = "login.mount", .doc = "inlay logs in through the auth method of this name.", .fallback = "jwt"},
    {"login.role", "This is another way to write `mount`."},
    {"login.jwt", "This is the JWT to log in with."},
    {"login.jwt_file", "This file holds the JWT, and is read anew for each login."},
};

/// Gives `row` with what the reference says of `setting`.
Row explained(Row row, const Service& service, const SettingRow& setting) {
  const SettingRow* usual = std::ranges::find(kUsualMeanings, setting.key, &SettingRow::key);
  const SettingRow& words = setting.doc.empty() && usual != std::end(kUsualMeanings) ? *usual : setting;
  row.doc = words.doc;
  row.fallback = is_preset_of_default_cluster(service, setting) ? setting.preset : words.fallback;
  row.variables = setting.variables;
  return row;
}

void add_schema_rows(const Service& service, std::vector<Row>& rows) {
  // The shapes are in the order of `SettingType`.
  static constexpr std::array kShapes = {Shape::kString,   Shape::kPath, Shape::kBool,         Shape::kInteger,
                                         Shape::kDuration, Shape::kList, Shape::kLabelledBlock};
  static std::deque<std::string> paths;
  const bool is_named = service.block == BlockForm::kNamed;
  std::string prefix;
  if (service.block != BlockForm::kTopLevel) {
    rows.push_back({.path = service.name, .shape = is_named ? Shape::kNamedBlock : Shape::kBlock, .doc = service.doc});
    prefix = fmt::format("{}.{}", service.name, is_named ? "*." : "");
  }
  if (is_named) rows.push_back(explained({paths.emplace_back(prefix + "name"), Shape::kString}, service, {"name"}));
  for (const SettingRow& row : service.settings) {
    if (row.key.empty()) continue;
    const Row bare = {paths.emplace_back(prefix + replace_all(row.key, ".", ".*.")),
                      kShapes.at(static_cast<size_t>(row.type)),
                      is_preset_of_default_cluster(service, row) ? "" : row.preset,
                      row.type == SettingType::kList ? Merge::kAppendUnique : Merge::kReplace,
                      row.credential.is_hidden ? Secrecy::kSecret : Secrecy::kPublic};
    rows.push_back(explained(bare, service, row));
  }
}

/// Gives the block of each of a service's clusters.
std::vector<const Node*> cluster_nodes(const Node& root, const Service& service) {
  if (service.block == BlockForm::kTopLevel) return {&root};
  if (service.block == BlockForm::kSingle) return {root.find(service.name)};
  std::vector<const Node*> nodes;
  for (const auto& block : root.find(service.name)->children()) nodes.push_back(block.get());
  return nodes;
}

const Step* last_step(const Node& block, std::string_view name) {
  const Node* attribute = block.find(name);
  return attribute == nullptr || attribute->steps().empty() ? nullptr : &attribute->steps().back();
}

/// Gives the last turn in which any layer touched `node`, or anything inside it.
size_t last_turn(const Node& node) {
  size_t turn = node.openings().empty() ? 0 : node.openings().back().turn;
  if (!node.steps().empty()) turn = node.steps().back().origin.turn;
  for (const auto& child : node.children()) turn = std::max(turn, last_turn(*child));
  return turn;
}

std::string setting_text(const Value& value) {
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  return value.is_integer() ? std::to_string(value.as_integer()) : value.as_text();
}

class ConfiguredCluster final : public sources::ClusterBlock {
 public:
  ConfiguredCluster(const Service& service, const Node& block, ResolveAttribute resolve)
      : service_(service), block_(block), resolve_(std::move(resolve)) {}

  const Service& service() const override { return service_; }
  std::string name() const override { return service_.block == BlockForm::kNamed ? block_.name() : kDefaultCluster; }
  std::string constant(std::string_view key) const override { return MergedBlock(block_).text(key); }

  Range where(std::string_view key) const override {
    if (key.empty()) return MergedBlock(block_).where();
    return last_step(block_, key) != nullptr ? last_step(block_, key)->origin.where : Range();
  }

  std::string origin(std::string_view key) const override {
    return last_step(block_, key) != nullptr ? last_step(block_, key)->origin.describe() : "";
  }

  std::string resolve(std::string_view key) const override {
    return last_step(block_, key) != nullptr ? text_or_empty(resolve_(*block_.find(key))) : "";
  }

  ServiceSettings settings() const override {
    ServiceSettings filled(service_);
    fill(filled, block_, "");
    if (service_.setting("address") != nullptr) check_address(filled);
    return filled;
  }

 private:
  /// Whether a later layer sets another key of the group of `row`, which is that of `node`.
  bool is_replaced(const Node& node, const SettingRow& row, const std::string& prefix) const {
    return !row.group.empty() && std::ranges::any_of(node.parent()->children(), [&](const auto& other) {
      const SettingRow* its_row = service_.setting(prefix + other->name());
      return its_row != nullptr && its_row->group == row.group && last_turn(*other) > last_turn(node);
    });
  }

  /// `prefix` is what the rows of the keys in `block` begin with.
  void fill(ServiceSettings& settings, const Node& block, const std::string& prefix) const {
    for (const auto& child : block.children()) {
      const SettingRow* row = service_.setting(prefix + child->name());
      if (row == nullptr || row->type == SettingType::kList || is_replaced(*child, *row, prefix)) continue;
      if (row->type != SettingType::kLabelledBlock) {
        fill_attribute(settings, *child, *row);
      } else if (!child->children().empty()) {
        fill_from_last_block(settings, *child, *row);
      }
    }
  }

  void fill_attribute(ServiceSettings& settings, const Node& attribute, const SettingRow& row) const {
    const Value value = resolve_(attribute);
    if (value.is_null()) return;
    // An address is marked for the password in it, and the trace shows no address.
    const bool may_be_in_a_path = !row.credential.is_hidden && row.key != "address" && row.key != "proxy";
    if (value.has_secret() && may_be_in_a_path) settings.connection.has_secret_paths = true;
    try {
      settings.set(row.key, setting_text(value));
    } catch (Error& error) {
      error.locate(attribute.steps().back().origin.where);
      error.note(fmt::format("{} comes from {}", attribute.path(), attribute.steps().back().origin.describe()));
      throw;
    }
  }

  /// Of labelled blocks only the one that came last counts, and its label is the value of their key.
  void fill_from_last_block(ServiceSettings& settings, const Node& blocks, const SettingRow& row) const {
    const Node& last =
        **std::ranges::max_element(blocks.children(), {}, [](const auto& one) { return last_turn(*one); });
    fill(settings, last, fmt::format("{}.", row.key));
    try {
      settings.set(row.key, last.name());
    } catch (Error& error) {
      error.locate(MergedBlock(last).where());
      throw;
    }
  }

  /// Gives the step by which the environment sets a credential that is bound to its address, or null.
  const Step* environment_credential() const {
    for (const SettingRow& row : service_.settings) {
      const Step* step = row.credential.is_bound_to_address ? last_step(block_, row.key) : nullptr;
      if (step != nullptr && step->origin.layer == LayerKind::kEnvironment &&
          !is_replaced(*block_.find(row.key), row, ""))
        return step;
    }
    return nullptr;
  }

  void check_address(const ServiceSettings& settings) const {
    const std::string& address = settings.connection.address;
    const auto in_full = [&](const std::string& text) {
      return service_.full_address != nullptr ? service_.full_address(text, settings) : text;
    };
    const Step* winner = last_step(block_, "address");
    if (winner == nullptr || (!winner->deferred && address.empty())) {
      throw Error({.summary = "a cluster has no address",
                   .where = winner == nullptr ? MergedBlock(block_).where() : winner->origin.where,
                   .detail = block_.path(),
                   .hint = "set address in its block: a named cluster takes nothing from the default one"});
    }
    const std::vector<Step>& steps = block_.find("address")->steps();
    const auto given =
        std::ranges::find(steps, LayerKind::kEnvironment, [](const Step& step) { return step.origin.layer; });
    const Step* credential = environment_credential();
    if (credential == nullptr || given == steps.end() || winner->origin.layer != LayerKind::kFile || address.empty())
      return;

    if (net::same_address(in_full(given->value.as_text()), in_full(address))) return;
    throw Error(
        {.summary = "the environment's credentials are for another address",
         .where = winner->origin.where,
         .detail = fmt::format("{} goes with {}, which is {}, but {} sets {} to {}", credential->origin.name,
                               given->origin.name, redacted_text(given->value), winner->origin.describe(),
                               block_.find("address")->path(), redacted_text(resolve_(*block_.find("address")))),
         .hint = "make the two agree, unset the address in the environment, or give the block its own credentials",
         .cause = Cause::kUnavailable});
  }

  const Service& service_;
  const Node& block_;
  ResolveAttribute resolve_;
};

/// Reports an address in a file that no request could go to.
void check_address_form(Layers& layers, const Service& service, const Node& block) {
  const Step* step = last_step(block, "address");
  if (step == nullptr || step->origin.layer != LayerKind::kFile || !step->value.is_text()) return;
  const std::string_view address = trim(step->value.as_text());
  const bool is_bare_host = service.full_address != nullptr && address.find("://") == std::string_view::npos;
  // The usual forms pass here, since parsing a URL loads libcurl.
  const bool is_usual = formats::Regex(R"(unix://.*|https?://[\w.-]+(:\d{1,4})?(/[\w./-]*)?)").matches(address);
  if (address.empty() || is_bare_host || is_usual || net::Url::parse(address)) return;
  const std::string key = block.find("address")->path();
  layers.report(Finding::Weight::kError, key,
                {.summary = "not a server's address",
                 .where = step->origin.where,
                 .detail = key,
                 .hint = "write it like https://HOST:PORT, http://HOST:PORT or unix://PATH"});
}

}  // namespace

std::vector<Row> service_rows() {
  std::vector<Row> rows;
  for (const bool is_top_level : {true, false}) {
    for (const Service* service : sources::all_services()) {
      if ((service->block == BlockForm::kTopLevel) == is_top_level) add_schema_rows(*service, rows);
    }
  }
  return rows;
}

void add_service_environment(Node& root) {
  for (const Service* service : sources::all_services()) {
    Node* block = service->block == BlockForm::kTopLevel ? &root : &root.child(service->name);
    if (service->block == BlockForm::kNamed) block = &block->instance(kDefaultCluster);
    for (const SettingRow& row : service->settings) {
      if (is_preset_of_default_cluster(*service, row) && !row.preset.empty())
        block->child(row.key).add({.value = Value::text(row.preset)});
    }
    for (const auto& [key, text, origin] : service->environment(*service)) {
      Node& attribute = block->child(key);
      Value value;
      try {
        value = parse_setting(attribute.key().shape(), text);
      } catch (const Error&) {
        // The service judges it when it is used: a variable for one tool must not stop a command that needs none.
        value = Value::text(text);
      }
      attribute.add({.origin = {.layer = LayerKind::kEnvironment, .name = origin}, .value = value});
    }
  }
}

void check_services(Layers& layers) {
  const auto if_constant = [](const Node& attribute) {
    const Value value = value_of(attribute, View::kIntended);
    return value.is_known() ? value : Value();
  };
  for (const Service* service : sources::all_services()) {
    for (const Node* block : cluster_nodes(*layers.root, *service)) {
      check_address_form(layers, *service, *block);
      try {
        ConfiguredCluster(*service, *block, if_constant).settings();
      } catch (const Error& error) {
        // Credentials and an address that contradict each other have no merged result.
        const bool contradicts = error.cause() == Cause::kUnavailable;
        layers.report(contradicts ? Finding::Weight::kUnreadable : Finding::Weight::kError, block->path(),
                      error.first());
      }
    }
  }
}

sources::Services::Blocks cluster_blocks(const Configuration& configuration, const Service& service,
                                         resolve::Sources& sources) {
  const auto resolve = [&sources](const Node& attribute) { return Setting(attribute).resolve(sources); };
  sources::Services::Blocks blocks;
  for (const Node* block : cluster_nodes(*configuration.layers().root, service)) {
    blocks.push_back(std::make_unique<ConfiguredCluster>(service, *block, resolve));
  }
  return blocks;
}

}  // namespace inlay::config
