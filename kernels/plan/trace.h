/* Finds what a kernel of interface 2 reads and writes, by running it on one cell.
 *
 * If the compiler has proved that every cell does the same, one run is enough. Otherwise it is run
 * on many values, places and times. A branch that none of them takes is still missed, so such a
 * kernel checks itself as it runs; see CurlewBlock2. */
#pragma once

#include "kernels/plan/plan.h"

typedef struct PortUse {
    bool read, written, has_rate;
    int below[3], above[3]; /* how far it is read along each axis */
} PortUse;

typedef struct Trace {
    PortUse port[MAX_PORTS];
} Trace;

/* The plan has its constants. Refuses a kernel that goes beyond the plan's ports, the grid's axes
 * or the widest stencil, or that writes something in some cells only. */
Status trace_kernel(const Plan *plan, const Grid *grid, const CurlewKernel2 *kernel, Trace *trace,
                    Error *error);
