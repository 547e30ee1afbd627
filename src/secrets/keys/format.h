#pragma once

namespace inlay::secrets {

/// The formats of encrypted data.
enum class Format { kAnsibleVault, kOpenPgp, kAge, kSops };

}  // namespace inlay::secrets
