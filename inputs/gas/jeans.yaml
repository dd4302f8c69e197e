# An isothermal gas falls together under its own gravity. Ripples longer than the Jeans length,
# c sqrt(pi / (G rho)), grow into filaments and clumps; shorter ones travel as sound.
#
#     curlew run inputs/gas/jeans.yaml
constants: {G: 1, c: 0.3, ripple: 0.02}
model:
  name: equations
  let:
    u: mx/rho
    v: my/rho
  equations:
    - dt(rho) = -flux(mx, my)
    - dt(mx) = -flux(mx*u + c^2*rho, mx*v) - rho*dx(phi)
    - dt(my) = -flux(my*u, my*v + c^2*rho) - rho*dy(phi)
    - lap(phi) = 4*pi*G*(rho - 1)
  wave_speed: [abs(u) + c, abs(v) + c]
  positive: rho
grid:
  cells: [256, 256]
  upper: 4
boundary:
  all: periodic
initial:
  rho: 1 + ripple*(cos(pi*x + 1) + sin(pi*(x + 3*y)/2) + cos(pi*(1.5*x - y)) + sin(pi*y/2))
time:
  end: 1
output:
  interval: 0.1
  history_every: 10
  history:
    contrast: mean((rho - 1)^2)
