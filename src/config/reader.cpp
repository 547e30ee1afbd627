#include "config/reader.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/functional.h"
#include "base/strings.h"
#include "formats/hcl1/hcl1.h"
#include "hcl/hcl.h"
#include "hcl/operators.h"
#include "layers/masking.h"
#include "value/guard.h"

namespace inlay::config {
namespace {

constexpr const char* kUsualFile = "inlay.hcl";

/// A Reader that reads nothing, so that an expression that would read gives Pending.
class IdleReader : public Reader {
 public:
  /// This is thrown past `try` and `can`, since `Reader::file` cannot give Pending.
  struct NeedsFile {};

  Value read(const Reference& /*reference*/, const Site& /*site*/) override { return Value::pending(); }
  Value fail(const Error& error) override { throw Error::all(error.diagnostics()); }
  Value file(const std::string& /*path*/) override {
    if (!is_validating) throw NeedsFile();
    throw Error({.summary = "the validation of a variable cannot read a file",
                 .hint = "make the condition from the variable alone",
                 .cause = Cause::kMistake});
  }
  Value once(const std::string& key, FunctionRef<Value()> make) override {
    if (!made_.contains(key)) made_.emplace(key, make());
    return made_.at(key);
  }

  bool is_validating = false;

 private:
  std::map<std::string, Value> made_;
};

Type type_of(Shape shape) {
  switch (shape) {
    case Shape::kBool: return Type::boolean();
    case Shape::kInteger:
    case Shape::kFloat: return Type::number();
    case Shape::kList:
    case Shape::kOneOrMore:
    case Shape::kPathList: return Type::collection(Type::Kind::kList, Type::string());
    case Shape::kMap: return Type::collection(Type::Kind::kMap, Type::string());
    case Shape::kAny:
    case Shape::kOpenBlock: return {};
    default: return Type::string();
  }
}

Value placed_path(const Value& path, const Range& where) {
  const std::string& text = path.as_text();
  const std::optional<std::string> home = environment("HOME");
  if (home && text.starts_with("~/")) return Value::text(path_from(*home, text.substr(2)));
  return text.empty() ? path : Value::text(path_from(folder_of(where.file->name()), text));
}

/// Checks what a type cannot say, and spells paths and durations the one way.
Value refine(Shape shape, const Value& value, const Range& where) {
  if (shape == Shape::kInteger && !value.is_integer())
    throw Error({.summary = "this setting takes a whole number", .hint = "write it in digits, with no fraction"});
  if (shape == Shape::kOpenBlock && !value.is_map())
    throw Error({.summary = "this setting takes an object", .hint = "write it like { name = value }"});
  if (shape == Shape::kDuration) return parse_setting(shape, value.as_text());
  if (shape == Shape::kPath) return placed_path(value, where);
  if (value.is_seq() && std::ranges::any_of(value.items(), &Value::is_null)) {
    throw Error(
        {.summary = "this list cannot hold null", .hint = "take the null out, or pass the list through compact()"});
  }
  if (shape != Shape::kPathList) return value;
  std::vector<Value> paths;
  for (const Value& path : value.items()) paths.push_back(placed_path(path, where));
  return Value::seq(std::move(paths));
}

/// An expression for an attribute, or for one entry of it.
struct SettingExpression {
  const Node* attribute;
  const hcl::Expr* expression;
  std::optional<std::string> entry;

  Value evaluate(hcl::Evaluator& evaluator, const hcl::Scope* scope = nullptr) const {
    const Range& where = expression->where;
    try {
      return typed(evaluator.evaluate(*expression, scope));
    } catch (Error& error) {
      for (Diagnostic& diagnostic : error.diagnostics()) {
        // A template in a JSON string is parsed as a text of its own, under the file's name.
        const SourcePtr& file = diagnostic.where.file;
        if (!file || (file != where.file && file->name() == where.file->name())) diagnostic.where = where;
        // The name that is undefined may be the secret, without its quotes.
        if (attribute->key().secret() && expression->as<hcl::Name>() != nullptr) diagnostic.detail.clear();
      }
      error.note("in the setting " + attribute->path());
      throw;
    }
  }

