# Decaying turbulence. Random vorticity gathers into vortices, which merge and grow: in history.csv
# the enstrophy falls far faster than the energy.
#
#     curlew run inputs/flow_turbulence.yaml -n 2
model:
  name: flow
  viscosity: 2e-4
grid:
  cells: [384, 384]
  upper: [2*pi, 2*pi]
boundary:
  all: periodic
initial:
  vorticity: 80 * gauss(1)
time:
  end: 10
output:
  dir: out/flow_turbulence
  interval: 0.5
