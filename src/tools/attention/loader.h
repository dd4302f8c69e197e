/* The wave operators, loaded on demand so that no other command pays for a BLAS. */
#pragma once

#include "kernels/base/error.h"

#include <curlew/wave.h>

typedef int Pass(CurlewWave *wave, const CurlewWaveBlock *block, CurlewWaveError *error);

/* Each is curlew_wave_NAME. */
typedef struct Operators {
    __typeof__(curlew_wave_create) *create;
    __typeof__(curlew_wave_destroy) *destroy;
    __typeof__(curlew_wave_sums) *sums;
    Pass *absorb, *read, *causal;
} Operators;

Status operators_load(Operators *operators, Error *error);
