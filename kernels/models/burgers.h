/* The parameters of the burgers model, which curl_inversion shares. They come first in each list.
 */
#pragma once

#include <curlew/model2.h>

/* clang-format off */
enum { BURGERS_VISCOSITY, BURGERS_ADVECTION, BURGERS_SCHEME, BURGERS_INTEGRATOR, BURGERS_VALUES };
#define BURGERS_PARAMETERS(note)                                                                   \
    {"viscosity", CURLEW_NUMBER, "0.01/pi", "kinematic viscosity" note, NULL, 0, HUGE_VAL},        \
    {"advection", CURLEW_NUMBER, "1", "factor on the advective term" note},                        \
    {"scheme", CURLEW_CHOICE, "weno5", "discretisation in space" note, "weno5|central"},           \
    {"integrator", CURLEW_CHOICE, "rk3", "time integrator" note, "euler|rk3"}
/* clang-format on */

/* The temporaries that the scheme needs, at FLUX_X and after it. */
/* clang-format off */
#define BURGERS_FLUXES                                                                             \
    {"flux_x", .staggered = "x", .temporary = true},                                               \
    {"flux_y", .staggered = "y", .temporary = true},                                               \
    {"flux_z", .staggered = "z", .temporary = true}
/* clang-format on */
