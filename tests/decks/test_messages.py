"""Common mistakes and ordinary events are told in words that do not mislead."""

import numpy as np
import pytest

from launching import DECK, mpirun
from plans import SOURCE

ROD = "model: {name: diffusion}\ngrid: {cells: [8, 8]}\ntime: {steps: 1}\n"
TAKEN_FOR_TIME = "T is taken for the time t"


@pytest.mark.parametrize(
    "word", ["model.source=-(T-300)", "initial.u=T", "initial.u={expression: 2*T, filter: clean}"]
)
def test_a_capital_t_is_time_with_a_warning(curlew, word):
    run = curlew.run(ROD, word, workers=2)
    assert run.stderr.count(TAKEN_FOR_TIME) == 1
    assert f"command line: {word.split('=')[0]}" in run.stderr
    assert run.digest == curlew.run(ROD, word.replace("T", "t")).digest
    assert TAKEN_FOR_TIME in curlew("check", curlew.write_deck(ROD), word).stderr


def test_other_capitals_get_no_warning(curlew):
    assert curlew.run(ROD, "model.source=TANH(X) + SQRT(t) + ATAN(Y) + NOT(t)").stderr == ""


def test_a_sweep_shows_each_warning_about_its_decks_once(curlew):
    deck = curlew.write_deck(ROD + "sweep: {model.source: [1, T, 2*T]}")
    assert curlew("sweep", deck, "--dry-run").stderr.count(TAKEN_FOR_TIME) == 1


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("initial: {u: 5*hypot(x - 0.6, y - 0.6)}", "5*hypot(x - 0.6"),
        ("initial: {u: max(x, y, t) + 1}", "max(x"),
        ("sweep: {initial.u: [0, min(x, y)]}", "min(x"),
    ],
)
def test_an_expression_that_a_comma_splits_is_to_be_quoted(curlew, line, start):
    refusal = curlew("check", curlew.write_deck(ROD + line), expect=2).stderr
    assert f":4: '{start}' is cut short" in refusal
    assert "in quotes" in refusal


def test_a_lone_parenthesis_in_a_value_is_only_text(curlew):
    curlew("run", curlew.write_deck(ROD + "output: {dir: a(1, every: 1}"))
    assert (curlew.folder / "a(1/final.h5").exists()


def test_conditions_may_be_written_in_words(curlew):
    text = "if(x > 0.25 and not(y > 0.5) or x < 0.1, sin(x), if(y > 0.9, 2, 3))"
    u = curlew.run(ROD, f"initial.u={text}", "time.steps=0").fields["u"]
    x, y = np.meshgrid(*2 * [(np.arange(8) + 0.5) / 8])
    chosen = (x > 0.25) & ~(y > 0.5) | (x < 0.1)
    np.testing.assert_allclose(u, np.where(chosen, np.sin(x), np.where(y > 0.9, 2, 3)), rtol=1e-7)


def test_a_blow_up_is_not_blamed_on_a_rank(curlew):
    result = curlew.run(DECK, "time.dt=1", workers=2, expect=3)
    assert "replaying" in result.stderr
    assert "rank" not in result.text
    assert [(e["event"], e["kind"], e["rank"]) for e in result.events] == [
        ("fault", "verify", None)
    ]


def test_only_the_first_compilation_of_a_model_is_announced(curlew):
    env = {"CURLEW_CACHE": str(curlew.folder / "cache")}
    source = curlew.folder / "quick.c"
    source.write_text('#pragma GCC optimize("O0")\n' + SOURCE.read_text())
    deck = ROD.replace("name: diffusion", "file: quick.c")
    first = curlew.run(deck, workers=2, env=env).stderr
    assert first.splitlines() == [f"curlew: compiling {source}; later runs reuse the result"]
    assert curlew.run(deck, env=env).stderr == ""


@pytest.mark.parametrize("command", [["sweep", "deck.yaml"], ["doctor"], ["run", "absent.yaml"]])
def test_a_refusal_under_mpirun_waits_for_a_slow_first_rank(curlew, command):
    *launcher, program = mpirun(curlew, 2)
    late = '[ "$OMPI_COMM_WORLD_RANK" = 0 ] && sleep 0.7; exec "$@"'
    ranks = curlew.spawn([*launcher, "sh", "-c", late, "sh", program, *command]).wait(expect=2)
    assert ranks.stderr.count("absent.yaml: No such" if "run" in command else "leave out mpi") == 1
