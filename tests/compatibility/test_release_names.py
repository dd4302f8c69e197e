"""The commands, flags, variables, files and Python names of release 0.1.0 are all still there."""

import os
import re
import shutil

import numpy as np
import pytest

import curlew as package
from released import RELEASE, names_in, parameters_of, python_object, recorded
from wave_reference import needs_cblas

PYTHON = recorded("python.json")
FUNCTIONS = [
    pytest.param(name, marks=[pytest.mark.long] * ("huggingface" in name))
    for name in PYTHON["functions"]
]
SCRIPTS = [
    pytest.param(path.stem, marks=[needs_cblas] * (path.stem == "attend"))
    for path in sorted(RELEASE.glob("commands/*.txt"))
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_commands_exit_as_they_did_and_write_the_same_names(curlew, script):
    """Each line of a script is an exit status and a shell command."""
    shutil.copytree(RELEASE / "commands/given", curlew.folder, dirs_exist_ok=True)
    env = {"PATH": f"{curlew.build.program.parent}:{os.environ['PATH']}"}
    for line in (RELEASE / f"commands/{script}.txt").read_text().splitlines():
        status, command = line.split(maxsplit=1)
        curlew.spawn(["sh", "-c", command], env=env).wait(int(status))
    for file, released in recorded(f"commands/{script}.json").items():
        assert (curlew.folder / file).is_file()
        names = names_in(curlew.folder / file)
        assert set(released) - set(names) == set(), file
        if file.endswith(".csv"):
            assert names[: len(released)] == released, f"{file}: the columns have moved"


@pytest.mark.parametrize(("command", "flags"), recorded("flags.json").items())
def test_the_help_has_every_command_and_flag(curlew, command, flags):
    words = re.findall(r"[\w-]+", curlew("help", command).stdout)
    assert {command, *flags} - set(words) == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_python_function_takes_what_it_did(name):
    """It may take more, if that is optional and moves no positional parameter."""
    if name.startswith("curlew.huggingface"):
        pytest.importorskip("transformers")
    released, today = PYTHON["functions"][name], parameters_of(python_object(name))
    positional = [parameter for parameter in released if not parameter.startswith("*, ")]
    assert today[: len(positional)] == positional
    assert set(released) <= set(today)
    assert all(re.search(r"=|\*\w", added) for added in set(today) - set(released))


def test_python_keeps_its_constants_properties_and_exceptions():
    assert set(PYTHON["all"]) <= set(package.__all__)
    for name, value in PYTHON["constants"].items():
        assert repr(python_object(name)) == value
    for name in PYTHON["properties"]:
        assert hasattr(python_object(name), "__get__"), name
    for name, bases in PYTHON["bases"].items():
        assert set(bases) <= {base.__name__ for base in python_object(name).__mro__}


@pytest.mark.usefixtures("in_tmp_path")
def test_python_objects_keep_their_attributes():
    with package.Simulation(RELEASE / "commands/given/rod.yaml", output="new") as simulation:
        simulation.run()
    results = package.open_results("out/rod")
    adamw = package.AdamW(np.zeros(1, np.float32), [package.Group(1, 0.1)])
    for made in simulation, results, results.final, adamw:
        assert set(PYTHON["attributes"][type(made).__name__]) - set(dir(made)) == set()
