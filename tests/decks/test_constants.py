"""The constants section: numbers, expressions, fields from files and time tables."""

import csv
import json

import numpy as np
import pytest

from harness import Output, read_fields

NX, NY = 12, 8
X, Y = np.meshgrid((np.arange(NX) + 0.5) / NX, (np.arange(NY) + 0.5) / NY)
ROWS = "t,T\n0,1\n0.3,4\n0.35,-2\n1,0\n"
TABLE = {"table": "wall.csv", "column": "T"}


def deck(constants, initial="0", source="0", **more):
    """With no diffusion, each cell integrates its own source."""
    return {
        "constants": constants,
        "model": {"name": "diffusion", "precision": "double", "diffusivity": 0, "source": source},
        "grid": {"cells": [NX, NY]},
        "initial": {"u": initial},
        "time": {"steps": 0, "dt": 0.01},
    } | more


def field(run):
    return run.fields["u"].reshape(NY, NX)


@pytest.fixture(autouse=True)
def k(tmp_path):
    values = np.random.default_rng(1).uniform(1, 2, (NY, NX))
    np.save(tmp_path / "k.npy", values)
    (tmp_path / "wall.csv").write_text(ROWS)
    return values


def test_a_constant_may_stand_for_any_number(curlew):
    named = """
        constants: {nu: L/100, L: 2*half, half: 1.5, Nx: 16, V: -2}
        model: {name: burgers, viscosity: nu}
        grid: {cells: Nx, upper: L}
        boundary: {x_low: {dirichlet: V^2/10}}
        initial: {u: sin(pi*x/L)}
        time: {end: half/10}
        output: {probes: {p: [L/2]}}"""
    plain = """
        model: {name: burgers, viscosity: 0.03}
        grid: {cells: 16, upper: 3}
        boundary: {x_low: {dirichlet: 0.4}}
        initial: {u: sin(pi*x/3)}
        time: {end: 0.15}
        output: {probes: {p: [1.5]}}"""
    first, second = curlew.run(named), curlew.run(plain)
    assert (first.digest, first.history_text) == (second.digest, second.history_text)
    assert curlew.run(first.dir / "deck.yaml").digest == first.digest
    assert "constants" not in (second.dir / "deck.yaml").read_text()


def test_constants_of_every_kind_combine(curlew, k):
    constants = {
        "all": "row*column + sin(column + W)*cos(row) + k^2 - rough",
        "column": "exp(x*W)",
        "row": "y - W",
        "rough": "noise(3)",
        "k": {"file": "k.npy"},
        "W": TABLE,
    }
    given = deck(constants, "all + noise(3) + tanh(column)")
    row, column = Y - 1, np.exp(X)
    exact = row * column + np.sin(column + 1) * np.cos(row) + k**2 + np.tanh(column)
    run = curlew.run(given)
    np.testing.assert_allclose(field(run), exact, rtol=1e-14)
    assert curlew.run(given, workers=3).digest == run.digest


def test_a_chain_of_constants_does_not_grow(curlew):
    chain = {f"c{n}": f"(c{n + 1} + c{n + 1})/2" for n in range(255)} | {"c255": "x + y*t"}
    run = curlew.run(deck(chain, "c0", "c0", time={"end": 1, "max_dt": 0.5}))
    np.testing.assert_allclose(field(run), 2 * X + Y / 2, rtol=0.01)


def test_declared_names_match_exactly_and_win(curlew):
    given = deck({"T": 300, "E": 1, "e": 2, "X": 5, "exp": 7}, "T + 10*E + e + X*x + exp*EXP(t)")
    run = curlew.run(given, "constants.e=4")
    np.testing.assert_allclose(field(run), 321 + 5 * X)
    assert run.stderr == ""


def test_the_automatic_step_follows_a_pulse_in_a_table(curlew, tmp_path):
    (tmp_path / "wall.csv").write_text("time,T\n0,0\n600,0\n600.01,100\n600.02,0\n1000,0\n")
    spot = np.zeros((NY, NX))
    spot[5, 7] = 3
    np.save(tmp_path / "k.npy", spot)
    run = curlew.run(deck({"k": {"file": "k.npy"}, "q": TABLE}, source="k*q", time={"end": 1000}))
    np.testing.assert_allclose(field(run), spot, rtol=0.01)
    assert run.summary["step"] < 100_000


