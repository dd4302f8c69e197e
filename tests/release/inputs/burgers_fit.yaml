# Recovers the two coefficients of Burgers' equation from 2000 scattered values of u, starting a
# factor of two off. The observations are synthetic: they sample the exact solution for an advection
# of 1 and a viscosity of 0.01/pi = 0.003183099.
#
#     curlew calibrate inputs/burgers_fit.yaml
model:
  name: burgers
grid:
  cells: [1024]         # the shock must be resolved, or the grid's own viscosity spoils the fit
  lower: [-1]
  upper: [1]
boundary:
  all: {dirichlet: 0}
initial:
  u: -sin(pi*x)
time:
  end: 1
output:
  dir: out/burgers_fit
  interval: 0.1
calibrate:
  observations: burgers_synthetic.csv
  parameters:
    model.advection: {start: 0.5, min: 0.1, max: 5}
    model.viscosity: {start: 0.02/pi, min: 0.0005, max: 0.05}
