# A pulse of sound spreads through rock that is faster at depth, and is bent back up by it.
#
#     curlew run inputs/models/acoustic.yaml -n 2
model:
  file: acoustic.c
  precision: single
  speed: 1500 + z + 1000 * (z > 700)
grid:
  cells: [128, 128, 128]
  upper: 1280
boundary:
  all: {dirichlet: 0}
initial:
  u: exp(-((x - 640)^2 + (y - 640)^2 + (z - 400)^2) / 40^2)
time:
  end: 0.3
output:
  interval: 0.05
  history_every: 2
  probes: {surface: [900, 640, 20]}
