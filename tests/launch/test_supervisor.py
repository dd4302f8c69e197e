"""What `curlew run -n` does about jobs that are lost, stall, hang or are signalled."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from launching import DECK, ENDLESS, drill, eventually, mpirun_wrapper, named, rank_pids, state

FAIL_ONCE = 'mkdir tried 2>/dev/null && exit 0\nexec "$MPIRUN" "$@"'


@pytest.fixture(scope="module")
def undisturbed(module_curlew):
    return module_curlew.run(DECK)


def relaunches(output):
    return [event["kind"] for event in output.events if event["event"] == "relaunch"]


def mpi_files(pid):
    """The files that a rank shares with others through memory."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    shared = [line.split(maxsplit=5) for line in lines if line.split()[1].endswith("s")]
    return [path for words in shared if (path := Path(words[-1])).is_file()]


@pytest.mark.parametrize(
    ("fault", "words", "kind"),
    [
        pytest.param("kill", [], "lost", marks=pytest.mark.core),
        pytest.param("hang", ["parallel.hang_timeout=1"], "lost", marks=pytest.mark.core),
        ("stall", ["parallel.stall_timeout=3"], "stall"),
    ],
)
def test_a_relaunch_ends_with_the_same_bits(curlew, undisturbed, fault, words, kind):
    job = curlew.start(DECK, drill(fault), "checkpoint.every=100", "--force", *words, workers=2)
    result = job.wait()
    assert (result.digest, result.history_text) == (undisturbed.digest, undisturbed.history_text)
    assert (relaunches(result), result.summary["relaunches"]) == ([kind], 1)
    steps = [event["step"] for event in result.events if event["event"] == "checkpoint"]
    assert steps.count(100) == 1, "it began again instead of resuming"
    assert job.pids() == []


@pytest.mark.core
def test_a_standby_means_recovery_on_any_mpi(curlew, undisturbed):
    result = curlew.run(DECK, "parallel.standby=1", drill("kill", rank=0))
    assert (result.digest, result.summary["workers"]) == (undisturbed.digest, 1)
    assert len(result.status["ranks"]) == 3
    assert result.summary["relaunches"] == (0 if curlew.build.ulfm else 1)


def test_relaunches_are_bounded(curlew):
    job = curlew.start(DECK, drill("kill", launch=-1), "parallel.relaunches=2", workers=2)
    result = job.wait(expect=1)
    assert "parallel.relaunches is 2" in result.stderr
    assert (result.summary["status"], result.summary["relaunches"]) == ("failed", 2)
    assert job.pids() == []


def test_a_job_lost_before_its_lease_does_not_adopt_older_results(curlew, undisturbed):
    earlier = curlew.run(DECK, "time.steps=100", out="a")
    before = earlier.summary, earlier.events
    env = mpirun_wrapper(curlew, FAIL_ONCE)
    assert "--force" in curlew.run(DECK, workers=2, out="a", env=env, expect=2).stderr
    assert (earlier.summary, earlier.events) == before

    curlew.run(DECK, "--force", workers=2, out="a", env=mpirun_wrapper(curlew, "true"), expect=1)
    assert (earlier.summary, earlier.events) == before

    curlew.run(DECK, "--force", "initial.u=x", out="a")
    (curlew.folder / "tried").rmdir()
    env = mpirun_wrapper(curlew, FAIL_ONCE)
    assert curlew.run(DECK, "--force", workers=2, out="a", env=env).digest == undisturbed.digest


def test_a_relaunch_is_not_misled_by_an_edited_deck(curlew, undisturbed):
    deck = curlew.write_deck(DECK)
    env = mpirun_wrapper(curlew, f'"$MPIRUN" "$@"\necho nonsense > {deck.name}')
    assert curlew.run(deck, drill("kill"), workers=2, env=env).digest == undisturbed.digest


