# Rayleigh-Benard convection: a layer that is heated from below overturns in plumes. Time is in
# units of free fall. The two Nusselt numbers agree on average.
#
#     curlew run inputs/flow/rayleigh_benard.yaml
constants:
  Ra: 1e7
  Pr: 1
  kappa: 1/sqrt(Pr*Ra)
model:
  name: navier_stokes
  viscosity: sqrt(Pr/Ra)
  scalars: {T: {diffusivity: kappa}}
  force: [0, T]
grid:
  cells: [384, 128]
  upper: [3, 1]
  stretch: {y: tanh(1.2*(2*s - 1))}
boundary:
  all: periodic
  y_low: {velocity: no_slip, T: {dirichlet: 1}}
  y_high: {velocity: no_slip, T: {dirichlet: 0}}
initial:
  T: 1 - y + 0.01*y*(1 - y)*noise(1)
time:
  end: 60
output:
  interval: 5
  history_every: 20
  history:
    Nu_wall: mean(-dy(T), y_low)
    Nu_volume: mean(1 + v*T/kappa)
  averages: {start: 30, every: 5, over: [x], of: {mean_T: T, convected: v*T/kappa}}
