#pragma once
#include "sources/service.h"

/// The sources on this machine: programs, the environment, systemd's credentials and encrypted data. Each is a service,
/// since `exec` withholds the keys only from a program for which something was decrypted. Other folders know only their
/// rows.
namespace inlay::sources {

extern const Service kCommandService;
extern const Kind kCommandKind;

extern const Service kEnvironmentService;
extern const Kind kEnvironmentKind;

extern const Service kSystemdService;
extern const Kind kSystemdCredentialKind;

extern const Service kDecryptService;
extern const Kind kDecryptKind;
extern const Kind kDecryptFileKind;

}  // namespace inlay::sources
