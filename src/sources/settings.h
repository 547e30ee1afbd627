#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/source.h"
#include "net/net.h"

namespace inlay::sources {

struct Service;

enum class SettingType { kString, kPath, kBool, kInteger, kDuration, kList, kLabelledBlock };

/// How inlay protects a setting that is a credential, or names one.
struct CredentialRules {
  /// The value is secret, so `config show` hides it.
  bool is_hidden = false;
  /// `exec` keeps the setting's variables from its program, once inlay has used the service.
  bool is_withheld = false;
  /// A value from the environment goes only to the address that the environment gives.
  bool is_bound_to_address = false;
};

inline constexpr CredentialRules kToken = {.is_hidden = true, .is_withheld = true, .is_bound_to_address = true};
inline constexpr CredentialRules kTokenFile = {.is_withheld = true, .is_bound_to_address = true};
inline constexpr CredentialRules kPrivateKey = {.is_hidden = true, .is_withheld = true};
inline constexpr CredentialRules kKeyFile = {.is_withheld = true};

/// The `doc` of a key that means the same for several services, such as `timeout`. `config/services.cpp` explains
/// those.
inline constexpr std::string_view kUsualMeaning;

/// One key of a service's block in `inlay.hcl`. The row drives the schema, the environment and what `exec` withholds.
/// The keys `address`, `timeout`, `max_retries`, `proxy` and those of TLS fill `ServiceSettings::connection`.
struct SettingRow {
  /// A key of a labelled block follows that block's row, as `BLOCK.KEY`. It is empty for variables that set no key.
  std::string_view key;
  /// What the key means, for the reference.
  std::string_view doc;
  SettingType type = SettingType::kString;
  /// The variables that set the key for the cluster named `default`, joined by spaces. The first that is set wins.
  std::string_view variables;
  CredentialRules credential;
  /// The keys of one group say the same in different ways, so only those from the latest layer count.
  std::string_view group;
  /// The default. That of `address` is for the cluster named `default` alone.
  std::string_view preset;
  /// For the reference: the value that the code takes if the key has no `preset` and is not set.
  std::string_view fallback;
  /// Throws for a value or a label that the type admits and the service does not.
  void (*check)(const std::string& text) = nullptr;
};

/// A value that the environment gives a setting.
struct EnvironmentSetting {
  std::string_view key;
  std::string value;
  /// Where the value comes from, such as `VAULT_ADDR` or `~/.vault-token`.
  std::string origin;
};

/// The settings of one cluster, with every layer merged and every source read.
struct ServiceSettings {
  explicit ServiceSettings(const Service& owner);

  /// Takes a string, a bool as Go reads one, a whole number, a duration (`30s`, or seconds) or a block's label. Throws
  /// an Error with no place if `text` does not fit the key.
  void set(std::string_view key, const std::string& text);
  /// Gives an empty text for a key that is not set.
  std::string text(std::string_view key) const;
  /// Gives a whole number, or a duration in milliseconds.
  int64_t number(std::string_view key, int64_t otherwise = 0) const;
  bool is_true(std::string_view key, bool otherwise = false) const { return number(key, otherwise ? 1 : 0) != 0; }
  /// Gives `connection`, with the default address in place of an empty one.
  net::Connection addressed_connection() const;

  bool operator==(const ServiceSettings&) const = default;

  const Service* service;
  net::Connection connection;
  /// The keys that `connection` has no field for.
  std::map<std::string, std::string, std::less<>> values;
};

/// The block of one cluster in the merged configuration. `config` implements it.
class ClusterBlock {
 public:
  virtual ~ClusterBlock() = default;

  virtual const Service& service() const = 0;
  virtual std::string name() const = 0;
  /// The place where a file sets `key`, or with no key the place of the block. There may be none.
  virtual Range where(std::string_view key) const = 0;
  /// Gives `inlay.hcl:3`, `VAULT_ADDR`, `-address` or `default`, or an empty text for a key that is not set.
  virtual std::string origin(std::string_view key) const = 0;
  /// Gives one string, and throws if that would read a source.
  virtual std::string constant(std::string_view key) const = 0;
  /// Gives one string, and reads only the sources that this key needs.
  virtual std::string resolve(std::string_view key) const = 0;
  /// Resolves every key. Throws if the environment's credentials would go to an address that only a file names.
  virtual ServiceSettings settings() const = 0;
};

/// Whether the cluster has an address other than the built-in default.
inline bool has_own_address(const ClusterBlock& block) { return block.origin("address") != "default"; }

}  // namespace inlay::sources
