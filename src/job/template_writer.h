#pragma once
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "job/cluster_reads.h"
#include "job/go_template.h"
#include "job/items.h"
#include "job/pieces.h"
#include "value/text.h"

namespace inlay::job {

/// How the variables that inlay declares in a template begin. Those of stored secrets are named as their items.
inline constexpr std::string_view kVariablePrefix = "$inlay";
inline constexpr std::string_view kWatchedPublicPrefix = "$inlay_watched_";

/// The template's variable that holds a watched piece. Its name changes with what is read.
std::string watched_variable(const Hole& hole);

/// The items that a task's templates read. Equal values share one.
class TaskItems {
 public:
  /// `count` numbers the stand-in names of a whole job.
  TaskItems(std::string path, size_t& count) : path_(std::move(path)), count_(count) {}

  const std::string& path() const { return path_; }
  const std::string& name_for(const std::string& stored);
  Items items() const;

 private:
  std::string path_;
  size_t& count_;
  std::map<std::string, std::string> names_by_value_;
};

/// Writes one Nomad template. What it needs from elsewhere is read into variables, on a line each, ahead of the rest.
class TemplateWriter {
 public:
  TemplateWriter(TaskItems& items, go::Delimiters delimiters) : items_(items), delimiters_(std::move(delimiters)) {}

  /// Appends the template's own syntax.
  void write(std::string_view source, Mark mark = {}) { sections_.back().append(source, mark); }
  /// Appends an operand whose value is the piece.
  void write_operand(const Piece& piece);
  /// Appends a command whose value is the pieces, joined.
  void write_joined(std::span<const Piece> pieces);
  /// Says that what follows sees no earlier variable, as after `define`.
  void start_scope() { sections_.emplace_back(); }

  const std::vector<std::shared_ptr<const Hole>>& watched() const { return watched_; }
  bool writes_secrets() const { return writes_secrets_; }
  Value finish();

 private:
  void declare(const std::string& variable, const Actions& actions);
  std::string stored_operand(const Piece& piece);

  TaskItems& items_;
  go::Delimiters delimiters_;
  std::vector<TextBuilder> sections_{1};
  std::set<std::string> declared_;
  std::string declarations_;
  std::vector<std::shared_ptr<const Hole>> watched_;
  bool writes_secrets_ = false;
};

/// Throws unless an env template can set `name` to the pieces, byte for byte.
void check_fits_environment(std::string_view name, std::span<const Piece> pieces);

}  // namespace inlay::job
