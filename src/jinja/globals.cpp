#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/file.h"
#include "base/strings.h"
#include "jinja/dates.h"
#include "jinja/interpreter.h"

/// The names that a template has without being given them.
namespace inlay::jinja {
namespace {

/// The other dialect's functions can be called, but their names are free for variables.
bool is_global_in(Dialect dialect, std::string_view function) {
  const bool of_ansible =
      function == "lookup" || function == "query" || function == "q" || function == "now" || function == "undef";
  return dialect == Dialect::kSalt ? !of_ansible : function != "raise" && function != "odict";
}

/// Gives the path of `file` from `folder`, if it lies there.
std::optional<std::string> path_inside(const std::string& folder, const std::string& file) {
  const std::string prefix = std::string(trim_end(absolute_path(folder), "/")) + "/";
  const std::string path = absolute_path(file);
  return path.starts_with(prefix) ? std::optional(path.substr(prefix.size())) : std::nullopt;
}

/// Standard input counts as the user's own file, written now.
struct stat status_of(const SourcePtr& file) {
  struct stat status{};
  if (file && ::stat(file->name().c_str(), &status) == 0) return status;
  status.st_uid = ::geteuid();
  status.st_mtime = std::time(nullptr);
  return status;
}

Object owner_of(const SourcePtr& file) {
  const uid_t id = status_of(file).st_uid;
  std::array<char, 16384> room{};
  passwd entry{};
  passwd* found = nullptr;
  ::getpwuid_r(id, &entry, room.data(), room.size(), &found);
  return found != nullptr ? Object::text(std::string_view(found->pw_name)) : Object::integer(id);
}

Object change_time_of(const SourcePtr& file) {
  const timespec time = status_of(file).st_mtim;
  Moment moment = local_moment(static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9);
  moment.offset_minutes.reset();
  return make_special<Date>(moment);
}

std::string with_local_time(const std::string& pattern, std::time_t time) {
  std::tm local{};
  ::localtime_r(&time, &local);
  std::string text(pattern.size() * 16 + 64, '\0');
  text.resize(std::strftime(text.data(), text.size(), pattern.c_str(), &local));
  return text;
}

class UnknownGrains final : public DictSource {
 public:
  std::optional<Slot> find(std::string_view key) override {
    throw Error({.summary = "a template asks for a grain, and no grains are given",
                 .detail = std::string(key),
                 .hint = "give them with -grains FILE, as salt-call --out=json grains.items writes them",
                 .cause = Cause::kMistake});
  }
  Table entries() override { return {}; }
};

class PillarWithGap final : public DictSource {
 public:
  PillarWithGap(const PillarGap& gap, Interpreter& interpreter) : gap_(gap), interpreter_(interpreter) {}

  std::optional<Slot> find(std::string_view key) override {
    const std::optional<Data> value = gap_.settled.find(key);
    if (!value) throw Error(gap_.refusal);
    return to_object(value->datum(), &interpreter_);
  }
  Table entries() override { throw Error(gap_.refusal); }

