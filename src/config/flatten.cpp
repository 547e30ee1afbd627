#include "layers/flatten.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/strings.h"
#include "config/reader.h"
#include "formats/hcl1/hcl1.h"
#include "formats/json.h"
#include "hcl/print.h"
#include "layers/merge.h"

namespace inlay::config {
namespace {

Value absolute(const Value& path) {
  if (path.is_seq()) {
    std::vector<Value> paths;
    std::ranges::transform(path.items(), std::back_inserter(paths), absolute);
    return Value::seq(std::move(paths));
  }
  return path.as_text().empty() ? path : Value::text(path_from(working_folder(), path.as_text()));
}

class InlayFlattener : public Flattener {
 public:
  explicit InlayFlattener(InlayLayers& layers) : layers_(layers) {}

  /// Writes the variables, at their present values, and the locals, if an expression that was written may need them.
  std::string declarations() {
    if (!uses_names_) return "";
    const hcl::Module& module = layers_.program->module;
    std::string text;
    for (const auto& [name, value] : module.variables().entries()) {
      text += fmt::format("variable \"{}\" {{\n  default = {}\n{}}}\n\n", name, hcl::print(value, 2),
                          value.has_secret() ? "  sensitive = true\n" : "");
    }
    for (const hcl::Module::Unset& variable : module.unset_variables()) {
      text += fmt::format("variable \"{}\" {{\n{}{}}}\n\n", variable.name,
                          variable.type ? fmt::format("  type = {}\n", variable.type->describe()) : "",
                          variable.secrecy == Secrecy::kSecret ? "  sensitive = true\n" : "");
    }
    if (module.locals().empty()) return text;
    text += "locals {\n";
    std::set<std::string_view> in_block;
    for (const hcl::Attribute* local : module.locals()) {
      if (!in_block.insert(local->name).second) {
        text += "}\n\nlocals {\n";
        in_block = {local->name};
      }
      text += fmt::format("  {} = {}\n", local->name, expression("local." + local->name, local->value->where));
    }
    return text + "}\n\n";
  }

 private:
  bool wants(const Node& attribute) override { return is_explicit(attribute); }
  std::string label(const Node& block) override { return hcl::quote(block.name()); }

  std::string attribute(const Node& attribute, const std::string& indent) override {
    return fmt::format("{}{} = {}\n", indent, attribute.name(), value(attribute, indent));
  }

  std::string value(const Node& attribute, const std::string& indent) {
    const Key& key = attribute.key();
    const bool is_path = key.shape() == Shape::kPath || key.shape() == Shape::kPathList;
    const auto constant = [&](const Value& known) {
      return hcl::print(is_path ? absolute(known) : known, indent.size());
    };
    if (const Value known = value_of(attribute, View::kIntended); known.is_known()) return constant(known);
    std::vector<std::string> parts;
    for (const Step* step : steps_used(attribute, View::kIntended)) {
      std::string part = step->deferred ? expression(attribute.path(), step->deferred->where) : constant(step->value);
      if (step->deferred && step->deferred->entry)
        part = fmt::format("{{ {} = {} }}", hcl::quote(*step->deferred->entry), part);
      if (step->deferred && is_path) warn_of_moved_path(attribute.path(), step->deferred->where);
      parts.push_back(std::move(part));
    }
    if (parts.size() == 1) return parts.front();
    const std::string line = "\n" + indent + "  ";
    return fmt::format("{}({}{},\n{})", key.is_keyed() ? "merge" : "concat", line, join(parts, "," + line), indent);
  }

  std::string expression(const std::string& key, const Range& where) {
    std::string text(where.text());
    if (formats::hcl1::is_json(where.file->text())) text = from_json(key, where);
    // A heredoc's last line holds nothing else.
    if (text.starts_with("<<")) text = "(" + text + "\n)";
    uses_names_ |= text.find("var.") != std::string::npos || text.find("local.") != std::string::npos;
    if (text.find("file") != std::string::npos) warn_of_moved_path(key, where);
    return text;
  }

  /// JSON reads as HCL too, but for quotes inside `${ }`.
  std::string from_json(const std::string& key, const Range& where) {
    const Value value = formats::parse_json(where.text());
    const std::string_view text = value.is_text() ? value.as_text() : std::string_view();
    if (text.starts_with("${") && text.find('}') == text.size() - 1)
      return std::string(text.substr(2, text.size() - 3));
    if (where.text().find('\\') != std::string_view::npos) {
      warn(key, where, "this JSON template is copied as it stands", "check its escapes in the new file");
    }
    return std::string(where.text());
  }

  void warn(const std::string& key, const Range& where, Literal summary, Literal hint) {
    layers_.report(Finding::Weight::kWarning, key, {.summary = summary, .where = where, .detail = key, .hint = hint});
  }

  void warn_of_moved_path(const std::string& key, const Range& where) {
    warn(key, where, "a relative path in this expression will start at the new file's folder",
         "make the path absolute, or keep the new file beside this one");
  }

  InlayLayers& layers_;
  bool uses_names_ = false;
};

}  // namespace

std::string flatten_inlay(InlayLayers& layers) {
  InlayFlattener writer(layers);
  const std::string body = writer.body(*layers.root, "");
  return writer.declarations() + body;
}

}  // namespace inlay::config
