/* The parameters and time step of the burgers model, which curl_inversion can use as its input. */
#pragma once

#include <curlew/integrate.h>

/* clang-format off */
enum { BURGERS_VISCOSITY, BURGERS_ADVECTION, BURGERS_SCHEME, BURGERS_INTEGRATOR, BURGERS_VALUES };
#define BURGERS_PARAMETERS(note)                                                                   \
    {"viscosity", CURLEW_NUMBER, "0.01/pi", "kinematic viscosity" note, NULL, 0, HUGE_VAL},        \
    {"advection", CURLEW_NUMBER, "1", "factor on the advective term" note},                        \
    {"scheme", CURLEW_CHOICE, "weno5", "discretisation in space" note, "weno5|central"},           \
    {"integrator", CURLEW_CHOICE, "rk3", "time integrator" note, "euler|rk3"}
/* clang-format on */

/* Both are for a model whose first parameters are those above and whose first field is u. */
void burgers_add_step(const CurlewSetup *setup, CurlewPlan *plan, bool compensated);
double burgers_stable_dt(const CurlewSetup *setup, const double *magnitude);
