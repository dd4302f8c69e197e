# A reaction-diffusion pattern, in the box of Pearson, Science 261 (1993) 189-192. A disturbed
# square grows into a labyrinth. For spots that divide, try model.F=0.03 model.k=0.062.
#
#     curlew run inputs/gray_scott.yaml -n 2
model:
  name: gray_scott
  F: 0.04
  k: 0.06
  subnormals: flush     # v decays to nothing around the pattern, which slows some processors
grid:
  cells: [256, 256]
  upper: [2.5, 2.5]
boundary:
  all: periodic
initial:                # noise(SEED) is the same on any number of workers
  u: 1 - 0.5 * (max(abs(x - 1.25), abs(y - 1.25)) < 0.1)
  v: (0.25 + 0.05*noise(1)) * (max(abs(x - 1.25), abs(y - 1.25)) < 0.1)
time:
  end: 12000
output:
  dir: out/gray_scott
  interval: 1000
