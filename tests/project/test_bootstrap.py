"""The choices that ./bootstrap makes, on machines whose tools only record how they were called."""

import shutil

import pytest

from harness import ROOT

REAL_TOOLS = "bash cat dirname env grep head mkdir nproc realpath rm sed tail touch"
SCRIPTS = {
    "micromamba": 'mkdir -p "$5"',
    "cmake": '[ "$1" != -S ] || touch "$4/CMakeCache.txt"',
    "id": 'echo "${USER_ID:-0}"',
    "dpkg-query": '[ "$4" = libyaml-dev ] || echo installed',
}


class Machine:
    def __init__(self, curlew, tools):
        self.curlew, self.bin = curlew, curlew.folder / "bin"
        self.log = curlew.folder / "calls"
        self.bin.mkdir()
        for name in ("bootstrap", "environment.yml"):
            shutil.copy(ROOT / name, curlew.folder)
        for name in REAL_TOOLS.split():
            (self.bin / name).symlink_to(shutil.which(name))
        for name in ["cmake", "ctest", "id", "dpkg-query", *tools]:
            self.provide(name, SCRIPTS.get(name, ""))

    def provide(self, name, script):
        (self.bin / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"$CALLS"\n{script}\n')
        (self.bin / name).chmod(0o755)

    def bootstrap(self, *words, expect=0, **env):
        """Gives what was printed, and the calls that were made."""
        self.log.write_text("")
        bare = dict.fromkeys(["CC", "CONDA_EXE", "MAMBA_EXE", "LOADEDMODULES", "HDF5_ROOT"], "")
        env = bare | {"PATH": str(self.bin), "CALLS": str(self.log)} | env
        result = self.curlew.spawn(["./bootstrap", *words], env=env).wait(expect)
        return result.text, self.log.read_text()


@pytest.mark.parametrize(
    ("tools", "modules", "stack"),
    [
        (["mpicc", "micromamba", "apt-get"], "gcc/12:OpenMPI/5.0.3", "modules"),
        (["mpicc", "micromamba", "apt-get"], "gcc/12", "conda"),
        (["mpicc", "apt-get"], "", "system"),
    ],
)
def test_order_of_the_stacks(curlew, tools, modules, stack):
    text, _ = Machine(curlew, tools).bootstrap("build", LOADEDMODULES=modules)
    assert f"Using the {stack} stack" in text


def test_installs_once_and_test_tools_only_for_tests(curlew):
    machine = Machine(curlew, ["micromamba", "cc"])
    text, calls = machine.bootstrap("build")
    assert "openmpi=5" in text
    assert "micromamba create" in calls
    assert "h5py" not in calls
    assert " gcc" not in calls
    assert "h5py" in machine.bootstrap("test")[1]
    _, calls = machine.bootstrap("build")
    assert "micromamba" not in calls
    assert "--clean-first" not in calls


def test_a_missing_compiler_comes_from_conda(curlew):
    _, calls = Machine(curlew, ["micromamba"]).bootstrap("build")
    assert " gcc " in calls
    assert "-DCMAKE_C_COMPILER=" + str(curlew.folder / ".deps/conda/bin/gcc") in calls


def test_conda_gives_the_libraries_that_the_modules_lack(curlew):
    machine = Machine(curlew, ["micromamba", "h5cc"])
    machine.provide("mpicc", "! grep -qE 'cairo|jansson'")
    assert " conda-forge cairo jansson\n" in machine.bootstrap("build", "--stack=modules")[1]


def test_an_install_that_broke_off_starts_again(curlew):
    machine = Machine(curlew, ["cc"])
    machine.provide("micromamba", 'mkdir -p "$5"; exit 1')
    assert "--stack system" in machine.bootstrap("build", expect=1)[0]
    machine.provide("micromamba", SCRIPTS["micromamba"])
    assert "micromamba create" in machine.bootstrap("build")[1]


def test_a_new_stack_rebuilds_and_is_remembered(curlew):
    machine = Machine(curlew, ["micromamba", "apt-get", "cc"])
    machine.bootstrap("build")
    assert "--clean-first" in machine.bootstrap("build", "--stack=system")[1]
    assert "system stack" in machine.bootstrap("build")[0]
    assert "conda stack" in machine.bootstrap("build", "--stack", "auto")[0]


@pytest.mark.parametrize(
    ("user", "tools", "installer"), [("0", [], "apt-get"), ("7", ["sudo"], "sudo"), ("7", [], None)]
)
def test_apt_installs_only_what_is_missing_and_only_as_root(curlew, user, tools, installer):
    text, calls = Machine(curlew, ["apt-get", *tools]).bootstrap("build", USER_ID=user)
    installs = [call.split() for call in calls.splitlines() if " install " in call]
    assert "libyaml-dev" in text
    assert "libcairo2-dev" not in text
    assert [words[0] for words in installs] == ([installer] if installer else [])


@pytest.mark.parametrize(
    ("digest", "event", "expect"), [("ab", "recovery", 0), ("$$", "recovery", 1), ("ab", "none", 1)]
)
def test_the_demo_needs_a_recovery_and_equal_digests(curlew, digest, event, expect):
    machine = Machine(curlew, [])
    (curlew.folder / "build/bin").mkdir(parents=True)
    machine.provide(
        "../build/bin/curlew",
        f"""dir=${{6#*=}}; mkdir -p "$dir"
        echo '"digest": "'{digest}'"' >"$dir/summary.json"
        echo '"event": "{event}"' >"$dir/events.jsonl" """,
    )
    text, _ = machine.bootstrap("demo", expect=expect)
    assert ("fields.xdmf" in text) == (expect == 0)


def test_an_installation_has_its_own_libraries_and_build(curlew):
    home = curlew.folder / "home"
    _, calls = Machine(curlew, ["micromamba", "cc"]).bootstrap("install", HOME=str(home))
    assert f"--prefix {home}/.local/libexec/curlew/conda " in calls
    assert f"--install {curlew.folder}/build-install --prefix {home}/.local\n" in calls
    assert ".deps" not in calls


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["tset"],
        ["build", "--stack"],
        ["build", "--stack=brew"],
        ["build", "--prefix=here"],
        ["install", "--prefix=bootstrap/a file"],
    ],
)
def test_bad_usage_changes_nothing(curlew, words):
    assert Machine(curlew, ["micromamba"]).bootstrap(*words, expect=2)[1] == ""