def test_a_face_takes_the_nearest_cell_of_a_file(curlew, tmp_path):
    np.save(tmp_path / "k.npy", X + 2 * Y)
    given = deck({"k": {"file": "k.npy"}}, time={"steps": 20, "dt": 1e-3})
    given["model"]["diffusivity"] = 1

    def run(low, high):
        faces = {"x_low": {"dirichlet": low}, "y_high": {"dirichlet": high}}
        return field(curlew.run(given | {"boundary": faces}))

    exact = run(f"({X[0, 0]} + 2*y)*t", f"x + {2 * Y[-1, 0]}")
    np.testing.assert_allclose(run("k*t", "k"), exact, rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (ROWS, None),
        ("T,t\n1,0\n4,0.3\n-2,0.35\n0,1\n", "T"),
        (
            "\ufeffRig\r\n\r\nt (s);p;T (K)\r\n0;9;1\r\n0,3;9;4\r\n0,32;9;\r\n0,35;9;-2\r\n1;9;0",
            "T",
        ),
        ("Time\tp\tW\n0\t9\t1\n0.3\t9\t4\n0.35\t9\t-2\n1\t9\t0\n", None),
    ],
)
def test_a_table_is_linear_between_rows_and_held_after_them(curlew, tmp_path, text, column):
    (tmp_path / "wall.csv").write_bytes(text.encode())
    table = {"table": "wall.csv", "column": column}
    run = curlew.run(deck({"W": table}, source="W", time={"end": 1.5, "dt": 0.01}))
    times = np.arange(150) * 0.01
    euler = 0.01 * np.interp(times, [0, 0.3, 0.35, 1], [1, 4, -2, 0]).sum()
    np.testing.assert_allclose(field(run), euler, rtol=1e-10)
    assert "constants.W: the table ends at t = 1, and keeps its last value" in run.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("t,T\n0,1\n2,1\n2,3\n", "wall.csv:4: the times must rise, but 2 follows 2"),
        ("t,T\n0,1\n,2\n3,1\n", "wall.csv:3: expected a finite time"),
        ("t,T\n0,1\n1,2\n2,hot\n3,1\n", "wall.csv:4: expected a number in column 2"),
        ("T,p\n0,1\n1,2\n", "a table has its times in a column t or time"),
        ("t,p\n0,1\n1,2\n", "no column 'T' besides that of the times"),
        ("t,p,T\n0,1,\n1,2,\n", "no row has a value in column 3"),
    ],
)
def test_a_bad_table_is_refused(curlew, tmp_path, text, words):
    (tmp_path / "wall.csv").write_text(text)
    assert words in curlew("check", curlew.write_deck(deck({"W": TABLE})), expect=2).stderr


@pytest.mark.parametrize(
    ("constants", "word", "words"),
    [
        (
            {"a": "b", "b": "c + 1", "c": "b"},
            None,
            "constants.b: the definition is circular: b -> c -> b",
        ),
        ({"t": 1}, None, "constants.t: t is the time"),
        ({"a-b": 1}, None, "a name has up to 60 letters"),
        ({"a": "1/0"}, None, "constants.a: '1/0' is not a finite number"),
        ({"a": "k.npy"}, None, "to read a file, write {file: k.npy}"),
        ({"a": [1, 2]}, None, "found a list of 2"),
        ({"a": {"column": "T"}}, None, "give either a file"),
        ({"a": {"file": "lost.npy"}}, None, "constants.a: "),
        ({"a": {"file": "k.npy"}}, "grid.cells=[12]", "has 8 times as many"),
        ({"a": "z"}, "initial.u=a", "uses z, which a 2-D grid does not have"),
        ({"a": TABLE}, "grid.upper=a", "expected a constant, but 'a'"),
        ({"kappa": 1}, "initial.u=2*kapa", "did you mean 'kappa'?\n    2*kapa\n      ^^^^"),
        ({"kappa": 1}, "constants.kapa=2", "unknown constant 'kapa'; did you mean 'kappa'?"),
        ({"E": 1}, "constants.e=2", "unknown constant 'e'; did you mean 'E'?"),
        ({"E": 1}, "initial.u=e", "unknown name 'e'; did you mean 'E'?"),
    ],
)
def test_a_bad_constant_is_refused(curlew, constants, word, words):
    path = curlew.write_deck(deck(constants))
    assert words in curlew("check", path, *([word] if word else []), expect=2).stderr


def test_an_override_without_effect_gets_a_warning(curlew):
    path = curlew.write_deck(deck({"a": 1, "b": 1}, "b + c"))
    warnings = curlew("check", path, "constants.a=2", "constants.b=2", "constants.c=2").stderr
    assert warnings.count("nothing in the deck uses") == 1
    assert "constants.a: nothing" in warnings


