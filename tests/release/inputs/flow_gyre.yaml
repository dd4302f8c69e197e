# A wind-driven ocean gyre in a basin with an irregular coast and an island. The wind's curl pushes
# the water slowly south, and the beta effect returns it in a fast current along the western coast,
# about (viscosity / beta)^(1/3) wide. The solids make this a job for PETSc.
#
#     curlew run inputs/flow_gyre.yaml
model:
  name: flow
  beta: 1
  viscosity: 2e-5
  drag: 0.01
  forcing: -1e-3 * sin(pi*y)
  solid: >
    hypot(x - 0.5, y - 0.5) > 0.45 + 0.03*sin(3*atan2(y - 0.5, x - 0.5)) + 0.015*cos(7*atan2(y - 0.5, x - 0.5))
    || hypot(x - 0.6, (y - 0.45) / 2.5) < 0.04
grid:
  cells: [128, 128]
time:
  end: 400
output:
  dir: out/flow_gyre
  interval: 50
  history_every: 20
  probes: {current: [0.1, 0.5], island: [0.6, 0.45]}
