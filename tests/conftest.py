"""Fixtures of the end-to-end tests. They test ./build, or the folder named by CURLEW_BUILD."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

import skips
from harness import Build, Curlew


@pytest.fixture(scope="session")
def build() -> Build:
    return Build.find()


@pytest.fixture
def curlew(build: Build, tmp_path: Path) -> Iterator[Curlew]:
    """The program, working in `tmp_path`."""
    with closing(Curlew(build, tmp_path)) as program:
        yield program


@pytest.fixture(scope="module")
def module_curlew(build: Build, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Curlew]:
    """The same, for runs that the tests of one file share."""
    with closing(Curlew(build, tmp_path_factory.mktemp("module"))) as program:
        yield program


@pytest.fixture
def in_tmp_path(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """For tests that run Curlew in this process."""
    monkeypatch.chdir(tmp_path)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(skips)


def pytest_sessionstart() -> None:
    """Compiled models stay out of the home folder, and Python gets this build's library."""
    folder = Build.find().folder
    os.environ["CURLEW_CACHE"] = str(folder / "tests/cache")
    os.environ["CURLEW_LIBRARY"] = str(folder / "lib/libcurlew.so")


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("ulfm") and not Build.find().ulfm:
        pytest.skip("needs an MPI with ULFM, such as Open MPI 5")


def pytest_itemcollected(item: pytest.Item) -> None:
    if item.get_closest_marker("ci"):
        item.add_marker("long")
