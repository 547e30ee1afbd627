#pragma once
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "gotpl/scanner.h"
#include "job/items.h"
#include "job/pieces.h"
#include "job/tree.h"
#include "sources/service.h"
#include "value/text.h"
#include "value/unknown.h"

namespace inlay::job {

/// The variables that inlay declares in a template begin like this. Those of stored secrets are named as their items.
inline constexpr std::string_view kVariablePrefix = "$inlay";
inline constexpr std::string_view kWatchedPublicPrefix = "$inlay_watched_";
inline constexpr std::string_view kWatchedSecretPrefix = "$inlay_secret_";
/// The environment variables that hand items from a `secret` block on to templates begin like this.
inline constexpr std::string_view kRelayVariablePrefix = "INLAY_ITEM_";
/// A relayed value starts with this, so that an empty secret differs from a variable that
/// has been cleared.
inline constexpr std::string_view kRelayedValuePrefix = ":";

/// The template's variable that holds a watched piece. Its name changes with what is read.
std::string watched_variable(const Placeholder& placeholder);

/// `delimiters_of` gives the delimiters of a `template` block.
gotpl::Delimiters delimiters_of(const JobBlock& block);

/// How a task's items are stored and read.
enum class ItemAccess {
  kPlain,    ///< As they are, from the Nomad Variable. Bytes that are not UTF-8 are in base64 all the same.
  kBase64,   ///< In base64, from the Nomad Variable.
  kRelayed,  ///< In base64, from the environment if they are there.
};

/// The items that a task's templates read. Equal secrets share one.
class TaskItems {
 public:
  /// `count` numbers the stand-in names of a whole job. A secret that is a key of `replaced` is stored as its value.
  TaskItems(std::string path, size_t& count, std::map<std::string, std::string> replaced = {})
      : path_(std::move(path)), count_(count), replaced_(std::move(replaced)) {}

  const std::string& path() const { return path_; }
  bool empty() const { return numbers_by_secret_.empty(); }
  /// The stand-in name of the item in its plain format.
  std::string name_for(const std::string& secret, Mark mark);
  /// The marks of each secret, as `Mark::describe` gives them.
  const std::map<std::string, std::set<std::string>>& origins() const { return origins_; }
  VariableItems items(ItemAccess access) const;
  /// The stand-in name under `access` for each that `name_for` gave.
  std::map<std::string, std::string> names(ItemAccess access) const;
  /// The environment variable that relays each item, by the item's name in base64.
  std::map<std::string, std::string> relays() const;

 private:
  struct Numbers {
    size_t in_job;
    size_t in_task;
  };

  std::string path_;
  size_t& count_;
  std::map<std::string, std::string> replaced_;
  std::map<std::string, Numbers> numbers_by_secret_;
  std::map<std::string, std::set<std::string>> origins_;
};

/// Writes one Nomad template. What it needs from elsewhere is read into variables, on a line each, ahead of the rest.
class TemplateWriter {
 public:
  TemplateWriter(TaskItems& items, gotpl::Delimiters delimiters) : items_(items), delimiters_(std::move(delimiters)) {}

  /// Appends the template's own syntax.
  void write(std::string_view source, Mark mark = {}) { sections_.back().append(source, mark); }
  /// Appends an operand whose value is the piece.
  void write_operand(const Piece& piece);
  /// Appends a command whose value is the pieces, joined.
  void write_joined(std::span<const Piece> pieces);
  /// Says that what follows sees no earlier variable, as after `define`.
  void start_scope() { sections_.emplace_back(); }

  const std::vector<std::shared_ptr<const Placeholder>>& watched() const { return watched_; }
  bool writes_secrets() const { return writes_secrets_; }
  bool reads_items() const { return reads_items_; }
  /// `body` gives what was written, without the lines that read.
  std::string body() const;
  Value finish(ItemAccess access) const;

 private:
  struct Declaration {
    std::string variable;
    /// `actions` is empty for a stored item, whose actions depend on its access.
    sources::TemplateActions actions;
  };

  void declare(const std::string& variable, sources::TemplateActions actions);
  std::string declarations(ItemAccess access) const;

  TaskItems& items_;
  gotpl::Delimiters delimiters_;
  std::vector<TextBuilder> sections_{1};
  std::set<std::string> declared_;
  std::vector<Declaration> declarations_;
  std::vector<std::shared_ptr<const Placeholder>> watched_;
  bool writes_secrets_ = false;
  bool reads_items_ = false;
};

/// Throws unless an env template can set `name` to the pieces, byte for byte.
void check_fits_environment(std::string_view name, std::span<const Piece> pieces);

}  // namespace inlay::job
