# A spiral wave in the FitzHugh-Nagumo model of an excitable medium, such as heart muscle: u is the
# voltage and v the recovery. A front with a free end curls round that end, and then keeps turning.
#
#     curlew run inputs/reactions/spiral.yaml
constants: {epsilon: 0.3, beta: 0.7, gamma: 0.5}
model:
  name: equations
  equations:
    - dt(u) = lap(u) + (u - u^3/3 - v)/epsilon
    - dt(v) = epsilon*(u + beta - gamma*v)
grid:
  cells: [300, 300]
  lower: -50
  upper: 50
boundary:
  all: neumann
initial:                # excited on the left, and still recovering in the lower half
  u: 0.4 - 1.4*tanh(x)
  v: 0.15 - 0.8*tanh(y)
time:
  end: 80
output:
  interval: 4
