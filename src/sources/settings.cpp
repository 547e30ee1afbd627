#include "sources/settings.h"

#include <algorithm>
#include <chrono>

#include "base/strings.h"
#include "formats/go/duration.h"
#include "formats/go/literals.h"
#include "sources/service.h"

namespace inlay::sources {
namespace {

/// Gives a bool as 0 or 1 and a duration in milliseconds. Gives nothing for a setting that is a text.
std::optional<int64_t> number_of(const SettingRow& row, const std::string& text) {
  const auto refusal = [&](Literal hint) {
    return Error(
        {.summary = "a setting has a value that does not fit it", .detail = std::string(row.key), .hint = hint});
  };
  if (row.type == SettingType::kBool) {
    if (const std::optional<bool> truth = formats::parse_go_bool(trim(text))) return *truth ? 1 : 0;
    throw refusal("write true or false");
  }
  if (row.type == SettingType::kInteger) {
    if (const int number = number_from<int>(text).value_or(-1); number >= 0) return number;
    throw refusal("write a whole number from 0 up");
  }
  if (row.type != SettingType::kDuration) return std::nullopt;
  const auto duration = formats::parse_duration(is_digits(text) ? text + "s" : text);
  if (!duration || duration->count() <= 0) throw refusal("write a duration such as 30s or 2m");
  return std::chrono::ceil<std::chrono::milliseconds>(*duration).count();
}

/// The field of `connection` that holds the text of `key`, or null.
std::string* field_for(std::string_view key, net::Connection& connection) {
  net::Tls& tls = connection.tls;
  const std::map<std::string_view, std::string*> fields = {
      {"address", &connection.address}, {"proxy", &connection.proxy},
      {"ca_file", &tls.ca_file},        {"ca_path", &tls.ca_path},
      {"ca_pem", &tls.ca_bytes},        {"cert_file", &tls.cert_file},
      {"key_file", &tls.key_file},      {"cert_pem", &tls.cert_bytes},
      {"key_pem", &tls.key_bytes},      {"tls_server_name", &tls.server_name}};
  return fields.contains(key) ? fields.at(key) : nullptr;
}

}  // namespace

ServiceSettings::ServiceSettings(const Service& owner)
    : service(&owner), connection{.max_in_flight = owner.most_requests} {}

void ServiceSettings::set(std::string_view key, const std::string& text) {
  const SettingRow& row = *service->setting(key);
  if (row.check != nullptr) row.check(text);
  const std::optional<int64_t> parsed = number_of(row, text);
  if (key == "timeout") {
    connection.timeout = std::chrono::milliseconds(*parsed);
  } else if (key == "max_retries") {
    connection.max_retries = static_cast<int>(*parsed);
  } else if (key == "tls_skip_verify") {
    connection.tls.skip_verify = *parsed != 0;
  } else if (std::string* field = field_for(key, connection)) {
    *field = text;
  } else if (text.empty()) {
    values.erase(std::string(key));
  } else {
    values[std::string(key)] = parsed ? std::to_string(*parsed) : text;
  }
}

std::string ServiceSettings::text(std::string_view key) const {
  const auto found = values.find(key);
  return found == values.end() ? "" : found->second;
}

int64_t ServiceSettings::number(std::string_view key, int64_t otherwise) const {
  return number_from<int64_t>(text(key)).value_or(otherwise);
}

net::Connection ServiceSettings::addressed_connection() const {
  net::Connection addressed = connection;
  if (addressed.address.empty()) addressed.address = service->setting("address")->preset;
  return addressed;
}

const SettingRow* Service::setting(std::string_view key) const {
  const auto found = std::ranges::find(settings, key, &SettingRow::key);
  return found == settings.end() ? nullptr : &*found;
}

std::vector<EnvironmentSetting> read_environment(const Service& service) {
  std::vector<EnvironmentSetting> found;
  for (const SettingRow& row : service.settings) {
    if (row.key.empty() || row.variables.empty()) continue;
    for (const std::string_view name : split(row.variables, " ")) {
      const std::optional<std::string> value = environment(std::string(name).c_str());
      if (!value) continue;
      found.push_back({row.key, *value, std::string(name)});
      break;
    }
  }
  return found;
}

}  // namespace inlay::sources
