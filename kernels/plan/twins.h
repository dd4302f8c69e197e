/* A field and its .previous are twins: a stage writes the field over the previous values, and the
 * two then change places. */
#pragma once

#include "kernels/plan/plan.h"

/* After plan_finish. Refuses a plan in which the previous values would not be those of the step
 * before, and lets twins share their ghosts, as they do their arrays. */
Status twins_finish(Plan *plan, Error *error);
