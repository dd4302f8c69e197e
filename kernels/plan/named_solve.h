/* How a built-in model asks for a solver of its own, where a CurlewSolve cannot say what it needs.
 */
#pragma once

#include <curlew/binary.h>

enum { MAX_SOLVER_PORTS = 16 };

typedef struct NamedSolve {
    const char *solver;
    int of[MAX_SOLVER_PORTS]; /* by the solver's port: a field, a temporary or a CURLEW_INPUT */
    bool reads[MAX_SOLVER_PORTS], writes[MAX_SOLVER_PORTS];
} NamedSolve;

/* It runs when a kernel would, and may read one cell beyond the shard. */
void plan_add_named_solve(CurlewPlan2 *given, CurlewWhen when, const NamedSolve *solve);
