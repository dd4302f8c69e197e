# The Taylor-Green vortex: eight smooth vortices break down into turbulence. The dissipation peaks
# near t = 9. With 256 cells along each axis, that peak is close to the one of a resolved flow.
#
#     curlew run inputs/flow/taylor_green.yaml -n 2
constants: {Re: 1600}
model:
  name: navier_stokes
  viscosity: 1/Re
grid:
  cells: [128, 128, 128]
  upper: 2*pi
boundary:
  all: periodic
initial:
  u: sin(x)*cos(y)*cos(z)
  v: -cos(x)*sin(y)*cos(z)
time:
  end: 12
output:
  interval: 3
  fields: [u, v, w, Q]
  history_every: 10
  spectra: {of: [u, v, w], interval: 1}
