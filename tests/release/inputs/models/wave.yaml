# A drum skin, clamped at its edges, is let go from a small bump.
#
#     curlew run inputs/models/wave.yaml -n 2
model:
  file: wave.c
  speed: 1
grid:
  cells: [384, 256]
  upper: [1.5, 1]
boundary:
  all: {dirichlet: 0}
initial:
  u: exp(-400 * ((x - 0.5)^2 + (y - 0.4)^2))
time:
  end: 2
output:
  interval: 0.1
  history_every: 10
  probes: {far: [1.2, 0.7]}
