/* Evaluates the parameters that depend on time alone, once for each pass: those of type
 * CURLEW_SIGNAL, and the uniform inputs, which are CURLEW_FIELDs with one value in all cells. */
#pragma once

#include "io/expr/expr.h"
#include "kernels/stencil/time_block.h"
#include "src/config/config.h"

typedef struct Signals {
    const Config *config;
    Expr *of[MAX_PARAMETERS]; /* NULL unless the parameter is one of those */
    Slots uniform;            /* which tiles fill for themselves during a step */
    SignalValues *values;     /* one for each pass and one for a state; NULL if there are none */
} Signals;

/* Without `fills_tiles`, there are no uniform inputs. Close it even after a failure. */
Status signals_open(Signals *signals, const Config *config, bool fills_tiles, Error *error);
void signals_close(Signals *signals);

/* For pass `number` of a block of steps. Both give values even if they fail, and set `failure`
 * unless it has been set. */
const SignalValues *signals_for_pass(Signals *signals, int number, const Stage *stage, double time,
                                     Error *failure);

/* For the kernels outside a step, whose inputs have been loaded whole. */
const SignalValues *signals_for_state(Signals *signals, double time, Error *failure);

/* Gives all later passes the result of a stage that takes a mean. */
void signals_set_mean(Signals *signals, const Stage *stage, double mean);

/* Sets the magnitude of each CURLEW_SIGNAL in the last state, by parameter. */
void signals_magnitudes(const Signals *signals, double magnitude[MAX_PARAMETERS]);
