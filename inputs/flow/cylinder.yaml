# A cylinder in a channel sheds vortices: case 2D-2 of Schaefer and Turek (1996), at Reynolds number
# 100. constants.peak=0.3 gives their steady case 2D-1. The coefficients of drag and lift are
# 2*force/(mean speed^2*diameter), which here is 20 times force_x and force_y.
#
#     curlew run inputs/flow/cylinder.yaml
constants:
  peak: 1.5
  profile: 4*peak*y*(0.41 - y)/0.41^2
model:
  name: navier_stokes
  viscosity: 0.001
  solid: 0.05 - hypot(x - 0.2, y - 0.2)
grid:
  cells: [880, 164]
  upper: [2.2, 0.41]
boundary:
  all: no_slip
  x_low: {inflow: [profile, 0]}
  x_high: outflow
initial:
  u: profile
time:
  end: 8
output:
  interval: 1
  history_every: 10
