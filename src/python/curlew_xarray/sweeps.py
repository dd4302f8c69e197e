"""The cases of a sweep and their states, as src/tools/sweep/cases.h describes them."""

import contextlib
import itertools
import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from curlew import InputError
from curlew.results import read_summary

STAMP = "# A case of a sweep, with the fingerprint "
STALE_SECONDS = 60  # a running case renews its lease more often than this
NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


class Case(NamedTuple):
    folder: Path
    parameters: dict[str, str]
    status: str


def _is_running(folder: Path) -> bool:
    for lease in folder.glob(".claim-*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - lease.stat().st_mtime < STALE_SECONDS:
                return True
    return False


def _status(folder: Path, fingerprint: str) -> str:
    """A fingerprint is "HASH end TIME" or "HASH steps COUNT"."""
    try:
        with (folder / "case.yaml").open(errors="replace") as deck:
            found = deck.readline().rstrip("\n").removeprefix(STAMP)
    except FileNotFoundError:
        return "pending"
    if found != fingerprint:
        (problem, _, end), (own, _, own_end) = found.rpartition(" "), fingerprint.rpartition(" ")
        shorter = problem == own and NUMBER.fullmatch(end) and float(end) < float(own_end)
        return "short" if shorter else "changed"
    running = _is_running(folder)  # first, since a run writes its summary and then lets go
    return read_summary(folder).get("status", "running" if running else "lost")


def read_cases(folder: Path) -> list[Case]:
    path, cases = folder / "cases.jsonl", list[Case]()
    for number, line in enumerate(path.read_bytes().splitlines() or [b""], 1):
        try:
            record = json.loads(line)
            name, parameters = record["name"], record["parameters"]
            fingerprint = record["fingerprint"]
            good = "=" in name and "/" not in name and parameters
            good = good and (not cases or list(parameters) == list(cases[0].parameters))
        except (ValueError, KeyError, TypeError):
            good = False
        if not good:
            raise InputError(
                f"{path}:{number}: is not a case; `curlew sweep DECK` writes the list again"
            )
        cases.append(Case(folder / name, parameters, _status(folder / name, fingerprint)))
    return cases


def _values(texts: tuple[str, ...]) -> NDArray[Any]:
    if not all(map(NUMBER.fullmatch, texts)):
        return np.array(texts)
    whole = all(text.lstrip("-").isdigit() and len(text) < 19 for text in texts)
    return np.array([int(text) if whole else float(text) for text in texts])


def find_axes(cases: list[Case]) -> list[dict[str, NDArray[Any]]]:
    """The values of each axis's keys, such that the cases are the product of the axes.

    The list does not say which keys were zipped. An axis ends at the first key after which the
    rest of the keys go through the same values for each of its own.
    """
    keys = list(cases[0].parameters)
    rows = [tuple(case.parameters.values()) for case in cases]
    axes = []
    while keys:
        for count in range(1, len(keys) + 1):
            heads = list(dict.fromkeys(row[:count] for row in rows))
            tails = list(dict.fromkeys(row[count:] for row in rows))
            pairs = (head + tail for head, tail in itertools.product(heads, tails))
            if len(heads) * len(tails) == len(rows) and list(pairs) == rows:
                break
        else:
            raise InputError(f"{cases[0].folder.with_name('cases.jsonl')}: lists a case twice")
        axes.append(dict(zip(keys[:count], map(_values, zip(*heads, strict=True)), strict=True)))
        keys, rows = keys[count:], tails
    return axes
