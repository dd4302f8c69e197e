# The Taylor-Green vortex, an exact solution: it keeps its shape and fades as exp(-2 viscosity t).
# So the energy in history.csv falls from pi^2 as exp(-4 viscosity t).
#
#     curlew run inputs/flow_taylor_green.yaml
model:
  name: flow
  viscosity: 0.05
grid:
  cells: [128, 128]
  upper: [2*pi, 2*pi]
boundary:
  all: periodic
initial:
  vorticity: 2 * sin(x) * sin(y)
time:
  end: 2
output:
  dir: out/flow_taylor_green
  history_every: 20
