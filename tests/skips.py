"""A pytest plug-in. In CI, a test that would skip fails: what it lacks is the run's own to install."""

import os

import pytest

# What the host forbids, no script can install.
_BEYOND_THE_RUN = {"Skipped: this user may not mount a tmpfs"}


def _failed_if_skipped_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if reason not in _BEYOND_THE_RUN:
            report.outcome, report.longrepr = "failed", f"No test may skip in CI. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))
