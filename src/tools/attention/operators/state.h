/* The state of linear attention, whose size does not depend on the length of the sequence. */
#pragma once

#include "src/tools/attention/operators/features.h"
#include "src/tools/attention/operators/rope.h"

/* Features are made and used PANEL at a time, so that they stay in cache. The pitch of rows is
 * odd in cache lines, so that a column does not fall into a few sets. */
enum { PANEL = 192, PITCH = CHUNK + 16 };

/* One thread's matrices, each with room for CHUNK columns. */
typedef struct Workspace {
    Matrix x;              /* queries or keys, as given */
    Matrix queries, keys;  /* their codes */
    Matrix values, sums;   /* `width` rows */
    Matrix weights;        /* of a chunk's keys for its queries */
    Matrix features, part; /* a panel of features, and those columns of S in f32 */
    float *memory;
} Workspace;

struct CurlewWave {
    CurlewWaveOptions options; /* with the defaults filled in */
    const Features *kind;
    int width, features; /* the rows and columns of S */
    int64_t position;
    /* Each batch entry's and key head's S, panel by panel. It is summed in f64, or after a million
     * positions one more would lose most of its digits. */
    double *sums;
    size_t count;
    Matrix table;
    Rope rope; /* with no pairs if there is none */
    Workspace *workspace;
};
