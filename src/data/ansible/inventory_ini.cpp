#include <algorithm>
#include <map>

#include "base/strings.h"
#include "data/ansible/inventory_formats.h"
#include "formats/unicode.h"

namespace inlay::data::ansible {
namespace {

using vars::Datum;

std::string_view without_spaces(std::string_view text) {
  text = trim(text);
  if (text.empty() || ((text.front() | text.back()) & 0x80) == 0) return text;
  return formats::trim_end_if(formats::trim_start_if(text, &formats::is_unicode_space), &formats::is_unicode_space);
}

/// Splits a host's line as Python's `shlex` does: quotes come off, and a `#` outside them ends the line.
std::vector<std::string> words_of_host_line(std::string_view line, const Range& where) {
  std::vector<std::string> words;
  bool is_inside_word = false;
  char quote = 0;
  for (size_t at = 0; at < line.size() && (quote != 0 || line[at] != '#'); ++at) {
    const char c = line[at];
    const bool was_inside_word = std::exchange(is_inside_word, quote != 0 || (c != ' ' && c != '\t'));
    if (!is_inside_word) continue;
    if (!was_inside_word) words.emplace_back();
    const bool escapes = c == '\\' && (quote == 0 || (quote == '"' && line.find_first_of("\"\\", at + 1) == at + 1));
    if (escapes && at + 1 == line.size())
      refuse_inventory(where, "a line ends in a backslash", "write a host and its variables on one line");
    if (escapes) {
      words.back() += line[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) refuse_inventory(where, "a quote is not closed", "close it, or put a backslash before it");
  return words;
}

class IniInventory {
 public:
  IniInventory(AnsibleInventory& inventory, const SourcePtr& source) : inventory_(inventory), source_(source) {}

  void read() {
    refuse_utf16(*source_);
    const std::string_view text = source_->text();
    for (size_t begin = 0; begin < text.size();) {
      const auto ends_line = [](char c) { return c >= '\n' && c <= '\r'; };
      const auto end = static_cast<size_t>(std::find_if(text.begin() + begin, text.end(), ends_line) - text.begin());
      read_line(without_spaces(text.substr(begin, end - begin)));
      begin = end + 1;
    }
    if (awaited_.empty()) return;
    const auto& [name, first] =
        *std::ranges::min_element(awaited_, {}, [](const auto& each) { return each.second.where.begin; });
    refuse_inventory(first.where, fmt::format("no section defines the group {}", name),
                     "add a section [NAME] or [NAME:children] to this file, or to one that is read before it");
  }

 private:
  enum class Content { kHosts, kVariables, kChildren };

  /// A group that has been used, and that the file has yet to define.
  struct Awaited {
    Range where;
    std::vector<size_t> parents;
  };

  void read_line(std::string_view line) {
    if (line.empty() || line.front() == '#' || line.front() == ';') return;
    const auto begin = static_cast<size_t>(line.data() - source_->text().data());
    where_ = Range::of(source_, begin, begin + line.size());
    items_.add(source_, begin);
    if (line.front() == '[' && read_header(line)) return;
    switch (content_) {
      case Content::kHosts: return read_host(line);
      case Content::kVariables: return read_variable(line);
      case Content::kChildren: return read_child(line);
    }
  }

  static bool is_group_name(std::string_view name) {
    return !name.empty() && name.find_first_of(":] \t") == std::string_view::npos;
  }

  /// Gives false for a line that only starts like a header, as `[::1]:2222` does.
  bool read_header(std::string_view line) {
    const size_t close = line.find(']');
    const std::string_view after = close == std::string_view::npos ? line : without_spaces(line.substr(close + 1));
    const std::vector<std::string_view> parts = split(line.substr(1, close - 1), ":");
    if (!(after.empty() || after.front() == '#') || parts.size() > 2 || !is_group_name(parts.front())) {
      if (line.back() != ']' || std::ranges::count(line, '=') > 0) return false;
      refuse_inventory(where_, "this is no header of a section",
                       "write it like [web], [web:vars] or [web:children], with no spaces");
    }
    const std::string_view kind = parts.size() == 2 ? parts[1] : "hosts";
    if (kind != "hosts" && kind != "vars" && kind != "children")
      refuse_inventory(where_, fmt::format("there is no section of the kind \"{}\"", kind),
                       "write :vars, :children or nothing after the group's name");
    content_ = kind == "hosts" ? Content::kHosts : kind == "vars" ? Content::kVariables : Content::kChildren;
    open_group(inventory_.group_name(parts.front()));
    return true;
  }

  void open_group(const std::string& name) {
    if (content_ == Content::kVariables && !inventory_.find_group(name)) awaited_.try_emplace(name, Awaited{where_});
    group_ = inventory_.add_group(name, where_);
    const auto awaited = awaited_.find(name);
    if (content_ == Content::kVariables || awaited == awaited_.end()) return;
    for (const size_t parent : awaited->second.parents) inventory_.add_child(parent, group_, where_);
    awaited_.erase(awaited);
  }

  void read_child(std::string_view line) {
    const std::string_view name = line.substr(0, line.find_first_of(" \t"));
    const std::string_view after = without_spaces(line.substr(name.size()));
    if (!is_group_name(name) || !(after.empty() || after.front() == '#'))
      refuse_inventory(where_, "this is not the name of a group", "write one name on each line under :children");
    const std::string valid = inventory_.group_name(name);
    if (const std::optional<size_t> child = inventory_.find_group(valid))
      return inventory_.add_child(group_, *child, where_);
    awaited_.try_emplace(valid, Awaited{where_}).first->second.parents.push_back(group_);
  }

  void read_variable(std::string_view line) {
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos)
      refuse_inventory(where_, "a line under :vars has no =", "write it like name=value");
    add_pair(without_spaces(line.substr(0, equals)), without_spaces(line.substr(equals + 1)));
    inventory_.add_group_variables(group_, take_map());
  }

  void read_host(std::string_view line) {
    const std::vector<std::string> words = words_of_host_line(line, where_);
    const std::string& name = words.front();
    if (name == "---" || (name.ends_with(':') && !name.ends_with("::")))
      refuse_inventory(where_, "this looks like YAML",
                       "give a YAML inventory the ending .yml; a colon after a host needs a port");
    if (!formats::is_ascii(name) && std::ranges::any_of(formats::code_points(name), formats::is_unicode_space))
      refuse_inventory(where_, "a host's name holds an unusual space, such as a no-break space",
                       "type a plain space there");
    for (const std::string_view word : std::span(words).subspan(1)) {
      const size_t equals = word.find('=');
      if (equals == std::string_view::npos)
        refuse_inventory(where_, "a word after a host is not name=value",
                         "put no spaces around =, and quotes around a value that has spaces");
      add_pair(word.substr(0, equals), word.substr(equals + 1));
    }
    inventory_.add_hosts(name, group_, pairs_.empty() ? vars::Data() : take_map(), where_);
  }

  Datum place(const vars::DatumSource* origin) const {
    return {.begin = where_.begin, .end = where_.end, .origin = origin};
  }

  void add_pair(std::string_view name, std::string_view value) {
    items_.add(source_, where_.begin);
    pairs_.push_back(document_->text(place(of_keys_), Datum::Kind::kText, name));
    pairs_.push_back(python_literal(*document_, value, place(of_values_), place(of_keys_)));
  }

  vars::Data take_map() {
    const Datum map = document_->map(place(of_keys_), pairs_);
    pairs_.clear();
    return vars::finish(document_, map);
  }

  AnsibleInventory& inventory_;
  const SourcePtr& source_;
  std::shared_ptr<vars::Document> document_ = std::make_shared<vars::Document>();
  /// Keys are public even in a decrypted file.
  const vars::DatumSource* of_keys_ = document_->at({source_}).origin;
  const vars::DatumSource* of_values_ = document_->at({source_}, mark_of(source_)).origin;
  ItemCount items_;
  /// The line that is being read, and the keys and values that it has given so far.
  Range where_;
  std::vector<Datum> pairs_;
  size_t group_ = AnsibleInventory::kUngrouped;
  Content content_ = Content::kHosts;
  std::map<std::string, Awaited> awaited_;
};

}  // namespace

void read_ini_inventory(AnsibleInventory& inventory, const SourcePtr& source) {
  IniInventory(inventory, source).read();
}

}  // namespace inlay::data::ansible
