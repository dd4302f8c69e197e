# A point force along y in rock, in SI units; u and v are the displacements. It sends a P wave along
# the force at sqrt((lambda + 2 mu)/rho) = 3000 m/s, and an S wave across it at sqrt(mu/rho) = 1732.
#
#     curlew run inputs/waves/elastic.yaml
constants: {rho: 2500, lambda: 7.5e9, mu: 7.5e9, force: 1e9}
model:
  name: equations
  order: 6
  let:
    dilatation: dx(u) + dy(v)
    sxx: lambda*dilatation + 2*mu*dx(u)
    syy: lambda*dilatation + 2*mu*dy(v)
    sxy: mu*(dy(u) + dx(v))
  equations:
    - dtt(u) = (dx(sxx) + dy(sxy))/rho
    - dtt(v) = (dx(sxy) + dy(syy))/rho
grid:
  cells: [300, 300]
  lower: -2250
  upper: 2250
boundary:
  all: {absorbing: 600}
sources:
  - {field: v, at: [0, 0], signal: "force/rho*ricker(8, t - 0.15)"}
time:
  end: 1.2
output:
  interval: 0.1
  receivers:
    along: {points: [[0, 1000], [0, 1500]]}
    across: {points: [[1000, 0], [1500, 0]]}
  derived: {P: dilatation, S: dx(v) - dy(u)}
