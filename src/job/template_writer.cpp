#include "job/template_writer.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "formats/go/go.h"
#include "formats/json.h"
#include "formats/unicode.h"
#include "sources/nomad/nomad.h"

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

/// Nomad stores U+FFFD for bytes that are not UTF-8.
ItemFormat format_for(const std::string& secret, ItemAccess access) {
  return access == ItemAccess::kPlain && formats::is_utf8(secret) ? ItemFormat::kPlain : ItemFormat::kBase64;
}

/// Reads and decodes an item that inlay stored. It tries the environment variable `relay` first, unless that is empty.
sources::TemplateActions read_stored_item(const std::string& variable, std::string_view path, std::string_view item,
                                          std::string_view relay) {
  sources::TemplateActions actions = sources::read_variable_item(
      variable, formats::go::quoted(path), item, format_of(item) == ItemFormat::kBase64 ? "base64Decode " : "");
  if (relay.empty()) return actions;
  // After an agent's restart, Nomad leaves the reference to the secret block in the variable as it was written.
  const std::string relayed = fmt::format("(env {})", formats::go::quoted(relay));
  actions.insert(
      actions.begin(),
      {fmt::format(R"(if regexMatch "^{}[A-Za-z0-9+/=]*$" {})", kRelayedValuePrefix, relayed),
       fmt::format("{} = base64Decode (slice {} {})", variable, relayed, kRelayedValuePrefix.size()), "else"});
  actions.emplace_back("end");
  return actions;
}

/// Reads what `placeholder` stands for, and throws if a template cannot ask for that.
sources::TemplateActions read_placeholder(const std::string& variable, const Placeholder& placeholder) {
  return sources::kind_of(placeholder.reference).cluster_read(variable, placeholder);
}

}  // namespace

std::string watched_variable(const Placeholder& placeholder) {
  const std::string read = placeholder.reference.cluster + "\n" + join(read_placeholder("", placeholder), "\n");
  const std::string digest = crypto::to_hex(crypto::digest(crypto::Hash::kSha256, read));
  return fmt::format("{}{:.12}", placeholder.mark.secret() ? kWatchedSecretPrefix : kWatchedPublicPrefix, digest);
}

gotpl::Delimiters delimiters_of(const JobBlock& block) {
  return {block.text("left_delimiter", "{{"), block.text("right_delimiter", "}}")};
}

std::string TaskItems::name_for(const std::string& secret, Mark mark) {
  origins_[secret].insert(mark.describe());
  const auto [entry, is_new] =
      numbers_by_secret_.try_emplace(replaced_.contains(secret) ? replaced_.at(secret) : secret);
  if (is_new) entry->second = {++count_, numbers_by_secret_.size()};
  return stand_in_name(ItemFormat::kPlain, entry->second.in_job);
}

VariableItems TaskItems::items(ItemAccess access) const {
  VariableItems items;
  for (const auto& [secret, numbers] : numbers_by_secret_) {
    const ItemFormat format = format_for(secret, access);
    items.emplace(stand_in_name(format, numbers.in_job),
                  format == ItemFormat::kPlain ? secret : crypto::to_base64(secret));
  }
  return items;
}

std::map<std::string, std::string> TaskItems::names(ItemAccess access) const {
  std::map<std::string, std::string> names;
  for (const auto& [secret, numbers] : numbers_by_secret_) {
    names.emplace(stand_in_name(ItemFormat::kPlain, numbers.in_job),
                  stand_in_name(format_for(secret, access), numbers.in_job));
  }
  return names;
}

std::map<std::string, std::string> TaskItems::relays() const {
  std::map<std::string, std::string> relays;
  for (const auto& [secret, numbers] : numbers_by_secret_) {
    relays.emplace(stand_in_name(ItemFormat::kBase64, numbers.in_job),
                   fmt::format("{}{}", kRelayVariablePrefix, numbers.in_task));
  }
  return relays;
}

void TemplateWriter::write_operand(const Piece& piece) {
  writes_secrets_ = writes_secrets_ || piece.mark.secret();
  switch (piece.kind) {
    case Piece::Kind::kWritten: write(formats::go::quoted(piece.bytes)); break;
    case Piece::Kind::kData: {
      const std::string quoted = formats::go::quoted(piece.bytes);
      write("\"");
      write(std::string_view(quoted).substr(1, quoted.size() - 2), piece.mark.if_secret());
      write("\"");
      break;
    }
    case Piece::Kind::kStored: {
      const std::string variable = "$" + items_.name_for(piece.bytes, piece.mark);
      declare(variable, {});
      reads_items_ = true;
      write(variable);
      break;
    }
    case Piece::Kind::kWatched: {
      const std::string variable = watched_variable(*piece.placeholder);
      declare(variable, read_placeholder(variable, *piece.placeholder));
      watched_.push_back(piece.placeholder);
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

void TemplateWriter::declare(const std::string& variable, sources::TemplateActions actions) {
  if (declared_.insert(variable).second) declarations_.push_back({variable, std::move(actions)});
}

std::string TemplateWriter::declarations(ItemAccess access) const {
  const auto& [left, right] = delimiters_;
  const auto names = items_.names(access);
  auto relays = access == ItemAccess::kRelayed ? items_.relays() : std::map<std::string, std::string>();
  std::string lines;
  for (auto [variable, actions] : declarations_) {
    if (actions.empty()) {
      const std::string& item = names.at(variable.substr(1));
      variable = "$" + item;
      actions = read_stored_item(variable, items_.path(), item, relays[item]);
    }
    lines += fmt::format("{} {} := \"\" {}{} {} -{}\n", left, variable, right, left,
                         join(actions, fmt::format(" {}{} ", right, left)), right);
  }
  return lines;
}

std::string TemplateWriter::body() const {
  std::string whole;
  for (TextBuilder section : sections_) whole += std::move(section).finish().as_text();
  return whole;
}

Value TemplateWriter::finish(ItemAccess access) const {
  const std::string reads = declarations(access);
  const auto names = items_.names(access);
  TextBuilder whole;
  for (TextBuilder section : sections_) {
    const Value text = std::move(section).finish();
    whole.append(reads);
    // The trim marker that takes the last line's end would take the user's own spaces too.
    if (!reads.empty() && !text.as_text().empty() && is_space(text.as_text().front())) {
      whole.append(delimiters_.left + R"( "" )" + delimiters_.right);
    }
    for (const Segment& segment : segments(text)) whole.append(with_item_names(segment.bytes, names), segment.mark);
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
