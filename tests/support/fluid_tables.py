"""Published results for incompressible flows."""

import numpy as np

# The Taylor-Green vortex: times, and the mean dissipation. At Re = 100 it is from Brachet and
# others, J. Fluid Mech. 130 (1983) 411-452, as digitised in lanl/PsDNS. At Re = 1600 it is from
# Dairay and others, J. Comput. Phys. 337 (2017) 252-274, as given with Incompact3d.
# fmt: off
DISSIPATION_AT_100 = np.array([
    (0.0494, 0.007515), (0.4633, 0.007457), (0.8768, 0.007658), (1.29, 0.008106),
    (1.703, 0.008745), (2.115, 0.009503), (2.528, 0.01034), (2.94, 0.01111),
    (3.353, 0.01182), (3.766, 0.01235), (4.165, 0.01271), (4.579, 0.01293),
    (4.992, 0.01298), (5.407, 0.01284), (5.821, 0.01251), (6.236, 0.01199),
    (6.651, 0.01132), (7.066, 0.01059), (7.481, 0.009818), (7.841, 0.009023),
    (8.256, 0.008194), (8.671, 0.007396), (9.086, 0.006666), (9.501, 0.005967),
    (9.902, 0.005372),
])
DISSIPATION_AT_1600 = np.array([
    (0, 0.0004687), (0.5, 0.0004802), (1, 0.0005188), (1.5, 0.0005912), (2, 0.0007076),
    (2.5, 0.0008809), (3, 0.001127), (3.5, 0.001477), (4, 0.002066), (4.5, 0.003061),
    (5, 0.004127), (5.5, 0.004871), (6, 0.005531), (6.5, 0.006625), (7, 0.007364),
    (7.5, 0.008728), (8, 0.01037), (8.5, 0.01192), (9, 0.01285), (9.5, 0.01172),
    (10, 0.01126),
])
# fmt: on
PEAK_DISSIPATION = 0.0128565

# The square cavity at Pr = 0.71, by Ra: de Vahl Davis (1983) and Le Quere (1991).
CAVITY_NUSSELT = {1e4: 2.243, 1e6: 8.825}

# The textbook values of Ra between rigid plates, and of the growth rate at Re = 7500.
ONSET = 1707.762
ORR_SOMMERFELD = 0.00223497

# Cases 2D-1 and 2D-2 of Schaefer and Turek (1996), as converged in the FeatFlow benchmark.
STEADY_DRAG, STEADY_LIFT = 5.579535, 0.010619
PEAK_DRAG, PEAK_LIFT, STROUHAL = 3.22739, 0.98658, 0.30184

# The turbulent channel of Moser, Kim and Mansour, Phys. Fluids 11 (1999) 943-945, from the authors'
# files as given with MicroHH. In wall units: the distance from the wall, the mean velocity, the
# r.m.s. of the streamwise, wall-normal and spanwise velocities, and the Reynolds stress.
CHANNEL_RE_TAU, CHANNEL_BULK, CHANNEL_PEAK_RMS = 178.12, 15.679, 2.6581
# fmt: off
CHANNEL = np.array([
    (0.85771, 0.85555, 0.31055, 0.005817, 0.15354, -0.00047696),
    (1.9279, 1.9148, 0.69374, 0.025497, 0.30727, -0.0055974),
    (3.4226, 3.3632, 1.2045, 0.066699, 0.46935, -0.030437),
    (5.3381, 5.1133, 1.7628, 0.13047, 0.61643, -0.099746),
    (7.67, 6.9892, 2.2391, 0.21267, 0.74155, -0.22265),
    (10.412, 8.7741, 2.5396, 0.30705, 0.84645, -0.37304),
    (15.281, 10.967, 2.6581, 0.45653, 0.96704, -0.56738),
    (21.033, 12.52, 2.5238, 0.59496, 1.0418, -0.67778),
    (30.019, 13.87, 2.2157, 0.73403, 1.0825, -0.72308),
    (40.432, 14.75, 1.9276, 0.81197, 1.0826, -0.70437),
    (55.3, 15.569, 1.6556, 0.83579, 1.0371, -0.64198),
    (72.016, 16.26, 1.4621, 0.80888, 0.97834, -0.5562),
    (94.157, 16.985, 1.2876, 0.75645, 0.88106, -0.4406),
    (118.12, 17.585, 1.1176, 0.69186, 0.76682, -0.31287),
    (147.67, 18.103, 0.91841, 0.62925, 0.63891, -0.15676),
    (178.12, 18.301, 0.81398, 0.61185, 0.5893, 0),
])
# fmt: on
