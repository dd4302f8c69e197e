/* The values of a Program's coefficient, on a shard and around it. They wrap round a periodic axis.
 * Beyond a wall they are 2 * the value on the wall - the mirror's, or just the mirror's where the
 * first is not finite. So nothing is evaluated outside the box. */
#pragma once

#include "io/expr/expr.h"
#include "src/config/config.h"
#include "src/equations/program.h"

typedef struct CoefficientValues {
    Coefficient source;
    const Config *config;
    Expr *expr;
    Box box; /* one cell thick along each axis that it does not depend on */
    double *value;
} CoefficientValues;

/* For the cells within `reach` of `shard`. Close it even after a failure. */
Status coefficient_open(CoefficientValues *values, const Config *config, Coefficient source,
                        Box shard, int reach, Error *error);
void coefficient_close(CoefficientValues *values);

/* One that depends on t has no values before this. Any other is evaluated only once. */
Status coefficient_set_time(CoefficientValues *values, double time, Error *error);

/* The value in a cell. If it depends on x, those of the next cells follow. */
static inline const double *coefficient_at(const CoefficientValues *values, const int64_t cell[3])
{
    int64_t at[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = values->source.depends >> axis & 1 ? cell[axis] : 0;
    return values->value + box_index(values->box, at[0], at[1], at[2]);
}
