"""Models that come as a C file: the examples, the cache, prebuilt objects, and what is refused."""

import os
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest

from harness import INPUTS, ROOT
from launching import mpirun
from recovering import assert_same_results, drills, recoveries

MODELS = INPUTS / "models"
NO_COMPILER = {"CURLEW_CC": "/no/such/cc"}
TANK = (MODELS / "shallow_water.yaml", "grid.cells=[53,47]", "time.check_every=10")


def centres(cells, upper=1.0):
    return (np.arange(cells) + 0.5) * upper / cells


def deck_of(file, steps=20, **more):
    return {
        "model": {"file": str(file)},
        "grid": {"cells": [40, 30]},
        "initial": {"u": "noise(1)"},
        "time": {"steps": steps},
        **more,
    }


def variant(curlew, old="", new=""):
    """A copy of the Allen-Cahn model with one change. Unoptimised, it compiles quickly."""
    text = '#pragma GCC optimize("O0")\n' + (MODELS / "allen_cahn.c").read_text()
    assert old in text
    path = curlew.folder / "mine.c"
    path.write_text(text.replace(old, new, 1))
    return path


@pytest.mark.parametrize("name", ["wave", "allen_cahn", "shallow_water"])
def test_an_example_is_short_and_its_deck_runs(curlew, name):
    assert len((MODELS / f"{name}.c").read_text().splitlines()) <= 60
    run = curlew.run(MODELS / f"{name}.yaml")
    assert run.summary["status"] == "complete"
    assert len(run.snapshots) > 10
    assert next(iter(run.fields.values())).std() > 0.01


def test_a_standing_wave_converges_at_second_order(curlew):
    errors = []
    for n in (32, 64):
        words = f"grid.cells=[{n},{n}]", "grid.upper=1", "model.speed=2", "time.end=0.7"
        run = curlew.run(
            MODELS / "wave.yaml", *words, "output={}", "initial.u=sin(pi*x)*sin(2*pi*y)"
        )
        x = centres(n)
        mode = np.sin(np.pi * x) * np.sin(2 * np.pi * x)[:, None]
        errors.append(abs(run.fields["u"] - mode * np.cos(2 * np.sqrt(5) * np.pi * 0.7)).max())
    assert errors[1] < 1e-3
    assert 3.6 < errors[0] / errors[1] < 4.4


def test_allen_cahn_settles_on_its_front_and_shrinks_a_disc_by_curvature(curlew):
    deck = MODELS / "allen_cahn.yaml"
    words = "boundary.all=neumann", "model.epsilon=0.02", "initial.u=x<0.5?-1:1", "time.end=20"
    front = curlew.run(deck, *words, "grid.cells=[400]").fields["u"]
    assert abs(front - np.tanh((centres(400) - 0.5) / (0.02 * np.sqrt(2)))).max() < 1e-3
    # A front's speed is epsilon^2 times its curvature, so a disc loses 2 pi epsilon^2 of area.
    disc = "initial.u=tanh((0.3 - hypot(x-0.5, y-0.5)) / 0.014)"
    history = curlew.run(deck, "model.epsilon=0.01", disc, "time.end=100").history
    slope = np.polyfit(history["time"][1:], history["volume"][1:], 1)[0]
    assert slope == pytest.approx(-2 * np.pi * 0.01**2, rel=0.02)


def stoker(x, t, deep, shallow, g=9.81):
    """The depth after a dam at x = 0 breaks on a wet bed."""
    c = np.sqrt(g * deep)
    low, high = shallow, deep
    for _ in range(60):
        h = (low + high) / 2
        u = 2 * (c - np.sqrt(g * h))
        behind_bore = (h - shallow) * np.sqrt(g * (h + shallow) / (2 * h * shallow))
        low, high = (h, high) if u > behind_bore else (low, h)
    fan = np.clip((2 * c - x / t) / 3, np.sqrt(g * h), c) ** 2 / g
    return np.where(x / t < h * u / (h - shallow), fan, shallow)


@pytest.mark.parametrize(("axis", "cells"), [("x", "[2000,3]"), ("y", "[3,2000]")])
def test_a_dam_break_follows_stokers_solution(curlew, axis, cells):
    words = f"grid.cells={cells}", f"initial.h={axis}<5?2:1", "time.end=0.6"
    depth = curlew.run(MODELS / "shallow_water.yaml", *words).fields["h"]
    line = depth[1] if axis == "x" else depth[:, 1]
    assert abs(line - stoker(centres(2000, 10) - 5, 0.6, 2, 1)).mean() < 3e-3


def test_a_wall_reflects_as_a_mirror_image_would_and_keeps_the_water(curlew):
    deck, drop = MODELS / "shallow_water.yaml", "initial.h=1+(hypot(abs(x)-4,abs(y)-3)<1)"
    walled = curlew.run(deck, "grid.cells=[40,40]", drop)
    doubled = curlew.run(
        deck, "grid.cells=[80,80]", "grid.lower=-10", "boundary={all: periodic}", drop
    )
    for name, values in walled.fields.items():
        np.testing.assert_allclose(values, doubled.fields[name][40:, 40:], atol=1e-5)
    with h5py.File(walled.snapshots[0]) as first:
        assert walled.fields["h"].sum(dtype=float) == pytest.approx(first["fields/h"][...].sum())


