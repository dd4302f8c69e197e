/* Follows a Program's instructions along a run of cells, in double precision. */
#pragma once

#include "kernels/backend.h"
#include "src/engine/coefficient.h"
#include "src/equations/program.h"

enum { INTERPRETER_RUN = 256 }; /* the longest run */

typedef struct Interpreter {
    const Program *program;
    CoefficientValues *parameter[MAX_PARAMETERS]; /* for the caller to set */
    struct Result *result;                        /* by instruction */
    double *work;
    size_t work_per_thread;
} Interpreter;

/* Destroy it even after a failure. */
Status interpreter_create(Interpreter *interpreter, const Program *program, int threads,
                          Error *error);
void interpreter_destroy(Interpreter *interpreter);

/* Gives the program's value in each cell of `run`, until the thread's next call, and returns how
 * many there are. `fields` must be on the CPU. With `skips_solid`, solid cells give no value. */
int64_t interpreter_run(const Interpreter *interpreter, int thread, Backend *fields, Box run,
                        bool skips_solid, const double **values);

/* The program's `inside` for each cell of the run that was followed last. It spoils the values. */
const double *interpreter_inside(const Interpreter *interpreter, int thread, Box run);
