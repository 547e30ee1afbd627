#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

namespace inlay::sources {

/// The Unix time at which an OpenSSH certificate, `TYPE BASE64`, ends. Nothing for one that is valid for ever, and for
/// any other text. Throws for a certificate that is cut short.
std::optional<int64_t> end_of_ssh_certificate(std::string_view line);

}  // namespace inlay::sources
