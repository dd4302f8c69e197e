# A shear layer, u = tanh(y / 0.05), between two frictionless walls. It rolls up into four
# Kelvin-Helmholtz billows, which then pair.
#
#     curlew run inputs/flow_shear_layer.yaml -n 2
model:
  name: flow
  viscosity: 1e-4
grid:
  cells: [384, 256]
  lower: [0, -1]
  upper: [3, 1]
boundary:
  all: free_slip
  x_low: periodic
  x_high: periodic
initial:
  vorticity: -(1 + 0.05*cos(8*pi*x/3) + 0.01*sin(4*pi*x/3)) / (0.05 * cosh(y / 0.05)^2)
time:
  end: 4
output:
  dir: out/flow_shear_layer
  interval: 0.25
