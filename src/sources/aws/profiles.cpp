// AWS's configuration files, and the regions and addresses that follow from them.
#include <unistd.h>

#include "base/file.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "formats/ini.h"
#include "sources/aws/internal.h"

namespace inlay::sources {
namespace {

using IniSections = std::map<std::string, std::map<std::string, std::string>>;

std::string aws_file_path(const char* variable, std::string_view usual_name) {
  const std::string path = first_given({variable_text(variable), fmt::format("~/.aws/{}", usual_name)});
  return path.starts_with("~/") ? user_home() + path.substr(1) : path;
}

IniSections sections_in(const std::string& path) {
  IniSections sections;
  if (::access(path.c_str(), F_OK) != 0) return sections;
  from_credential_source(path, [&] {
    std::string section;
    const SourcePtr file = make_source(path, read_file(path), Secrecy::kSecret);
    for (const formats::IniItem& item : formats::parse_ini(file, formats::IniDialect::kPython)) {
      if (item.kind == formats::IniItem::Kind::kSection) sections.try_emplace(section = trim(item.name));
      if (item.kind == formats::IniItem::Kind::kEntry) sections[section][ascii_lower(item.name)] = item.value;
    }
  });
  return sections;
}

std::string value_in(const IniSections& sections, const std::string& section, const std::string& key) {
  const auto found = sections.find(section);
  return found != sections.end() && found->second.contains(key) ? found->second.at(key) : "";
}

/// A value of a `services` section is lines of `NAME = VALUE`.
std::string nested_value(std::string_view lines, std::string_view key) {
  for (const std::string_view line : split(lines, "\n")) {
    const size_t sign = line.find('=');
    if (sign != std::string_view::npos && trim(line.substr(0, sign)) == key)
      return std::string(trim(line.substr(sign + 1)));
  }
  return "";
}

/// Such as `eu-west-1` and `us-gov-east-1`: words of letters, and then a number.
bool has_form_of_region(std::string_view region) {
  const std::vector<std::string_view> parts = split(region, "-");
  const auto is_word = [](std::string_view part) { return !part.empty() && std::ranges::all_of(part, is_letter); };
  return parts.size() >= 3 && parts.front().size() <= 4 && is_digits(parts.back()) &&
         std::all_of(parts.begin(), parts.end() - 1, is_word);
}

struct AwsPartition {
  std::string_view region_start;
  std::string_view name;
  std::string_view domain;
};

constexpr AwsPartition kPartitions[] = {{"cn-", "aws-cn", "amazonaws.com.cn"},
                                        {"us-gov-", "aws-us-gov", "amazonaws.com"},
                                        {"eusc-", "aws-eusc", "amazonaws.eu"},
                                        {"", "aws", "amazonaws.com"}};

const AwsPartition& partition_of(std::string_view region) {
  return *std::ranges::find_if(kPartitions, [&](const auto& one) { return region.starts_with(one.region_start); });
}

}  // namespace

AwsProfiles::AwsProfiles(const std::string& name)
    : chosen_(first_given({name, variable_text("AWS_PROFILE"), variable_text("AWS_DEFAULT_PROFILE")})) {
  const std::string config_path = aws_file_path("AWS_CONFIG_FILE", "config");
  const std::string credentials_path = aws_file_path("AWS_SHARED_CREDENTIALS_FILE", "credentials");
  for (auto& [title, keys] : sections_in(config_path)) {
    const size_t space = std::min(title.find_first_of(" \t"), title.size());
    const std::string label(trim(std::string_view(title).substr(space), " \t\"'"));
    if (title == "default") sections_[title].merge(keys);
    if (title.substr(0, space) == "profile") sections_[label].merge(keys);
    if (title.substr(0, space) == "services") services_[label].merge(keys);
  }
  for (auto& [profile, keys] : sections_in(credentials_path)) {
    if (keys.contains("aws_access_key_id")) with_saved_keys_.insert(profile);
    keys.merge(sections_[profile]);
    sections_[profile] = std::move(keys);
  }
  if (chosen_.empty()) {
    chosen_ = "default";
  } else if (!has(chosen_)) {
    Suggester suggester(chosen_);
    for (const auto& [known, keys] : sections_) suggester.consider(known);
    throw Error({.summary = "there is no such AWS profile",
                 .detail = fmt::format("neither {} nor {} has \"{}\"", config_path, credentials_path, chosen_),
                 .suggestion = suggester.best(),
                 .hint = "add it with 'aws configure --profile NAME', or correct its name",
                 .cause = Cause::kUnavailable});
  }
}

std::string AwsProfiles::get(const std::string& profile, const std::string& key) const {
  return value_in(sections_, profile, key);
}

std::string AwsProfiles::variable_or_key(const char* variable, const std::string& key) const {
  return first_given({variable_text(variable), get(chosen_, key)});
}

std::string AwsProfiles::region() const {
  return first_given({variable_text("AWS_REGION"), variable_or_key("AWS_DEFAULT_REGION", "region")});
}

std::string AwsProfiles::configured_address(const AwsProduct& product) const {
  if (ascii_lower(variable_or_key("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")) == "true")
    return "";
  const std::string of_product = value_in(services_, get(chosen_, "services"), std::string(product.id));
  return first_given({variable_text(("AWS_ENDPOINT_URL_" + ascii_upper(product.id)).c_str()),
                      variable_text("AWS_ENDPOINT_URL"), nested_value(of_product, "endpoint_url"),
                      get(chosen_, "endpoint_url")});
}

net::Connection AwsProfiles::connection(const AwsProduct& product, const std::string& region,
                                        net::Connection limits) const {
  if (!is_alphanumeric_or(region, "-")) refuse_cloud_name(region, "a region of AWS, such as eu-west-1");
  const bool wants_fips = ascii_lower(variable_or_key("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")) == "true";
  limits.address = configured_address(product);
  if (limits.address.empty())
    limits.address = default_aws_address(product, region, wants_fips ? AwsEndpoints::kFips : AwsEndpoints::kUsual);
  limits.tls.ca_file = first_given({limits.tls.ca_file, variable_or_key("AWS_CA_BUNDLE", "ca_bundle")});
  return limits;
}

std::string default_aws_address(const AwsProduct& product, const std::string& region, AwsEndpoints endpoints) {
  if (!has_form_of_region(region)) refuse_cloud_name(region, "a region of AWS, such as eu-west-1");
  // In GovCloud, the usual endpoints of these two are the ones for FIPS.
  const bool is_always_fips = region.starts_with("us-gov-") && (product.name == "ssm" || product.name == "sts");
  return fmt::format("https://{}{}.{}.{}", product.name,
                     endpoints == AwsEndpoints::kFips && !is_always_fips ? "-fips" : "", region,
                     partition_of(region).domain);
}

std::string_view aws_partition(std::string_view region) { return partition_of(region).name; }

std::string region_of_arn(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, ":");
  return parts.size() >= 6 && parts[0] == "arn" ? std::string(parts[3]) : "";
}

}  // namespace inlay::sources