 private:
  Value typed(Value value) const {
    const Shape shape = attribute->key().shape();
    const Range& where = expression->where;
    if (value.is_null() || value.is_pending()) return value;
    if (value.is_text() && (shape == Shape::kOneOrMore || shape == Shape::kPathList)) value = Value::seq({value});
    value = hcl::convert_at(value, entry ? Type::string() : type_of(shape), where);
    if (shape != Shape::kString && shape != Shape::kMap && shape != Shape::kAny) {
      const bool keeps_items = shape == Shape::kList || shape == Shape::kOneOrMore;
      const Reach reach = keeps_items ? Reach::kShallow : Reach::kDeep;
      Value refined = guard({&value, 1}, reach, where, [&] { return refine(shape, value, where); });
      // An open block is only checked, so one secret entry does not mark the others.
      if (shape != Shape::kOpenBlock || !refined.is_known()) value = std::move(refined);
    }
    if (attribute->key().secret())
      value = value.marked(Mark(Secrecy::kSecret, "the setting " + attribute->path(), where));
    return entry ? Value::map({{*entry, value}}) : value;
  }
};

/// Gives the object if all its keys are written out, so that each entry can have its own origin and be read on its own.
const hcl::ObjectExpr* plain_object(const hcl::Expr& expression) {
  const auto* object = expression.as<hcl::ObjectExpr>();
  const auto has_plain_key = [](const hcl::ObjectExpr::Item& item) {
    const auto* key = item.key->as<hcl::Constant>();
    return key != nullptr && key->value.is_text();
  };
  return object != nullptr && !object->items.empty() && std::ranges::all_of(object->items, has_plain_key) ? object
                                                                                                          : nullptr;
}

/// Whether a command binds `name` when it evaluates `node`.
bool binds(const Node* node, std::string_view name) {
  if (node == nullptr) return false;
  const std::vector<std::string_view> names = split(node->key().row->names, " ");
  return std::ranges::find(names, name) != names.end() || binds(node->parent(), name);
}

class BodyReader {
 public:
  BodyReader(Layers& layers, const hcl::Module& module, const call::Library& functions)
      : layers_(layers), module_(module), functions_(functions) {
    restart();
  }

  void read(const hcl::Body& body, Node& block, size_t turn) {
    for (const hcl::Attribute& attribute : body.attributes) {
      attempt(block, attribute.name, attribute.where,
              [&](const Key& key) { read_attribute(attribute, key, block, turn); });
    }
    for (const hcl::Block& inner : body.blocks) {
      if (block.parent() == nullptr && hcl::Module::declares(inner)) continue;
      attempt(block, inner.type, inner.where, [&](const Key& key) { read_block(inner, key, block, turn); });
    }
  }

 private:
  void restart() {
    const auto bound_later = [this](std::string_view name, auto /*keys*/, const Context& /*context*/) {
      return binds(attribute_, name) ? std::optional(hcl::Found{Value::pending()}) : std::nullopt;
    };
    const Override validating(reader_.is_validating, true);
    evaluator_ =
        std::make_unique<hcl::Evaluator>(module_, functions_, reader_, hcl::EvaluatorOptions{.names = bound_later});
  }

  void attempt(const Node& block, const std::string& name, const Range& where, FunctionRef<void(const Key&)> action) {
    const std::string path = block.parent() == nullptr ? name : block.path() + "." + name;
    try {
      const Key* key = block.key().find(name);
      if (key == nullptr) {
        throw Error({.summary = "unknown key",
                     .detail = path,
                     .suggestion = block.key().suggest(name),
                     .hint = "'inlay config keys' lists the keys of inlay.hcl; for a Nomad agent's files pass -schema "
                             "nomad, and for consul-template's see 'inlay config convert'"});
      }
      action(*key);
    } catch (const Error& error) {
      layers_.report(path, error, where);
      restart();
    }
  }

  /// Gives Pending for an expression that would read a source or a file.
  Value evaluate_now(const SettingExpression& assignment) {
    attribute_ = assignment.attribute;
    try {
      return assignment.evaluate(*evaluator_);
    } catch (const IdleReader::NeedsFile&) {
      restart();
      return Value::pending();
    }
  }

  void assign(Node& attribute, const hcl::Expr& expression, const Range& start, size_t turn,
              std::optional<std::string> entry = {}) {
    const SettingExpression assignment = {&attribute, &expression, std::move(entry)};
    const Key& key = attribute.key();
    const bool is_public = !key.secret() && !key.is_keyed() && key.shape() != Shape::kAny;
    if (is_public && !may_hold_credentials(expression.where.text())) {
      layers_.quotable.push_back(expression.where);
    }
    Step step = {.origin = Origin{.layer = LayerKind::kFile, .where = start.through(expression.where), .turn = turn},
                 .value = Value::pending()};
    std::optional<Error> unset_variable;
    try {
      step.value = evaluate_now(assignment);
    } catch (const Error& error) {
      if (!hcl::Module::is_for_unset(error)) throw;
      unset_variable = error;
      restart();
    }
    if (step.value.is_null()) return;
    if (step.value.is_pending()) {
      const auto alone = [assignment, &module = module_, &functions = functions_](Reader& reader) {
        hcl::Evaluator evaluator(module, functions, reader);
        return assignment.evaluate(evaluator);
      };
      step.deferred = Deferred{std::bind_front(&SettingExpression::evaluate, assignment), alone, expression.where,
                               assignment.entry, unset_variable};
    }
    attribute.add(std::move(step));
  }

  void read_attribute(const hcl::Attribute& attribute, const Key& key, Node& block, size_t turn) {
    if (key.is_block()) throw Error({.summary = "this is a block, not an attribute", .hint = "leave out the ="});
    Node& node = block.child(key, attribute.name);
    const hcl::ObjectExpr* object = key.shape() == Shape::kMap ? plain_object(*attribute.value) : nullptr;
    if (object == nullptr) return assign(node, *attribute.value, attribute.where, turn);
    for (const hcl::ObjectExpr::Item& item : object->items) {
      assign(node, *item.value, item.key->where, turn, item.key->as<hcl::Constant>()->value.as_text());
    }
  }

