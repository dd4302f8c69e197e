"""A PETSc for other numbers than real doubles is left out of the build."""

import pytest

from harness import ROOT

PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(solvers C)
add_library(curlew_library STATIC "{ROOT}/src/solvers/adamw.c")
add_subdirectory("{ROOT}/src/solvers" solvers)
"""


@pytest.mark.parametrize("macros", [["COMPLEX", "REAL_DOUBLE"], ["REAL_SINGLE"]])
def test_it_is_left_out(curlew, macros):
    folder = curlew.folder
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "petscconf.h").write_text("".join(f"#define PETSC_USE_{m} 1\n" for m in macros))
    package = f"Name: PETSc\nDescription: mock\nVersion: 3.20\nCflags: -I{folder}\n"
    (folder / "petsc.pc").write_text(package)
    configure = ["cmake", "-S.", "-Bbuild", "-DCURLEW_FFTW=OFF"]
    printed = curlew.spawn(configure, env={"PKG_CONFIG_PATH": str(folder)}).wait().stdout
    assert "PETSc solver: not built, as it needs real numbers" in printed
