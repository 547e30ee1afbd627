#include <algorithm>

#include "formats/unicode.h"
#include "job/task_secrets.h"
#include "value/text.h"

namespace inlay::job {
namespace {

/// The client evaluates each string of a driver's `config` as an HCL template.
class ConfigMover {
 public:
  ConfigMover(const Splitter& splitter, Exposure& exposure, Findings& findings)
      : splitter_(splitter), exposure_(exposure), findings_(findings) {}

  void move(JobBlock& config) {
    for (JobAttribute& attribute : config.attributes) {
      in_login_ = is_registry_login(attribute.name);
      move(attribute);
    }
    for (JobBlock& inner : config.blocks) {
      in_login_ = is_registry_login(inner.type);
      move_all(inner);
    }
  }

  ConfigVariables take_variables() { return std::move(variables_); }

 private:
  void move_all(JobBlock& block) {
    for (JobAttribute& attribute : block.attributes) move(attribute);
    for (JobBlock& inner : block.blocks) move_all(inner);
  }

  void move(JobAttribute& attribute) {
    if (is_plain(attribute.value)) return;
    where_ = attribute.where();
    if (!findings_.attempt(where_, [&] { attribute.value = moved(attribute.value); })) attribute.value = {};
  }

  Value moved(const Value& value) {
    if (is_plain(value) || value.is_null()) return value;
    if (value.is_seq() || value.is_map()) {
      return value.with_parts([&](const Value& part) { return moved(part); }).marked(value.mark().if_secret());
    }
    const Pieces pieces = splitter_.to_pieces(value);
    if (value.has_secret() && !in_login_) exposure_.in_arguments(where_, value.deep_mark());
    if (const auto warning = unfilled_name(pieces, where_)) findings_.warn(*warning);
    if (value.is_known() && !value.is_text() && std::ranges::none_of(pieces, &Piece::needs_template)) return value;
    check_normalised(pieces, value.deep_mark());
    return joined(pieces);
  }

  static void check_normalised(const Pieces& pieces, Mark mark) {
    std::string whole;
    for (const Piece& piece : pieces) whole += piece.bytes;
    if (formats::is_utf8(whole) && formats::is_nfc(whole)) return;
    throw Error(
        {.summary = "Nomad would alter this text in a driver's config, since it is not UTF-8 in Unicode's NFC form",
         .hint = "pass it in env, or in a file from a template block",
         .notes = {origin_note(mark)}});
  }

  Value joined(const Pieces& pieces) {
    TextBuilder text;
    for (const Piece& piece : pieces) {
      if (piece.needs_template()) {
        text.append("${" + variable_for(piece) + "}");
      } else {
        text.append(shielded(piece, &piece == &pieces.back()), piece.mark.if_secret());
      }
    }
    return std::move(text).finish();
  }

  /// Hides each `$` and `%` that would open an interpolation: inside data, or together with the next piece.
  static std::string shielded(const Piece& piece, bool is_last) {
    std::string text;
    for (std::string_view rest = piece.bytes; !rest.empty();) {
      const size_t begin = std::min(rest.find_first_of("$%"), rest.size());
      const size_t end = std::min(rest.find_first_not_of("$%", begin), rest.size());
      const std::string_view signs = rest.substr(begin, end - begin);
      const bool opens = end == rest.size() ? !is_last : piece.kind == Piece::Kind::kData && rest[end] == '{';
      text.append(rest.substr(0, begin));
      text.append(opens && !signs.empty() ? fmt::format(R"(${{"{}"}})", signs) : signs);
      rest.remove_prefix(end);
    }
    return text;
  }

  const std::string& variable_for(const Piece& piece) {
    const auto [entry, is_new] =
        names_.try_emplace({piece.bytes, piece.placeholder ? watched_variable(*piece.placeholder) : ""});
    if (is_new) {
      entry->second = fmt::format("{}{}", kConfigVariablePrefix, names_.size());
      check_fits_environment(entry->second, std::span(&piece, 1));
      variables_.all[entry->second] = {piece};
    }
    if (in_login_ && piece.mark.secret()) variables_.of_registry.insert(entry->second);
    return entry->second;
  }

  const Splitter& splitter_;
  Exposure& exposure_;
  Findings& findings_;
  Range where_;
  bool in_login_ = false;
  std::map<std::pair<std::string, std::string>, std::string> names_;
  ConfigVariables variables_;
};

}  // namespace

ConfigVariables move_config_secrets(JobBlock& task, const Splitter& splitter, Exposure& exposure, Findings& findings) {
  ConfigMover mover(splitter, exposure, findings);
  for (JobBlock& block : task.blocks) {
    if (block.type == "config") mover.move(block);
  }
  return mover.take_variables();
}

}  // namespace inlay::job
