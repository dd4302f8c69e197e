# Turbulent flow between two walls, in units of the friction velocity and half the gap. A pair of
# vortices and some noise trip the flow, which is turbulent by t = 5. The column `bulk` then
# wanders near 15.7, and `friction` near 1. The averages give the mean profile and the Reynolds
# stresses.
#
#     curlew run inputs/flow/channel.yaml -n 2
#     curlew plot out/channel --averages
constants:
  Re_tau: 178.12
  bump: (1 - z^2)^2
model:
  name: navier_stokes
  viscosity: 1/Re_tau
  force: [1, 0, 0]                        # the mean pressure gradient
grid:
  cells: [96, 96, 96]
  lower: [0, 0, -1]
  upper: [2*pi, pi, 1]
  stretch: {z: tanh(1.7*(2*s - 1))}
boundary:
  all: periodic
  z_low: no_slip
  z_high: no_slip
initial:
  u: 18*(1 - z^8) + 3*(1 - z^2)*(sin(4*y + sin(x)) + noise(1))
  v: 3*(1 - z^2)*(z*sin(4*y) + sin(2*x + y*2) + noise(2))
  w: 3*bump*(cos(4*y) + sin(3*x)*sin(2*y) + noise(3))
time:
  end: 40
output:
  interval: 5
  history:
    bulk: mean(u)
    friction: mean(dz(u)/Re_tau, z_low)
  averages:
    start: 10
    every: 5
    over: [x, y]
    of: {U: u, V: v, W: w, uu: u*u, vv: v*v, ww: w*w, uv: u*v, uw: u*w, vw: v*w}
  spectra: {of: [u, v, w], interval: 1}
