# A column of water collapses in a square tank, and its waves reflect from the walls.
#
#     curlew run inputs/models/shallow_water.yaml -n 2
model:
  file: shallow_water.c
  subnormals: flush   # the discharge fades to nothing ahead of the wave, which slows some processors
grid:
  cells: [256, 256]
  upper: 10
boundary:   # a wall mirrors the depth and the discharge along it, and reverses that through it
  x_low: {hu: {dirichlet: 0}}
  x_high: {hu: {dirichlet: 0}}
  y_low: {hv: {dirichlet: 0}}
  y_high: {hv: {dirichlet: 0}}
initial:
  h: 1 + ((x - 4)^2 + (y - 3)^2 < 1)
time:
  end: 3
output:
  interval: 0.2
