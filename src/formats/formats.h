#pragma once

/// This folder reads and writes syntaxes that are not inlay's own, and is the only home of their libraries. Each header
/// stands alone.
///
/// `json.h`, `yaml.h`, `csv.h`, `ini.h` and `dotenv.h` are for data, and `yaml_schema.h` types YAML as one tool or
/// another does. `regex.h` has Go's regular expressions and `pcre.h` has Python's. `unicode.h`, `time.h`, `ip.h` and
/// `diff.h` handle text, timestamps, addresses and differences. `hcl1/` is the syntax of a Nomad agent's files, and
/// `go/` reads and prints as Go does.
namespace inlay::formats {}
