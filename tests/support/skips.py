"""A pytest plugin that keeps skipped tests from passing unseen.

Where CURLEW_ALLOWED_SKIPS is set, as in CI, it is a regular expression for the reasons that a test
may be skipped for, and any other skip is a failure. If it is empty, none is allowed.
"""

import os
import re
from collections.abc import Generator
from typing import Any

import pytest


def fail_unless_allowed(report: pytest.TestReport | pytest.CollectReport) -> None:
    allowed = os.environ.get("CURLEW_ALLOWED_SKIPS")
    if allowed is None or not report.skipped:
        return
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
    if not (allowed and re.search(allowed, reason)):
        report.outcome = "failed"
        report.longrepr = f"CURLEW_ALLOWED_SKIPS does not allow this skip. {reason}"
        vars(report).pop("wasxfail", None)  # or pytest would not count the failure


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    fail_unless_allowed((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, Any, None]:
    fail_unless_allowed((yield).get_result())


def pytest_sessionfinish(session: pytest.Session) -> None:
    """CTest shows NO_TESTS_COLLECTED as a skip. That is right for a file whose tests were all
    skipped or left to another set, and wrong for one that has none."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    outcomes = set(reporter.stats) if reporter else set()
    if session.exitstatus == pytest.ExitCode.OK and outcomes & {"passed", "skipped"} == {"skipped"}:
        session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
    if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not (
        outcomes & {"skipped", "deselected"}
    ):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
