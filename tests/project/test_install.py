"""Curlew as installed: from its packages, and from a clone that is then deleted."""

import os
import re
import shutil
from dataclasses import replace

import pytest

from harness import INPUTS, ROOT, Curlew
from wave_reference import needs_cblas

DEMO = "curl_inversion.yaml"
SMALL = ["grid.cells=[48,40]", "time.steps=20"]
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(Outside C)
find_package(Curlew 0.1 REQUIRED)
add_executable(outside two_simulations.c)
target_link_libraries(outside PRIVATE Curlew::curlew)
"""
COMPILE = "cc two_simulations.c $(pkg-config --cflags --libs curlew) -o outside"
WAVE_PROGRAM = """#include <curlew/wave.h>
#include <stdio.h>
int main(void)
{
    float x[] = {0, 0}, v[] = {1, 5}, out[2];
    const CurlewTensor zeros = curlew_dense(x, 1, 1, 2, 1);
    const CurlewWaveBlock block = {zeros, zeros, curlew_dense(v, 1, 1, 2, 1),
                                   curlew_dense(out, 1, 1, 2, 1)};
    CurlewWave *wave;
    if (curlew_wave_create(&(CurlewWaveOptions){.batch = 1, .heads = 1, .dim = 1}, &wave, NULL) ||
        curlew_wave_causal(wave, &block, NULL))
        return 1;
    curlew_wave_destroy(wave);
    printf("%g %g", out[0], out[1]);
}
"""
CROWDED = {  # for Open MPI 4 and 5
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


def call(curlew, *argv, env=None, timeout=120):
    return curlew.spawn(argv, env=env).wait(timeout=timeout)


def cached(folder, name):
    """The value of a variable in a build folder's CMake cache, or nothing."""
    found = re.search(f"^{name}:[A-Z]+=(.*)$", (folder / "CMakeCache.txt").read_text(), re.M)
    return found and found[1]


def pack(curlew, folder, generator):
    config = folder / "CPackConfig.cmake"
    call(curlew, cached(folder, "CMAKE_CPACK_COMMAND"), "--config", config, "-G", generator)


@pytest.fixture(scope="module")
def prefix(module_curlew):
    """The tarball of the build under test, unpacked and then moved."""
    pack(module_curlew, module_curlew.build.folder, "TGZ")
    (package,) = module_curlew.folder.glob("curlew-*.tar.gz")
    call(module_curlew, "tar", "-xf", package)
    unpacked = module_curlew.folder / package.name.removesuffix(".tar.gz")
    return unpacked.rename(unpacked.with_name("moved"))


def as_installed(curlew, prefix):
    """Shares the jobs and log numbers of `curlew`, whose fixture thus cleans up for both."""
    installed = Curlew(replace(curlew.build, program=prefix / "bin/curlew"), curlew.folder)
    installed.jobs, installed.serial = curlew.jobs, curlew.serial
    return installed


def check_demo(curlew, prefix):
    run = as_installed(curlew, prefix).run(prefix / "share/curlew/inputs" / DEMO, *SMALL, workers=2)
    assert run.digest == curlew.run(INPUTS / DEMO, *SMALL).digest


def check_petsc(curlew, prefix):
    deck = prefix / "share/curlew/inputs/flow_taylor_green.yaml"
    words = ["grid.cells=[16,16]", "time.end=0.01", "model.solver=petsc"]
    run = as_installed(curlew, prefix).run(deck, *words, env={"LD_DEBUG": "libs"})
    (loaded,) = set(re.findall(r"calling init: (.*libcurlew_petsc\.so)", run.stderr))
    assert os.path.samefile(loaded, prefix / "lib/libcurlew_petsc.so")


def check_render(curlew, prefix):
    run = curlew.run(INPUTS / DEMO, *SMALL)
    drawn = as_installed(curlew, prefix)("render", run.dir, "-o", "a.png", env={"LD_DEBUG": "libs"})
    (loaded,) = set(re.findall(r"calling init: (.*libcurlew_plot\.so)", drawn.stderr))
    assert os.path.samefile(loaded, prefix / "lib/libcurlew_plot.so")
    assert (curlew.folder / "a.png").read_bytes().startswith(b"\x89PNG")


