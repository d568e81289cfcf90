"""A pytest plugin, `-p no_skips`, under which a skip is a failure unless the test is marked `gpu`.

CI installs all that the tests need, so a skip there means that something is missing.
"""

import pytest


def fail_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        path, line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"{path}:{line}: no test may be skipped here. {reason}"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    fail_if_skipped(report)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if not item.get_closest_marker("gpu"):
        fail_if_skipped(report)
    return report
