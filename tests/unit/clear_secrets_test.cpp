#include "job/clear_secrets.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace inlay::job {
namespace {

TEST(ClearSecrets, AValueUnderACredentialsNameIsHiddenWhole) {
  for (const char* value : {"hunter2", "two words", "$2y$10$abc", "/9j+4AAQ", "a=b"})
    EXPECT_EQ(without_clear_secrets("DB_PASSWORD", value), "(sensitive)") << value;
}

TEST(ClearSecrets, AReferenceASwitchOrAPathIsNone) {
  for (const char* value : {"", "${A}", "$A", "{{ .a }}", "yes", "/run/secrets/db", "<yours>", "http://host/"})
    EXPECT_EQ(without_clear_secrets("DB_PASSWORD", value), value);
  EXPECT_EQ(without_clear_secrets("vault_secret", "kv/web"), "kv/web");
  EXPECT_EQ(without_clear_secrets("token_ttl", "1h"), "1h");
}

TEST(ClearSecrets, ATextLosesOnlyItsSecrets) {
  const std::string key = "-----BEGIN EC PRIVATE KEY-----\n" + std::string(64, 'A') + "\n-----END EC PRIVATE KEY-----";
  for (const auto& [text, shown] : {
           std::pair<std::string, std::string>{"pg://app:p@ss@db/app", "pg://app:(sensitive)@db/app"},
           {"DSN=app:p@ss@tcp(db:3306)/app", "DSN=app:(sensitive)@tcp(db:3306)/app"},
           {"pg://{{ .user }}:pw@db", "pg://{{ .user }}:(sensitive)@db"},
           {"A=1\nexport DB_PASS=pw\n", "A=1\nexport DB_PASS=(sensitive)\n"},
           {"db:\n  password: pw # old\r\n", "db:\n  password: (sensitive) # old\r\n"},
           {R"({"apiKey": "a b", "n": 1})", R"j({"apiKey": "(sensitive)", "n": 1})j"},
           {"run --token=pw --fast", "run --token=(sensitive) --fast"},
           {"https://host/?token=pw&a=b", "https://host/?token=(sensitive)&a=b"},
           {key, "-----BEGIN EC PRIVATE KEY-----(sensitive)-----END EC PRIVATE KEY-----"},
       }) {
    EXPECT_EQ(without_clear_secrets("data", text), shown);
  }
}

TEST(ClearSecrets, CodeAndProseAreNone) {
  for (const char* text :
       {"PASSWORD={{ .Data.password }}", "token = os.environ['T']", "f(password=password)", "{{ $token := key \"a\" }}",
        "echo \"token: not found\"", "print(\"password: \" + p + \"!\")", "pg://app:${PW}@db", "app:${PW}@tcp(db)/a",
        "app:{{ .pw }}@tcp(db)/a", "http://host:80/a@b", "if token == other", "password:\n  file: a",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----"}) {
    EXPECT_EQ(without_clear_secrets("data", text), text);
  }
}

}  // namespace
}  // namespace inlay::job
