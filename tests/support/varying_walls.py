"""A deck with every kind of varying condition, on walls that meet each other and wrap."""

BUSY = {
    "model": {"name": "burgers", "viscosity": 0.01},
    "grid": {"cells": [19, 15, 14]},
    "boundary": {
        "x_low": "periodic",
        "x_high": "periodic",
        "y_low": {"dirichlet": "x*z + sin(9*t)"},
        "y_high": {"robin": {"h": "3*x + t", "value": "z - x"}},
        "z_low": {"neumann": "cos(7*t)"},
        "z_high": {"neumann": "x*y"},
    },
    "initial": {"u": "0.5 + 0.3*noise(1)"},
    "time": {"steps": 40, "check_every": 15},
    "output": {"interval": 0.037, "history_every": 10},
    "checkpoint": {"every": 10},
}
