# A warm sphere of diameter 1 in a stream, at Reynolds number 100. A ring vortex stands behind it.
# The coefficient of drag is 8/pi times force_x. It is 1.15 in this box; with no walls, the
# correlation of Schiller and Naumann gives 1.09.
#
#     curlew run inputs/flow/sphere.yaml -n 2
constants: {Re: 100, Pr: 0.71}
model:
  name: navier_stokes
  viscosity: 1/Re
  scalars: {T: {diffusivity: 1/(Re*Pr)}}
  solid: 0.5 - sqrt(x^2 + y^2 + z^2)
grid:
  cells: [160, 96, 96]
  lower: [-3, -3, -3]
  upper: [7, 3, 3]
boundary:
  all: free_slip
  x_low: {velocity: {inflow: [1, 0, 0]}, T: {dirichlet: 0}}
  x_high: outflow
  solid: {T: {dirichlet: 1}}
initial:
  u: 1
time:
  end: 15
output:
  history_every: 10
