#include "base/credential_name.h"

#include <gtest/gtest.h>

namespace inlay {
namespace {

TEST(CredentialName, TheLastWordCountsInAnyCaseAndSpelling) {
  for (const char* name : {"password", "app/db_password", "DB-PASSWORD", "db.Password", "PGPASSWORD", "passWord",
                           "clientSecret", "app/token", "password2", "token_1", "api_key", "apiKey", "APIKey", "APIKEY",
                           "tls/private-key", "AWS_SECRET_ACCESS_KEY", "DB_PASS", "MYSQL_PWD", "SecretID"}) {
    EXPECT_TRUE(names_credential(name)) << name;
  }
}

TEST(CredentialName, AnEarlierWordDoesNotCount) {
  for (const char* name :
       {"", "/", "token_ttl", "tokenTTL", "password_file", "secret/port", "max_tokens", "key", "public_key",
        "fastcgi_pass", "cache_key", "AWS_ACCESS_KEY_ID", "bypass", "PWD", "monkey", "client_id"}) {
    EXPECT_FALSE(names_credential(name)) << name;
  }
}

}  // namespace
}  // namespace inlay