@pytest.mark.parametrize(
    "script",
    ['"$MPIRUN" "$@"\nsleep 1000', '"$MPIRUN" "$@" > /dev/null\nexit 9'],
    ids=["hangs at the end", "drops the outcome"],
)
def test_a_finished_run_is_done_whatever_mpirun_does(curlew, undisturbed, script):
    job = curlew.start(DECK, workers=2, env=mpirun_wrapper(curlew, script))
    result = job.wait()
    assert (result.digest, result.stderr, job.pids()) == (undisturbed.digest, "", [])


@pytest.mark.parametrize(
    ("number", "workers"),
    [
        pytest.param(signal.SIGINT, 2, marks=pytest.mark.core),
        (signal.SIGUSR1, 2),
        (signal.SIGINT, None),
        (signal.SIGTERM, None),
        (signal.SIGHUP, None),
    ],
)
def test_a_signal_stops_at_a_checkpoint_that_resumes(curlew, number, workers):
    job = curlew.start(ENDLESS, workers=workers, out="a")
    rank_pids(job)
    os.killpg(job.process.pid, number)
    stopped = job.wait(expect=75).summary
    assert (stopped["status"], stopped["relaunches"], job.pids()) == ("stopped", 0, [])
    assert job.checkpoints
    end = f"time.steps={stopped['step'] + 50}"
    assert curlew.run(ENDLESS, end, "--resume", out="a").digest == curlew.run(ENDLESS, end).digest


def test_a_signal_during_start_up_is_kept_for_the_ranks(curlew):
    env = mpirun_wrapper(curlew, 'touch waiting\nsleep 0.3\nexec "$MPIRUN" "$@"')
    job = curlew.start(ENDLESS, workers=2, env=env)
    job.wait_until((curlew.folder / "waiting").exists)
    job.process.send_signal(signal.SIGUSR1)
    assert job.wait(expect=75).checkpoints


@pytest.mark.parametrize("way", ["second Ctrl-C", "SIGKILL"])
def test_nothing_outlives_the_supervisor(curlew, way):
    job = curlew.start(ENDLESS, "parallel.hang_timeout=1000", workers=2)
    pids = rank_pids(job)
    files = mpi_files(pids[0])
    assert files
    os.killpg(pids[1], signal.SIGSTOP)
    number = signal.SIGKILL if way == "SIGKILL" else signal.SIGINT
    if number == signal.SIGINT:
        os.killpg(job.process.pid, number)
        job.wait_until(lambda: "a second Ctrl-C" in job.result().stdout)
        time.sleep(0.1)  # two within 50 ms count as one keystroke
    os.killpg(job.process.pid, number)
    job.wait(expect=-number)
    eventually(lambda: not job.pids())
    assert [file for file in files if file.exists()] == []
    assert "lost" in curlew("status", job.dir).stdout


def test_a_slow_rank_is_not_fenced(curlew, undisturbed):
    result = curlew.run(DECK, drill("slow", seconds=2), "parallel.hang_timeout=1", workers=2)
    assert (result.digest, result.summary["relaunches"]) == (undisturbed.digest, 0)


def test_a_rank_that_is_stopped_while_busy_is_fenced(curlew):
    words = [drill("slow", seconds=1000), "parallel.hang_timeout=1", "checkpoint.every=250"]
    job = curlew.start(DECK, *words, "parallel.stall_timeout=1000", workers=2)
    rank = rank_pids(job)[1]
    job.wait_until(lambda: job.checkpoints)
    watchdogs = named(job, "curlew-watchdog")
    assert len(watchdogs) == 2
    assert all(len(os.listdir(f"/proc/{pid}/fd")) <= 1 for pid in watchdogs)
    time.sleep(0.2)
    os.kill(rank, signal.SIGSTOP)
    assert relaunches(job.wait()) == ["lost"]


def test_ctrl_z_suspends_the_ranks_and_a_log_gets_plain_lines(curlew):
    job = curlew.start(ENDLESS, workers=2)
    pids = rank_pids(job)
    job.process.send_signal(signal.SIGTSTP)
    job.wait_until(lambda: all(state(pid) == "T" for pid in [job.process.pid, *pids]))
    job.process.send_signal(signal.SIGCONT)
    job.wait_until(lambda: "cell/s" in job.result().stdout)
    job.process.terminate()
    result = job.wait(expect=75)
    assert (rank_pids(job), relaunches(result)) == (pids, [])
    assert "\033" not in result.stdout


