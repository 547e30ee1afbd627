#pragma once
#include <vector>

#include "job/tree.h"
#include "job/written_texts.h"

namespace inlay::job {

/// Gives the places at which a task's own templates take all the items of its Nomad Variable, and do not look out for
/// inlay's.
std::vector<Range> uses_of_all_items(const Task& task, const WrittenTexts& texts);

}  // namespace inlay::job