 private:
  const PillarGap& gap_;
  Interpreter& interpreter_;
};

}  // namespace

Object ansible_version() {
  Table version;
  for (const std::string_view name : {"string", "full"}) version.set(name, Object::view("2.20.3"));
  version.set("major", Object::integer(2));
  version.set("minor", Object::integer(20));
  version.set("revision", Object::integer(3));
  return Object::dict(std::move(version));
}

void refuse_missing_grains(const Object& grains) { grains.as_dict().source = new UnknownGrains; }

Object Interpreter::pillar_with_gap() {
  return Object::dict_from(new PillarWithGap(*surroundings().pillar_gap, *this));
}

const Surroundings& Interpreter::surroundings() const {
  static const Surroundings none;
  return environment_.surroundings != nullptr ? *environment_.surroundings : none;
}

Syntax Interpreter::usual_syntax() const {
  Syntax syntax = default_syntax(dialect());
  if (dialect() == Dialect::kSalt || surroundings().settings == nullptr) return syntax;
  syntax.has_do = surroundings().settings().has_do;
  syntax.has_loop_controls = surroundings().settings().has_loop_controls;
  return syntax;
}

std::optional<Slot> Interpreter::find_global(std::string_view name) {
  const Builtin* function = find_builtin(Role::kFunction, dialect(), name);
  if (function != nullptr && is_global_in(dialect(), name)) return make_special<BuiltinFunction>(*function);
  if (surroundings().pillar_gap && name == "pillar") return pillar_with_gap();
  if (dialect() == Dialect::kSalt) return find_salt_name(name);
  if (name == "omit") return Object::omit();
  if (name == "ansible_version") return ansible_version();
  // Ansible runs the values under `hostvars` outside any play and any template.
  if (scope_->host) return std::nullopt;
  if (name == "vars") return Object::dict(all_variables());
  if (name == "ansible_managed") return managed_text();
  if (std::optional<Slot> found = find_template_name(name)) return found;
  return find_inventory_name(name);
}

std::optional<Slot> Interpreter::find_template_name(std::string_view name) {
  if (name == "template_run_date") return run(*find_builtin(Role::kFunction, dialect(), "now"), {}, Place(place_));
  if (name == "template_host") return Object::text(machine_name());
  if (name == "template_uid") return owner_of(file_);
  if (name == "template_mtime") return change_time_of(file_);
  if (!file_) return std::nullopt;
  if (name == "template_fullpath") return Object::text(absolute_path(file_->name()));
  if (name != "template_path") return std::nullopt;
  // Ansible gives the `src` of the task, which by custom starts below `templates`.
  for (const std::string& folder : environment_.folders) {
    if (auto path = path_inside(path_from(folder, "templates"), file_->name())) return Object::text(*std::move(path));
  }
  return Object::text(file_->name());
}

// Ansible fills in the fields, then the time at which the template last changed, and runs the result as a template.
Object Interpreter::managed_text() {
  static const TemplateSettings usual;
  const std::string& pattern = (surroundings().settings != nullptr ? surroundings().settings() : usual).managed;
  if (pattern.find_first_of("{}%") == std::string::npos) return Object::view(pattern);
  Table fields;
  fields.set("host", Object::view("{{ template_host }}"));
  fields.set("uid", Object::view("{{ template_uid }}"));
  fields.set("file", Object::view("{{ template_path }}"));
  const std::string text = with_local_time(brace_format(pattern, {}, fields), status_of(file_).st_mtime);
  const Data& value = evaluated_.emplace_back(vars::with_templates(Data::of(Value::text(text))));
  return to_object(value.datum(), this, "ansible_managed");
}

// The `tpl` names describe the file whose code is running. The `sls` names describe the state: the rendered file if it
// is one, and else the formula that holds it.
std::optional<Slot> Interpreter::find_salt_name(std::string_view name) const {
  if (name == "salt") return salt_modules();
  const bool is_of_code = name.starts_with("tpl") && place_.source != nullptr;
  const SourcePtr file = is_of_code ? place_.source->origin.file : name.starts_with("sls") ? file_ : nullptr;
  std::optional<std::string> path;
  for (const std::string& root : surroundings().file_roots) {
    if (file && !path) path = path_inside(root, file->name());
  }
  if (!path) return std::nullopt;
  if (!is_of_code && !path->ends_with(".sls")) path = path->substr(0, path->find('/')) + "/init.sls";
  const std::string folder = folder_of(*path);
  const std::string state = last_name(*path) == "init.sls" ? folder : path->substr(0, path->rfind('.'));
  const std::pair<std::string_view, std::string> names[] = {{"tplfile", *path},
                                                            {"tplpath", absolute_path(file->name())},
                                                            {"tpldir", folder.empty() ? "." : folder},
                                                            {"tpldot", replace_all(folder, "/", ".")},
                                                            {"sls", replace_all(state, "/", ".")},
                                                            {"slspath", folder},
                                                            {"sls_path", replace_all(folder, "/", "_")},
                                                            {"slsdotpath", replace_all(folder, "/", ".")},
                                                            {"slscolonpath", replace_all(folder, "/", ":")}};
  const auto* found = std::ranges::find_if(names, [&](const auto& each) { return each.first == name; });
  return found != std::end(names) ? std::optional<Slot>(Object::text(found->second)) : std::nullopt;
}

}  // namespace inlay::jinja
