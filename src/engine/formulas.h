/* The expressions of the deck's output, from one shard's field arrays. The arrays must have
 * been observed at `time`. No value depends on how the grid is decomposed. */
#pragma once

#include "src/engine/interpreter.h"
#include "src/engine/stepper.h"

typedef struct Evaluator Evaluator;

/* Local. Close it even after a failure. */
Status formulas_open(Stepper *stepper, Evaluator **evaluator, Error *error);
void formulas_close(Evaluator *evaluator); /* accepts NULL */

/* Collective. Sets one value for each entry of output.history. */
Status formulas_reduce(Evaluator *evaluator, double time, double *values, Error *error);

/* The first is collective, and gathers what output.derived reads. The second is then backend_show
 * for all that config_field_count counts. */
Status formulas_prepare_derived(Evaluator *evaluator, double time, Error *error);
void formulas_show(Evaluator *evaluator, int field, Box run, void *values);

/* Collective. Gathers what the expressions of output.averages or output.spectra read, and gives
 * their interpreter. That of the averages serves each of the stepper's threads. */
Status formulas_prepare_joint(Evaluator *evaluator, const Formulas *list, double time,
                              const Interpreter **interpreter, Error *error);
