"""In CI a skip is a failure, unless its reason is on the list."""

import sys

import pytest

from harness import ROOT

SKIPS = {
    "call": "def test_it(): pytest.skip('needs a whale')",
    "marker": "@pytest.mark.skipif(True, reason='needs a whale')\ndef test_it(): pass",
    "module": "pytest.importorskip('whale')",
}
PASSES = "def test_other(): pass"


def run(curlew, allowed, expect, *sources):
    """Runs pytest, with this folder's hooks, on files of these sources."""
    for number, source in enumerate(sources):
        (curlew.folder / f"test_{number}.py").write_text(f"import pytest\n{source}\n")
    (curlew.folder / "pytest.ini").write_text("[pytest]\n")
    setting = "-uCURLEW_ALLOWED_SKIPS" if allowed is None else f"CURLEW_ALLOWED_SKIPS={allowed}"
    argv = ["env", setting, sys.executable, "-B", "-m", "pytest", "-p", "conftest"]
    argv += ["--continue-on-collection-errors"]
    env = {
        "PYTHONPATH": f"{ROOT}/tests:{ROOT}/tests/support",
        "CURLEW_BUILD": str(curlew.build.folder),
    }
    return curlew.spawn(argv, env=env).wait(expect).stdout


@pytest.mark.core
@pytest.mark.parametrize(("allowed", "expect"), [(None, 0), ("gnu|whale", 0), ("gnu", 1), ("", 1)])
def test_each_kind_of_skip_needs_its_reason_on_the_list(curlew, allowed, expect):
    printed = run(curlew, allowed, expect, PASSES, *SKIPS.values())
    assert ("1 failed, 1 passed, 2 errors" if expect else "1 passed, 3 skipped") in printed


def test_an_expected_failure_counts_as_a_skip(curlew):
    assert "1 failed" in run(curlew, "", 1, "@pytest.mark.xfail\ndef test_it(): assert False")


@pytest.mark.parametrize(("source", "expect"), [(SKIPS["call"], 5), ("def tset_it(): pass", 1)])
def test_a_file_in_which_nothing_ran_does_not_pass(curlew, source, expect):
    run(curlew, None, expect, source)
