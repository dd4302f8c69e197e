# The Kelvin-Helmholtz instability. A band of dense gas slides through lighter gas, and a small
# ripple on its edges grows exponentially until they roll up.
#
#     curlew run inputs/gas/kelvin_helmholtz.yaml
constants:
  gamma: 1.4
  width: 0.02           # of each shear layer
  ripple: 0.01
  band: (tanh((y - 0.25)/width) - tanh((y - 0.75)/width))/2
  rho0: 1 + band
  u0: band - 0.5
  v0: ripple*sin(4*pi*x)*4*band*(1 - band)
model:
  name: equations
  order: 6
  let:
    u: mx/rho
    v: my/rho
    p: (gamma - 1)*(E - rho*(u^2 + v^2)/2)
    c: sqrt(gamma*p/rho)
  equations:
    - dt(rho) = -flux(mx, my)
    - dt(mx) = -flux(mx*u + p, mx*v)
    - dt(my) = -flux(my*u, my*v + p)
    - dt(E) = -flux((E + p)*u, (E + p)*v)
  wave_speed: [abs(u) + c, abs(v) + c]
  positive: [rho, p]
grid:
  cells: [192, 192]
boundary:
  all: periodic
initial:
  rho: rho0
  mx: rho0*u0
  my: rho0*v0
  E: 2.5/(gamma - 1) + rho0*(u0^2 + v0^2)/2
time:
  end: 2
output:
  interval: 0.1
  history:
    mixing: integral(rho*v^2/2)       # the energy of motion across the layers
