"""What is too large is refused before time or memory is spent on it."""

import re

import pytest

from launching import DECK, with_mounts

ROD = "model: {name: diffusion}\ngrid: {cells: [100]}\ntime: {steps: 1}\n"
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(20)
)
LONG = "x" * 2_000_000
RANGE = "{from: 1, to: 2, count: 10000}"
FLOW = ROD.replace("diffusion", f"flow, petsc_options: {LONG}").replace("100", "8, 8")
OVERSIZED = {
    "aliases": ("check", ALIAS_BOMB, "more than 200000 values"),
    "nesting": ("check", "[" * 1_000_000, "32 deep"),
    "indentation": ("check", "- " * 1_000_000, "32 deep"),
    "brackets": ("check", f"{ROD}initial: {{u: {'(' * 1999}x{')' * 1999}}}", "64 deep"),
    "expression": ("check", f"{ROD}initial: {{u: {'x+' * 1_000_000}x}}", "4000 characters"),
    "duplicates": ("check", "a: 1\n" * 500_000, "'a' is given twice"),
    "keys": ("check", "".join(f"k{i}: 1\n" for i in range(200_000)), "256 keys"),
    "file": ("check", "#" * 5_000_000, "4 MiB"),
    "grid": ("check", ROD.replace("100", "1e6, 1e6, 1e6"), "the limit is 1e+13 cells"),
    "memory": ("run", ROD.replace("100", "2e4, 2e4, 2e4"), "GB of memory"),
    "range": ("sweep", f"{ROD}sweep: {{time.dt: {{from: 1, to: 2, step: 1e-15}}}}", "10000 cases"),
    "product": (
        "sweep",
        f"{ROD}sweep:\n" + "".join(f"  model.k{i}: {RANGE}\n" for i in range(32)),
        "10000",
    ),
    "aliased text": ("sweep", f"{ROD}sweep: {{time.dt: [[&a {LONG}{', *a' * 999}]]}}", "4 MiB"),
    "long values": ("sweep", f"{ROD}sweep: {{initial.u: [{LONG}], time.dt: {RANGE}}}", "256 MiB"),
    "long decks": ("sweep", f"{FLOW}sweep: {{time.dt: {RANGE}}}", "256 MiB"),
}


def under(curlew, limits, *words):
    script = f'{limits}; exec "$@"'
    return curlew.spawn(["sh", "-c", script, "sh", curlew.build.program, *words], "out")


@pytest.mark.parametrize("name", OVERSIZED)
def test_refused_within_a_second_of_processor_time_and_256_mb(curlew, name):
    command, deck, message = OVERSIZED[name]
    job = under(curlew, "ulimit -t 1; ulimit -d 262144", command, curlew.write_deck(deck))
    assert message in job.wait(expect=2).stderr
    assert not job.dir.exists()


def test_a_grid_beyond_ulimit_is_refused_with_the_estimate(curlew):
    job = under(curlew, "ulimit -d 500000", "run", curlew.write_deck(DECK), "grid.cells=9000x9000")
    assert re.search(r"about 1.0 GB .* ulimit allows it 0.5 GB", job.wait(expect=2).stderr)


@pytest.mark.parametrize(
    ("limits", "threads"),
    [("ulimit -s 8192", 1024), ("export OMP_STACKSIZE=1G", 8)],
    ids=["many", "large"],
)
def test_threads_beyond_ulimit_are_refused(curlew, limits, threads):
    words = "run", curlew.write_deck(DECK), "output.dir=out"
    limits += "; ulimit -v 4000000"
    job = under(curlew, limits, *words, f"parallel.threads={threads}")
    assert re.search(f"parallel.threads: only .* of {threads} threads", job.wait(expect=2).stderr)
    assert not job.dir.exists()
    assert under(curlew, limits, *words, "parallel.threads=2").wait().summary["threads"] == 2


def test_as_many_threads_as_a_refusal_offers_do_start(curlew):
    words = "ulimit -s 8192; ulimit -v 2000000", "run", curlew.write_deck(DECK), "time.steps=1"
    refusal = under(curlew, *words, "parallel.threads=1024").wait(expect=2).stderr
    (most,) = re.findall(r"only (\d+) of", refusal)
    under(curlew, *words, f"parallel.threads={int(most) - 1}").wait()


def test_a_grid_beyond_its_control_group_is_refused_with_the_estimate(curlew):
    """The limits are made-up files, in a mount namespace that only this run sees."""
    files = "/sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes"
    mount = "mount -t tmpfs tmpfs /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory"
    script = f'echo 300000000 | tee {files}; exec "$@"'
    words = ["run", curlew.write_deck(DECK), "grid.cells=9000x9000"]
    refusal = with_mounts(curlew, mount, script, words).wait(expect=2).stderr
    assert re.search(r"about 1.0 GB .* is limited to 0.3 GB", refusal)


def test_a_limit_on_file_size_is_an_error_and_not_a_crash(curlew):
    job = under(curlew, "ulimit -f 100", "run", curlew.write_deck(DECK), "output.dir=out")
    assert "File too large" in job.wait(expect=1).stderr
    assert job.summary["status"] == "failed"
    assert not list(job.dir.rglob("*.partial"))
