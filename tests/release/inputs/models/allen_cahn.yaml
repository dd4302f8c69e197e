# A random mixture separates into two phases, whose islands then shrink and merge.
#
#     curlew run inputs/models/allen_cahn.yaml -n 2
model:
  file: allen_cahn.c
  epsilon: 0.005
grid:
  cells: [256, 256]
boundary:
  all: periodic
initial:
  u: 0.1 * noise(1)
time:
  end: 100
output:
  interval: 10
