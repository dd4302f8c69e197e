# How the standing shock of burgers.yaml depends on the viscosity, and how fine a grid it needs.
# The probe sits just beside the shock. Results go to out/burgers_sweep/sweep.csv.
#
#     curlew sweep inputs/burgers_sweep.yaml
model:
  name: burgers
  scheme: weno5
grid:
  cells: [512]
  lower: [-1]
  upper: [1]
boundary:
  all: {dirichlet: 0}
initial:
  u: -sin(pi*x)
time:
  end: 0.5
output:
  dir: out/burgers_sweep
  probes: {shock: [-0.01]}
sweep:                  # every viscosity on every grid: 15 cases
  model.viscosity: {from: 0.001, to: 0.1, count: 5, spacing: log}
  grid.cells: [[256], [512], [1024]]
