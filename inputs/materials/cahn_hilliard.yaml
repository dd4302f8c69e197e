# Spinodal decomposition by the Cahn-Hilliard equation: PFHub's benchmark 1b. An alloy separates
# into two phases, which then coarsen. The column F of history.csv is the free energy. The stiff
# term stands on the left, and so is implicit.
#
#     curlew run inputs/materials/cahn_hilliard.yaml
#     curlew run inputs/materials/cahn_hilliard.yaml time.end=10000 output.interval=1000 --force
constants: {M: 5, kappa: 2}
model:
  name: equations
  let:
    f: 5*(c - 0.3)^2*(0.7 - c)^2
  equations:
    - dt(c) + M*kappa*lap(lap(c)) = M*lap(diff(f, c))
grid:
  cells: [200, 200]
  upper: 200
boundary:
  all: neumann
initial:
  c: 0.5 + 0.01*(cos(0.105*x)*cos(0.11*y) + (cos(0.13*x)*cos(0.087*y))^2
                 + cos(0.025*x - 0.15*y)*cos(0.07*x - 0.02*y))
time:
  end: 100
output:
  interval: 10
  history:
    F: integral(f + kappa/2*dot(grad(c), grad(c)))
