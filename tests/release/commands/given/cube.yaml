model: {name: gray_scott}
grid: {cells: 8x8x8}
initial: {v: x*y*z}
time: {steps: 2, dt: 0.125}
