"""SciPy's real FFT of a periodic cube, there and back, with nothing done between the two."""

import numpy as np
import scipy
from scipy import fft

from peer import read_task, seconds_of, serve

task = read_task()
side = task["side"]
source = np.fromfile(task["file"], count=side**3).reshape(side, side, side)


def rate() -> float:
    def transform() -> None:
        spectrum = fft.rfftn(source, workers=task["cores"])
        fft.irfftn(spectrum, source.shape, overwrite_x=True, workers=task["cores"])

    return float(source.size / np.median([seconds_of(transform) for _ in range(5)]))


serve(f"SciPy {scipy.__version__}, overwrite_x", rate)
