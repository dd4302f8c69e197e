/* Calls the kernel of a stage, of either interface, on a box of the host's field arrays. */
#pragma once

#include "kernels/grid/arrays.h"

/* One thread's arguments for any number of calls. */
typedef struct Call {
    const FieldArrays *arrays;
    CurlewIsa isa;
    const Stage *stage;    /* that is bound */
    const Binding *widest; /* of its inputs */
    CurlewBlock2 block;
    const void *constants, *metric;
    const void *in[MAX_PORTS];
    void *out[MAX_PORTS];
    short reach[MAX_PORTS];
} Call;

/* `*stray` is set to the name of a kernel that uses a port which its trace did not. */
void call_begin(Call *call, const FieldArrays *arrays, CurlewIsa isa, double dt,
                const char **stray);

/* Binds a stage's ports at `box`, with the back buffers of the slots that are named. The caller may
 * then point `out` elsewhere, and sets the times. */
void call_bind(Call *call, const Stage *stage, Box box, const Slots *reads_back,
               const Slots *writes_back);

/* Fills the part of each uniform input that the stage which is bound is about to read. */
void call_fill_uniform(const Call *call, const SignalValues *signals);

/* Does that and gives the stage its signals, if there are any. Otherwise it has the arrays'. */
static inline void call_set_signals(Call *call, const SignalValues *signals)
{
    if (!signals)
        return;
    call->constants = &signals->constants;
    call_fill_uniform(call, signals);
}

/* Runs the stage that is bound, as often as wanted. */
void call_run(const Call *call);