@pytest.mark.long
def test_a_suspended_job_is_neither_hung_nor_stalled(curlew):
    job = curlew.start(ENDLESS, "parallel.hang_timeout=3", "parallel.stall_timeout=4", workers=2)
    ranks = rank_pids(job)
    watchers = set(job.pids()) - set(ranks)
    # The ranks stop first and wake last, so that no fresh sign of life hides the gap.
    for pids, number, pause in [
        (ranks, signal.SIGSTOP, 0.8),
        (watchers, signal.SIGSTOP, 4),
        (watchers, signal.SIGCONT, 0.5),
        (ranks, signal.SIGCONT, 0),
    ]:
        for pid in pids:
            os.kill(pid, number)
        time.sleep(pause)
    job.process.terminate()
    assert job.wait(expect=75).summary["digest"]
    assert (rank_pids(job), relaunches(job)) == (ranks, [])


@pytest.mark.ulfm
@pytest.mark.long
def test_a_rank_that_dies_before_mpi_has_started_costs_only_a_relaunch(curlew, undisturbed):
    rank = curlew.folder / "rank.sh"
    rank.write_text('mkdir tried 2>/dev/null && kill -KILL $$\nexec "$@"\n')
    insert = 'case $word in */curlew) set -- "$@" sh rank.sh;; esac; set -- "$@" "$word"'
    env = mpirun_wrapper(curlew, f'for word; do shift; {insert}; done\nexec "$MPIRUN" "$@"')
    result = curlew.run(DECK, "parallel.standby=1", workers=2, env=env)
    assert (result.digest, relaunches(result)) == (undisturbed.digest, ["lost"])


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_rank_under_a_debugger_is_left_alone(curlew):
    job = curlew.start(ENDLESS, "parallel.hang_timeout=1", workers=2)
    pids = rank_pids(job)
    words = ["gdb", "-batch", "-nx", "-readnever", "-p", pids[1], "-ex", "shell sleep 2"]
    said = curlew.spawn(words).wait(expect=None).text
    if "ptrace: Operation not permitted" in said:
        pytest.skip("this user may not attach a debugger")
    assert f"(process {pids[1]}) detached" in said
    job.process.terminate()
    assert job.wait(expect=75).summary["digest"]
    assert (rank_pids(job), relaunches(job)) == (pids, [])


def test_a_rank_that_stops_just_after_its_launcher_dies_is_not_left_behind(curlew):
    """The kernel ends only the orphans that were stopped already."""
    words = ["parallel.standby=1", "parallel.hang_timeout=1000", "parallel.relaunches=0"]
    job = curlew.start(ENDLESS, *words, workers=2)
    rank = rank_pids(job)[1]
    launcher = int(Path(f"/proc/{rank}/stat").read_text().rpartition(")")[2].split()[1])
    os.kill(named(job, "curlew-keeper")[0], signal.SIGKILL)
    eventually(lambda: launcher not in job.pids())
    with contextlib.suppress(ProcessLookupError):
        os.kill(rank, signal.SIGSTOP)
    job.wait(expect=1)
    eventually(lambda: not job.pids())


def test_what_a_killed_keeper_leaves_goes_and_a_live_job_keeps_its_files(curlew):
    words = ["parallel.standby=1", "parallel.hang_timeout=1000", "parallel.relaunches=0"]
    job = curlew.start(ENDLESS, *words, workers=2)
    pids = rank_pids(job)
    files = mpi_files(pids[0])
    curlew.run(DECK, workers=1)
    assert files
    assert all(file.exists() for file in files)
    os.kill(pids[1], signal.SIGSTOP)
    os.kill(named(job, "curlew-keeper")[0], signal.SIGKILL)
    job.wait(expect=1)
    eventually(lambda: not job.pids())
    curlew.run(DECK, workers=1)
    assert [file for file in files if file.exists()] == []
