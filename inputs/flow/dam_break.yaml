# Shallow water, in metres and seconds. A stretch of a dam gives way: a bore spreads downstream, and
# eddies form at the ends of the breach. With constants.breach=1000 no dam is left.
#
#     curlew run inputs/flow/dam_break.yaml
constants: {g: 9.81, upstream: 10, downstream: 5, breach: 75}
model:
  name: equations
  let: {u: hu/h, v: hv/h}
  equations:
    - dt(h) = -flux(hu, hv)
    - dt(hu) = -flux(hu*u + g*h^2/2, hu*v)
    - dt(hv) = -flux(hv*u, hv*v + g*h^2/2)
  wave_speed: [abs(u) + sqrt(g*h), abs(v) + sqrt(g*h)]
  positive: [h]
  solid: abs(x) < 5 and abs(y) > breach/2
grid:
  cells: [400, 400]
  lower: -100
  upper: 100
boundary:               # no water crosses a wall
  all: {h: neumann, hu: {dirichlet: 0}, hv: {dirichlet: 0}}
  solid: {h: neumann, hu: {dirichlet: 0}, hv: {dirichlet: 0}}
  y_low: {h: neumann, hu: neumann, hv: {dirichlet: 0}}
  y_high: {h: neumann, hu: neumann, hv: {dirichlet: 0}}
initial:
  h: if(x < 0, upstream, downstream)
time:
  end: 7
output:
  interval: 0.5
