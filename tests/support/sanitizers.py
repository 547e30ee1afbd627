"""Fails a test in which a sanitized inlay made a report. See sanitizer_options.cpp."""

import pytest

from support.programs import INLAY

REPORTS = INLAY.parent / "reports"
# The leak check attaches to the process, which a traced one does not allow.
UNDER_A_TRACER = {"ASAN_OPTIONS": "detect_leaks=0"}

unsanitized = pytest.mark.skipif(REPORTS.is_dir(), reason="a sanitizer changes inlay's memory and libraries")


def fail_on_new_reports():
    texts = [
        path.rename(path.with_name(f"seen-{path.name}")).read_text(errors="replace")
        for path in REPORTS.glob("report.*")
    ]
    if texts:
        pytest.fail("\n".join(texts), pytrace=False)


@pytest.fixture(autouse=True)
def no_report_in_a_test():
    yield
    fail_on_new_reports()


@pytest.fixture(autouse=True, scope="session")
def no_report_at_the_end():
    yield
    fail_on_new_reports()
