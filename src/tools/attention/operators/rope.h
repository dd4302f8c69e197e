/* Rotary position embedding (RoPE). Pair j, of dims j and j + dim / 2, is rotated by the angle
 * position * base^(-2 j / dim).
 *
 * An angle is never held in f32. Seeking takes its sine and cosine in f64, which reduces it modulo
 * 2 pi exactly; from there each position is one more f64 rotation. */
#pragma once

#include "src/tools/attention/operators/tensor.h"

enum { MAX_PAIRS = CURLEW_WAVE_MAX_DIM / 2 };

typedef struct Phases {
    double cos[MAX_PAIRS], sin[MAX_PAIRS];
} Phases;

typedef struct Rope {
    int pairs;
    double frequency[MAX_PAIRS];
    Phases step;
} Rope;

Status rope_prepare(Rope *rope, int64_t dim, double base, Error *error);
void rope_seek(const Rope *rope, int64_t position, Phases *phases);

/* Rotates one row, which may be in place, and moves on to the next position. */
void rope_rotate(const Rope *rope, Phases *phases, const float *x, float *out);
