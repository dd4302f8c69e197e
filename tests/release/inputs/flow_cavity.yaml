# The lid-driven cavity at Reynolds number 100: the top wall slides to the right and spins up one
# large vortex. The run stops by itself once the flow is steady, near t = 15.
#
#     curlew run inputs/flow_cavity.yaml
#     curlew run inputs/flow_cavity.yaml model.viscosity=0.001 grid.cells=256x256 --force
model:
  name: flow
  viscosity: 0.01
  steady_tolerance: 2e-4  # on `residual` in history.csv
grid:
  cells: [128, 128]
boundary:
  all: no_slip
  y_high: {no_slip: 1}
time:
  end: 200
output:
  dir: out/flow_cavity
  probes: {centre: [0.5, 0.5]}
