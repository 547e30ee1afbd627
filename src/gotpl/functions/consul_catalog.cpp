#include <algorithm>

#include "base/strings.h"
#include "gotpl/functions/reading.h"
#include "sources/exchange.h"
#include "sources/refs.h"
#include "value/plain.h"

namespace inlay::gotpl::functions {
namespace {

using enum GoType::Kind;

constexpr QueryForm kServiceQuery = {
    R"(^(?:([\w=:.-]+)\.)?([\w-]+)(?:\?([\w=&-]+))?(?:@([\w.-]+))?(?:~([\w.-]+))?(?:\|((?:(?:any|passing|warning|critical|maintenance),*)+))?$)",
    "tag path options datacenter near status",
    "[TAG.]NAME[?OPTIONS][@DATACENTER][~NEAR][|passing,warning,critical,maintenance,any]"};
constexpr QueryForm kServicesQuery = {R"(^(?:\?([\w=&-]+))?(?:@([\w.-]+))?$)", "options datacenter",
                                      "[?OPTIONS][@DATACENTER]"};
constexpr QueryForm kNodesQuery = {R"(^(?:\?([\w=&-]+))?(?:@([\w.-]+))?(?:~([\w.-]+))?$)", "options datacenter near",
                                   "[?OPTIONS][@DATACENTER][~NEAR]"};
constexpr QueryForm kNodeQuery = {R"(^([\w.-]+)(?:\?([\w=&-]+))?(?:@([\w.-]+))?$)", "path options datacenter",
                                  "NAME[?OPTIONS][@DATACENTER]"};

constexpr GoType kHeadersType{{}, kMap, "map[string][]string", &kStringsType};
constexpr StructField kDefinitionFields[] = {
    {"Interval", &kStringType}, {"Timeout", &kStringType},       {"DeregisterCriticalServiceAfter", &kStringType},
    {"HTTP", &kStringType},     {"Header", &kHeadersType},       {"Method", &kStringType},
    {"Body", &kStringType},     {"TLSServerName", &kStringType}, {"TLSSkipVerify", &kBoolType},
    {"TCP", &kStringType},      {"TCPUseTLS", &kBoolType},       {"UDP", &kStringType},
    {"GRPC", &kStringType},     {"OSService", &kStringType},     {"GRPCUseTLS", &kBoolType}};
constexpr GoType kDefinitionType{{}, kStruct, "api.HealthCheckDefinition", nullptr, kDefinitionFields};
constexpr StructField kCheckFields[] = {{"Node", &kStringType},
                                        {"CheckID", &kStringType},
                                        {"Name", &kStringType},
                                        {"Status", &kStringType},
                                        {"Notes", &kStringType},
                                        {"Output", &kStringType},
                                        {"ServiceID", &kStringType},
                                        {"ServiceName", &kStringType},
                                        {"ServiceTags", &kStringsType},
                                        {"Type", &kStringType},
                                        {"Namespace", &kStringType, "", true},
                                        {"Partition", &kStringType, "", true},
                                        {"ExposedPort", &kIntType},
                                        {"PeerName", &kStringType, "", true},
                                        {"Definition", &kDefinitionType},
                                        {"CreateIndex", &kUint64Type},
                                        {"ModifyIndex", &kUint64Type}};
constexpr GoType kCheckType{{}, kStruct, "*api.HealthCheck", nullptr, kCheckFields};
constexpr GoType kChecksType{{}, kSlice, "api.HealthChecks", &kCheckType, {}, "checks"};

constexpr StructField kAddressFields[] = {{"Address", &kStringType}, {"Port", &kIntType}};
constexpr GoType kAddressType{{}, kStruct, "api.ServiceAddress", nullptr, kAddressFields};
constexpr GoType kAddressesType{{}, kMap, "map[string]api.ServiceAddress", &kAddressType};
constexpr StructField kWeightFields[] = {{"Passing", &kIntType}, {"Warning", &kIntType}};
constexpr GoType kWeightsType{{}, kStruct, "api.AgentWeights", nullptr, kWeightFields};
constexpr StructField kInstanceFields[] = {{"Node", &kStringType, "Node.Node"},
                                           {"NodeID", &kStringType, "Node.ID"},
                                           {"NodeAddress", &kStringType, "Node.Address"},
                                           {"NodeTaggedAddresses", &kStringMapType, "Node.TaggedAddresses"},
                                           {"NodeMeta", &kStringMapType, "Node.Meta"},
                                           {"ServiceMeta", &kStringMapType, "Service.Meta"},
                                           {"Address", &kStringType},
                                           {"ServiceTaggedAddresses", &kAddressesType, "Service.TaggedAddresses"},
                                           {"ID", &kStringType, "Service.ID"},
                                           {"Name", &kStringType, "Service.Service"},
                                           {"Tags", &kTagsType},
                                           {"Checks", &kChecksType},
                                           {"Status", &kStringType},
                                           {"Port", &kIntType, "Service.Port"},
                                           {"Weights", &kWeightsType, "Service.Weights"}};
constexpr GoType kInstanceType{{}, kStruct, "*dependency.HealthService", nullptr, kInstanceFields};
constexpr GoType kInstancesType{{}, kSlice, "[]*dependency.HealthService", &kInstanceType};
constexpr GoType kByMetaType{{}, kMap, "map[string][]*dependency.HealthService", &kInstancesType};
constexpr GoType kByTagType{{}, kMap, "map[string][]interface {}", &kListType};
constexpr GoType kByPortType{{}, kMap, "map[int][]interface {}", &kListType};

constexpr StructField kListedFields[] = {{"Name", &kStringType}, {"Tags", &kTagsType}};
constexpr GoType kListedType{{}, kStruct, "*dependency.CatalogSnippet", nullptr, kListedFields};
constexpr GoType kListingType{{}, kSlice, "[]*dependency.CatalogSnippet", &kListedType};

constexpr StructField kNodeFields[] = {{"ID", &kStringType},
                                       {"Node", &kStringType},
                                       {"Address", &kStringType},
                                       {"Datacenter", &kStringType},
                                       {"TaggedAddresses", &kStringMapType},
                                       {"Meta", &kStringMapType}};
constexpr GoType kNodeType{{}, kStruct, "*dependency.Node", nullptr, kNodeFields};
constexpr GoType kNodesType{{}, kSlice, "[]*dependency.Node", &kNodeType};
constexpr StructField kNodeServiceFields[] = {{"ID", &kStringType},
                                              {"Service", &kStringType},
                                              {"Tags", &kTagsType},
                                              {"Meta", &kStringMapType},
                                              {"Port", &kIntType},
                                              {"Address", &kStringType},
                                              {"EnableTagOverride", &kBoolType}};
constexpr GoType kNodeServiceType{{}, kStruct, "*dependency.CatalogNodeService", nullptr, kNodeServiceFields};
constexpr GoType kNodeServicesType{{}, kSlice, "[]*dependency.CatalogNodeService", &kNodeServiceType};
constexpr StructField kCatalogNodeFields[] = {{"Node", &kNodeType}, {"Services", &kNodeServicesType}};
constexpr GoType kCatalogNodeType{{}, kStruct, "*dependency.CatalogNode", nullptr, kCatalogNodeFields};

constexpr StructField kRootFields[] = {
    {"ID", &kStringType},   {"Name", &kStringType},        {"RootCertPEM", &kStringType, "RootCert"},
    {"Active", &kBoolType}, {"CreateIndex", &kUint64Type}, {"ModifyIndex", &kUint64Type}};
constexpr GoType kRootType{{}, kStruct, "*api.CARoot", nullptr, kRootFields};
constexpr GoType kRootsType{{}, kSlice, "[]*api.CARoot", &kRootType};
constexpr StructField kLeafFields[] = {
    {"SerialNumber", &kStringType}, {"CertPEM", &kStringType},     {"PrivateKeyPEM", &kStringType},
    {"Service", &kStringType},      {"ServiceURI", &kStringType},  {"ValidAfter", &kTimeType},
    {"ValidBefore", &kTimeType},    {"CreateIndex", &kUint64Type}, {"ModifyIndex", &kUint64Type}};
constexpr GoType kLeafType{{}, kStruct, "*api.LeafCert", nullptr, kLeafFields};

/// The worst status among an instance's checks, where maintenance is worse than any.
std::string_view status_of(const Value& checks) {
  constexpr std::string_view kBestFirst[] = {"passing", "warning", "critical", "maintenance"};
  const auto* worst = std::begin(kBestFirst);
  for (const Value& check : elements_of(checks)) {
    const std::string& id = find_field(check, "CheckID")->as_text();
    const bool is_maintenance = id == "_node_maintenance" || id.starts_with("_service_maintenance:");
    const auto* own =
        std::ranges::find(kBestFirst, is_maintenance ? "maintenance" : find_field(check, "Status")->as_text());
    if (own == std::end(kBestFirst)) return "";
    worst = std::max(worst, own);
  }
  return *worst;
}

/// Most checks have no definition, and all those share one.
Value checks_of(const Value& entry, const Value& no_definition, Mark mark) {
  std::vector<Value> checks;
  for (const Value& check : items_or_none(entry["Checks"])) {
    const Value& own = check["Definition"];
    Value definition = no_definition;
    if (!entries_or_none(own).empty()) {
      definition = own;
      for (const StructField& duration : std::span(kDefinitionFields).first(3)) {
        if (!own[duration.name].is_text())
          definition = sources::with_entry(definition, std::string(duration.name), Value::text("0s"));
      }
    }
    checks.push_back(decoded_as(check, &kCheckType, {{"Definition", definition}}, mark));
  }
  return typed(kChecksType, Value::seq(std::move(checks)).marked(mark));
}

Value instances_of(const Value& entries, const Reference& service, Mark mark) {
  const std::string wanted = service.params.contains("status") ? service.params.at("status") : "passing";
  const Value zero = Value::text("0s");
  const Value no_definition =
      decoded_as({}, &kDefinitionType,
                 {{"Interval", zero}, {"Timeout", zero}, {"DeregisterCriticalServiceAfter", zero}})
          .marked(mark);
  std::vector<Value> instances;
  for (const Value& entry : entries.items()) {
    const Value checks = checks_of(entry, no_definition, mark);
    const std::string_view status = status_of(checks);
    if (wanted.find("any") == std::string::npos && (status.empty() || wanted.find(status) == std::string::npos))
      continue;
    const Value& own_address = entry["Service"]["Address"];
    instances.push_back(
        decoded_as(entry, &kInstanceType,
                   {{"Address", text_or_empty(own_address).empty() ? entry["Node"]["Address"] : own_address},
                    {"Tags", sorted_texts(entry["Service"]["Tags"])},
                    {"Checks", checks},
                    {"Status", Value::text(status)}},
                   mark));
  }
  return typed(kInstancesType, Value::seq(std::move(instances)));
}

template <bool kIsMesh>
Value service(const Call& call) {
  if (call.size() == 0 || call.text(0).empty()) return typed(kInstancesType, Value::seq({}));
  Reference reference = parse_query("consul_service", joined_arguments(call, "|"), kServiceQuery);
  if (sources::parameter(reference, "status") == "passing") reference.params.erase("status");
  if (kIsMesh) reference.params["connect"] = "true";
  return read_as(call, reference,
                 [&](const Value& entries) { return instances_of(entries, reference, call.origin(Secrecy::kPublic)); });
}

Reference catalog_reference(std::string_view list, std::string_view query, const QueryForm& form) {
  Reference reference = parse_query("consul_catalog", query, form);
  reference.path.insert(0, list);
  return reference;
}

Value services(const Call& call) {
  return read_as(call, catalog_reference("services", joined_arguments(call), kServicesQuery), [](const Value& by_name) {
    std::vector<Value> listed;
    for (const auto& [name, tags] : entries_or_none(by_name))
      listed.push_back(decoded_as({}, &kListedType, {{"Name", Value::text(name)}, {"Tags", sorted_texts(tags)}}));
    return sorted_by(kListingType, std::move(listed), "Name", "Name");
  });
}

Value nodes(const Call& call) {
  const Reference reference = catalog_reference("nodes", joined_arguments(call), kNodesQuery);
  return read_as(call, reference, [&](const Value& answer) {
    const Value all = decoded_as(answer, &kNodesType);
    return reference.params.contains("near")
               ? all
               : sorted_by(kNodesType, {elements_of(all).begin(), elements_of(all).end()}, "Node", "Address");
  });
}

Reference agent_reference(std::string path) {
  return {.source = "consul_agent", .path = std::move(path), .spelling = PathSpelling::kConsulTemplate};
}

Value node(const Call& call) {
  std::string query = joined_arguments(call);
  if (query.empty()) {
    Value own = call.read(agent_reference("name"));
    if (own.is_pending() || (own.is_unknown() && !call.context().reader->explores())) return own;
    query = own.is_known() ? own.as_text() : sources::kUnknownPart;
  }
  return read_as(call, catalog_reference("node/", query, kNodeQuery), [](const Value& answer) {
    std::vector<Value> own;
    for (const auto& [id, entry] : entries_or_none(answer["Services"]))
      own.push_back(decoded_as(entry, &kNodeServiceType, {{"Tags", sorted_texts(entry["Tags"])}}));
    const Value sorted =
        answer["Node"].is_null() ? Value() : sorted_by(kNodeServicesType, std::move(own), "Service", "ID");
    return decoded_as(answer, &kCatalogNodeType, {{"Services", sorted}});
  });
}

Value datacenters(const Call& call) {
  const bool only_reachable = call.size() > 0 && call[0].as_bool();
  return read_as(call, agent_reference(only_reachable ? "reachable-datacenters" : "datacenters"),
                 [](const Value& names) { return typed(kStringsType, sorted_texts(names)); });
}

Value ca_roots(const Call& call) {
  return read_as(call, agent_reference("ca/roots"),
                 [](const Value& answer) { return decoded_as(answer["Roots"], &kRootsType); });
}

Value ca_leaf(const Call& call) {
  const Reference leaf =
      agent_reference("ca/leaf/" + parse_query("", call.text(0), {R"(^([\w.-]+)$)", "path", "NAME"}).path);
  return read_as(call, leaf, [&](const Value& answer) {
    return decoded_as(
        answer, &kLeafType,
        {{"PrivateKeyPEM", Value::text(text_or_empty(answer["PrivateKeyPEM"])).marked(call.origin(Secrecy::kSecret))},
         {"ValidAfter", parsed_time(answer["ValidAfter"])},
         {"ValidBefore", parsed_time(answer["ValidBefore"])}});
  });
}

/// Groups the structs of `list` under the keys that `keys_of` gives for their field `name`.
Value grouped(const GoType& type, const Value& list, std::string_view name,
              FunctionRef<std::vector<Value>(const Value& field)> keys_of) {
  const GoType* element = type_of(list).element;
  const bool has_field = element != nullptr && std::ranges::count(element->fields, name, &StructField::name) > 0;
  if (!is_nil(list) && (type_of(list).kind != kSlice || !has_field)) refuse_type("a list of services", list);
  std::map<std::string, std::vector<Value>> groups;
  for (const Value& item : elements_of(list)) {
    for (const Value& key : keys_of(*find_field(item, name))) groups[*map_key(key)].push_back(item);
  }
  std::vector<Entry> entries;
  entries.reserve(groups.size());
  for (auto& [key, items] : groups)
    entries.push_back({key, type.element == &kListType ? Value::seq(std::move(items))
                                                       : typed(*type.element, Value::seq(std::move(items)))});
  return typed(type, Value::map(std::move(entries)));
}

Value by_tag(const Call& call) {
  return grouped(kByTagType, call[0], "Tags",
                 [](const Value& tags) { return std::vector(elements_of(tags).begin(), elements_of(tags).end()); });
}

Value by_port(const Call& call) {
  return grouped(kByPortType, call[0], "Port", [](const Value& port) { return std::vector{port}; });
}

std::string meta_part(const Value& meta, std::string_view name) {
  const bool is_number = name.ends_with("|int");
  if (is_number) name.remove_suffix(std::string_view("|int").size());
  std::string part = text_or_empty(find_member(meta, name).value_or(Value()));
  if (is_number) {
    const std::optional<int64_t> number = part.empty() ? 0 : number_from<int64_t>(part);
    if (!number) refuse_text(part, "a whole number");
    return fmt::format("{:05}", *number);
  }
  if (part.empty()) part = fmt::format("_no_{}_", name);
  std::erase_if(part, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; });
  std::ranges::replace_if(part, [](char c) { return !is_letter(c) && !is_digit(c) && c != '-'; }, '_');
  return part;
}

Value by_meta(const Call& call) {
  return grouped(kByMetaType, call[1], "ServiceMeta", [&](const Value& meta) {
    std::vector<std::string> parts;
    for (const std::string_view name : split(call.text(0), ",")) parts.push_back(meta_part(meta, name));
    return std::vector{Value::text(join(parts, "_"))};
  });
}

constexpr Function kConsulCatalogRows[] = {
    {.signature = "service(query...: string) -> []Instance",
     .doc = "The instances of a service that pass their checks, or that have the statuses after `|`. Each has "
            "`Address`, `Port`, `Tags`, `Node`, `ID`, `Name`, `Status`, `ServiceMeta` and more.",
     .example = {R"(range service "http.web@dc2" }}{{ .Address }}:{{ .Port }} {{ end)"},
     .run = service<false>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "connect(query...: string) -> []Instance",
     .doc = "As `service`, for the instances that the service mesh can reach.",
     .example = {R"(connect "web" | len)"},
     .run = service<true>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "services(query...: string) -> []Service",
     .doc = "All services, each with `Name` and `Tags`.",
     .example = {"range services }}{{ .Name }} {{ end"},
     .run = services,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "nodes(query...: string) -> []Node",
     .doc = "All nodes, each with `Node`, `Address`, `Datacenter` and `Meta`.",
     .example = {"range nodes }}{{ .Address }} {{ end"},
     .run = nodes,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "node(query...: string) -> CatalogNode",
     .doc = "One node's `Node` and `Services`. With no name it is the agent's own.",
     .example = {R"((node "alpha").Node.Address)"},
     .run = node,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "datacenters(only_reachable?: bool) -> []string",
     .doc = "The names of the datacenters.",
     .example = {"datacenters"},
     .run = datacenters,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "caRoots(ignored...: string) -> []Root",
     .doc = "The service mesh's root certificates, each with `RootCertPEM` and `Active`.",
     .example = {"range caRoots }}{{ .RootCertPEM }}{{ end"},
     .run = ca_roots,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "caLeaf(service: string) -> Leaf",
     .doc = "A service's certificate in the mesh: `CertPEM`, and the secret `PrivateKeyPEM`. It expires.",
     .example = {R"((caLeaf "web").CertPEM)"},
     .run = ca_leaf,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "byTag(services: any) -> map",
     .doc = "Groups instances or services by each of their tags.",
     .example = {R"(range $tag, $all := service "web" | byTag }}{{ $tag }} {{ end)"},
     .run = by_tag,
     .marking = Marking::kElements},
    {.signature = "byPort(instances: any) -> map",
     .doc = "Groups instances by their port.",
     .example = {R"(range $port, $all := service "web" | byPort }}{{ $port }} {{ end)"},
     .run = by_port,
     .marking = Marking::kElements},
    {.signature = "byMeta(names: string, instances: []*dependency.HealthService) -> map",
     .doc = "Groups instances by the values of some meta keys. `NAME|int` is padded to five digits.",
     .example = {R"(service "web" | byMeta "version,weight|int" | len)"},
     .run = by_meta,
     .marking = Marking::kElements},
    {.signature = "checks.AggregatedStatus(checks: any) -> string",
     .doc = "The worst status among an instance's checks.",
     .example = {R"(range service "web|any" }}{{ .Checks.AggregatedStatus }} {{ end)"},
     .run = [](const Call& call) { return Value::text(status_of(call[0])); },
     .marking = Marking::kWhole},
};

}  // namespace

Rows consul_catalog_rows() { return kConsulCatalogRows; }

}  // namespace inlay::gotpl::functions
