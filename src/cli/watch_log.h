#pragma once
#include "config/watch.h"
#include "watch/log.h"

namespace inlay::cli {

/// One line on standard error. A failure to write is passed over.
void print_event(const watch::Event& event, config::WatchSettings::LogFormat format);

}  // namespace inlay::cli
