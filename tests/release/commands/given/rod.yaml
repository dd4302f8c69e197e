model: {name: diffusion, diffusivity: 0.05}
grid: {cells: [32]}
boundary: {all: {dirichlet: 0}}
initial: {u: sin(pi*x)}
time: {end: 1, dt: 0.00390625}
output: {interval: 0.5, probes: {middle: [0.5]}}
calibrate: {observations: rod.csv, parameters: {model.diffusivity: {start: 0.06, min: 0.01, max: 0.12}}}
