#include "sources/cluster_read.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "formats/go/go.h"
#include "sources/exchange.h"

namespace inlay::sources {

void refuse_cluster_read(const Placeholder& hole, std::string why) {
  throw Error({.summary = "the cluster cannot read this for the task",
               .where = hole.where,
               .detail = std::move(why),
               .hint = "write a template block for it, or read it at submission: -secrets variables, no watch"});
}

void expect_field(const Placeholder& hole) {
  if (hole.path.empty()) refuse_cluster_read(hole, "the whole answer is not a string: take one field of it");
}

std::string plain_name(const Placeholder& hole, const std::string& name, std::string_view special) {
  const size_t found = name.find_first_of(special);
  if (found != std::string::npos)
    refuse_cluster_read(hole, fmt::format("a Nomad template cannot name what has {} in it", name[found]));
  if (trim(name) != name) refuse_cluster_read(hole, "a Nomad template cannot name what starts or ends with a space");
  return name;
}

std::string quoted_with_option(const Placeholder& hole, const std::string& name, std::string_view separator,
                               const std::string& option) {
  const std::string value = parameter(hole.reference, option);
  return formats::go::quoted(value.empty() ? name : fmt::format("{}{}{}", name, separator, value));
}

std::string fail_action(std::string_view message) { return "sprig_fail " + formats::go::quoted(message); }

TemplateActions read_instance_field(const std::string& variable, const Placeholder& hole, std::string_view function) {
  expect_field(hole);
  static const std::map<std::string, std::string> fields = {
      {"address", "Address"}, {"port", "Port"}, {"id", "ID"}, {"name", "Name"}, {"node", "Node"}};
  const std::optional<size_t> index = number_from<size_t>(hole.path.front());
  if (!index || hole.path.size() != 2 || !fields.contains(hole.path[1])) {
    refuse_cluster_read(hole, "take the address, port, id, name or node of one instance, as in [0].address");
  }
  if (!parameter(hole.reference, "namespace").empty())
    refuse_cluster_read(hole, "a Nomad template finds services in its job's namespace only");
  std::string name = plain_name(hole, hole.reference.path, "@?|~. ");
  if (const std::string tag = parameter(hole.reference, "tag"); !tag.empty())
    name = plain_name(hole, tag, "@?|~ ") + "." + name;

  const size_t least = std::max(*index + 1, number_from<size_t>(parameter(hole.reference, "min")).value_or(0));
  // Asking for a variable that does not exist holds the template back, so that too few instances never become data.
  return {fmt::format("$all := {} {}", function, quoted_with_option(hole, name, "@", "datacenter")),
          fmt::format("if ge (len $all) {}", least),
          fmt::format("{} = print (index $all {}).{}", variable, *index, fields.at(hole.path[1])),
          "else",
          R"($_ := nomadVar "inlay/waits-for-service-instances")",
          "end"};
}

}  // namespace inlay::sources
