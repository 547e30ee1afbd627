#include "data/data.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/file.h"
#include "base/strings.h"
#include "formats/ip.h"

namespace inlay::data {
namespace {

bool any_matches(const std::vector<std::string>& patterns, const std::string& name) {
  return !name.empty() &&
         std::ranges::any_of(patterns, [&](const std::string& pattern) { return glob_matches(pattern, name); });
}

Value list(const std::string& path) {
  const std::optional<std::vector<std::string>> names = names_in_folder(path.empty() ? "." : path);
  if (!names && errno != ENOENT && errno != ENOTDIR) {
    throw_errno("cannot read a folder of data", path, "check that you may read and enter it");
  }
  std::vector<Entry> entries;
  if (names) {
    for (const std::string& name : *names) entries.push_back({name, Value::boolean(is_folder(path_from(path, name)))});
  }
  return Value::map(std::move(entries));
}

std::string identity_of(const std::string& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return fmt::format("{} {}", status.st_dev, status.st_ino);
}

}  // namespace

std::string_view short_name(std::string_view host) {
  const std::vector<std::string_view> parts = split(host, ".");
  const auto is_byte = [](std::string_view part) {
    return part.size() <= 3 && is_digits(part) && number_from<uint8_t>(part);
  };
  const bool is_address = (parts.size() == 4 && std::ranges::all_of(parts, is_byte)) || formats::parse_ip_address(host);
  return is_address ? host : parts.front();
}

bool Target::matches(const Host& host) const {
  const bool names_all = host.is_in_inventory && std::ranges::count(groups, "all") > 0;
  const auto is_named = [&](const std::string& group) { return any_matches(groups, group); };
  return (hosts.empty() || any_matches(hosts, host.name)) && (envs.empty() || names_env(host.env)) &&
         (groups.empty() || names_all || std::ranges::any_of(host.groups, is_named));
}

bool Target::names_env(const std::string& env) const { return any_matches(envs, env); }

Folder::Folder(std::string path, Reader& reader)
    : path_(std::move(path)),
      reader_(&reader),
      entries_(reader.once(std::string(kListingKey) + path_, [&] { return list(path_); })) {}

std::string Folder::path_of(std::string_view name) const { return path_from(path_, name); }

Folder::Kind Folder::kind_of(std::string_view name) const {
  const size_t slash = name.find('/');
  const Value* entry = entries_.find(name.substr(0, slash));
  if (entry == nullptr) return Kind::kNothing;
  if (slash != std::string_view::npos) return inner(name.substr(0, slash)).kind_of(name.substr(slash + 1));
  return entry->as_bool() ? Kind::kFolder : Kind::kFile;
}

bool Folder::has_file(std::string_view name) const { return kind_of(name) == Kind::kFile; }
bool Folder::has_folder(std::string_view name) const { return kind_of(name) == Kind::kFolder; }

std::vector<std::string> Folder::names() const {
  std::vector<std::string> found;
  for (const Entry* entry : entries_.sorted_entries()) {
    if (!entry->key.starts_with('.') && !entry->key.ends_with('~')) found.push_back(entry->key);
  }
  return found;
}

std::vector<std::string> Folder::files() const {
  return files([](std::string_view /*name*/) { return false; });
}

std::vector<std::string> Folder::files(FunctionRef<bool(std::string_view)> is_left_out) const {
  std::vector<std::string> above;
  std::vector<std::string> found;
  gather("", is_left_out, above, found);
  return found;
}

void Folder::gather(const std::string& prefix, FunctionRef<bool(std::string_view)> is_left_out,
                    std::vector<std::string>& above, std::vector<std::string>& found) const {
  const std::string identity = identity_of(path_);
  if (std::ranges::count(above, identity) > 0) {
    throw Error({.summary = "a link in a folder of data leads to a folder that holds it",
                 .detail = path_,
                 .hint = "remove the link"});
  }
  above.push_back(identity);
  for (const std::string& name : names()) {
    if (is_left_out(name)) continue;
    if (has_folder(name)) {
      inner(name).gather(prefix + name + "/", is_left_out, above, found);
    } else {
      found.push_back(prefix + name);
    }
  }
  above.pop_back();
}

}  // namespace inlay::data
