# Curl inversion of a stream: each step takes a new frame of param_w through the gate, and t counts
# the frames. Here a blob spirals outwards, and the weights keep its track. For recorded frames,
# give a file shaped [frame][y][x] instead: stream: {file: frames.npy}
#
#     curlew run inputs/curl_inversion_stream.yaml
model:
  name: curl_inversion
  source: stream
  stream: exp(-80 * ((x - t/700*cos(t/35))^2 + (y - t/700*sin(t/35))^2))
grid:
  cells: [128, 128]
  lower: [-1, -1]
  upper: [1, 1]
time:
  steps: 550
output:
  dir: out/curl_inversion_stream
  every: 50
  history_every: 10
