#include <algorithm>
#include <set>

#include "base/strings.h"
#include "layers/masking.h"
#include "layers/merge.h"
#include "nomad_agent/decoding.h"
#include "nomad_agent/nomad_agent.h"

namespace inlay::nomad_agent {
namespace {

using formats::hcl1::Term;
using Members = std::vector<BlockItem>;
using Weight = Finding::Weight;

constexpr Fault kIdentityInLaterBlock = {"Nomad drops an identity in a file's second block of the same cluster",
                                         "move the identity to the cluster's first block in this file"};
constexpr Fault kSecondIdentity = {"Nomad reads only the first identity block of a kind", "join the two blocks"};
constexpr Fault kLoneIdentity = {"Nomad drops an identity that is all there is in its vault or consul object",
                                 "add another key beside it, such as \"name\": \"default\""};

/// What holds for all that is inside a block.
struct BlockContext {
  size_t turn;
  Typing typing = Typing::kWeak;
  /// `dropped` is set when Nomad never sees it.
  const Fault* dropped = nullptr;
  /// `drops_identities` is set when Nomad does not see the identities in it.
  const Fault* drops_identities = nullptr;
};

Members members_of(const std::vector<formats::hcl1::Item>& items) {
  return vector_of<BlockItem>(items,
                              [&](const formats::hcl1::Item& item) { return BlockItem{item.keys, &item.value}; });
}

bool is_block(const BlockItem& member) { return member.keys.size() > 1 || member.value->kind == Term::Kind::kObject; }

/// A program that writes JSON writes an empty list where there are no blocks.
bool is_empty_list(const BlockItem& member) {
  return member.keys.size() == 1 && member.value->kind == Term::Kind::kList && member.value->elements.empty();
}

/// `inside` gives what stands inside a member, after its first key.
Members inside(const BlockItem& member) {
  if (member.keys.size() > 1) return {{member.keys.subspan(1), member.value}};
  if (is_block(member)) return members_of(member.value->items);
  throw Error({.summary = "a value has the wrong type", .hint = "write a block, like name { key = \"value\" }"});
}

using Emit = FunctionRef<void(const BlockItem&, const Value&)>;

Value open_value(const BlockItem& member);

/// Gives each value of a block without a schema, under the keys that lead to it. Repeated blocks are a list.
void each_open_value(const Members& members, std::vector<std::string> path, Emit emit) {
  std::map<std::string_view, Members> by_key;
  for (const BlockItem& member : members) by_key[member.key().text].push_back(member);
  for (const BlockItem& member : members) {
    const Members& same = by_key[member.key().text];
    if (same.back().value != member.value) continue;
    path.push_back(member.key().text);
    if (same.size() > 1 && std::ranges::all_of(same, is_block)) {
      std::vector<Value> blocks;
      std::ranges::transform(same, std::back_inserter(blocks), open_value);
      emit(same.front(), nested(path, Value::seq(std::move(blocks))));
    } else if (is_block(member) && !inside(member).empty()) {
      each_open_value(inside(member), path, emit);
    } else {
      emit(member, nested(path, open_value(member)));
    }
    path.pop_back();
  }
}

Value open_value(const BlockItem& member) {
  if (is_block(member)) {
    std::vector<Value> parts = {Value::map({})};
    each_open_value(inside(member), {}, [&](const BlockItem&, const Value& part) { parts.push_back(part); });
    return merge_maps(parts);
  }
  if (member.value->is_scalar()) return decode_any(*member.value);
  return Value::seq(vector_of<Value>(member.value->elements,
                                     [&](const Term& element) { return open_value({member.keys, &element}); }));
}

/// The path of a key called `name` at any depth, for one that was put too high.
std::string_view find_inside(const Key& block, std::string_view name) {
  for (const Key& key : block.children) {
    if (key.name == name) return key.row->path;
  }
  for (const Key& key : block.children) {
    if (const std::string_view found = find_inside(key, name); !found.empty()) return found;
  }
  return {};
}

/// The last `name` attribute among `members`, or nothing.
std::string name_in(const Members& members, Typing typing) {
  std::string name;
  for (const BlockItem& member : members) {
    const bool is_name = ascii_lower(member.key().text) == "name" && member.value->is_scalar();
    if (is_name) name = decode_string(*member.value, typing).as_text();
  }
  return name;
}

std::string path_in(const Node& block, std::string_view name) {
  return block.parent() == nullptr ? std::string(name) : fmt::format("{}.{}", block.path(), name);
}

class FileReader {
 public:
  FileReader(Layers& layers, const LoadedFile& file) : layers_(layers), file_(file) {}

