# The Orszag-Tang vortex of ideal magnetohydrodynamics: smooth eddies steepen into shocks.
# The field psi carries errors in div B away at the speed ch and damps them (Dedner's cleaning).
# The column div_B of history.csv shows what is left; compare it with constants.ch=0.
#
#     curlew run inputs/gas/orszag_tang.yaml
constants:
  gamma: 5/3
  ch: 2
  reach: 0.18           # errors die out over this distance
  rho0: 25/(36*pi)
  p0: 5/(12*pi)
  u0: -sin(2*pi*y)
  v0: sin(2*pi*x)
  Bx0: -sin(2*pi*y)/sqrt(4*pi)
  By0: sin(4*pi*x)/sqrt(4*pi)
model:
  name: equations
  order: 6
  let:
    u: mx/rho
    v: my/rho
    B2: Bx^2 + By^2
    p: (gamma - 1)*(E - rho*(u^2 + v^2)/2 - B2/2)
    P: p + B2/2                         # the total pressure
    fast: sqrt((gamma*p + B2)/rho)      # no wave is faster
  equations:
    - dt(rho) = -flux(mx, my)
    - dt(mx) = -flux(mx*u + P - Bx^2, mx*v - Bx*By)
    - dt(my) = -flux(my*u - Bx*By, my*v + P - By^2)
    - dt(E) = -flux((E + P)*u - (u*Bx + v*By)*Bx, (E + P)*v - (u*Bx + v*By)*By)
    - dt(Bx) = -flux(psi, v*Bx - u*By)
    - dt(By) = -flux(u*By - v*Bx, psi)
    - dt(psi) = -flux(ch^2*Bx, ch^2*By) - ch/reach*psi
  wave_speed:
    - max(abs(u) + fast, ch)
    - max(abs(v) + fast, ch)
  positive: [rho, p]
grid:
  cells: [192, 192]
boundary:
  all: periodic
initial:
  rho: rho0
  mx: rho0*u0
  my: rho0*v0
  E: p0/(gamma - 1) + rho0*(u0^2 + v0^2)/2 + (Bx0^2 + By0^2)/2
  Bx: Bx0
  By: By0
time:
  end: 1
output:
  interval: 0.05
  history_every: 20
  derived: {pressure: p}
  history:
    div_B: mean(abs(dx(Bx) + dy(By)))
