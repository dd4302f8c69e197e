# The usual benchmark for the viscous Burgers equation: a sine wave steepens into a standing shock
# at x = 0, whose slope reaches 152. The Cole-Hopf transform gives the exact solution.
#
#     curlew run inputs/burgers.yaml
model:
  name: burgers
  viscosity: 0.01/pi
  scheme: weno5         # or central: cheaper, and second order
grid:
  cells: [1024]
  lower: [-1]
  upper: [1]
boundary:
  all: {dirichlet: 0}
initial:
  u: -sin(pi*x)
time:
  end: 1                # the time step is chosen automatically
output:
  dir: out/burgers
  interval: 0.1         # a snapshot at every multiple of this time
