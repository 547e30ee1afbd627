#include "base/strings.h"
#include "gotpl/functions/reading.h"
#include "value/plain.h"

namespace inlay::gotpl::functions {
namespace {

constexpr QueryForm kVariableQuery = {R"(^\s*/*([^@]*[^@/\s])/*(?:@([\w-]+)(?:\.([\w-]+))?)?/*\s*$)",
                                      "path namespace region", "PATH[@NAMESPACE[.REGION]]"};
constexpr QueryForm kVariablesQuery = {R"(^/*([^@]*)(?:@([\w-]+|\*)(?:\.([\w-]+))?)?$)", "path namespace region",
                                       "[PREFIX][@NAMESPACE[.REGION]]"};
constexpr QueryForm kRegistrationQuery = {R"(^(?:([\w=:.-]+)\.)?([\w-]+)(?:@([\w.-]+))?$)", "tag path region",
                                          "[TAG.]NAME[@REGION]"};
constexpr QueryForm kRegionQuery = {R"(^(?:@([\w.-]+))?$)", "region", "[@REGION]"};

Value time_of(const Value& nanoseconds) {
  return time_value(nanoseconds.content().as_integer()).marked(nanoseconds.mark());
}
Value nanoseconds_text(const Value& nanoseconds) { return printed(time_of(nanoseconds)); }
Value second_field(const Value& structure) { return elements_of(structure)[1]; }

constexpr GoType kNanosecondsType{{}, GoType::Kind::kInt, "dependency.nanoTime", nullptr,
                                  {}, "nanoseconds",      nanoseconds_text};
constexpr StructField kItemFields[] = {{"Key", &kStringType}, {"Value", &kStringType}};
constexpr GoType kItemType{{},     GoType::Kind::kStruct, "dependency.NomadVarItem", nullptr, kItemFields,
                           "item", second_field};
constexpr GoType kItemsType{{}, GoType::Kind::kMap, "*dependency.NomadVarItems", &kItemType, {}, "items"};
constexpr StructField kVariableFields[] = {{"Namespace", &kStringType},
                                           {"Path", &kStringType},
                                           {"CreateIndex", &kUint64Type},
                                           {"ModifyIndex", &kUint64Type},
                                           {"CreateTime", &kNanosecondsType},
                                           {"ModifyTime", &kNanosecondsType},
                                           {"Items", &kItemsType}};
constexpr GoType kVariableType{{},      GoType::Kind::kStruct, "*dependency.NomadVariable",
                               nullptr, kVariableFields,       "variable"};
constexpr GoType kMetadataType{
    {}, GoType::Kind::kStruct, "*dependency.NomadVarMeta", nullptr, std::span(kVariableFields).first(6),
    "", second_field};
constexpr GoType kMetadataListType{{}, GoType::Kind::kSlice, "[]*dependency.NomadVarMeta", &kMetadataType};
constexpr StructField kTupleFields[] = {{"K", &kStringType}, {"V", &kStringType}};
constexpr GoType kTupleType{{}, GoType::Kind::kStruct, "struct { K string; V string }", nullptr, kTupleFields};
constexpr GoType kTuplesType{{}, GoType::Kind::kSlice, "[]struct { K string; V string }", &kTupleType};

constexpr StructField kRegistrationFields[] = {{"ID", &kStringType},
                                               {"Name", &kStringType, "ServiceName"},
                                               {"Node", &kStringType, "NodeID"},
                                               {"Address", &kStringType},
                                               {"Port", &kIntType},
                                               {"Datacenter", &kStringType},
                                               {"Tags", &kTagsType},
                                               {"JobID", &kStringType},
                                               {"AllocID", &kStringType}};
constexpr GoType kRegistrationType{{}, GoType::Kind::kStruct, "*dependency.NomadService", nullptr, kRegistrationFields};
constexpr GoType kRegistrationsType{{}, GoType::Kind::kSlice, "[]*dependency.NomadService", &kRegistrationType};
constexpr StructField kServiceNameFields[] = {{"Name", &kStringType, "ServiceName"}, {"Tags", &kTagsType}};
constexpr GoType kServiceNameType{
    {}, GoType::Kind::kStruct, "*dependency.NomadServicesSnippet", nullptr, kServiceNameFields};
constexpr GoType kServiceNamesType{{}, GoType::Kind::kSlice, "[]*dependency.NomadServicesSnippet", &kServiceNameType};

Reference variable_reference(const Call& call) { return parse_query("nomad_var", call.text(0), kVariableQuery); }

/// The items and each item keep the variable's metadata aside.
Value items_of(const Value& variable, Mark mark) {
  const Value metadata = decoded_as(variable, &kMetadataType);
  std::vector<Entry> items;
  for (const auto& [name, value] : entries_or_none(variable["Items"])) {
    items.push_back({name, with_own_type(kItemType, Value::seq({Value::text(name), value.marked(mark)}),
                                         OwnType::Role::kOther, metadata)});
  }
  return with_own_type(kItemsType, Value::map(std::move(items)), OwnType::Role::kOther, metadata);
}

Value nomad_variable(const Call& call) {
  if (call.text(0).empty()) return typed(kItemsType, {});
  const Reference reference = variable_reference(call);
  const Value answer = call.read(reference);
  if (answer.is_unknown()) return answer.marked(call.origin(Secrecy::kSecret));
  return read_as(call, reference,
                 [&](const Value& variable) { return items_of(variable, call.origin(Secrecy::kSecret)); });
}

Value variable_exists(const Call& call) {
  const std::optional<Value> found =
      call.text(0).empty() ? std::nullopt : read_if_present(call, variable_reference(call));
  return found && !found->is_known() ? decided_by({}, *found) : Value::boolean(found.has_value());
}

template <bool kIsSafe>
Value list_variables(const Call& call) {
  const Reference reference = parse_query("nomad_var_list", joined_arguments(call), kVariablesQuery);
  const Value listed = read_as(call, reference, [](const Value& all) {
    return decoded_as(all.is_null() ? Value::seq({}) : all, &kMetadataListType);
  });
  return kIsSafe ? unless_none(listed, reference) : listed;
}

Value with_sorted_tags(const GoType& list, std::span<const Value> entries) {
  std::vector<Value> items;
  for (const Value& entry : entries)
    items.push_back(decoded_as(entry, list.element, {{"Tags", sorted_texts(entry["Tags"])}}));
  return sorted_by(list, std::move(items), "Name", "Name");
}

Value nomad_service(const Call& call) {
  const Value& query = call[call.size() - 1];
  if (!query.is_text()) refuse_type("a string", query);
  Reference reference = parse_query("nomad_service", query.as_text(), kRegistrationQuery);
  if (call.size() > 1) {
    if (call.size() < 3 || !call[0].is_integer()) refuse_type("a count and a key before the query", call[0]);
    reference.params["choose"] = fmt::format("{}|{}", call.integer(0), call.text(1));
  }
  return read_as(call, reference,
                 [](const Value& entries) { return with_sorted_tags(kRegistrationsType, entries.items()); });
}

Value nomad_services(const Call& call) {
  return read_as(call, parse_query("nomad_services", joined_arguments(call), kRegionQuery),
                 [](const Value& entries) { return with_sorted_tags(kServiceNamesType, items_or_none(entries)); });
}

Value each_item(const GoType& type, const Call& call, FunctionRef<Value(std::span<const Value> key_and_value)> take) {
  std::vector<Value> taken;
  for (const Entry* item : members_of(call[0])) taken.push_back(take(elements_of(item->value)));
  return typed(type, Value::seq(std::move(taken)));
}

Value item_tuples(const Call& call) {
  return each_item(kTuplesType, call, [](std::span<const Value> both) {
    return typed(kTupleType, Value::seq({both.begin(), both.end()}));
  });
}

Value items_map(const Call& call) {
  std::vector<Entry> entries;
  for (const Entry* item : members_of(call[0])) entries.push_back({item->key, second_field(item->value)});
  return dict(std::move(entries));
}

Value metadata_of(const Call& call) {
  refuse_missing(call[0]);
  return own_type(call[0]) != nullptr ? own_type(call[0])->aside : typed(kMetadataType, {});
}

Value parent_of(const Call& call) {
  const Value metadata = metadata_of(call);
  std::vector<Value> fields(elements_of(metadata).begin(), elements_of(metadata).end());
  fields.push_back(call[0]);
  return typed(kVariableType, metadata.content().is_null() ? Value() : Value::seq(std::move(fields)));
}

Value metadata_of_parent(const Call& call) {
  const std::span<const Value> fields = elements_of(call[0]);
  return typed(kMetadataType, fields.empty() ? Value() : Value::seq({fields.begin(), fields.end() - 1}));
}

constexpr Function kNomadRows[] = {
    {.signature = "nomadVar(query: string) -> Items",
     .doc = "The items of a variable, which must exist. An item prints as its value, and is no string: use `.Value`.",
     .example = {R"(with nomadVar "nomad/jobs/web" }}{{ .password }}{{ end)"},
     .run = nomad_variable,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "nomadVarExists(query: string) -> bool",
     .doc = "Whether the variable exists.",
     .example = {R"(nomadVarExists "shared/smtp")"},
     .run = variable_exists,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "nomadVarList(query?: string) -> []Metadata",
     .doc = "The variables under a prefix that the token may list. Each has `Path` and `Namespace`, and prints as its "
            "path.",
     .example = {R"(range nomadVarList "shared" }}{{ .Path }} {{ end)"},
     .run = list_variables<false>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "nomadVarListSafe(query?: string) -> []Metadata",
     .doc = "As `nomadVarList`, but it is an error if there is none.",
     .example = {R"(nomadVarListSafe "shared" | len)"},
     .run = list_variables<true>,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "nomadService(first: any, key?: string, query?: string) -> []Registration",
     .doc = "The instances of a service, whatever their checks say. With a count and a key first, Nomad chooses that "
            "many of them.",
     .example = {R"(range nomadService "redis" }}{{ .Address }}:{{ .Port }} {{ end)"},
     .run = nomad_service,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "nomadServices(query...: string) -> []Service",
     .doc = "All services of the namespace, each with `Name` and `Tags`.",
     .example = {"range nomadServices }}{{ .Name }} {{ end"},
     .run = nomad_services,
     .marking = Marking::kPublicAnswer,
     .view = AnswerView::kRaw},
    {.signature = "items.Keys(items: any) -> []string",
     .doc = "The names of a variable's items, in order.",
     .example = {R"((nomadVar "shared/smtp").Keys)"},
     .run =
         [](const Call& call) {
           return each_item(kStringsType, call, [](std::span<const Value> both) { return both.front(); });
         },
     .marking = Marking::kElements},
    {.signature = "items.Values(items: any) -> []string",
     .doc = "Their values, in that order.",
     .example = {R"((nomadVar "shared/smtp").Values)"},
     .run =
         [](const Call& call) {
           return each_item(kStringsType, call, [](std::span<const Value> both) { return both.back(); });
         },
     .marking = Marking::kElements},
    {.signature = "items.Tuples(items: any) -> []Tuple",
     .doc = "Their names and values, as `K` and `V`.",
     .example = {R"(range (nomadVar "shared/smtp").Tuples }}{{ .K }}={{ .V }} {{ end)"},
     .run = item_tuples,
     .marking = Marking::kElements},
    {.signature = "items.ItemsMap(items: any) -> dict",
     .doc = "The items as a map of strings.",
     .example = {R"((nomadVar "shared/smtp").ItemsMap | toYAML)"},
     .run = items_map,
     .marking = Marking::kElements},
    {.signature = "items.Metadata(items: any) -> Metadata",
     .doc = "The variable's `Path`, `Namespace`, `ModifyIndex`, `ModifyTime` and the like.",
     .example = {R"((nomadVar "shared/smtp").Metadata.Path)"},
     .run = metadata_of,
     .marking = Marking::kElements},
    {.signature = "items.Parent(items: any) -> Variable",
     .doc = "The same fields, and `Items`.",
     .example = {R"((nomadVar "shared/smtp").Parent.Namespace)"},
     .run = parent_of,
     .marking = Marking::kElements},
    {.signature = "variable.Metadata(variable: any) -> Metadata",
     .doc = "The metadata of what `Parent` gave.",
     .example = {R"((nomadVar "shared/smtp").Parent.Metadata)"},
     .run = metadata_of_parent,
     .marking = Marking::kElements},
    {.signature = "item.String(item: any) -> string",
     .doc = "An item's value.",
     .example = {R"((nomadVar "shared/smtp").host.String)"},
     .run = [](const Call& call) { return second_field(call[0]); },
     .marking = Marking::kElements},
    {.signature = "item.Metadata(item: any) -> Metadata",
     .doc = "The metadata of an item's variable.",
     .example = {R"((nomadVar "shared/smtp").host.Metadata.Path)"},
     .run = metadata_of,
     .marking = Marking::kElements},
    {.signature = "nanoseconds.Time(nanoseconds: any) -> time",
     .doc = "`CreateTime` or `ModifyTime` as a time.",
     .example = {R"((nomadVar "shared/smtp").Metadata.ModifyTime.Time.Unix)"},
     .run = [](const Call& call) { return time_of(call[0]); },
     .marking = Marking::kWhole},
};

}  // namespace

Rows nomad_rows() { return kNomadRows; }

}  // namespace inlay::gotpl::functions
