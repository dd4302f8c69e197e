"""The commands that look at a run and at the machine."""

import json
import re
import signal

import pytest

from launching import DECK, ENDLESS, drill, mpirun_wrapper, rank_pids


def test_status_follows_a_run_to_its_end(curlew):
    job = curlew.start(ENDLESS, workers=2)
    pids = rank_pids(job)
    text = curlew("status", job.dir).stdout
    assert ": running\n" in text
    assert re.findall(r"worker +\d +\S+ +(\d+) +nominal", text) == [str(pid) for pid in pids]
    watch = curlew.spawn([curlew.build.program, "status", "--watch", job.dir])
    watch.wait_until(lambda: "step" in watch.result().stdout)
    job.process.send_signal(signal.SIGUSR1)
    step = job.wait(expect=75).summary["step"]
    assert f": stopped\nstep {step} " in watch.wait().stdout


def test_status_does_not_take_an_older_summary_for_a_killed_run(curlew):
    first = curlew.run(ENDLESS, "time.steps=10", out="a")
    token = first.summary["token"]
    job = curlew.start(ENDLESS, "--resume", out="a")
    job.wait_until(lambda: job.status.get("token", token) != token)
    job.kill()
    assert ": lost" in curlew("status", "a").stdout


@pytest.mark.ulfm
def test_status_shows_a_failed_rank_and_its_events(curlew):
    result = curlew.run(DECK, "parallel.standby=1", drill("kill"), workers=2)
    with (result.dir / "events.jsonl").open("a") as events:
        events.write('{"event": "checkpo')
    text = curlew("status", result.dir).stdout
    assert f"digest {result.digest}\nrecoveries 1 " in text
    assert re.search(r" 1  failed .* process fault; the job went on", text)
    assert "recovery (death), rank 1" in text


def test_status_of_fifty_thousand_ranks_fits_on_a_page(curlew):
    run = curlew.run(DECK)
    status, (worker,) = run.status, run.status["ranks"]
    standby = worker | {"role": "standby", "shard": None}
    failed = standby | {"role": "failed", "health": worker["health"] | {"process": -99}}
    ranks = (
        [worker] * 48999 + [standby] * 700 + [failed] * 300 + [standby | {"role": "coordinator"}]
    )
    status["ranks"] = [rank | {"rank": number} for number, rank in enumerate(ranks)]
    (run.dir / "status.json").write_text(json.dumps(status))
    text = curlew("status", run.dir).stdout
    assert len(text.splitlines()) < 60
    for part in (
        "49699  failed",
        "49999  coordinator",
        "48999  workers",
        "684  more standbys",
        "284  more ranks",
    ):
        assert part in text


def test_status_refuses_what_is_not_a_run(curlew):
    assert "absent: No such file" in curlew("status", "absent", expect=2).stderr
    assert "has no status.json" in curlew("status", ".", expect=2).stderr


@pytest.mark.core
def test_doctor_proves_recovery_and_leaves_nothing(curlew):
    job = curlew.spawn([curlew.build.program, "doctor"])
    text = job.wait().stdout
    in_place = "ok" if curlew.build.ulfm else "not available"
    assert re.search(f"recovery in place +{in_place}", text)
    assert re.search("recovery by relaunch +ok", text)
    assert re.search(r"\nGPUs +(\d+|none: .+)\n", text)
    assert len(re.findall(r"ok: [\d.]+ GB/s", text)) == 1 + curlew.build.ulfm
    assert (list(curlew.folder.glob("curlew-doctor*")), job.pids()) == ([], [])


@pytest.mark.ulfm
@pytest.mark.long
def test_doctor_fails_where_recovery_does_not_work(curlew):
    without_ulfm = 'for word; do shift; case $word in --with-ft|ulfm) ;; *) set -- "$@" "$word";;'
    env = mpirun_wrapper(curlew, without_ulfm + ' esac; done\nexec "$MPIRUN" "$@"')
    text = curlew("doctor", env=env, expect=1).stdout
    assert re.search("two workers +ok.*\nrecovery in place +FAILED", text)
