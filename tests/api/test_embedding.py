"""The shared library, as a C program sees it. test_python.py goes through its functions."""

import re
import subprocess

import pytest

from harness import ROOT
from launching import mpirun


def output_of(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


@pytest.mark.core
def test_the_library_is_versioned_and_exports_only_its_header(build):
    header = "".join(path.read_text() for path in (ROOT / "src/api/include").rglob("*.h"))
    library = build.folder / "lib/libcurlew.so"
    declared = set(re.findall(r"^CURLEW_API [^(]*?(\w+)\(", header, re.M))
    exported = set(re.findall(r"^\w+ [^A] (\w+)", output_of("nm", "-D", library), re.M))
    assert exported == declared > {"curlew_create", "curlew_step"}
    abi = re.findall(r"#define CURLEW_ABI_VERSION (\d+)", header)[0]
    assert f"[libcurlew.so.{abi}]" in output_of("readelf", "-d", library)


@pytest.mark.core
def test_two_simulations_run_at_once_with_the_bits_of_one_rank(curlew):
    def lines(ranks):
        example = curlew.build.folder / "examples/two_simulations"
        return sorted(
            curlew.spawn([*mpirun(curlew, ranks)[:-1], example]).wait().stdout.split("\n")
        )

    split = lines(5)
    assert split == lines(2)
    deck = {"model": {"name": "diffusion", "diffusivity": 0.2}, "grid": {"cells": [64, 48]}}
    digest = curlew.run(deck, "boundary.all.dirichlet=0", "initial.u=1", "time.end=0.5").digest
    assert split[-1].endswith(digest)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_program_keeps_its_own_petsc(curlew, when):
    if not (curlew.build.folder / "lib/libcurlew_petsc.so").exists():
        pytest.skip("built without the solver petsc")

    def output(ranks):
        program = curlew.build.folder / "tests/api/embedding_own_petsc"
        argv = [*mpirun(curlew, ranks)[:-1], program, when]
        return curlew.spawn(argv, env={"PETSC_OPTIONS": "-pc_type sor"}).wait().stdout

    printed = output(2)
    assert (printed.count("2 ranks"), printed.count("pc_type sor")) == (2, 2)
    assert printed.count("Linear solve") == output(1).count("Linear solve") > 0
