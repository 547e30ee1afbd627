#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/strings.h"
#include "jinja/interpreter.h"

namespace inlay::jinja {
namespace {

bool is_file(const std::string& path) {
  struct stat status{};
  return path.find('\0') == std::string::npos && stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

TemplateFrame& page_of(Frame& scope) {
  Frame* outer = &scope;
  while (dynamic_cast<TemplateFrame*>(outer) == nullptr) outer = outer->parent.get();
  return static_cast<TemplateFrame&>(*outer);
}

/// A block as a function: `self.name` and `super`.
class BlockReference final : public Special {
 public:
  BlockReference(TemplateFrame& page, std::string_view name, size_t level, Frame& scope)
      : page_(&page), name_(name), level_(level), scope_(&scope) {}

  std::string_view type_name() const override { return "BlockReference"; }
  std::optional<Slot> attribute(std::string_view name) override {
    if (name != "super") return std::nullopt;
    return make_special<BlockReference>(*page_, name_, level_ + 1, *scope_);
  }
  bool callable() const override { return true; }
  Slot call(Interpreter& interpreter, CallArguments& /*arguments*/, const Place& /*place*/) override {
    return interpreter.call_block(*page_, name_, level_, *scope_);
  }
  void clear() override {
    page_ = {};
    scope_ = {};
  }

 private:
  Ref<TemplateFrame> page_;
  std::string_view name_;
  size_t level_;
  Ref<Frame> scope_;
};

class Blocks final : public Special {
 public:
  explicit Blocks(TemplateFrame& page) : page_(&page) {}

  std::string_view type_name() const override { return "TemplateReference"; }
  std::optional<Slot> attribute(std::string_view name) override {
    const auto block = page_->blocks.find(name);
    if (block == page_->blocks.end()) return std::nullopt;
    return make_special<BlockReference>(*page_, block->first, 0, *page_);
  }
  void clear() override { page_ = {}; }

 private:
  Ref<TemplateFrame> page_;
};

/// An imported template: its macros and variables, and what it printed.
class ImportedTemplate final : public NamedAttributes {
 public:
  ImportedTemplate(Table names, Object body) : NamedAttributes(std::move(names)), body_(std::move(body)) {}

  std::string_view type_name() const override { return "TemplateModule"; }
  std::string text() const override { return str(look(body_)); }

 private:
  Object body_;
};

SourcePtr source_of(const std::string& path, const Object& text) {
  return make_source(path, std::string(text.as_text()), text.mark().secret() ? Secrecy::kSecret : Secrecy::kPublic);
}

/// Ansible pads a text until it ends in as many line ends as its template. Salt adds one if the template has one.
Object with_final_newlines(const Object& result, const Template& source) {
  if (!result.is_text() || source.final_newlines == 0) return result;
  std::string missing = source.syntax.newline;
  if (source.dialect == Dialect::kAnsible) {
    const size_t present = result.as_text().size() - trim_end(result.as_text(), "\n").size();
    missing.assign(source.final_newlines - std::min(present, source.final_newlines), '\n');
  }
  if (missing.empty()) return result;
  Concatenation padded;
  padded.append(result);
  padded.append(missing, source.mark);
  return std::move(padded).finish();
}

}  // namespace

Object blocks_of(TemplateFrame& page) { return make_special<Blocks>(page); }

std::vector<std::string> Interpreter::search_folders(std::string_view subfolder) const {
  if (dialect() == Dialect::kSalt && !surroundings().file_roots.empty()) return surroundings().file_roots;
  std::vector<std::string> roots = environment_.folders;
  roots.push_back(file_ ? folder_of(file_->name()) : environment_.context.folder);
  std::vector<std::string> folders;
  const auto add = [&](const std::string& folder) {
    if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(folder);
  };
  for (const std::string& root : roots) {
    if (dialect() == Dialect::kAnsible) add(path_from(root, subfolder));
    add(root);
  }
  return folders;
}

std::optional<std::string> Interpreter::find_file(std::string_view name, std::string_view subfolder) const {
  if (dialect() == Dialect::kSalt) skip_prefix(name, "salt://");
  for (const std::string& folder : search_folders(subfolder)) {
    if (std::string path = path_from(folder, name); is_file(path)) return path;
  }
  return std::nullopt;
}

void Interpreter::throw_file_not_found(std::string_view name, std::string_view subfolder) const {
  std::vector<std::string> folders = search_folders(subfolder);
  std::ranges::replace(folders, std::string(), std::string("."));
  Diagnostic diagnostic{.summary = "no such file",
                        .detail = std::string(name),
                        .hint = "check its name, or name the role, pillar or -file-roots that has it"};
  if (!name.starts_with('/')) diagnostic.detail += " is not in " + join(folders, ", ");
  throw Error(std::move(diagnostic));
}

Object Interpreter::load_file(const std::string& path) {
  return from_value(environment_.load ? environment_.load(path) : environment_.context.reader->file(path));
}

Object Interpreter::render_file(const std::string& path, const Table& names, const Syntax& syntax) {
  Object text = load_file(path);
  if (text.is_unresolved()) return text;
  const Place user = place_;
  const Override sharing(sharing_variables_, false);
  try {
    return within([&] { return fmt::format("in the template looked up at {}", user.range().place()); },
                  [&] { return render_source(source_of(path, text), names, syntax); });
  } catch (const RoundOver& over) {
    return over.value;
  }
}

Object Interpreter::render_source(const SourcePtr& source, const Table& names, const Syntax& syntax) {
  spend_on_bytes(source->text().size());
  refuse_utf16(*source);  // Its marks would not be found, and it would be printed unrendered.
  if (dialect() == Dialect::kAnsible && syntax == usual_syntax() && !vars::has_template_marks(source->text())) {
    return Object::text(source->bytes()).marked(mark_of(source));
  }
  const Override file(file_, source);
  const Override variables(own_variables_, fresh_variables());
  const Ref<Frame> scope = make<Frame>(own_variables_);
  scope->names = names;
  return render_whole(parse_file(source, Template::Use::kFile, syntax), *scope);
}

const Template& Interpreter::parse_file(const SourcePtr& source, Template::Use use, const Syntax& syntax) {
  refuse_utf16(*source);
  const auto [first, last] = parsed_.equal_range(source->name());
  for (auto known = first; known != last; ++known) {
    const auto& [inherited, parsed] = known->second;
    const SourceFile& file = *parsed->origin.file;
    if (parsed->use == use && inherited == syntax && file.secret() == source->secret() &&
        file.text() == source->text()) {
      return *parsed;
    }
  }
  const Template& parsed =
      templates_.emplace_back(source->text(), Range::of(source, 0, source->text().size()), use, dialect(), syntax);
  parsed_.emplace(source->name(), std::pair(syntax, &parsed));
  return parsed;
}

Object Interpreter::render_whole(const Template& source, Frame& outer) {
  Output out(dialect());
  run_page(source, *make<TemplateFrame>(&outer), out);
  return with_final_newlines(std::move(out).finish(), source);
}

void Interpreter::run_page(const Template& source, TemplateFrame& page, Output& out) {
  const Override control(control_, control_ | source.mark);
  for (const Statement* block : source.blocks) page.blocks[block->name].push_back(block);
  const size_t printed_before = out.count();
  {
    const Override muted(out.muted, out.muted);
    execute(source.body, page, out);
  }
  if (const Template* extended = std::exchange(page.extended, nullptr)) {
    control_ |= page.mark;
    within([&] { return fmt::format("in a template that {} extends", source.origin.file->name()); },
           [&] {
             run_page(*extended, page, out);
             return Object();
           });
  }
  if (out.count() == printed_before && !source.mark.empty()) out.note_silence(source.mark);
}

// `names` is one name, or a list of which the first that exists counts.
const Template* Interpreter::load_template(const Statement& statement, const Object& names) {
  const Template& user = *statement.place.source;
  std::string tried;
  for (const Object& name : names.is_sequence() ? look_at_all(names.items()) : std::vector{names}) {
    const std::string key =
        fmt::format("{} {} {}", static_cast<const void*>(&user), file_ ? file_->name() : "", name.as_text());
    if (const auto known = included_.find(key); known != included_.end()) return known->second;
    std::optional<std::string> path = find_file(name.as_text(), "templates");
    if (dialect() == Dialect::kSalt && name.as_text().starts_with('.') && user.origin) {
      std::string beside = path_from(folder_of(user.origin.file->name()), name.as_text());
      if (is_file(beside)) path = std::move(beside);
    }
    tried.append(tried.empty() ? "" : " or ").append(name.as_text());
    if (!path) continue;
    const SourcePtr source = source_of(*path, usable(load_file(*path)));
    within([&] { return fmt::format("in the template named at {}", statement.place.range().place()); },
           [&] {
             included_[key] = &parse_file(source, Template::Use::kIncluded, user.syntax);
             return Object();
           });
    return included_[key];
  }
  if (!statement.ignore_missing) throw_file_not_found(tried, "templates");
  return nullptr;
}

// `choice` gets the mark of the name; it is Pending or Unknown if the name or the file is.
const Template* Interpreter::find_template(const Statement& statement, Frame& scope, Object& choice) {
  const Object names = evaluate(*statement.value, scope);
  const Template* found = nullptr;
  choice = guard(statement.value->place, OnUndefined::kThrow, [&] {
    found = load_template(statement, look(names));
    return Object();
  });
  if (choice.is_unresolved()) skip_change(choice);
  return found;
}

Ref<TemplateFrame> Interpreter::page_for(const Statement& statement, Frame& scope) {
  if (statement.with_context) return make<TemplateFrame>(&scope);
  // Salt makes its variables globals, which an import sees with context or without.
  return make<TemplateFrame>(dialect() == Dialect::kSalt ? own_variables_ : Ref<Frame>());
}

void Interpreter::execute_extends(const Statement& statement, Frame& scope, Output& out) {
  TemplateFrame& page = page_of(scope);
  if (&page != &scope || page.extended != nullptr) {
    throw Error({.summary = "a template extends one other, outside any loop, macro or block",
                 .hint = "keep one extends, at the top of the file"});
  }
  Object choice;
  page.extended = find_template(statement, scope, choice);
  page.mark |= choice.mark() | control_;
  if (choice.is_unresolved()) return out.print(choice, statement.place);
  out.muted = true;
}

void Interpreter::execute_include(const Statement& statement, Frame& scope, Output& out) {
  Object choice;
  const Template* source = find_template(statement, scope, choice);
  if (choice.is_unresolved()) return out.print(choice, statement.place);
  if (source == nullptr) return out.note_silence(choice.mark());
  const Override control(control_, control_ | choice.mark());
  within([&] { return fmt::format("included at {}", statement.place.range().place()); },
         [&] {
           run_page(*source, *page_for(statement, scope), out);
           return Object();
         });
}

void Interpreter::execute_import(const Statement& statement, Frame& scope) {
  Object module;
  if (const Template* source = find_template(statement, scope, module)) {
    const Override control(control_, control_ | module.mark());
    module = within([&] { return fmt::format("imported at {}", statement.place.range().place()); },
                    [&] {
                      const Ref<TemplateFrame> page = page_for(statement, scope);
                      Output out(dialect());
                      run_page(*source, *page, out);
                      Object body = printed(std::move(out).finish(), dialect(), statement.place);
                      return make_special<ImportedTemplate>(page->names, std::move(body)).marked(control_);
                    });
  }
  if (statement.imported.empty()) scope.names.set(statement.name, module);
  for (const ImportedName& imported : statement.imported) {
    const auto take = [&] { return get_attribute(look(module), Object::view(imported.name)); };
    scope.names.set(imported.alias, guard(statement.place, OnUndefined::kThrow, take));
  }
  for (const Binding& binding : statement.bindings) assign(*binding.target, evaluate(*binding.value, scope), scope);
}

void Interpreter::execute_block(const Statement& statement, Frame& scope, Output& out) {
  if (out.muted) return;
  TemplateFrame& page = page_of(scope);
  out.print(call_block(page, statement.name, 0, statement.scoped ? scope : page).marked(control_), statement.place);
}

Object Interpreter::call_block(TemplateFrame& page, std::string_view name, size_t level, Frame& scope) {
  const std::vector<const Statement*>& definitions = page.blocks[name];
  if (level >= definitions.size())
    throw Error(
        {.summary = "no extended template has this block", .hint = "take super() out, or check the block's name"});
  const Statement& block = *definitions[level];
  if (block.required)
    throw Error({.summary = "no template fills this required block",
                 .where = block.place.range(),
                 .hint = "render a template that extends this one and defines the block"});
  const Override control(control_, control_ | block.place.source->mark);
  const Ref<Frame> inner = make<Frame>(&scope);
  inner->names.set("super", make_special<BlockReference>(page, name, level + 1, scope));
  Output out(dialect());
  return within([&] { return fmt::format("in the block at {}", block.place.range().place()); },
                [&] {
                  execute(block.body, *inner, out);
                  return std::move(out).finish();
                });
}

}  // namespace inlay::jinja
