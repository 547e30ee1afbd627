#include <gtest/gtest.h>

#include "resolve/resolve.h"
#include "sources/sources.h"

namespace inlay::sources {
namespace {

constexpr const char* kMockFile = R"(
vault_issue: {db/creds/app: {password: p}}
consul_service: {db: [{address: 192.0.2.7, port: 5432}]}
nomad_service: {db: [{port: 6379}]}
nomad_var: {app: {key: k}}
)";

/// Calls a source's function as a language would that wants the server's reply.
Value raw_answer(std::string_view name, const char* path) {
  const call::Library library(function_groups(Caller::kFile));
  call::Function function = *library.find(name);
  function.view = AnswerView::kRaw;
  resolve::Sources sources;
  sources.replace_all(mock_source(make_source("mock.yml", kMockFile)));
  const auto evaluate = [&](Reader& reader) { return library.call(function, {Value::text(path)}, {}, {}, {&reader}); };
  return resolve::Resolver(sources).settle(evaluate).value;
}

TEST(RawView, HasTheFieldsOfTheServer) {
  EXPECT_EQ(raw_answer("consul_service", "db").items()[0]["Service"]["Address"].as_text(), "192.0.2.7");
  EXPECT_EQ(raw_answer("nomad_service", "db").items()[0]["Port"].as_integer(), 6379);
  EXPECT_EQ(raw_answer("nomad_var", "app")["Items"]["key"].as_text(), "k");
  EXPECT_EQ(raw_answer("vault_issue", "db/creds/app")["data"]["password"].as_text(), "p");
}

TEST(RawView, OfASecretSourceIsSecret) {
  EXPECT_TRUE(raw_answer("nomad_var", "app")["Items"]["key"].has_secret());
  EXPECT_TRUE(raw_answer("vault_issue", "db/creds/app")["data"]["password"].has_secret());
}

}  // namespace
}  // namespace inlay::sources
