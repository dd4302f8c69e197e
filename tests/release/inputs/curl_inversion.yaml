# The main example. A spiral wave in param_w follows the Burgers equation and steepens into curved
# shocks. In each cell two weights adapt to that signal and its slopes, and so record where the
# shocks have passed.
#
#     curlew run inputs/curl_inversion.yaml -n 4
#
# Then open out/curl_inversion/fields.xdmf in ParaView.
model:
  name: curl_inversion
  source: burgers       # the other sources have decks of their own in this folder
  viscosity: 0.002
  learning_rate: 0.005
grid:
  cells: [384, 384]
  lower: [-1, -1]
  upper: [1, 1]
boundary:
  all: periodic
initial:                # five arms, which fade out at the centre and before the edge
  param_w: >-
    sin(5*atan2(y, x) + 10*sqrt(x^2 + y^2))
    * tanh(20*(x^2 + y^2)) * exp(-((x^2 + y^2) / 0.65)^3)
time:
  steps: 400
output:
  dir: out/curl_inversion
  every: 100            # steps between snapshots
  history_every: 20
