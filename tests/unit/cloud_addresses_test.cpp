// The addresses that no test may contact, and the rules that judge a host. Nothing here sends a request.
#include <gtest/gtest.h>

#include <cstdlib>

#include "sources/aws/internal.h"
#include "sources/azure/internal.h"
#include "sources/gcp/internal.h"

namespace inlay::sources {
namespace {

TEST(AwsAddresses, FollowTheRegionsPartition) {
  using enum AwsEndpoints;
  EXPECT_EQ(default_aws_address(kSecretsManager, "eu-west-1", kUsual),
            "https://secretsmanager.eu-west-1.amazonaws.com");
  EXPECT_EQ(default_aws_address(kKeyManagement, "cn-north-1", kUsual), "https://kms.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(default_aws_address(kTokenService, "eusc-de-east-1", kUsual), "https://sts.eusc-de-east-1.amazonaws.eu");
  EXPECT_EQ(default_aws_address(kKeyManagement, "us-gov-west-1", kFips),
            "https://kms-fips.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(default_aws_address(kParameterStore, "us-gov-west-1", kFips), "https://ssm.us-gov-west-1.amazonaws.com");
}

TEST(AwsAddresses, AFilesRegionCannotNameAnotherHost) {
  for (const char* region :
       {"", "s3", "s3-us-west-2", "compute-1", "a.test/", "a.test#-x-1", "eu-west-1.a.test", "x@a-b-1"})
    EXPECT_THROW(default_aws_address(kKeyManagement, region, AwsEndpoints::kUsual), Error) << region;
}

TEST(AwsAddresses, AContainersCredentialsTravelInTheClearOnlyToItsAgent) {
  EXPECT_EQ(container_credentials_url("/v2/id", "http://a.test"), "http://169.254.170.2/v2/id");
  EXPECT_EQ(container_credentials_url("@a.test/", ""), "http://169.254.170.2/@a.test/");
  for (const char* url :
       {"https://a.test/x", "http://localhost:1/x", "http://169.254.170.23/v1", "http://[fd00:ec2::23]/v1"})
    EXPECT_EQ(container_credentials_url("", url), url);
  for (const char* url :
       {"http://a.test/x", "http://169.254.170.2.a.test/", "http://169.254.170.2@a.test/", "file:///x"})
    EXPECT_THROW(container_credentials_url("", url), Error) << url;
}

TEST(GoogleAddresses, ARegionalSecretHasAHostOfItsOwn) {
  ::unsetenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER");
  EXPECT_EQ(google_address("secretmanager"), "https://secretmanager.googleapis.com");
  EXPECT_EQ(google_address("secretmanager", "us-east1"), "https://secretmanager.us-east1.rep.googleapis.com");
  EXPECT_THROW(google_address("secretmanager", "a.test/"), Error);
}

TEST(AzureAddresses, AVaultIsANameOrABareHttpsAddress) {
  EXPECT_EQ(key_vault_address("Ops-1"), "https://ops-1.vault.azure.net");
  EXPECT_EQ(key_vault_address("https://Ops.vault.azure.net:443/"), "https://ops.vault.azure.net");
  for (const char* vault : {"", "a.test", "http://ops.vault.azure.net", "https://ops.vault.azure.net@a.test",
                            "https://a.test/.vault.azure.net", "https://a.test?.vault.azure.net",
                            "https://a.test#.vault.azure.net", "https://a.test\\.vault.azure.net"})
    EXPECT_THROW(key_vault_address(vault), Error) << vault;
}

TEST(AzureAddresses, OnlyAzuresOwnDomainGetsATokenUnasked) {
  EXPECT_EQ(known_resource("https://ops.vault.azure.net"), "https://vault.azure.net");
  for (const char* address :
       {"https://ops.vault.azure.net.a.test", "https://myvault.azure.net", "https://ops.vault.azure.net:1"})
    EXPECT_EQ(known_resource(address), std::nullopt) << address;
}

TEST(AzureAddresses, AChallengeMustNameTheHostsOwnDomain) {
  const std::string china = R"(Bearer authorization="https://login.test/t", resource="https://vault.azure.cn")";
  EXPECT_EQ(challenged_resource("https://ops.vault.azure.cn", china), "https://vault.azure.cn");
  EXPECT_EQ(challenged_resource("https://a.hsm.test", R"(Bearer scope="https://hsm.test/.default")"),
            "https://hsm.test");
  for (const char* address :
       {"https://a.test", "https://myvault.azure.cn", "https://vault.azure.cn", "https://a.vault.azure.cn:1"})
    EXPECT_THROW(challenged_resource(address, china), Error) << address;
  EXPECT_THROW(challenged_resource("https://ops.vault.azure.cn", ""), Error);
}

}  // namespace
}  // namespace inlay::sources
