"""What earlier releases stored still opens. The samples are described in tests/data/README.md."""

import gzip

import numpy as np
import pytest

from curlew import wave
from harness import ROOT
from wave_reference import needs_cblas

DATA = ROOT / "tests/data"

ROD = """model: {name: diffusion, diffusivity: 0.05}
grid: {cells: [32]}
boundary: {all: {dirichlet: 0}}
initial: {u: sin(pi*x)}
time: {end: 1}
output: {dir: fit}
calibrate: {observations: rod.csv, parameters: {model.diffusivity: {}}}
"""
SYNTHETIC = "t,x,u\n0.25,0.5,0.781\n0.5,0.25,0.432\n0.75,0.5,0.477\n1,0.75,0.264\n"


@pytest.mark.parametrize("version", [1, 2])
def test_a_calibration_resumes_from_each_format(curlew, version):
    (curlew.folder / "rod.yaml").write_text(ROD)
    (curlew.folder / "rod.csv").write_text(SYNTHETIC)
    (curlew.folder / "fit").mkdir()
    state = gzip.decompress((DATA / f"calibration_v{version}.state.gz").read_bytes())
    (curlew.folder / "fit/calibration.state").write_bytes(state)
    result = curlew.spawn([curlew.build.program, "calibrate", "rod.yaml", "--resume"], "fit").wait()
    assert "resuming the fit" in result.stdout
    assert result.summary["parameters"]["model.diffusivity"] == pytest.approx(0.1, rel=0.01)


@needs_cblas
def test_a_wave_state_is_restored_from_format_1():
    q, k, v = np.sin(np.arange(3 * 6 * 4, dtype=np.float32)).reshape(3, 1, 1, 6, 4)
    state = wave.State(1, 1, 4, rope=True)
    state.restore((DATA / "wave_v1.state").read_bytes())
    last = state.feed(q[:, :, 5:], k[:, :, 5:], v[:, :, 5:])
    whole = wave.attention(q, k, v, causal=True, rope=True)
    np.testing.assert_allclose(last, whole[:, :, 5:], atol=3e-6)
