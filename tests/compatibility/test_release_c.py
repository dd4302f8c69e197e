"""C that was written against release 0.1.0 works with today's installation."""

import os
import re
import shlex

import pytest

from released import RELEASE, recorded
from wave_reference import needs_cblas

WITH_WAVE = pytest.param("wave", marks=needs_cblas)
# What the manual asks of a model's compiler. The bits do not depend on the optimisation.
MODEL_FLAGS = ["-std=c11", "-O1", "-fPIC", "-shared", "-ffp-contract=off", "-fno-math-errno"]


def call(curlew, *argv, env=None):
    return curlew.spawn(argv, env=env).wait().stdout


@pytest.fixture(scope="module")
def prefix(module_curlew):
    call(module_curlew, "cmake", "--install", module_curlew.build.folder, "--prefix", "installed")
    return module_curlew.folder / "installed"


@pytest.fixture(scope="module")
def flags(module_curlew, prefix):
    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return shlex.split(call(module_curlew, "pkg-config", "--cflags", "--libs", "curlew", env=env))


@needs_cblas
def test_the_installed_files_keep_their_places(prefix):
    assert [name for name in recorded("installed.json") if not (prefix / name).exists()] == []


def test_the_installed_files_know_their_environment_variables(prefix):
    """Those that need no GPU or Slurm are also tried, by the scripts of commands."""
    for file, names in recorded("variables.json").items():
        words = re.findall(r"\w+", (prefix / file).read_text(encoding="latin-1"))
        assert set(names) - set(words) == set()


@pytest.mark.parametrize("part", ["curlew", "model", WITH_WAVE])
def test_the_headers_keep_their_layouts_constants_and_prototypes(curlew, flags, part):
    source = RELEASE / f"layouts/{part}.c"
    call(curlew, "cc", "-std=c11", "-c", source, *flags)


@pytest.mark.parametrize("part", ["curlew", WITH_WAVE])
def test_the_libraries_keep_their_sonames_and_symbols(curlew, prefix, part):
    library = recorded("libraries.json")[part]
    path = prefix / "lib" / library["soname"]
    assert f"[{library['soname']}]" in call(curlew, "readelf", "--dynamic", path)
    exported = call(curlew, "nm", "--dynamic", "--defined-only", path).replace("@@", "@").split()
    assert set(library["symbols"]) - set(exported) == set()


@pytest.mark.core
@pytest.mark.parametrize("headers", ["released", "installed"])
@pytest.mark.parametrize("part", ["curlew", WITH_WAVE])
def test_a_program_prints_what_it_did(curlew, prefix, flags, part, headers):
    first = RELEASE if headers == "released" else prefix
    libraries = [*flags, "-lcurlew_wave"] if part == "wave" else flags
    source = RELEASE / f"programs/{part}.c"
    call(curlew, "cc", "-std=c11", "-Wall", "-Werror", f"-I{first}/include", source, *libraries)
    assert call(curlew, "./a.out") == source.with_suffix(".txt").read_text()


@pytest.mark.parametrize("model", ["allen_cahn", "shallow_water", "wave"])
def test_a_model_compiled_against_interface_1_gives_its_digest(curlew, model):
    source = RELEASE / f"inputs/models/{model}.c"
    call(curlew, "cc", *MODEL_FLAGS, f"-I{RELEASE}/include", source, "-o", "model.so", "-lm")
    case = recorded("decks.json")[f"models/{model}.yaml"]["small"]
    words = [*case["words"], "model.file=model.so"]
    run = curlew.run(source.with_suffix(".yaml"), *words, env={"CURLEW_CC": os.devnull})
    assert run.digest == case["digest"]
