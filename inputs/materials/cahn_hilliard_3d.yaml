# Spinodal decomposition in three dimensions. The fourth derivative stands on the left, so it is
# implicit and does not limit the step. The column F of history.csv is the free energy.
#
#     curlew run inputs/materials/cahn_hilliard_3d.yaml
constants: {M: 5, kappa: 2}
model:
  name: equations
  let:
    f: 5*(c - 0.3)^2*(0.7 - c)^2
  equations:
    - dt(c) + M*kappa*lap(lap(c)) = M*lap(diff(f, c))
grid:
  cells: [64, 64, 64]
  upper: 64
boundary:
  all: periodic
initial:
  c: 0.5 + 0.05*noise(1)
time:
  end: 200
output:
  interval: 50
  history_every: 20
  history:
    F: integral(f + kappa/2*dot(grad(c), grad(c)))