def test_a_resume_may_change_only_the_constants_of_what_it_may_change(curlew, tmp_path):
    constants = {"a": 1, "b": "a*x", "last": 0.2, "k": {"file": "k.npy"}, "W": TABLE}
    given = deck(constants, source="b*k*W", time={"end": "last", "dt": 2**-5})
    whole = curlew.run(given, "constants.last=0.5")
    curlew.run(given, "constants.last=0.25", out="part")
    refused = curlew.run(given, "--resume", "constants.a=2", out="part", expect=2)
    assert "constants.a is 2, but the checkpoint was written with 1" in refused.stderr
    (tmp_path / "moved").mkdir()
    (tmp_path / "wall.csv").rename(tmp_path / "moved/wall.csv")
    words = ["--resume", "constants.W.table=moved/wall.csv", "constants.b=a * X"]
    resumed = curlew.run(given, *words, "constants.last=0.5", out="part")
    assert (resumed.digest, resumed.stderr) == (whole.digest, "")

    np.save(tmp_path / "k.npy", X)
    (tmp_path / "moved/wall.csv").write_text(ROWS + "2,0\n")
    changed = curlew.run(given, *words, "constants.last=0.75", out="part").stderr
    assert "computed with it as constants.k" in changed
    assert "computed with it as constants.W" in changed


def test_a_sweep_reaches_constants_and_their_files(curlew, tmp_path):
    sweep = {"constants.E": [1, 2], "constants.e": [10], "constants.W.table": ["wall.csv"]}
    given = deck({"E": 0, "e": 0, "file": 5, "W": TABLE}, "E + e + file + 100*W", sweep=sweep)
    (tmp_path / "decks").mkdir()
    (tmp_path / "decks/a.yaml").write_text(json.dumps(given))
    for first in (1, 3):
        (tmp_path / "decks/wall.csv").write_text(f"t,T\n0,{first}\n1,0\n")
        curlew("sweep", "decks/a.yaml")
        rows = list(csv.DictReader((tmp_path / "out/a/sweep.csv").read_text().splitlines()))
        found = [field(Output(tmp_path / "out/a" / row["case"])).max() for row in rows]
        assert found == [100 * first + 16, 100 * first + 17]


def test_a_fit_reaches_constants(curlew, tmp_path):
    rows = [
        f"300,{t},{X[2, i]},{Y[2, i]},{2 * X[2, i] + 3 * t}" for i in (1, 8) for t in (0.1, 0.2)
    ]
    (tmp_path / "seen.csv").write_text("\n".join(["T,t (s),x,y,u", *rows]))
    fit = {"observations": "seen.csv", "parameters": {"constants.E": {}, "constants.e": {}}}
    given = deck(
        {"T": 1, "E": "T", "e": 1}, "E*x", "e", time={"end": 0.2, "dt": 0.05}, calibrate=fit
    )
    path = curlew.write_deck(given)
    curlew("calibrate", path, "output.dir=fit")
    fitted = curlew.run(tmp_path / "fit/fitted.yaml")
    np.testing.assert_allclose(field(fitted), 2 * X + 0.6, rtol=1e-5)

    (tmp_path / "seen.csv").write_text("\n".join(["T,s,x,y,u", *rows]))
    assert "no column 't'" in curlew("calibrate", path, "output.dir=no", expect=2).stderr


TYPED = """
    constants: {k: {file: k.npy}, c: 2*k}
    model: {name: equations, equations: ["dt(E) = c^2", "dt(e) = 1/k", "dt(T) = 0"]}
    grid: {cells: [12, 8]}
    initial: {E: 1, T: 3}
    time: {end: 1}
    output: {fields: [e]}"""


def test_the_fields_of_equations_match_exactly(curlew, k):
    run = curlew.run(TYPED, "initial.e=2")
    fields = run.fields
    assert set(read_fields(run.snapshots[0])) == {"e"}
    np.testing.assert_allclose(fields["E"].reshape(NY, NX), 1 + 4 * k**2)
    np.testing.assert_allclose(fields["e"].reshape(NY, NX), 2 + 1 / k)
    for word, words in [
        ("initial.t=1", "did you mean 'initial.T'?"),
        ("boundary.all.t=neumann", "unknown key 't'; did you mean 'T'?"),
        ("initial.E=2*T", "T belongs to the equations"),
        ("constants.k=1 + T", "T belongs to the equations"),
    ]:
        assert words in curlew("check", curlew.write_deck(TYPED), word, expect=2).stderr
