"""Decks as people save them, in any folder and locale, give the same results or a remedy."""

import shutil
import sys

import numpy as np
import pytest

from flow_studies import missing_solvers
from harness import ROOT, Output
from recovering import assert_same_results

DECK = """\
model:
  name: diffusion
  diffusivity: 0.001
grid:
  cells: [12, 10]
  lower: [-0.5, 0.25]
initial:
  u: sin(pi*x) + 0.5
time:
  end: 12.5
output:
  interval: 2.5
"""
SAME = {
    "windows": DECK.replace("\n", "\r\n").encode("utf-8-sig"),
    "notepad": DECK.replace("\n", "\r\n").encode("utf-16"),
    "old mac": DECK.replace("\n", "\r").encode(),
    "capitals": DECK.upper().encode(),
    "fortran": DECK.replace("0.001", "1.0D-3").encode(),
    "times": DECK.replace("[12, 10]", "12x10").encode(),
    "spaced times": DECK.replace("[12, 10]", "12 X 10").encode(),
    "inner tabs": DECK.replace(": ", ":\t").replace("\n", "\t\n").encode(),
    "document marks": f"%YAML 1.1\n---\n{DECK}...\n\n".encode(),
    "comments": f"# Wärme, 25 °C\n{DECK}".encode(),
}
REFUSED = {
    "tabs": (DECK.replace("  ", "\t").encode(), ":2: YAML does not allow tabs here"),
    "latin-1": (f"\n# Wärme\n{DECK}".encode("latin-1"), "saved as UTF-8"),
    "decimal comma": (DECK.replace("0.001", "0,001").encode(), "write decimals with a point"),
    "comma in braces": (f"{DECK}boundary: {{all: {{dirichlet: 0,5}}}}".encode(), "with a point"),
    "vanishing step": (DECK.replace("  end:", "  dt: 1e-50\n  end:").encode(), "too small"),
    "pasted minus": (DECK.replace("-0.5", "\u22120.5").encode(), "retype any minus sign"),
    "units": (DECK.replace("0.001", "1e-3x").encode(), "numbers take no units"),
    "two numbers": (DECK.replace("12.5", "10 20").encode(), "cannot read '10 20'"),
    "no space": (DECK.replace("end: ", "end:").encode(), "end: "),
}


@pytest.fixture(scope="module")
def clean(module_curlew):
    return module_curlew.run(DECK)


@pytest.mark.parametrize("name", SAME)
def test_the_same_results(curlew, clean, name):
    (curlew.folder / "saved.yaml").write_bytes(SAME[name])
    assert_same_results(curlew.run(curlew.folder / "saved.yaml"), clean)


@pytest.mark.parametrize("name", REFUSED)
def test_a_remedy(curlew, name):
    text, remedy = REFUSED[name]
    (curlew.folder / "saved.yaml").write_bytes(text)
    assert remedy in curlew("check", "saved.yaml", expect=2).stderr


@pytest.mark.parametrize("name", ["données 計算 🌊", "caf\udce9"], ids=["utf-8", "latin-1"])
def test_a_folder_with_any_name(curlew, name):
    folder = curlew.folder / name
    folder.mkdir()
    np.save(folder / "ü.npy", np.arange(120.0).reshape(10, 12))
    deck = folder / f"{name}.yaml"
    deck.write_text(DECK.replace("sin(pi*x) + 0.5", "{file: ü.npy}"), "utf-8")
    if not name.isprintable():
        assert "rename" in curlew("run", deck, expect=2).stderr
        return
    curlew("run", deck, "time.end=5")
    curlew("run", deck, "--resume")
    assert_same_results(Output(curlew.folder / "out" / name), curlew.run(deck))


EMBEDDED = """
import locale, sys
from curlew import Simulation
locale.setlocale(locale.LC_ALL, "")
assert locale.str(0.5) == "0,5"
for deck in sys.argv[1:]:
    with Simulation(deck, output="new") as simulation:
        simulation.step(1)
    with Simulation(deck, output="resume") as simulation:
        simulation.run()
assert locale.str(0.5) == "0,5"
"""


def test_a_locale_with_a_decimal_comma_and_a_dotless_i(curlew):
    """In Turkish the small letter of I is not i."""
    command = ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", "./comma"]
    if not shutil.which("localedef") or curlew.spawn(command).wait(None).returncode:
        pytest.skip("needs localedef and the sources of locales")
    env = {"LOCPATH": str(curlew.folder), "LC_ALL": "comma", "PYTHONPATH": f"{ROOT}/src/python"}
    (curlew.folder / "u.csv").write_text("x,INITIAL\n" + "0.5,1.25e-1\n0.5,2.5\n" * 60)
    decks = {
        "capitals": DECK.upper(),
        "file": DECK.replace("sin(pi*x) + 0.5", "{FILE: u.csv, column: initial}"),
        "petsc": "model: {name: flow, solver: petsc, petsc_options: -ksp_rtol 1.5e-7}\n"
        "grid: {cells: 16x16}\ninitial: {vorticity: x*y}\ntime: {steps: 2}\n",
    }
    if "petsc" in missing_solvers(curlew):
        del decks["petsc"]
    paths = [curlew.write_deck(text) for text in decks.values()]
    curlew.spawn([sys.executable, "-B", "-c", EMBEDDED, *paths], env=env).wait()
    for path in paths:
        expected = curlew.run(path)
        assert_same_results(Output(curlew.folder / "out" / path.stem), expected)
    assert_same_results(curlew.run(paths[0], env=env), curlew.run(paths[0]))
