# A noisy probe feeds curl inversion. probe.csv is synthetic: a wave passes a line of 48 taps, which
# suffer spikes, drop-outs and the fault token -99. The filter refills those from the taps beside
# them, frame by frame, and history.csv counts them. Without it, the gate turns drop-outs into
# zeros and lets spikes through, and both show in the slopes and the weights:
#
#     curlew run inputs/curl_inversion_probe.yaml
#     curlew run inputs/curl_inversion_probe.yaml model.stream.filter=null output.dir=out/raw_probe
model:
  name: curl_inversion
  source: stream
  stream: {file: probe.csv, filter: clean}
grid:
  cells: [48]
time:
  steps: 150
output:
  dir: out/curl_inversion_probe
  every: 25
  history_every: 10
