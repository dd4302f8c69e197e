"""Where the frozen copy of release 0.1.0 is, and how the names in it were listed."""

import csv
import importlib
import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from harness import ROOT

RELEASE = ROOT / "tests/release"


def recorded(name: str) -> Any:
    return json.loads((RELEASE / name).read_text())


def json_keys(value: object, path: str = "") -> Iterator[str]:
    """Dotted paths. The entries of a list share the list's path."""
    if isinstance(value, list):
        for entry in value:
            yield from json_keys(entry, path)
    elif isinstance(value, dict):
        for key, entry in value.items():
            yield path + key
            yield from json_keys(entry, f"{path}{key}.")


def names_in(path: Path) -> list[str]:
    """A file's columns, keys, or datasets and attributes; nothing for any other kind of file."""
    if path.suffix == ".csv":
        return next(csv.reader(path.read_text().splitlines()))
    if path.suffix == ".json":
        return sorted(set(json_keys(json.loads(path.read_text()))))
    if path.suffix == ".jsonl":
        return sorted(set(json_keys([json.loads(row) for row in path.read_text().splitlines()])))
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            groups = [name for name in file if isinstance(file[name], h5py.Group)]
            members = [f"/{group}/{name}" for group in groups for name in file[group]]
            return sorted([*file.attrs, *(f"/{name}" for name in file), *members])
    return []


def settings_in(resolved_deck: str) -> list[str]:
    """Each `section.key: value` of a deck as `curlew check` prints it."""
    found, section = [], ""
    for line in resolved_deck.splitlines():
        if line.startswith("  "):
            found.append(f"{section}.{line.strip()}")
        else:
            section = line.partition(":")[0]
    return found


def python_object(name: str) -> Any:
    """What a name such as `curlew.wave:State.feed` stands for."""
    module, _, members = name.partition(":")
    found = importlib.import_module(module)
    for member in members.split("."):
        found = getattr(found, member)
    return found


def parameters_of(function: Any) -> list[str]:
    """As they are written, without annotations. Those for keywords only begin with `*, `."""
    return [
        "*, " * (parameter.kind is parameter.KEYWORD_ONLY)
        + str(parameter.replace(annotation=parameter.empty))
        for parameter in inspect.signature(function).parameters.values()
    ]
