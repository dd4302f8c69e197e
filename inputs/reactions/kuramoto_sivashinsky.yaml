# The Kuramoto-Sivashinsky equation, for the slope of a flame front. Long waves grow, short ones are
# damped, and the steepening between them makes chaos. The terms on the left are implicit.
#
#     curlew run inputs/reactions/kuramoto_sivashinsky.yaml
model:
  name: equations
  equations:
    - dt(u) + lap(u) + lap(lap(u)) = -dx(u^2/2)
grid:
  cells: 1024
  upper: 32*pi
boundary:
  all: periodic
initial:
  u: cos(x/16)*(1 + sin(x/16))
time:
  end: 150
  tolerance: 1e-6                       # chaos magnifies errors
output:
  interval: 1
  history_every: 20
  history:
    energy: mean(u^2/2)
