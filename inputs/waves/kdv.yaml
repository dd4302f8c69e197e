# Two solitons of the Korteweg-de Vries equation. Each moves at twice its height, so the tall one
# overtakes the short one. Both come out with their shapes, and only their places are shifted.
#
#     curlew run inputs/waves/kdv.yaml
constants: {fast: 4, slow: 1}     # their speeds
model:
  name: equations
  order: 6
  equations:
    - dt(u) = -6*u*dx(u) - dx(dx(dx(u)))
grid:
  cells: [512]
  lower: -32
  upper: 32
boundary:
  all: periodic
initial:
  u: fast/2/cosh(sqrt(fast)/2*(x + 22))^2 + slow/2/cosh(sqrt(slow)/2*(x + 7))^2
time:
  end: 10
output:
  interval: 0.1
