/* Follows a Program's instructions along a run of cells, in double precision. */
#pragma once

#include "kernels/backend.h"
#include "src/engine/coefficient.h"
#include "src/equations/program.h"

enum { INTERPRETER_RUN = 256 }; /* the longest run */

typedef struct Interpreter {
    const Program *program;
    Backend *fields;
    CoefficientValues *parameter[MAX_PARAMETERS]; /* for the caller to set */
    struct Result *result;                        /* by instruction */
    double *work;
    size_t work_per_thread, work_bytes;
} Interpreter;

/* `fields` must be on the CPU. Destroy it even after a failure. */
Status interpreter_create(Interpreter *interpreter, const Program *program, Backend *fields,
                          int threads, Error *error);
void interpreter_destroy(Interpreter *interpreter);

/* A program's results in each cell of a run. They last until the thread's next call. */
typedef struct Rows {
    const double *value[MAX_VALUES];
    const double *inside; /* NULL if the program has none */
} Rows;

void interpreter_run(const Interpreter *interpreter, int thread, Box run, Rows *rows);