  void read(const Members& members, Node& block, const BlockContext& around) {
    UnexpectedKeys unexpected(block.key());
    std::map<const Key*, const BlockItem*> seen;
    for (const BlockItem& member : members) {
      const Key* key = find_key(block.key(), member.key().text);
      if (key == nullptr) {
        report_unknown(block, member, unexpected.lets_pass(member.key().text));
        continue;
      }
      const std::string_view name = key->name == "*" ? member.key().text : key->name;
      const auto [first, is_first] = seen.emplace(key, &member);
      BlockContext inner = around;
      if (key->name.ends_with("_identity")) inner.dropped = is_first ? around.drops_identities : &kSecondIdentity;
      try {
        if (!is_first && !key->has_instances() && !unexpected.lets_pass(member.key().text))
          refuse_repeat(*first->second);
        check_labels(*key, member, unexpected);

        read_member(member, block.child(*key, name), inner);
      } catch (const Error& error) {
        report(path_in(block, name), member, inner, error.first());
      }
    }
  }

 private:
  /// Letter case counts only for the block names `vault` and `consul`.
  static const Key* find_key(const Key& block, const std::string& word) {
    const Key* key = block.find(ascii_lower(word));
    return key != nullptr && key->shape() == Shape::kNamedBlock && key->name != word ? nullptr : key;
  }

  /// The detail of `fault` is what follows the key's path.
  void report(const std::string& path, const BlockItem& member, const BlockContext& around, Diagnostic fault) {
    fault.detail.insert(0, path);
    if (!fault.where) fault.where = is_block(member) ? member.key().where : member.value->where;
    layers_.report(around.dropped == nullptr ? Weight::kUnreadable : Weight::kError, path, std::move(fault));
  }

  void report_unknown(const Node& block, const BlockItem& member, bool is_passed) {
    const std::string path = path_in(block, member.key().text);
    const std::string word = ascii_lower(member.key().text);
    std::string suggestion = replace_all(find_inside(block.key(), word), ".*", "");
    if (suggestion.empty()) suggestion = block.key().suggest(word);
    layers_.report(is_passed ? Weight::kWarning : Weight::kUnreadable, path,
                   {.summary = is_passed ? Literal("Nomad ignores this key") : "unknown key",
                    .where = member.key().where,
                    .detail = path,
                    .suggestion = suggestion,
                    .hint = "correct it or take it out: 'inlay config keys -schema nomad' lists the keys"});
  }

  [[noreturn]] static void refuse_repeat(const BlockItem& first) {
    throw Error({.summary = "a key is given twice in one file",
                 .hint = "join the two, or move one to a later file; Nomad calls the second an unexpected key",
                 .notes = {"the first is at " + first.key().where.place()}});
  }

  void check_labels(const Key& key, const BlockItem& member, UnexpectedKeys& unexpected) const {
    if (key.row->path == "plugin") unexpected.allow("config");
    const size_t own_words = key.shape() == Shape::kLabelledBlock ? 2 : 1;
    for (const formats::hcl1::Word& word : member.keys.subspan(std::min(own_words, member.keys.size()))) {
      if (unexpected.lets_pass(word.text)) continue;
      Diagnostic fault = {.summary = "this block takes no such label",
                          .where = word.where,
                          .detail = fmt::format(" is followed by \"{}\"", word.text),
                          .hint = "take the label out"};
      if (formats::hcl1::is_json(file_.source->text())) {
        fault.summary = "Nomad misreads an object whose members are all objects";
        fault.hint = "put the inner object in an array, like \"reserved\": [{ }], or add a plain key beside it";
      } else if (key.shape() == Shape::kNamedBlock) {
        fault.hint = "name a cluster inside its block, with name = \"...\"";
      }
      throw Error(std::move(fault));
    }
  }

  void read_member(const BlockItem& member, Node& node, const BlockContext& around) {
    switch (node.key().shape()) {
      case Shape::kBlock: node.open(origin(member.key().where, around)); return read(inside(member), node, around);
      case Shape::kNamedBlock: return read_cluster(member, node);
      case Shape::kLabelledBlock:
        if (node.name() != "keyring" && is_empty_list(member)) return;
        if (node.name() == "keyring" && inside(member).empty())
          throw Error({.summary = "this block needs a label", .hint = "put a name in quotes before the {"});
        for (const BlockItem& labelled : inside(member)) read_labelled(labelled, node);
        return;
      case Shape::kMap: return read_map(member, node, around);
      case Shape::kOpenBlock: return read_open(member, node, around);
      default: return read_attribute(member, node, around);
    }
  }

  void read_cluster(const BlockItem& member, Node& clusters) {
    const Members members = inside(member);
    const std::string name = name_in(members, Typing::kLoose);
    Node& cluster = clusters.instance(name.empty() ? kDefaultCluster : name);
    BlockContext around = {.turn = layers_.next_turn(), .typing = Typing::kLoose};
    if (!clusters_.insert(&cluster).second) around.drops_identities = &kIdentityInLaterBlock;
    if (member.keys.size() > 1) around.drops_identities = &kLoneIdentity;
    cluster.open(origin(member.key().where, around));
    read(members, cluster, around);
  }

