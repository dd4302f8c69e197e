# Air in a square box, between a hot wall and a cold one, rises and sinks until it is steady. Time is
# in units of free fall. The Nusselt number settles near Le Quere's 8.825.
#
#     curlew run inputs/flow/heated_cavity.yaml
constants: {Ra: 1e6, Pr: 0.71}
model:
  name: navier_stokes
  viscosity: sqrt(Pr/Ra)
  scalars: {T: {diffusivity: 1/sqrt(Pr*Ra)}}
  force: [0, T]
grid:
  cells: [200, 128]
boundary:
  all: no_slip
  x_low: {velocity: no_slip, T: {dirichlet: 1}}
  x_high: {velocity: no_slip, T: {dirichlet: 0}}
initial:
  T: 1 - x
time:
  end: 120
output:
  history:
    Nu: mean(-dx(T), x_low)
