"""`curlew check`, on good and bad decks and on every deck that the project ships."""

import re

import numpy as np
import pytest

from harness import INPUTS, ROOT

ROD = """\
model:
  name: diffusion
  diffusivity: 1/2
grid:
  cells: [100]
initial:
  u: sin(pi*x)
time:
  steps: 10
"""


def documented_decks():
    """YAML blocks with a model and a grid; other blocks are fragments."""
    for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]:
        blocks = re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S)
        for number, block in enumerate(blocks):
            if all(re.search(f"^{section}:", block, re.M) for section in ("model", "grid")):
                yield pytest.param(block, id=f"{page.name}-{number}")


def finding(result, label):
    return re.search(f"^# {label}: +(.*)$", result.stdout, re.M)[1]


@pytest.mark.parametrize("deck", list(documented_decks()))
def test_decks_in_the_docs_pass(curlew, deck):
    assert "warning" not in curlew("check", curlew.write_deck(deck)).stderr


@pytest.mark.ci
@pytest.mark.parametrize("deck", sorted(INPUTS.rglob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_decks_pass(curlew, deck):
    assert "warning" not in curlew("check", deck).stderr


@pytest.mark.core
def test_the_output_is_a_deck_that_checks_the_same(curlew):
    first = curlew("check", curlew.write_deck(ROD), "-n", 3)
    assert "  diffusivity: 0.5\n" in first.stdout
    assert finding(first, "workers") == "3, as 3 shards of at most 34 cells"
    assert "not measured" in finding(first, "projection")
    second = curlew("check", "-n3", curlew.write_deck(first.stdout), "--resume")
    assert second.stdout.split("# projection")[0] == first.stdout.split("# projection")[0]
    assert not (curlew.folder / "out").exists()


def test_the_time_step_is_shown_and_a_large_one_warned_of(curlew):
    deck = curlew.write_deck(ROD)
    stable = 0.4 * 0.01**2 / 0.5
    assert float(finding(curlew("check", deck), "time step").split()[0]) == pytest.approx(stable)
    assert curlew("check", deck, f"time.dt={0.99 * stable}").stderr == ""
    assert "above the stable step" in curlew("check", deck, f"time.dt={1.01 * stable}").stderr


def test_a_grid_too_large_for_this_machine_gets_its_estimate(curlew):
    result = curlew("check", curlew.write_deck(ROD), "grid.cells=1e6x1e6", "-n", 1000)
    gigabytes = float(re.search(r"needs about ([\d.]+) GB", result.stderr)[1])
    assert 12e3 <= gigabytes <= 16e3  # the cells, the field and its back buffer
    assert "known once the run has started" in finding(result, "time step")


@pytest.mark.parametrize(
    "words",
    [
        ["output.every=3", "output.coarsen=3", "output.averages.of={U: u}"],
        ["time.dt=1e-7", "time.end=9.5e-7", "output.interval=2e-7"],
        ["time.dt=1e-7", "output.interval=2e-7"],
    ],
)
def test_the_disk_estimate_is_what_a_run_writes(curlew, words):
    words = ["grid.cells=300x200", "checkpoint.every=4", *words]
    size, unit, _, snapshots, _ = finding(
        curlew("check", curlew.write_deck(ROD), *words), "disk"
    ).split()
    run = curlew.run(ROD, *words)
    assert (int(snapshots), unit) == (len(run.snapshots), "MB,")
    files = [*run.dir.rglob("*.h5"), run.checkpoints[0]]  # a third is there while it is written
    assert float(size) * 1e6 == pytest.approx(sum(f.stat().st_size for f in files), rel=0.01)


def test_absurd_output_is_warned_of(curlew):
    deck = curlew.write_deck(ROD)
    warnings = curlew("check", deck, "time.end=1", "output.interval=1e-5").stderr
    assert "would write 100001 snapshots; raise output.interval" in warnings
    warnings = curlew("check", deck, "time.steps=1e14", "output.every=1").stderr
    assert "TB of disk, and out/" in warnings


def test_a_model_warning_is_passed_on(curlew):
    deck = {"model": {"name": "curl_inversion", "gain_max": "none"}, "grid": {"cells": 9}}
    assert "diverge" in curlew("check", curlew.write_deck(deck), "time.steps=1").stderr


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_mistyped_key_gets_its_line_and_the_nearest_key(curlew, command):
    deck = curlew.write_deck(ROD.replace("diffusivity", "difusivity"))
    result = curlew(command, deck, expect=2)
    assert result.stderr == (
        f"curlew: {deck}:3: model.difusivity: unknown key 'difusivity'; "
        "did you mean 'diffusivity'?\n"
    )
    assert not (curlew.folder / "out").exists()


def test_a_deck_that_cannot_be_read_is_named(curlew):
    assert "a deck names it as model.file" in curlew("run", "front.c", expect=2).stderr
    assert "absent.yaml: No such file" in curlew("check", "absent.yaml", expect=2).stderr
    assert "Is a directory" in curlew("check", curlew.folder, expect=2).stderr


def test_input_files_are_found_beside_the_deck_and_checked(curlew):
    folder = curlew.folder / "données & 'more'"
    folder.mkdir()
    deck = folder / "rod.yaml"
    deck.write_text(ROD.replace("sin(pi*x)", "{file: u.npy}"))
    assert "rod.yaml:7: initial.u" in curlew("check", deck, expect=2).stderr
    np.save(folder / "u.npy", np.zeros(100))
    resolved = curlew("check", deck).stdout
    curlew("check", curlew.write_deck(resolved))
    assert "u.npy" in curlew("check", deck, "grid.cells=99", expect=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_deck_saved_on_windows_runs_to_the_same_bits(curlew, encoding):
    deck = curlew.folder / "windows.yaml"
    deck.write_text(ROD.upper().replace("1/2", "5D-1"), encoding, newline="\r\n")
    assert curlew.run(deck).digest == curlew.run(ROD).digest


def test_a_neumann_value_is_the_outward_derivative(curlew):
    words = ["boundary.x_low.neumann=2", "boundary.x_high.dirichlet=1", "grid.cells=10"]
    u = curlew.run(ROD, *words, "time.end=12").fields["u"].ravel()
    x = (np.arange(10) + 0.5) / 10
    np.testing.assert_allclose(u, 1 + 2 * (1 - x), rtol=1e-4)
