#pragma once
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/source.h"
#include "resolve/source.h"

/// The file of `-mock`: YAML or JSON, with a map for each source from a reference's key to its answer.
namespace inlay::sources {

/// A source that answers every reference from `file`. What the file lacks, or gives as null, is absent.
std::shared_ptr<resolve::Source> mock_source(const SourcePtr& file);

/// A mock file with a placeholder for each reference and each of its fields.
std::string mock_template(const std::map<Reference, std::set<std::string>>& fields_of);

}  // namespace inlay::sources
