# Heat in a block. One end is held cold, heat leaks in at the other, the sides are insulated, and a
# small heater sits inside. A hot ball, there at the start, spreads out and fades.
#
#     curlew run inputs/diffusion.yaml -n 2
model:
  name: diffusion
  diffusivity: 0.05
  source: 12 * exp(-60 * ((x - 1.4)^2 + (y - 0.35)^2 + (z - 0.5)^2))
grid:
  cells: [96, 48, 48]
  upper: [2, 1, 1]
boundary:
  all: neumann          # no gradient, so no flux
  x_low: {dirichlet: 0}
  x_high: {neumann: 2}  # the derivative along the outward normal
initial:
  u: 5 * ((x - 0.6)^2 + (y - 0.6)^2 + (z - 0.5)^2 < 0.3^2)
time:
  end: 0.5
output:
  dir: out/diffusion
  interval: 0.1
