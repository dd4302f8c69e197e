"""Dependencies point one way, between folders and between files. See docs/architecture.md."""

import graphlib
import json
import re
import subprocess
from pathlib import Path

from harness import ROOT

# A folder may include only from the lines above its own. Each entry covers its subfolders.
LAYERS = """
    kernels/include src/api/include src/tools/attention/include
    kernels/base
    kernels/plan
    kernels/grid
    kernels/stencil kernels/models
    kernels/reduce
    kernels
    kernels/cuda
    io/base mpi/comm
    io/deck io/expr io/store mpi/recovery
    io/import io/plot
    io/plot/draw
    src/equations src/tools/filter src/tools/attention/operators
    src/config
    src/output src/solvers
    src/engine
    src/api src/launch src/tools/attention src/tools/calibrate
    src/tools/sweep
    src/tools/plot
    src/cli
"""
HEIGHT = {name: n for n, line in enumerate(LAYERS.splitlines()) for name in line.split()}
TOP_LEVEL = ("kernels", "mpi", "io", "src")
SOURCES = [
    path.relative_to(ROOT)
    for top in TOP_LEVEL
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".cu")
]


def layer_of(path):
    return next((str(folder) for folder in Path(path).parents if str(folder) in HEIGHT), None)


def includes(path):
    return re.findall(rf'#include "((?:{"|".join(TOP_LEVEL)})/[^"]+)"', (ROOT / path).read_text())


def test_every_source_file_is_in_a_layer():
    assert [path for path in SOURCES if not layer_of(path)] == []
    assert {layer_of(path) for path in SOURCES} == set(HEIGHT)


def test_no_folder_includes_from_beside_or_above_it():
    assert [
        (str(path), header)
        for path in SOURCES
        for header in includes(path)
        if layer_of(header) != layer_of(path) and HEIGHT[layer_of(header)] >= HEIGHT[layer_of(path)]
    ] == []


def test_mpi_knows_no_files_and_io_knows_no_mpi():
    crossings = {(path.parts[0], h.split("/")[0]) for path in SOURCES for h in includes(path)}
    assert ("src", "mpi") in crossings
    assert not crossings & {("mpi", "io"), ("io", "mpi")}


def test_the_state_of_a_run_is_opaque_outside_the_engine():
    outside = [path for path in SOURCES if layer_of(path) != "src/engine"]
    seen, waiting = set(), [header for path in outside for header in includes(path)]
    while waiting:
        seen.add(header := waiting.pop())
        waiting += set(includes(header)) - seen
    assert "src/engine/job.h" in seen
    assert not seen & {f"src/engine/{name}.h" for name in ("run", "epoch", "state", "stepper")}


def test_nothing_outside_the_models_includes_their_headers():
    readers = {layer_of(p) for p in SOURCES for h in includes(p) if layer_of(h) == "kernels/models"}
    assert readers == {"kernels/models"}


def test_no_files_call_each_other(build):
    """By the symbols that each object file defines and needs, so a circle of any length counts."""
    definer, needs = {}, {}
    for unit in json.loads((build.folder / "compile_commands.json").read_text()):
        source = Path(unit["file"])
        built = Path(unit["directory"], re.search(r' -o "?(.*?\.o)\b', unit["command"])[1])
        if source.is_relative_to(ROOT) and source.relative_to(ROOT) in SOURCES and built.exists():
            name = str(source.relative_to(ROOT))
            symbols = subprocess.check_output(["nm", "-gP", built], text=True)
            rows = [line.split()[:2] for line in symbols.splitlines()]
            definer |= {symbol: name for symbol, kind in rows if kind != "U"}
            needs[name] = [symbol for symbol, kind in rows if kind == "U"]
    calls = {name: {definer[s] for s in needs[name] if s in definer} for name in needs}
    assert "mpi/comm/halo.c" in calls["src/engine/stepper.c"]
    graphlib.TopologicalSorter(calls).prepare()