@pytest.mark.core
def test_the_bits_are_the_same_on_five_workers_and_with_plain_kernels(curlew):
    alone = curlew.run(*TANK, "parallel.kernels=plain")
    assert_same_results(curlew.run(*TANK, workers=5), alone)


@pytest.mark.ulfm
def test_the_bits_are_the_same_after_a_kill(curlew):
    kill = drills({"fault": "kill", "rank": 1, "step": 60})
    struck = curlew.run(*TANK, kill, "parallel.standby=1", workers=3)
    assert recoveries(struck) == [("death", 1)]
    assert_same_results(struck, curlew.run(*TANK))


def test_a_copy_of_a_built_in_model_gives_its_bits(curlew):
    copy = shutil.copy(ROOT / "kernels/models/diffusion.c", curlew.folder)
    deck = INPUTS / "diffusion.yaml", "grid.cells=[24,12,12]"
    words = "model.precision=double", "model.subnormals=flush"
    assert curlew.run(*deck, f"model.file={copy}").digest == curlew.run(*deck, *words).digest


def test_new_writes_a_model_that_runs_and_overwrites_nothing(curlew):
    curlew("new", "study/front")
    deck = curlew.folder / "study/front.yaml"
    logistic = curlew.run(deck, "initial.u=0.1", "time.end=2").fields["u"]
    np.testing.assert_allclose(logistic, 1 / (1 + 9 * np.exp(-2)), rtol=1e-5)
    assert "front: A population" in curlew("models", "study/front.c").stdout
    assert "front.c: exists already" in curlew("new", "study/front", expect=2).stderr
    assert "a name is a letter" in curlew("new", "2-body", expect=2).stderr


def test_racing_jobs_compile_once(curlew):
    counter = curlew.folder / "cc"
    counter.write_text(f'#!/bin/sh\necho >> "{counter}.calls"\nexec cc "$@"\n')
    counter.chmod(0o755)
    env = {"CURLEW_CC": str(counter), "CURLEW_CACHE": str(curlew.folder / "cache")}
    jobs = [curlew.start(deck_of(MODELS / "wave.c"), env=env) for _ in range(6)]
    assert len({job.wait().digest for job in jobs}) == 1
    assert counter.with_suffix(".calls").read_text() == "\n"
    assert sorted(path.suffix for path in (curlew.folder / "cache").iterdir()) == [".lock", ".so"]


def test_a_prebuilt_model_needs_no_compiler_and_resumes_its_sources_run(curlew):
    source = variant(curlew)
    whole, half = curlew.run(deck_of(source)), curlew.run(deck_of(source, 10))
    refusal = curlew.run(deck_of(source), env=NO_COMPILER, expect=2).stderr
    assert "cannot run the compiler '/no/such/cc'" in refusal
    curlew("compile", "mine.c")
    source.unlink()
    rest = curlew.run(deck_of("mine.so"), "--resume", out=half.dir, env=NO_COMPILER)
    assert rest.digest == whole.digest


def test_an_object_built_by_hand_is_known_by_its_checksum(curlew):
    def build(*change):
        flags = ["-shared", "-fPIC", "-ffp-contract=off", f"-I{ROOT}/kernels/include"]
        source = variant(curlew, *change)
        subprocess.run(["cc", *flags, source, "-o", source.with_suffix(".so"), "-lm"], check=True)

    build()
    run = curlew.run(deck_of("mine.so"))
    assert run.digest == curlew.run(deck_of("mine.c")).digest
    build("1 - u * u", "2 - u * u")
    assert "mine.so has changed" in curlew("check", run.dir / "deck.yaml", expect=2).stderr


def test_the_source_is_recorded_and_a_change_is_noticed(curlew):
    source = variant(curlew)
    original, deck = source.read_text(), deck_of(source)
    whole, half = curlew.run(deck), curlew.run(deck, "time.steps=10")
    with h5py.File(half.checkpoints[-1]) as checkpoint:
        assert "fmaf(u, 1 - u * u, curlew_laplacian" in checkpoint["deck"][()].decode()

    variant(curlew, "1 - u * u", "2 - u * u")
    line = original[: original.index("1 - u * u")].count("\n") + 1
    refusal = curlew.run(deck, "--resume", out=half.dir, expect=2).stderr
    assert f"source of allen_cahn differs from the checkpoint's, first at line {line};" in refusal
    assert curlew.run(deck, "--restart", half.checkpoints[-1]).digest != whole.digest
    assert curlew.run(whole.dir / "deck.yaml").digest == whole.digest

    variant(curlew, "CURLEW_PARAM_W", "CURLEW_SPARE_0")
    refusal = curlew.run(deck, "--restart", half.checkpoints[-1], expect=2).stderr
    assert "keeps field u in the word spare_0" in refusal

    source.write_bytes(b"\xef\xbb\xbf" + original.replace("\n", "\r\n").encode())
    assert curlew.run(deck, "--resume", out=half.dir).digest == whole.digest


