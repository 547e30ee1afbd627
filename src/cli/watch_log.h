#pragma once
#include "config/blocks.h"
#include "watch/log.h"

namespace inlay::cli {

/// One line on standard error. A failure to write is passed over.
void print_event(const watch::LogEvent& event, config::WatchSettings::LogFormat format);

}  // namespace inlay::cli
