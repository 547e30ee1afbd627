#include <gtest/gtest.h>

#include <cstdlib>

#include "net/net.h"

namespace inlay::net {
namespace {

class Proxy : public testing::Test {
 protected:
  void SetUp() override { TearDown(); }
  void TearDown() override {
    for (const char* name : {"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}) {
      ::unsetenv(name);
    }
  }

  static bool is_exempt(const char* address, const char* no_proxy) {
    ::setenv("HTTPS_PROXY", "proxy.test:3128", 1);
    ::setenv("NO_PROXY", no_proxy, 1);
    return proxy_for(*Url::parse(address), "").empty();
  }
};

TEST_F(Proxy, NoProxyTakesRangesAddressesDomainsAndPorts) {
  EXPECT_TRUE(is_exempt("https://192.0.2.130:8200", "a.test, 192.0.2.128/25"));
  EXPECT_FALSE(is_exempt("https://192.0.2.127:8200", "192.0.2.128/25,192.0.2.0/33,192.0.2.127/,,"));
  EXPECT_TRUE(is_exempt("https://[2001:db8::1]:8200", "2001:DB8::/32"));
  EXPECT_TRUE(is_exempt("https://[2001:db8::1]:8200", "2001:db8:0::1"));
  EXPECT_TRUE(is_exempt("https://[2001:db8::1]:8200", "[2001:db8::1]:8200"));
  EXPECT_FALSE(is_exempt("https://[2001:db8::1]:8200", "[2001:db8::1]:443"));
  EXPECT_TRUE(is_exempt("https://192.0.2.1", "192.0.2.1:443"));
  EXPECT_FALSE(is_exempt("https://192.0.2.1", "192.0.2.1:8200,2.1"));
  EXPECT_TRUE(is_exempt("https://Vault.a.test", "A.test"));
  EXPECT_TRUE(is_exempt("https://vault.a.test", "*.a.test"));
  EXPECT_FALSE(is_exempt("https://a.test", ".a.test"));
  EXPECT_FALSE(is_exempt("https://data.test", "a.test"));
  EXPECT_TRUE(is_exempt("https://a.test", "b.test,*"));
}

TEST_F(Proxy, LoopbackIsExemptUnlessTheProxyIsConfigured) {
  for (const char* address :
       {"https://localhost", "https://127.1.2.3", "https://[::1]", "https://[::ffff:127.0.0.1]"}) {
    EXPECT_TRUE(is_exempt(address, "")) << address;
    EXPECT_EQ(proxy_for(*Url::parse(address), "http://p.test:1"), "http://p.test:1");
  }
  EXPECT_FALSE(is_exempt("https://127.a.test", ""));
}

TEST_F(Proxy, UpperCaseWinsAndThePortIsThatOfTheScheme) {
  ::setenv("http_proxy", "lower.test", 1);
  ::setenv("HTTP_PROXY", "me:pw@upper.test", 1);
  EXPECT_EQ(proxy_for(*Url::parse("http://a.test"), ""), "http://me:pw@upper.test:80");
  EXPECT_EQ(proxy_for(*Url::parse("https://a.test"), ""), "");
}

}  // namespace
}  // namespace inlay::net
