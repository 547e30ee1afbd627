// Linked into a sanitized inlay. Its reports go to files that sanitizers.py looks at, so they count whoever started the
// process, with whatever environment, and whatever became of its output and status.

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" {
const char* __asan_default_options() {
  return "log_path='" INLAY_REPORTS "/report':hard_rss_limit_mb=4000:max_uar_stack_size_log=16";
}
const char* __ubsan_default_options() { return "log_path='" INLAY_REPORTS "/report':print_stacktrace=1"; }
const char* __tsan_default_options() { return "log_path='" INLAY_REPORTS "/report'"; }
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
