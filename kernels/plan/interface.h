/* Reads a model of either interface, and converts the plan that it makes into the engine's own. */
#pragma once

#include "kernels/plan/plan.h"

/* `declaration` is a CurlewModel or a CurlewModel2, and must outlive `model`. */
Status model_adopt(const void *declaration, Model *model, Error *error);

/* A refusal starts with the deck key at fault. */
Status model_plan(const Model *model, const Setup *setup, Plan *plan, Error *error);

/* The model's largest safe time step. `magnitude` has MAGNITUDES values. */
double model_stable_dt(const Model *model, const Setup *setup, const double *magnitude);

/* As `doubt` in CurlewModel2. */
const char *model_doubt(const Model *model, const Setup *setup, const double *magnitude,
                        bool *is_wrong);

/* ---- interface1.c; declaration2.c and plan2.c. A plan function sets `*refusal` if the model
 * refuses the set-up, and returns an error if the plan is ill-formed. ---- */

Status interface1_adopt(Model *model, Error *error);
Status interface1_plan(const Setup *setup, Plan *plan, const char **refusal, Error *error);
double interface1_stable_dt(const Model *model, const Setup *setup, const double *magnitude);

Status interface2_adopt(Model *model, Error *error);

static inline bool interface2_is_temporary(const CurlewField2 *field)
{
    return field->temporary || field->previous || field->shows;
}

static inline CurlewSetup2 interface2_setup(const Setup *setup)
{
    return (CurlewSetup2){grid_for_model(&setup->grid), setup->boundary, setup->value,
                          setup->grid.edges};
}

AxisSet interface2_axes(const char *staggered); /* which has been checked */
Status interface2_plan(const Setup *setup, Plan *plan, const char **refusal, Error *error);
double interface2_stable_dt(const Model *model, const Setup *setup, const double *magnitude);
