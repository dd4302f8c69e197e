# A seismic shot over three layers of rock, in metres and seconds, with y as the depth. The surface
# is free, and the other sides absorb. receivers.h5 gets the echoes along a line near the surface.
#
#     curlew run inputs/waves/acoustic_layers.yaml
constants:
  c: "y < 500 ? 1500 : y < 1100 ? 2200 : 3000"     # the speed of sound
model:
  name: equations
  order: 8
  equations:
    - dtt(p) = c^2*lap(p)
grid:
  cells: [400, 200]
  upper: [4000, 2000]
boundary:
  all: {absorbing: 500}
  y_low: {dirichlet: 0}
sources:
  - {field: p, at: [2000, 30], signal: "1500^2*ricker(12, t - 0.1)"}
time:
  end: 2
output:
  interval: 0.1
  receivers:
    line: {from: [500, 30], to: [3500, 30], count: 301}
