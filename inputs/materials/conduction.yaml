# Heat in a part of steel and aluminium with a hole, in SI units and degrees Celsius. The left face
# follows a logged temperature, water cools the right face, and the rest is insulated. history.csv
# has the heat stored and the heat flows through the two faces, for each metre of thickness.
#
#     curlew run inputs/materials/conduction.yaml
constants:
  radius: 0.015
  steel: x < 0.03
  k: if(steel, 45, 200)                 # conductivity
  C: if(steel, 3.6e6, 2.4e6)            # heat capacity of a cubic metre
  h: 2000                               # heat transfer coefficient
  T_water: 20
  T_wall: {table: wall_temperature.csv}
model:
  name: equations
  equations:
    - dt(T) = div(k*grad(T))/C
  solid: radius - hypot(x - 0.055, y - 0.025)
grid:
  cells: [100, 60]
  upper: [0.1, 0.06]
boundary:
  all: neumann
  x_low: {dirichlet: T_wall}
  x_high: {robin: {h: h/k, value: T_water}}
initial:
  T: T_water
time:
  end: 300
output:
  interval: 20
  history:
    stored: integral(C*(T - T_water))
    heat_in: integral(-k*dx(T), x_low)
    heat_out: integral(h*(T - T_water), x_high)