def check_outside_program(curlew, prefix, tool):
    """The example checks both of its simulations against the exact solution."""
    shutil.copy(prefix / "share/curlew/examples/two_simulations.c", curlew.folder)
    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    if tool == "cmake":
        (curlew.folder / "CMakeLists.txt").write_text(PROJECT)
        ninja = ["-G", "Ninja"] if shutil.which("ninja") else []
        configured = call(curlew, "cmake", "-B", "b", *ninja, f"-DCMAKE_PREFIX_PATH={prefix}")
        assert "Curlew was built with" not in configured.text
        call(curlew, "cmake", "--build", "b")
    else:
        call(curlew, "sh", "-c", COMPILE, env=env)
    mpiexec = call(curlew, "pkg-config", "--variable=mpiexec", "curlew", env=env).stdout.strip()
    program = "b/outside" if tool == "cmake" else "./outside"
    assert re.search(f"libcurlew.so.* => {prefix}/lib", call(curlew, "ldd", program).stdout)
    printed = call(curlew, mpiexec, "-n", 4, program, env=CROWDED).stdout
    assert len(set(re.findall("digest ([0-9a-f]{32})", printed))) == 2


@pytest.mark.core
def test_the_package_runs_the_demo(curlew, prefix):
    check_demo(curlew, prefix)


def test_the_package_draws_with_its_own_plot_module(curlew, prefix):
    check_render(curlew, prefix)


def test_the_package_loads_its_own_petsc_module(curlew, prefix):
    if not (curlew.build.folder / "lib/libcurlew_petsc.so").exists():
        pytest.skip("built without PETSc")
    check_petsc(curlew, prefix)


@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_a_program_outside_builds_against_the_package(curlew, prefix, tool):
    check_outside_program(curlew, prefix, tool)


@needs_cblas
def test_the_package_has_the_wave_operators(curlew, prefix):
    (curlew.folder / "mean.c").write_text(WAVE_PROGRAM)
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    call(curlew, "cc", "-std=c11", "-Wall", "-Werror", "mean.c", *flags, "-lcurlew_wave")
    assert call(curlew, "./a.out").stdout == "1 3"
    words = ["attend", "absent.h5", "-o", "out.h5"]
    run = as_installed(curlew, prefix)(*words, expect=2, env={"LD_DEBUG": "libs"})
    (loaded,) = set(re.findall(r"calling init: (.*libcurlew_wave\.so.*)", run.stderr))
    assert os.path.samefile(loaded, prefix / "lib/libcurlew_wave.so")


def test_decks_scripts_and_headers_are_all_there(prefix):
    for source, target in [
        ("inputs", "share/curlew/inputs"),
        ("jobs", "share/curlew/jobs"),
        ("kernels/include/curlew", "include/curlew"),
    ]:
        for path in filter(os.path.isfile, (ROOT / source).iterdir()):
            copy = prefix / target / path.name
            assert copy.read_bytes() == path.read_bytes()
            assert os.access(copy, os.X_OK) == os.access(path, os.X_OK)


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_page_has_every_word_of_the_help(curlew, prefix):
    def squeezed(text):
        return re.sub(r"usage:|[\s`]", "", text)

    page = call(
        curlew, "groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/curlew.1"
    )
    assert page.stderr == ""
    commands = re.findall("^  ([a-z]+)  ", curlew("help").stdout, re.M)
    assert {"run", "render"} < set(commands)
    for command in commands:
        assert squeezed(curlew("help", command).stdout) in squeezed(page.stdout)


@pytest.mark.long
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
@pytest.mark.parametrize(("stack", "tool"), [("system", "dpkg-shlibdeps"), ("conda", "micromamba")])
def test_a_clone_installs_what_outlives_it(curlew, stack, tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    clone, prefixes = curlew.folder / "clone", [curlew.folder / "installed"]
    call(curlew, "git", "clone", "--quiet", ROOT.as_uri(), clone)
    words = ["install", "--stack", stack, "--prefix", prefixes[0]]
    words += ["--", "-DCURLEW_WERROR=ON", "-DCURLEW_CUDA=OFF"]
    call(curlew, clone / "bootstrap", *words, env={"CCACHE_BASEDIR": str(clone)}, timeout=1800)
    if stack == "system":
        pack(curlew, clone / "build-install", "DEB")
        (package,) = curlew.folder.glob("curlew_*.deb")
        needs = call(curlew, "dpkg-deb", "--field", package, "Depends").stdout
        assert all(name in needs for name in ("openmpi-bin", "libhdf5", "libpetsc", "libcairo"))
        call(curlew, "apt-get", "--simulate", "install", package)
        call(curlew, "dpkg-deb", "--extract", package, "root")
        prefixes.append(curlew.folder / "root/usr")
    shutil.rmtree(clone)
    for prefix in prefixes:
        check_demo(curlew, prefix)
        check_petsc(curlew, prefix)
        check_render(curlew, prefix)
    for way in "cmake", "pkg-config":
        check_outside_program(curlew, prefixes[-1], way)