def test_a_checkpoints_source_is_never_run(curlew):
    mark = curlew.folder / "ran"
    announce = f'__attribute__((constructor)) static void f(void) {{ fopen("{mark}", "w"); }}'
    source = variant(curlew, "enum", f"#include <stdio.h> /* Caf\xe9 */\n{announce}\nenum")
    source.write_bytes(source.read_text().encode("latin-1"))
    theirs = curlew.run(deck_of(source, 10))
    mark.unlink()
    curlew.run(deck_of(MODELS / "allen_cahn.c"), "--restart", theirs.checkpoints[-1])
    assert not mark.exists()


def test_a_compiler_error_is_shown_once_with_its_line(curlew):
    source = variant(curlew, "1 - u * u", "1 - u * w")
    line = source.read_text().split("u * w")[0].count("\n") + 1
    launch = [*mpirun(curlew, 3), "run", curlew.write_deck(deck_of(source))]
    stderr = curlew.spawn(launch).wait(expect=2).stderr
    assert stderr.count("mine.c does not compile") == 1
    assert f"mine.c:{line}:" in stderr


MANY = "".join(f'{{"d{i}", "", CURLEW_MEAN}},' for i in range(12))
# fmt: off
FAULTS = {
    "interface": ("= CURLEW_MODEL_INTERFACE", "= 99", "version 99 of the model interface"),
    "no model": ("CurlewModel curlew_model", "CurlewModel other", "expected `const CurlewModel"),
    "no plan": (".plan = make_plan,", "", "needs a .name, a .plan"),
    "dims": (".max_dims = 3", ".max_dims = 4", "found 1 and 4"),
    "word twice": ('"the phase"},', '""}, {"v", CURLEW_PARAM_W, "0", ""},', "'u' and 'v' use"),
    "no word": ("CURLEW_PARAM_W", "CURLEW_NO_WORD", "needs an f32 word"),
    "name twice": ('"the phase"},', '""}, {"U", CURLEW_SPARE_0, "0", ""},', "'U': that name"),
    "reserved": ('{"epsilon"', '{"file"', "'file': that name is taken"),
    "odd name": ('{"volume"', '{"a,b"', "a name is a letter"),
    "long list": ('{"volume"', MANY + '{"volume"', "at most 12 diagnostics"),
    "no measure": ("plan->measure =", "(void)", "must set plan->measure"),
    "slot twice": ("return NULL", "curlew_add_slot(plan, 0, 0); return 0", "slots 0 and 3 use"),
    "bad input": ("return NULL", "curlew_add_input(plan, 0); return 0", "not a CURLEW_FIELD"),
    "unlinked": ("return NULL", "const char *absent(void); return absent()", "absent"),
}
# fmt: on


@pytest.mark.parametrize("fault", FAULTS)
def test_an_ill_formed_model_is_refused(curlew, fault):
    old, new, message = FAULTS[fault]
    # Without the kernels' loops a model compiles in an instant.
    stubs = """
        #undef CURLEW_KERNEL_OF_ROWS
        #define CURLEW_KERNEL_OF_ROWS(name, rows, update) static const CurlewKernel name = {""};
        enum"""
    source = variant(curlew, old, new)
    source.write_text(source.read_text().replace("enum", stubs, 1))
    assert message in curlew("check", curlew.write_deck(deck_of(source)), expect=2).stderr


def test_a_file_that_is_no_model_is_refused(curlew):
    (curlew.folder / "wide.c").write_text("int x;", encoding="utf-16")
    (curlew.folder / "text.so").write_text("int x;")
    os.mkfifo(curlew.folder / "pipe.c")
    deck = curlew.write_deck(deck_of(MODELS / "wave.c"))
    for word, message in {
        "model.file=absent.c": "absent.c: No such file",
        "model.file=wide.c": "save it as UTF-8",
        "model.file=text.so": "cannot load",
        "model.file=pipe.c": "is not a file",
        "model.name=burgers": "is called wave",
        "model={name: wave.c}": "write `file: wave.c`",
    }.items():
        assert message in curlew("check", deck, word, expect=2).stderr


@pytest.mark.ci
def test_a_field_left_out_of_a_rates_ports_is_refused(curlew):
    source = curlew.folder / "lame.c"
    text = (MODELS / "shallow_water.c").read_text()
    source.write_text(re.sub(r"\.in = \{H, \w+, \w+", ".in = {H, H, H", text))
    assert source.read_text() != text
    refusal = curlew("check", MODELS / "shallow_water.yaml", f"model.file={source}", expect=2)
    assert "list each of its fields in .in" in refusal.stderr
