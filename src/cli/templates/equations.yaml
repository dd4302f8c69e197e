# A small colony grows into a spreading front. Edit the equations into your own; the manual's page
# "Typing equations" has the operators, and inputs/ has examples.
#
#     curlew run my_model.yaml -n 2
constants:
  D: 1
  growth: 1
model:
  name: equations
  let:
    room: 1 - u
  equations:
    - dt(u) = D*lap(u) + growth*u*room
grid:
  cells: [200, 200]
  lower: -50
  upper: 50
boundary:
  all: neumann
initial:
  u: exp(-(x^2 + y^2))
time:
  end: 20
output:
  interval: 2
