"""Decks whose automatic time step is limited by accuracy, not by stability."""

from typing import Any


def rod(source: Any, end: float, cells: int = 100, **parameters: Any) -> dict:
    """An insulated rod. Its stable step is 40, and its total is the integral of the source."""
    model = {"name": "diffusion", "diffusivity": 1e-6, "source": source, **parameters}
    return {"model": model, "grid": {"cells": [cells]}, "time": {"end": end}}


def periodic_flow(end: float, vorticity: Any = 0, cells: int = 32, **parameters: Any) -> dict:
    return {
        "model": {"name": "flow", "viscosity": 0, **parameters},
        "grid": {"cells": [cells, cells], "upper": "2*pi"},
        "boundary": {"all": "periodic"},
        "initial": {"vorticity": vorticity},
        "time": {"end": end},
    }


def inflow(cells: list[int], **parameters: Any) -> dict:
    """A shock that enters at half the speed behind it."""
    return {
        "model": {"name": "burgers", "viscosity": 0, **parameters},
        "grid": {"cells": cells},
        "boundary": {"x_low": {"dirichlet": 1}},
        "time": {"end": 1},
    }


OUTPUT = {"output": {"interval": 0.1, "history_every": 10}}
SHORTENED = {
    "pulse": rod("sin(pi*x)*(t > 0.35)*(t < 0.36)", 1) | OUTPUT,
    "wave": periodic_flow(1, "sin(x)*cos(y)/100", cells=16, beta=50) | OUTPUT,
    "inflow": inflow([40, 12]) | OUTPUT,
    "reaction": {
        "model": {"name": "gray_scott"},
        "grid": {"cells": [24, 20]},
        "initial": {"u": 0.5, "v": "2 + cos(pi*x)*cos(pi*y)/4"},
        "time": {"end": 1},
        **OUTPUT,
    },
}
