#include "data/ansible/inventory_sources.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "data/ansible/inventory_formats.h"
#include "data/ansible/settings.h"
#include "formats/pcre.h"
#include "value/plain.h"

namespace inlay::data::ansible {
namespace {

/// A run gives the same object for a file each time, which spares the comparison of its bytes for every host.
bool is_same_text(const Value& a, const Value& b) { return &a.as_text() == &b.as_text() || a.as_text() == b.as_text(); }

bool is_left_out(std::string_view name) {
  const AnsibleCfg& cfg = ansible_cfg();
  return name == "group_vars" || name == "host_vars" || name == "vars_plugins" ||
         std::ranges::any_of(cfg.ignored_endings, [&](const std::string& ending) { return name.ends_with(ending); }) ||
         std::ranges::any_of(cfg.ignored_patterns,
                             [&](const std::string& pattern) { return formats::Pcre(pattern).find(name).has_value(); });
}

/// An inventory may have an execute bit by accident, as on a shared drive, so that alone makes no script.
bool starts_like_a_program(std::string_view bytes) {
  return bytes.starts_with("#!/") || bytes.starts_with("#! /") || bytes.starts_with("\177ELF");
}

void refuse_templates_in(const vars::Datum& datum, const std::string& script) {
  for (const vars::Datum& part : datum.parts()) refuse_templates_in(part, script);
  if (datum.kind != vars::Datum::Kind::kTemplate) return;
  throw Error(
      {.summary = "an inventory script printed a template, and inlay runs nothing that it fetched",
       .detail = fmt::format("{}, on line {} of its output", script, datum.where().file->position(datum.begin).line),
       .hint = "if you trust that text, save the script's output to a .json file, and name that file"});
}

}  // namespace

InventoryReading InventorySources::read(std::span<const Layer> layers, const Host& joining, Reader& reader) {
  render::Renderer renderer(runtime_, {}, reader);
  InventoryReading reading;
  std::vector<SourceText> texts;
  for (const Layer& layer : layers) {
    // A file that appears later must be noticed, so its folder is listed whether or not it exists.
    const Folder folder(is_folder(layer.path) ? layer.path : folder_of(layer.path), reader);
    const std::string& written = layer.name.empty() ? layer.path : layer.name;
    if (::access(layer.path.c_str(), F_OK) != 0 && written.find(',') != std::string::npos) {
      texts.push_back({SourceText::Kind::kHostList, written, Value::text(written)});
      reading.sources.push_back(written);
      continue;
    }
    if (folder.path() == layer.path) {
      gather_folder(folder, renderer, texts);
    } else {
      gather_file(layer.path, layer.where, renderer, texts);
    }
    reading.folders.push_back(folder.path());
    reading.sources.push_back(absolute_path(layer.path));
  }
  for (const SourceText& each : texts) {
    if (!each.text.is_known() && !reading.unresolved.is_pending()) reading.unresolved = each.text;
  }
  if (!reading.unresolved.is_null()) return reading;

  const std::string joined = joining.groups.empty() ? "" : joining.name + "\n" + join(joining.groups, "\n");
  Parsed& known = parsed_[join(reading.sources, "\n") + '\0' + joined];
  const auto is_same = [](const SourceText& a, const SourceText& b) {
    return a.path == b.path && a.host == b.host && is_same_text(a.text, b.text);
  };
  if (known.inventory && std::ranges::equal(texts, known.texts, is_same)) {
    known.texts = std::move(texts);
  } else {
    known = parse(std::move(texts), joining);
  }
  reading.inventory = known.inventory;
  reading.is_resolved_by_ansible = known.is_resolved_by_ansible;
  return reading;
}

void InventorySources::gather_folder(const Folder& folder, render::Renderer& renderer, std::vector<SourceText>& texts) {
  const size_t before = texts.size();
  for (const std::string& file : folder.files(&is_left_out)) gather_file(folder.path_of(file), {}, renderer, texts);
  if (texts.size() > before) return;
  throw Error({.summary = "a folder holds no inventory",
               .detail = folder.path(),
               .hint = "name the file that lists the hosts; for group_vars alone, name their folder with -data"});
}

void InventorySources::gather_file(const std::string& path, const Range& where, render::Renderer& renderer,
                                   std::vector<SourceText>& texts) {
  if (::access(path.c_str(), F_OK) != 0) {
    throw Error(
        {.summary = "the inventory does not exist",
         .where = where,
         .detail = path,
         .hint = "check -inventory, or inventory in ansible.cfg; a list of one host ends in a comma, as in web1,"});
  }
  const Value bytes = renderer.reader().file(path);
  if (bytes.is_text() && starts_like_a_program(bytes.as_text())) return gather_script(path, where, renderer, texts);
  Value& plain = plain_files_[path];
  const bool is_known_plain = plain.is_text() && bytes.is_text() && is_same_text(plain, bytes);
  const Value text = is_known_plain ? bytes : locating(where, [&] { return renderer.load(path); });
  if (text.is_text() && !text.has_secret()) plain = text;
  texts.push_back({SourceText::Kind::kFile, path, text});
}

void InventorySources::gather_script(const std::string& path, const Range& where, render::Renderer& renderer,
                                     std::vector<SourceText>& texts) {
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), absolute_path(path));
    try {
      return renderer.call("command", list_of_texts(words), where);
    } catch (Error& error) {
      error.note("the inventory " + path + " is a script");
      throw;
    }
  };
  const SourceText listing{SourceText::Kind::kListing, path, run({"--list"})};
  texts.push_back(listing);
  if (!listing.text.is_known()) return;
  for (const std::string& host : hosts_lacking_variables(script_answer(listing)))
    texts.push_back({SourceText::Kind::kOfHost, path, run({"--host", host}), host});
}

