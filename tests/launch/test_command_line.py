"""Help, usage errors, and the ways in which a run can be started."""

import contextlib
import os
import pty
import re
import signal
import subprocess

import pytest

from launching import DECK, ENDLESS, eventually, mpirun, mpirun_wrapper


@pytest.mark.core
def test_every_command_has_help(curlew):
    names = re.findall(r"^  (\w+) ", curlew("--help").stdout, re.MULTILINE)
    assert {"run", "status", "doctor"} <= set(names)
    for name in names:
        text = curlew("help", name).stdout
        assert text.startswith(f"usage: curlew {name}")
        assert curlew(name, "x", "--help").stdout == text
    assert re.fullmatch(r"curlew \d+\.\d+\.\d+\n", curlew("--version").stdout)
    assert "usage" in curlew(expect=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("stauts", "did you mean 'status'"),
        ("help doctr", "did you mean 'doctor'"),
        ("inputs/burgers.yaml", "curlew run inputs/burgers.yaml"),
        ("run", "DECK is missing"),
        ("run time.steps=3", "DECK is missing"),
        ("run a.yaml b.yaml", "unexpected word 'b.yaml'"),
        ("run a.yaml --resum", "did you mean '--resume'"),
        ("run a.yaml --rest b.h5", "unknown option '--rest'"),
        ("run a.yaml --res", "unknown option '--res'"),
        ("render a.h5 -output b.png", "unknown option '-output'"),
        ("run a.yaml -5", "unknown option '-5'"),
        ("run a.yaml -n -5", "not '-5'"),
        ("run a.yaml -n=0", "not '0'"),
        ("run a.yaml --restart=", "--restart needs a value"),
        ("run -- --force", "--force: No such file"),
        ("run -- a.yaml a=1", "unexpected word 'a=1'"),
        ("run a.yaml -np 4", "did you mean '-n'"),
        ("run a.yaml --time.end=2", "write time.end=2"),
        ("sweep a.yaml -time.end 2", "write time.end=2"),
        ("check a.yaml --viscosity=2", "KEY=VALUE"),
        ("run a.yaml -n", "-n needs a value"),
        ("run a.yaml -n 0", "not '0'"),
        ("run a.yaml -n 2x", "not '2x'"),
        ("run a.yaml --restart --force", "--restart needs a value"),
        ("run a.yaml --force=no", "takes no value"),
        ("run a.yaml --force --resume", "give only one"),
        ("run a.yaml --resume --restart b.h5", "give only one"),
        ("run a.yaml" + " a=1" * 257, "more than 256"),
        ("run absent.yaml -n 2", "absent.yaml"),
    ],
    ids=lambda text: text[:32],
)
def test_bad_usage_is_explained(curlew, words, message):
    result = curlew(*words.split(), expect=2)
    assert message in result.stderr
    assert len(result.text.splitlines()) == 1


def test_flags_stand_anywhere_and_words_reach_the_ranks_as_typed(curlew):
    deck = curlew.write_deck(DECK).rename(curlew.folder / "nu=1 $x.yaml")
    out = "a 'b' \"c\" $HOME & ; d"
    words = [f"output.dir={out}", "-n2", deck.name, "--force", "grid.cells=[9, 8]"]
    curlew("run", *words, env={"POSIXLY_CORRECT": "1"})
    assert '"workers": 2' in (curlew.folder / out / "summary.json").read_text()


@pytest.mark.core
def test_exit_status_is_the_outcome_with_each_error_once(curlew):
    done = curlew.run(DECK, workers=2, out="a")
    assert done.stdout.count(done.digest) == 1
    assert done.stderr == ""
    before = done.summary
    refused = curlew.run(DECK, workers=2, out="a", expect=2)
    assert len(refused.stderr.splitlines()) == 1
    assert "--force" in refused.stderr
    assert done.summary == before
    unstable = curlew.run(DECK, "time.limit=0.5", workers=2, expect=3)
    assert unstable.stderr.count("time.limit") == 1
    assert (unstable.summary["status"], unstable.summary["relaunches"]) == ("unstable", 0)


def test_bad_input_and_a_lone_run_start_no_job(curlew):
    env = mpirun_wrapper(curlew, "touch started")
    curlew.run(DECK, "time.stepz=1", workers=2, env=env, expect=2)
    curlew.run(DECK, "grid.cells=[2,2]", workers=7, env=env, expect=2)
    # MPI_Init would fail on this.
    curlew.run(DECK, env={**env, "OMPI_MCA_pml": "none_such"})
    assert not (curlew.folder / "started").exists()


