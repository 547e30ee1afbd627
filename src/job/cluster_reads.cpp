#include "job/cluster_reads.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/numbers.h"
#include "base/strings.h"
#include "formats/json.h"
#include "job/go_template.h"
#include "job/items.h"
#include "job/tree.h"
#include "sources/exchange.h"
#include "typing/convert.h"

namespace inlay::job {
namespace {

[[noreturn]] void refuse(const Hole& hole, std::string why) {
  throw Error({.summary = "the cluster cannot read this for the task",
               .where = hole.where,
               .detail = std::move(why),
               .hint = "write a template block for it, or read it at submission: -secrets variables, no watch"});
}

std::string param(const Hole& hole, const std::string& name) { return sources::parameter(hole.reference, name); }

std::string suffixed(std::string text, std::string_view separator, const std::string& suffix) {
  return suffix.empty() ? std::move(text) : text.append(separator).append(suffix);
}

/// A template's functions take options after certain characters, and have no escape for them.
std::string plain(const Hole& hole, const std::string& name, std::string_view special) {
  const size_t found = name.find_first_of(special);
  if (found != std::string::npos)
    refuse(hole, fmt::format("a Nomad template cannot name what has {} in it", name[found]));
  if (trim(name) != name) refuse(hole, "a Nomad template cannot name what starts or ends with a space");
  return name;
}

std::string fail(std::string_view message) { return "sprig_fail " + go::quote(message); }

std::string scalar_param(const Hole& hole, const Value& value) {
  if (!is_scalar(value))
    refuse(hole, "a Nomad template passes only strings, numbers, bools and lists of them to Vault");
  return typing::convert(value, Type::string()).as_text();
}

std::string vault_call(const Hole& hole) {
  if (!hole.reference.connection.empty())
    refuse(hole, "a Nomad template reads its task's Vault, with the task's token");
  const std::string path = plain(hole, hole.reference.path, "?#%");
  if (hole.reference.effect == Effect::kRead) {
    return "secret " + go::quote(suffixed(path, "?version=", param(hole, "version")));
  }
  std::string call = "secret " + go::quote(path);
  for (const auto& [name, json] : hole.reference.params) {
    const Value value = formats::parse_json(json);
    std::vector<std::string> parts;
    for (const Value& part : value.is_seq() ? value.items() : std::span(&value, 1)) {
      parts.push_back(scalar_param(hole, part));
    }
    call += " " + go::quote(plain(hole, name, "=") + "=" + join(parts, ","));
  }
  return call;
}

Actions read_vault(const std::string& variable, const Hole& hole) {
  std::string keys;
  for (const std::string& key : hole.path) {
    // Only an issued answer is known to hold lists, such as a certificate's chain.
    const auto index =
        !keys.empty() && hole.reference.effect == Effect::kIssue ? number_from<size_t>(key) : std::nullopt;
    keys += " " + (index ? std::to_string(*index) : go::quote(key));
  }
  Actions actions = {"with " + vault_call(hole), "$v := .Data"};
  if (hole.reference.effect == Effect::kRead) {
    // The submitter cannot ask which KV version a mount has, so the answer has to tell.
    actions.insert(actions.end(), {R"(if and (eq .LeaseDuration 0) (sprig_kindIs "map" (index $v "metadata")))",
                                   "$v = $v.data", "end"});
  }
  actions.insert(
      actions.end(),
      {"$v = index $v" + keys, R"(if eq (sprig_kindOf $v) "string" "bool")", variable + " = print $v", "else",
       fail(fmt::format("{} has no string, number or bool named {}", hole.reference.path, join(hole.path, "."))), "end",
       "end"});
  return actions;
}

std::string in_datacenter(const Hole& hole, std::string name) {
  return go::quote(suffixed(std::move(name), "@", param(hole, "datacenter")));
}

Actions read_service(const std::string& variable, const Hole& hole) {
  static const std::map<std::string, std::string> fields = {
      {"address", "Address"}, {"port", "Port"}, {"id", "ID"}, {"name", "Name"}, {"node", "Node"}};
  const std::optional<size_t> index = number_from<size_t>(hole.path.front());
  if (!index || hole.path.size() != 2 || !fields.contains(hole.path[1])) {
    refuse(hole, "take the address, port, id, name or node of one instance, as in [0].address");
  }
  if (!param(hole, "namespace").empty()) refuse(hole, "a Nomad template finds services in its job's namespace only");
  std::string name = plain(hole, hole.reference.path, "@?|~. ");
  if (const std::string tag = param(hole, "tag"); !tag.empty()) name = plain(hole, tag, "@?|~ ") + "." + name;
  const char* function = hole.reference.source == "consul_service" ? "service" : "nomadService";
  const size_t least = std::max(*index + 1, number_from<size_t>(param(hole, "min")).value_or(0));
  // Asking for a variable that does not exist holds the template back, so that too few instances never become data.
  return {fmt::format("$all := {} {}", function, in_datacenter(hole, name)),
          fmt::format("if ge (len $all) {}", least),
          fmt::format("{} = print (index $all {}).{}", variable, *index, fields.at(hole.path[1])),
          "else",
          R"($_ := nomadVar "inlay/waits-for-service-instances")",
          "end"};
}

/// `decoder` is a function's name and a space, or empty.
Actions read_item(const std::string& variable, std::string_view path, std::string_view item, std::string_view decoder) {
  const std::string entry = fmt::format("index . {}", go::quote(item));
  return {"with nomadVar " + go::quote(path),
          "$v := " + entry,
          "if not $v.Key",
          fail(fmt::format("the Nomad Variable lacks the item {}", item)),
          "end",
          fmt::format("{} = {}$v.Value", variable, decoder),
          "end"};
}

}  // namespace

Actions read_stored_item(const std::string& variable, std::string_view path, std::string_view item,
                         std::string_view relay) {
  Actions actions = read_item(variable, path, item, format_of(item) == ItemFormat::kBase64 ? "base64Decode " : "");
  if (relay.empty()) return actions;
  // After an agent's restart, Nomad leaves the reference to the secret block in the variable as it was written.
  const std::string relayed = fmt::format("(env {})", go::quote(relay));
  actions.insert(
      actions.begin(),
      {fmt::format(R"(if regexMatch "^{}[A-Za-z0-9+/=]*$" {})", kRelayedValuePrefix, relayed),
       fmt::format("{} = base64Decode (slice {} {})", variable, relayed, kRelayedValuePrefix.size()), "else"});
  actions.emplace_back("end");
  return actions;
}

Actions read_hole(const std::string& variable, const Hole& hole) {
  const std::string& source = hole.reference.source;
  const std::string& path = hole.reference.path;
  if (source == "consul_key" || source == "consul_tree") {
    if (hole.path.size() != (source == "consul_tree" ? 1 : 0)) refuse(hole, "only the string of one key can be used");
    const std::string key = path.empty() || hole.path.empty() ? path + join(hole.path, "") : path + "/" + hole.path[0];
    return {fmt::format("{} = key {}", variable, in_datacenter(hole, plain(hole, key, "@?")))};
  }
  if (hole.path.empty()) refuse(hole, "the whole answer is not a string: take one field of it");
  if (source == "vault" || source == "vault_issue") return read_vault(variable, hole);
  if (source != "nomad_var") return read_service(variable, hole);
  if (hole.path.size() > 1) refuse(hole, "an item of a Nomad Variable is a string, and has no members");
  return read_item(variable, suffixed(plain(hole, path, "@."), "@", param(hole, "namespace")), hole.path.front(), "");
}

}  // namespace inlay::job
