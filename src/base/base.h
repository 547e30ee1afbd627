#pragma once

/// This folder is the toolbox that every other one uses. Start with `error.h`, which has diagnostics, and `source.h`,
/// which has the texts that they point into.
///
/// `limits.h` bounds work and memory. `strings.h`, `wide_text.h`, `suggest.h` and `credential_name.h` work on text.
/// `file.h` reads files and folders, `staged_file.h` writes them, and `cleanup.h` removes what a killed run would
/// leave. `process.h`, `signals.h`, `parallel.h` and `shared_library.h` deal with the system. `functional.h` and
/// `time.h` have small general helpers.
namespace inlay {}
