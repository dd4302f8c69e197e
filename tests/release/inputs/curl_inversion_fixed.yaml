# Curl inversion under steady input. The three input channels are given once and pass the gate; here
# a few cells hold the fault token -99, and show in cell_status. The weights then settle, and the run
# stops by itself.
#
#     curlew run inputs/curl_inversion_fixed.yaml
model:
  name: curl_inversion
  source: fixed
  dissipation: 1e-3     # the weights settle over a few times 1/dissipation steps
  loss_tolerance: 1e-10
grid:
  cells: [192, 128]
  lower: [-1.5, -1]
  upper: [1.5, 1]
initial:
  param_w: "noise(1) > 0.998 ? -99 : sin(pi*x) * cos(pi*y)"
  spatial_u: pi * cos(pi*x) * cos(pi*y)
  spatial_v: -pi * sin(pi*x) * sin(pi*y)
time:
  steps: 100000         # at most
output:
  dir: out/curl_inversion_fixed
  every: 2000
