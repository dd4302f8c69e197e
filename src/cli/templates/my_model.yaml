# A small colony grows into a spreading front.
#
#     curlew run my_model.yaml -n 2
model:
  file: my_model.c
  diffusivity: 1
  growth: 1
grid:
  cells: [200, 200]
  lower: -50
  upper: 50
initial:
  u: exp(-(x^2 + y^2))
time:
  end: 20
output:
  interval: 2