def test_a_missing_mpirun_is_named_and_not_retried(curlew):
    result = curlew.run(DECK, workers=2, env={"CURLEW_MPIRUN": "/no/mpirun"}, expect=1)
    assert "cannot start /no/mpirun; set CURLEW_MPIRUN" in result.stderr
    assert "relaunch" not in result.stderr


def test_under_mpirun_every_rank_works_without_ulfm(curlew):
    words = ["run", curlew.write_deck(DECK), "output.dir=a", "parallel.standby=1"]
    result = curlew.spawn([*mpirun(curlew, 3), *words], "a").wait()
    assert result.summary["workers"] == 3
    assert result.digest == curlew.run(DECK).digest
    assert result.stderr.count("parallel.standby has no effect") == 1
    assert "\033" not in result.stdout


@pytest.mark.parametrize(
    ("word", "message"), [("time.stepz=1", "unknown key"), ("-n2", "already one")]
)
def test_under_mpirun_an_error_is_shown_once(curlew, word, message):
    job = curlew.spawn([*mpirun(curlew, 3), "run", curlew.write_deck(DECK), word])
    assert job.wait(expect=2).stderr.count(message) == 1


@pytest.mark.parametrize("workers", [None, 3])
def test_copies_started_by_srun_are_refused(curlew, workers):
    for task in "01":
        env = {"SLURM_STEP_NUM_TASKS": "3", "SLURM_NTASKS": "3", "SLURM_PROCID": task}
        result = curlew.run(DECK, workers=workers, env=env, expect=2)
        assert ("srun started 3 separate copies" in result.stderr) == (task == "0")
        assert not result.dir.exists()


def test_a_batch_script_or_srun_shell_is_not_such_a_copy(curlew):
    script = {"SLURM_NTASKS": "3", "SLURM_PROCID": "0"}
    shell = {**script, "SLURM_STEP_NUM_TASKS": "3", "SLURM_PTY_PORT": "1"}
    assert curlew.run(DECK, env=script).digest == curlew.run(DECK, env=shell).digest


@pytest.mark.parametrize(
    ("tasks", "pinned"), [("2", True), ("5", False)], ids=["as allocated", "other count"]
)
def test_in_slurm_ranks_get_their_processors_and_every_network(curlew, tasks, pinned):
    env = mpirun_wrapper(curlew, 'echo "$@" "btl=$OMPI_MCA_btl" "$PATH"')
    env |= {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "2", "SLURM_NTASKS": tasks}
    env |= {"SLURM_JOB_CPUS_PER_NODE": "2", "SLURM_CPUS_ON_NODE": str(len(os.sched_getaffinity(0)))}
    command = curlew.run(DECK, "parallel.relaunches=0", workers=2, env=env, expect=1).stdout
    assert ("slot:PE=1" in command, "--bind-to none" in command) == (pinned, not pinned)
    assert "ulfm" not in command
    assert command.endswith(f"btl= {os.environ['PATH']}\n")


@pytest.mark.parametrize("way", ["alone", "-n", "mpirun"])
def test_a_terminal_gets_a_bar(curlew, way):
    program = mpirun(curlew, 2) if way == "mpirun" else [curlew.build.program]
    words = ["run", curlew.write_deck(ENDLESS), "output.dir=a", *(["-n2"] if way == "-n" else [])]
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def has_bar():
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 4096))
        return re.search(rb"\r\[\.+\] 0%  step \d+ .*cell/s", shown)

    with subprocess.Popen(
        [str(word) for word in [*program, *words]],
        cwd=curlew.folder,
        env={**os.environ, "TERM": "xterm"},
        stdin=subprocess.DEVNULL,
        stdout=terminal,
    ) as process:
        try:
            eventually(has_bar)
        finally:
            process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    os.close(screen)
    os.close(terminal)


def test_a_folder_stands_for_its_final_state(curlew):
    deck = {"model": {"name": "diffusion", "source": 1}, "grid": {"cells": [8]}}
    short, long = (curlew.run(deck, f"time.steps={steps}") for steps in (1, 2))
    assert short.digest in curlew("info", short.dir).stdout
    curlew("diff", short.dir, short.dir / "final.h5")
    curlew("diff", short.dir, long.dir, expect=1)
