# Two vortices circle each other and merge, and wind up a dye. The flow is incompressible: the
# stream function psi follows from the vorticity w, and gives the velocity.
#
#     curlew run inputs/flow/vortex_dye.yaml
constants: {nu: 2e-4, D: 2e-4, core: 0.5}
model:
  name: equations
  let:
    u: dy(psi)
    v: -dx(psi)
  equations:
    - dt(w) = -advect(w, u, v) + nu*lap(w)
    - dt(dye) = -advect(dye, u, v) + D*lap(dye)
    - lap(psi) = -w
grid:
  cells: [256, 256]
  lower: -3
  upper: 3
boundary:
  all: {w: {dirichlet: 0}, psi: {dirichlet: 0}}     # walls with no friction
initial:
  w: exp(-((x - 0.7)^2 + y^2)/core^2) + exp(-((x + 0.7)^2 + y^2)/core^2)
  dye: (1 + tanh(10*x))/2
time:
  end: 60
output:
  interval: 5
  history:
    energy: integral(psi*w/2)
    enstrophy: integral(w^2/2)
