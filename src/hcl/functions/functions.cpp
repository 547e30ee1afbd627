#include "hcl/functions/functions.h"

namespace inlay::hcl::functions {
namespace {

Value identity(const Call& call) { return call[0]; }

constexpr Function kSecrecyFunctions[] = {
    {.signature = "sensitive(value: any | null) -> any",
     .doc = "Makes `value` secret, and with it whatever is computed from it.",
     .example = {R"("user:${sensitive("hunter2")}")", R"x("user:(sensitive)")x"},
     .run = identity,
     .marking = Marking::kSecret},
    {.signature = "nonsensitive(value: any | null) -> any",
     .doc = "Makes `value` public, so that it may be printed and may stand anywhere in a job.",
     .example = {R"(nonsensitive(strlen(sensitive("hunter2"))))", "7"},
     .run = identity,
     .marking = Marking::kCleared},
};

constexpr Function kLanguageFunctions[] = {
    {.signature = "try(expressions...: any) -> any",
     .doc = "The value of the first expression that has no error. It catches a source's answer that something is "
            "absent, but never a refusal, an outage, an unknown function, a faulty call to a source or one of inlay's "
            "limits.",
     .example = {R"(try({ a = 1 }.b, "fallback"))", R"("fallback")"}},
    {.signature = "can(expression: any) -> bool",
     .doc = "Whether `expression` has no error. It catches what `try` catches.",
     .example = {R"(can(cidrnetmask("10.0.0.0")))", "false"}},
    {.signature = "convert(value: any, type: any) -> any",
     .doc = "Converts `value` to a type, written as in a `variable` block. It stands in for Terraform's `tostring`, "
            "`toset` and the like.",
     .example = {R"(convert(["1", 2], list(number)))", "[1, 2]"}},
};

}  // namespace

std::vector<Group> standard_functions() {
  return {
      {"Secrecy", kSecrecyFunctions},
      {"Errors and types", kLanguageFunctions},
      string_functions(),
      format_functions(),
      number_functions(),
      list_functions(),
      map_functions(),
      set_functions(),
      encoding_functions(),
      crypto_functions(),
      network_functions(),
      time_functions(),
      file_functions(),
  };
}

}  // namespace inlay::hcl::functions
