#include "gotpl/functions/functions.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/strings.h"
#include "gotpl/functions/support.h"
#include "value/guard.h"

namespace inlay::gotpl::functions {
namespace {

constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
    {"sprig_b64dec", "base64Decode"},
    {"sprig_b64enc", "base64Encode"},
    {"sprig_biggest", "sprig_max"},
    {"sprig_lower", "toLower"},
    {"sprig_mustAppend", "sprig_append"},
    {"sprig_mustChunk", "sprig_chunk"},
    {"sprig_mustCompact", "sprig_compact"},
    {"sprig_mustDeepCopy", "sprig_deepCopy"},
    {"sprig_mustFirst", "sprig_first"},
    {"sprig_mustFromJson", "sprig_fromJson"},
    {"sprig_mustHas", "sprig_has"},
    {"sprig_mustInitial", "sprig_initial"},
    {"sprig_mustLast", "sprig_last"},
    {"sprig_mustMerge", "sprig_merge"},
    {"sprig_mustMergeOverwrite", "sprig_mergeOverwrite"},
    {"sprig_mustPrepend", "sprig_prepend"},
    {"sprig_mustPush", "sprig_append"},
    {"sprig_mustRegexFind", "sprig_regexFind"},
    {"sprig_mustRegexFindAll", "sprig_regexFindAll"},
    {"sprig_mustRegexMatch", "regexMatch"},
    {"sprig_mustRegexReplaceAll", "sprig_regexReplaceAll"},
    {"sprig_mustRegexReplaceAllLiteral", "sprig_regexReplaceAllLiteral"},
    {"sprig_mustRegexSplit", "sprig_regexSplit"},
    {"sprig_mustRest", "sprig_rest"},
    {"sprig_mustReverse", "sprig_reverse"},
    {"sprig_mustSlice", "sprig_slice"},
    {"sprig_mustToJson", "toJSON"},
    {"sprig_mustToPrettyJson", "toJSONPretty"},
    {"sprig_mustToRawJson", "toUnescapedJSON"},
    {"sprig_mustUniq", "sprig_uniq"},
    {"sprig_mustWithout", "sprig_without"},
    {"sprig_osBase", "sprig_base"},
    {"sprig_osClean", "sprig_clean"},
    {"sprig_osDir", "sprig_dir"},
    {"sprig_osExt", "sprig_ext"},
    {"sprig_osIsAbs", "sprig_isAbs"},
    {"sprig_push", "sprig_append"},
    {"sprig_regexMatch", "regexMatch"},
    {"sprig_replace", "replaceAll"},
    {"sprig_sha256sum", "sha256Hex"},
    {"sprig_toJson", "toJSON"},
    {"sprig_toPrettyJson", "toJSONPretty"},
    {"sprig_toRawJson", "toUnescapedJSON"},
    {"sprig_trim", "trimSpace"},
    {"sprig_trimAll", "trim"},
    {"sprig_trimPrefix", "trimPrefix"},
    {"sprig_trimSuffix", "trimSuffix"},
    {"sprig_trimall", "trim"},
    {"sprig_tuple", "sprig_list"},
    {"sprig_upper", "toUpper"}};

constexpr LeftOut kLeftOut[] = {
    {"exportedServices importedServices partitions peerings",
     "They need a Consul with partitions or peers, which inlay is not tested against."},
    {"sockaddr", "It is a language of its own. Pass the address in through env or a data layer."},
    {"spew_dump spew_printf spew_sdump spew_sprintf", "They print Go's memory, secrets included. Use toJSON."},
    {"sprig_genCA sprig_genCAWithKey sprig_genPrivateKey sprig_genSelfSignedCert sprig_genSelfSignedCertWithKey "
     "sprig_genSignedCert sprig_genSignedCertWithKey sprig_buildCustomCert sprig_derivePassword sprig_encryptAES "
     "sprig_decryptAES sprig_randInt sprig_shuffle",
     "They make keys or random values, which would change at each render. Let Vault make those."},
    {"sprig_ago sprig_toDate sprig_mustToDate sprig_mustDateModify sprig_must_date_modify sprig_unixEpoch "
     "sprig_durationRound",
     "They work on Go's dates, which Sprig cannot print in consul-template. Use timestamp."},
    {"sprig_abbrev sprig_abbrevboth sprig_camelcase sprig_kebabcase sprig_snakecase sprig_wrap sprig_wrapWith "
     "sprig_semver sprig_semverCompare sprig_urlJoin sprig_urlParse",
     "Each follows the unwritten rules of another Go library. Use regexReplaceAll or sprig_trunc."},
};

bool has_type(std::string_view wanted, const GoType& type) {
  if (wanted == "list") return type.kind == GoType::Kind::kSlice;
  if (wanted == "[]string") return type.kind == GoType::Kind::kSlice && type.element == &kStringType;
  if (wanted == "[]any") return type.name == kListType.name;
  return type.name == (wanted == "dict" ? kDictType.name : wanted);
}

/// Go converts no argument. Only nil passes for an empty map or list.
Value accept_argument(std::string_view wanted, const Value& argument) {
  if (wanted == "any") return argument;
  if (wanted == "dict" && is_nil(argument)) return dict({}).marked(argument.mark());
  refuse_missing(argument);
  if (wanted.starts_with("[]") && argument.is_null()) return Value::seq({});
  if (!has_type(wanted, type_of(argument))) refuse_type(wanted == "dict" ? kDictType.name : wanted, argument);
  return argument;
}

std::vector<call::Group> groups() {
  std::vector<call::Group> all = {{"Go's own", language_rows()},
                                  {"Consul's keys", consul_key_rows()},
                                  {"Consul's catalog", consul_catalog_rows()},
                                  {"Vault", vault_rows()},
                                  {"Nomad", nomad_rows()},
                                  {"Clouds and systemd, in inlay alone", own_source_rows()},
                                  {"Times", time_rows()},
                                  {"The host", host_rows()},
                                  {"Strings", text_rows()},
                                  {"Numbers", number_rows()},
                                  {"Encodings", encoding_rows()},
                                  {"Lists", list_rows()},
                                  {"Maps", map_rows()}};
  static std::deque<std::string> signatures;
  static std::vector<Function> copies;
  const call::Library named(all);
  for (const auto& [other, name] : kOtherNames) {
    Function& copy = copies.emplace_back(*named.find(name));
    copy.signature = signatures.emplace_back(fmt::format("{}{}", other, copy.signature.substr(name.size())));
  }
  all.push_back({"", copies});
  return all;
}

Diagnostic lack_of(std::string_view name, const Range& where) {
  for (const LeftOut& group : kLeftOut) {
    if (std::ranges::count(split(group.names, " "), name) == 0) continue;
    return {.summary = "inlay does not have this function of consul-template",
            .where = where,
            .detail = std::string(group.reason),
            .hint = "'inlay functions -go' lists those that it has",
            .cause = Cause::kMistake};
  }
  const std::string in_sprig = fmt::format("sprig_{}", name);
  return {.summary = "unknown function",
          .where = where,
          .detail = fmt::format("no function is named {}", name),
          .suggestion = library().find(in_sprig) != nullptr ? in_sprig : library().suggest(name),
          .hint = "'inlay functions -go' lists those of Go templates",
          .cause = Cause::kMistake};
}

}  // namespace

const call::Library& library() {
  static const call::Library all(groups(), {accept_argument});
  return all;
}

std::span<const LeftOut> left_out() { return kLeftOut; }
std::span<const std::pair<std::string_view, std::string_view>> other_names() { return kOtherNames; }

void check_functions(const TemplateFile& file) {
  constexpr size_t kMostNamed = 20;
  std::map<uint32_t, Range> lacking;
  for (const auto& [name, where] : file.functions) {
    if (library().find(name) == nullptr) lacking.emplace(where.begin, where);
  }
  if (lacking.empty()) return;
  std::vector<Diagnostic> failures;
  for (const auto& [offset, where] : lacking) {
    if (failures.size() < kMostNamed) failures.push_back(lack_of(where.text(), where));
  }
  Error error = Error::all(std::move(failures));
  withhold(error, mark_of(file.source), Range::of(file.source, 0, 0));
  throw Error(error);
}

bool reads_a_server(std::string_view name) {
  const Function* function = library().find(name);
  return function != nullptr && function->marking == Marking::kPublicAnswer;
}

}  // namespace inlay::gotpl::functions
