"""No command drops results unasked or unseen."""

import signal

import pytest

from test_crash_consistency import DECK, fault_at
from test_fencing import freezes


@pytest.mark.parametrize("how", ["moved", "emptied", "cut"])
def test_a_history_that_loses_rows_in_mid_run_gives_a_warning(curlew, how):
    out = curlew.folder.resolve() / "out"
    job = curlew.start(DECK, out=out, env=fault_at(curlew, "STOP", 45, out))
    assert freezes(job)
    history, heading = out / "history.csv", job.history_text.splitlines(keepends=True)[0]
    assert len(job.history["step"]) > 0
    if how == "moved":
        history.rename(curlew.folder / "moved.csv")
    else:
        history.write_text(heading if how == "cut" else "")
    job.process.send_signal(signal.SIGCONT)
    result = job.wait()
    assert result.stderr.count(f"warning: {history}: was") == 1
    assert [event["event"] for event in result.events].count("warning") == 1
    assert result.history_text.startswith(heading)
    assert result.history["step"][-1] == 6
