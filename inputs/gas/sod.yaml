# Sod's shock tube. When the membrane at x = 0.5 bursts, a rarefaction runs to the left, and a
# contact and a shock run to the right. Other constants give other Riemann problems.
#
#     curlew run inputs/gas/sod.yaml
constants:
  gamma: 1.4
  rho_L: 1
  u_L: 0
  p_L: 1
  rho_R: 0.125
  u_R: 0
  p_R: 0.1
model:
  name: equations
  order: 6              # WENO5; order 2 takes limited slopes
  let:
    u: m/rho
    p: (gamma - 1)*(E - rho*u^2/2)
  equations:
    - dt(rho) = -flux(m)
    - dt(m) = -flux(m*u + p)
    - dt(E) = -flux((E + p)*u)
  wave_speed: abs(u) + sqrt(gamma*p/rho)
  positive: [rho, p]
grid:
  cells: [400]
boundary:
  all: neumann
initial:
  rho: if(x < 0.5, rho_L, rho_R)
  m: if(x < 0.5, rho_L*u_L, rho_R*u_R)
  E: if(x < 0.5, p_L/(gamma - 1) + rho_L*u_L^2/2, p_R/(gamma - 1) + rho_R*u_R^2/2)
time:
  end: 0.25
output:
  interval: 0.025
  derived: {velocity: u, pressure: p}
