# A cylinder in a periodic channel, at Reynolds number 150. A pressure gradient holds the mean speed
# at 1, and the wake sheds vortices, which the probe's v shows as an oscillation.
#
#     curlew run inputs/flow_cylinder.yaml
model:
  name: flow
  viscosity: 0.2/150
  solid: hypot(x - 0.5, y - 0.48) < 0.1
  transport: 1
  hold_transport: true
grid:
  cells: [320, 80]
  upper: [4, 1]
boundary:
  all: free_slip
  x_low: periodic
  x_high: periodic
time:
  end: 6
output:
  dir: out/flow_cylinder
  interval: 0.25
  history_every: 10
  probes: {wake: [1.2, 0.5]}
