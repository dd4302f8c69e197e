# Sod's shock tube: a membrane bursts, and sends out a shock, a contact and a rarefaction.
#
#     curlew run inputs/models/gas.yaml
model:
  file: gas.c
grid:
  cells: [2000]
initial:
  rho: "x < 0.5 ? 1 : 0.125"
  E: "x < 0.5 ? 2.5 : 0.25"
time:
  end: 0.2
output:
  interval: 0.02
