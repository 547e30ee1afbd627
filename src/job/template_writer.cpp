#include "job/template_writer.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "formats/json.h"
#include "formats/unicode.h"

namespace inlay::job {
namespace {

/// Nomad reads an env template's output with a buffer of 64 KiB a line.
constexpr size_t kLineBytes = 65535;

/// In the environment that templates see, Nomad has replaced each `-` in the names of ports and meta keys.
std::string name_seen_by_templates(const std::string& name) {
  constexpr std::array kCleaned = {"NOMAD_ADDR_", "NOMAD_IP_", "NOMAD_PORT_", "NOMAD_HOST_PORT_", "NOMAD_META_"};
  const bool cleaned = std::ranges::any_of(kCleaned, [&](const char* prefix) { return name.starts_with(prefix); });
  return cleaned ? replace_all(name, "-", "_") : name;
}

}  // namespace

std::string watched_variable(const Hole& hole) {
  const std::string read = hole.reference.cluster + "\n" + join(read_hole("", hole), "\n");
  const std::string digest = crypto::to_hex(crypto::digest(crypto::Hash::kSha256, read));
  return fmt::format("{}{:.12}", hole.mark.secret() ? "$inlay_secret_" : kWatchedPublicPrefix, digest);
}

const std::string& TaskItems::name_for(const std::string& stored) {
  const auto [entry, is_new] = names_by_value_.try_emplace(stored);
  if (is_new) entry->second = stand_in_name(++count_);
  return entry->second;
}

Items TaskItems::items() const {
  Items items;
  for (const auto& [value, name] : names_by_value_) items.emplace(name, value);
  return items;
}

void TemplateWriter::write_operand(const Piece& piece) {
  writes_secrets_ = writes_secrets_ || piece.mark.secret();
  switch (piece.kind) {
    case Piece::Kind::kWritten: write(go::quote(piece.bytes)); break;
    case Piece::Kind::kData: {
      const std::string quoted = go::quote(piece.bytes);
      write("\"");
      write(std::string_view(quoted).substr(1, quoted.size() - 2), piece.mark.secret() ? piece.mark : Mark());
      write("\"");
      break;
    }
    case Piece::Kind::kStored: write(stored_operand(piece)); break;
    case Piece::Kind::kWatched: {
      const std::string variable = watched_variable(*piece.hole);
      declare(variable, read_hole(variable, *piece.hole));
      watched_.push_back(piece.hole);
      write(variable);
      break;
    }
    case Piece::Kind::kRunTime:
      write(fmt::format(R"((envOrDefault "{}" "${{{}}}"))", name_seen_by_templates(piece.bytes), piece.bytes));
      break;
  }
}

void TemplateWriter::write_joined(std::span<const Piece> pieces) {
  write("print");
  for (const Piece& piece : pieces) {
    write(" ");
    write_operand(piece);
  }
}

std::string TemplateWriter::stored_operand(const Piece& piece) {
  // Nomad stores U+FFFD for bytes that are not UTF-8.
  const bool is_text = formats::is_utf8(piece.bytes);
  const std::string& item = items_.name_for(is_text ? piece.bytes : crypto::to_base64(piece.bytes));
  const std::string variable = "$" + item;
  declare(variable, read_item(variable, items_.path(), item));
  return is_text ? variable : "(base64Decode " + variable + ")";
}

void TemplateWriter::declare(const std::string& variable, const Actions& actions) {
  if (!declared_.insert(variable).second) return;
  const auto& [left, right] = delimiters_;
  declarations_ += fmt::format(R"({} {} := "" {}{} {} -{})", left, variable, right, left,
                               join(actions, fmt::format(" {}{} ", right, left)), right);
  declarations_ += '\n';
}

Value TemplateWriter::finish() {
  TextBuilder whole;
  for (TextBuilder& section : sections_) {
    const Value text = std::move(section).finish();
    whole.append(declarations_);
    // The trim marker that takes the last line's end would take the user's own spaces too.
    if (!declarations_.empty() && !text.as_text().empty() && is_space(text.as_text().front())) {
      whole.append(delimiters_.left + R"( "" )" + delimiters_.right);
    }
    whole.append(text);
  }
  return std::move(whole).finish();
}

void check_fits_environment(std::string_view name, std::span<const Piece> pieces) {
  size_t line = name.size() + 3;
  for (const Piece& piece : pieces) {
    const auto refuse = [&](Literal summary) {
      Diagnostic refusal{.summary = summary,
                         .hint = "put it in a file: a template block with a destination in secrets/"};
      if (!piece.mark.empty()) refusal.notes.push_back(origin_note(piece.mark));
      throw Error(std::move(refusal));
    };
    if (piece.bytes.find('\0') != std::string::npos) refuse("an environment variable cannot hold a NUL byte");
    if (!formats::is_utf8(piece.bytes)) refuse("Nomad would alter this environment value, which is not UTF-8");
    line += formats::to_json(Value::text(piece.bytes), {.escapes = formats::JsonEscapes::kHtml}).size() - 2;
    if (line >= kLineBytes) refuse("Nomad cannot set an environment variable that takes 64 KiB once it is escaped");
  }
}

}  // namespace inlay::job