vars::Data InventorySources::script_answer(const SourceText& answer) {
  const SourcePtr source = runtime_.source(answer.path, answer.text, Secrecy::kSecret);
  return runtime_.data(source, "inventory script", [&] {
    if (answer.kind == SourceText::Kind::kOfHost && trim(source->text()).empty()) return vars::Data();
    vars::Data data = vars::read_json(source, vars::Dialect::kAnsible);
    refuse_templates_in(data.datum(), answer.path);
    return data;
  });
}

InventorySources::Parsed InventorySources::parse(std::vector<SourceText> texts, const Host& joining) {
  using Names = AnsibleInventory::GroupNames;
  const auto inventory = std::make_shared<AnsibleInventory>(
      ansible_cfg().replaces_signs_in_group_names ? Names::kMadeValid : Names::kAsWritten);
  size_t resolved = 0;
  for (const SourceText& each : texts) {
    const auto source = [&] {
      return make_source(each.path, each.text.as_text(), each.text.has_secret() ? Secrecy::kSecret : Secrecy::kPublic);
    };
    switch (each.kind) {
      case SourceText::Kind::kFile:
        resolved += read_inventory_file(*inventory, source()) == Resolution::kByAnsible ? 1 : 0;
        break;
      case SourceText::Kind::kHostList: read_host_list(*inventory, source()); break;
      case SourceText::Kind::kListing: read_listing(*inventory, script_answer(each)); break;
      case SourceText::Kind::kOfHost:
        inventory->add_host_variables(*inventory->find_host(each.host), script_answer(each));
        break;
    }
  }
  for (const Host& block : blocks_) inventory->add_host(block);
  for (const std::string& group : joining.groups) inventory->add_group(group, {});
  if (!joining.groups.empty() && inventory->find_host(joining.name))
    inventory->add_host({.name = joining.name, .groups = joining.groups});
  inventory->finish();
  std::ranges::for_each(inventory->warnings(), warn_);
  const bool is_resolved = resolved == texts.size();
  return {std::move(texts), inventory, is_resolved};
}

}  // namespace inlay::data::ansible