  void read_block(const hcl::Block& block, const Key& key, Node& outer, size_t turn) {
    check_labels(block, key);
    if (key.shape() == Shape::kMap && block.body.blocks.empty()) {
      for (const hcl::Attribute& entry : block.body.attributes) {
        assign(outer.child(key), *entry.value, entry.where, turn, entry.name);
      }
      return;
    }
    if (!key.is_block()) throw Error({.summary = "this is an attribute, not a block", .hint = "write name = value"});
    Node* node = &outer.child(key);
    if (key.has_instances()) {
      node = &node->instance(instance_name(block, *node));
      turn = layers_.next_turn();
    }
    node->open({.layer = LayerKind::kFile, .where = block.where, .turn = turn});
    read(block.body, *node, turn);
  }

  static void check_labels(const hcl::Block& block, const Key& key) {
    if (key.shape() == Shape::kLabelledBlock && block.labels.size() != 1) {
      throw Error({.summary = "this block takes one label",
                   .detail = fmt::format("write {} \"NAME\" {{ }}", key.name),
                   .hint = "put one name in quotes before the {"});
    }
    if (key.shape() == Shape::kLabelledBlock || block.labels.empty()) return;
    const bool named = key.shape() == Shape::kNamedBlock;
    throw Error({.summary = "this block takes no label",
                 .detail = named ? fmt::format("write {} {{ name = \"{}\" }}", key.name, block.labels.front()) : "",
                 .hint = "take the label out"});
  }

  std::string instance_name(const hcl::Block& block, const Node& blocks) {
    if (blocks.key().shape() == Shape::kLabelledBlock) return block.labels.front();
    if (blocks.key().shape() == Shape::kRepeatedBlock) return std::to_string(blocks.children().size());
    const hcl::Attribute* attribute = block.body.attribute("name");
    if (attribute == nullptr) return kDefaultCluster;
    const Value name = evaluate_now({blocks.find(kDefaultCluster)->find("name"), attribute->value.get()});
    if (name.is_text() && !name.has_secret() && !name.as_text().empty()) return name.as_text();
    throw Error({.summary = "a cluster's name must be a public, non-empty string that reads no source",
                 .where = attribute->value->where,
                 .hint = "write it like name = \"pki\""});
  }

  Layers& layers_;
  const hcl::Module& module_;
  const call::Library& functions_;
  IdleReader reader_;
  /// The attribute that is being evaluated.
  const Node* attribute_ = nullptr;
  std::unique_ptr<hcl::Evaluator> evaluator_;
};

hcl::Body parse(Layers& layers, const SourcePtr& source) {
  try {
    return formats::hcl1::is_json(source->text()) ? parse_json_body(source, inlay_schema()) : hcl::parse_body(source);
  } catch (const Error& error) {
    layers.report("", error);
    return {};
  }
}

hcl::Module declare(const std::vector<hcl::Body>& bodies, const Request& request) {
  std::vector<const hcl::Body*> all;
  bool has_variables = false;
  for (const hcl::Body& body : bodies) {
    all.push_back(&body);
    for (const hcl::Block& block : body.blocks) has_variables |= block.type.starts_with("variable");
  }
  hcl::VariableInputs inputs = {.undeclared = hcl::VariableInputs::Undeclared::kIgnore};
  if (has_variables && request.fill_variables) request.fill_variables(inputs);
  inputs.needed = hcl::VariableInputs::Needed::kWhenUsed;
  return {all, inputs};
}

void read_files(InlayLayers& layers, const Request& request, const call::Library& functions) {
  const auto program = std::make_shared<InlayLayers::Program>();
  layers.program = program;
  for (LoadedFile& file : layers.files) {
    // Unlike a job's, a heredoc here gives the same text however the file was saved.
    file.source = make_source(file.source->name(), replace_all(file.source->bytes(), "\r\n", "\n"));
    program->bodies.push_back(parse(layers, file.source));
  }
  try {
    program->module = declare(program->bodies, request);

    BodyReader reader(layers, program->module, functions);
    for (size_t i = 0; i < layers.files.size(); ++i) {
      layers.files[i].turn = layers.next_turn();
      reader.read(program->bodies[i], *layers.root, layers.files[i].turn);
    }
  } catch (const Error& error) {
    layers.report("", error);
  }
}

}  // namespace

InlayLayers read_inlay_layers(const Request& request, const call::Library& functions) {
  InlayLayers layers{Layers(inlay_schema())};
  add_service_environment(*layers.root);
  struct stat status{};
  if (request.text) layers.files.push_back({request.text});
  layers.was_found = request.paths.empty() && !request.text && ::lstat(kUsualFile, &status) == 0;
  layers.gather(layers.was_found ? std::vector<std::string>{kUsualFile} : request.paths);
  read_files(layers, request, functions);
  layers.override_with(request.overrides);
  return layers;
}

}  // namespace inlay::config
