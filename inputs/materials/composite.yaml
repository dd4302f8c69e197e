# Steady conduction through a square array of fibres that conduct 100 times as well as the resin
# around them. With no dt the deck needs no time. history.csv has the effective conductivity.
#
#     curlew run inputs/materials/composite.yaml
constants:
  fraction: 0.4                         # of the area that the fibres take
  k_fibre: 100
  r: hypot(mod(x, 1) - 0.5, mod(y, 1) - 0.5)
  k: if(pi*r^2 < fraction, k_fibre, 1)
model:
  name: equations
  equations:
    - div(k*grad(T)) = 0
grid:
  cells: [512, 384]
  upper: [4, 3]
boundary:
  all: neumann
  x_low: {dirichlet: 4}
  x_high: {dirichlet: 0}
output:
  history:
    conductivity: mean(-k*dx(T), x_low)
  derived:
    gradient: sqrt(dot(grad(T), grad(T)))