  void read_labelled(const BlockItem& labelled, Node& blocks) {
    if (!is_block(labelled)) {
      layers_.report(Weight::kWarning, blocks.path(),
                     {.summary = "this block has no label, so Nomad takes its key for one",
                      .where = labelled.key().where,
                      .detail = fmt::format("write {} \"NAME\" {{ }}", blocks.name()),
                      .hint = "put a name in quotes before the {"});
    }
    const Members members = is_block(labelled) ? inside(labelled) : Members{labelled};
    // Keyrings are told apart by provider and name together.
    const std::string name = blocks.name() == "keyring" ? name_in(members, Typing::kWeak) : "";
    Node& block = blocks.instance(name.empty() ? labelled.key().text : labelled.key().text + "." + name);
    const BlockContext around = {.turn = layers_.next_turn()};
    block.open(origin(labelled.key().where, around));
    read(members, block, around);
  }

  void read_map(const BlockItem& member, Node& node, const BlockContext& around) {
    for (const BlockItem& entry : inside(member)) {
      if (entry.keys.size() > 1 || !entry.value->is_scalar()) {
        throw Error({.summary = "a value has the wrong type",
                     .where = entry.key().where,
                     .detail = "." + entry.key().text,
                     .hint = "write a string; a key with dots in it is one key, like \"a.b\" = \"c\""});
      }
      add(node, entry, nested({&entry.key().text, 1}, decode_string(*entry.value, around.typing)), around);
    }
  }

  void read_open(const BlockItem& member, Node& node, const BlockContext& around) {
    if (node.key().merge() == Merge::kIgnored) return report_unknown(*node.parent(), member, true);
    each_open_value(inside(member), {}, [&](const BlockItem& at, const Value& value) { add(node, at, value, around); });
  }

  void read_attribute(const BlockItem& member, Node& node, const BlockContext& around) {
    const Term& term = *member.value;
    const bool is_text = term.kind == Term::Kind::kString || term.kind == Term::Kind::kHeredoc;
    try {
      if (member.keys.size() > 1 || (node.key().name == "*" && !is_text)) {
        throw Error({.summary = "a value has the wrong type", .hint = "write key = \"value\""});
      }
      const Value value = decode(node.key(), term, around.typing);
      const bool is_blank_name = node.name() == "name" && around.typing == Typing::kLoose && term.text.empty();
      if (!value.is_null() && !is_blank_name) add(node, member, value, around);
    } catch (Error& error) {
      const bool is_public = !node.key().secret() && term.is_scalar() && !may_hold_credentials(term.text);
      if (!is_public) throw;
      layers_.quotable.push_back(term.where);
      error.diagnostics().front().detail = fmt::format(" = {}", term.where.text());
      throw;
    }
  }

  void add(Node& node, const BlockItem& member, const Value& value, const BlockContext& around) {
    const Step& step = node.add({.origin = origin(member.where(), around),
                                 .value = value,
                                 .role = around.dropped == nullptr ? Step::Role::kSets : Step::Role::kDropped,
                                 .fault = around.dropped});
    if (!step.value.has_secret()) layers_.quotable.push_back(member.value->where);
  }

  static Origin origin(const Range& where, const BlockContext& around) {
    return {.layer = LayerKind::kFile, .where = where, .turn = around.turn};
  }

  Layers& layers_;
  const LoadedFile& file_;
  /// `clusters_` holds the clusters that this file has had a block for.
  std::set<const Node*> clusters_;
};

void read_one_file(Layers& layers, const LoadedFile& file) {
  try {
    const formats::hcl1::ParsedFile document = formats::hcl1::parse(file.source);
    for (const Diagnostic& mistake : document.mistakes) {
      layers.report(mistake.severity == Severity::kWarning ? Weight::kWarning : Weight::kError, "", mistake);
    }
    FileReader(layers, file).read(members_of(document.items), *layers.root, {.turn = file.turn});
  } catch (const Error& error) {
    layers.report("", error);
  }
}

void read_files(Layers& layers) {
  for (LoadedFile& file : layers.files) {
    file.turn = layers.next_turn();
    read_one_file(layers, file);
  }
}

}  // namespace

Layers read_layers(const Request& request) {
  Layers layers(agent_schema());
  layers.gather(request.paths);
  read_files(layers);
  layers.override_with(request.overrides);
  add_effects(layers);
  return layers;
}

Layers read_layers(const SourcePtr& source) {
  Layers layers(agent_schema());
  layers.files.push_back({source});
  read_files(layers);
  add_effects(layers);
  return layers;
}

}  // namespace inlay::nomad_agent
