/* Receivers on one shard. They are sampled by a stage of their own, which has no kernel and reads
 * its fields at neighbours, so a time block provides its halos and ghosts like any other's. Each
 * sample is taken whole by the shard that has its anchor cell, and so has the same bits on any
 * decomposition.
 *
 * A set of receivers gives a record at each step that is a multiple of its `every`. A record is the
 * time, as a double, and then a row of reals that is indexed [field][receiver]. Records lie end to
 * end, by step and then by set. */
#pragma once

#include "kernels/stencil/points.h"
#include "kernels/stencil/time_block.h"

enum { MAX_RECEIVER_SETS = 16 };

typedef struct ReceiverSet {
    const char *name;
    int count, fields;
    double (*at)[3];
    int field[MAX_FIELDS];
    int64_t every, bytes; /* the steps between records, and the size of one */
} ReceiverSet;

typedef struct Receivers {
    int count;
    ReceiverSet set[MAX_RECEIVER_SETS];
    Slots
        own_walls; /* fields whose kernels supply boundary values, so that their ghosts lack them */
} Receivers;

/* The slots that the receivers read. */
Slots sampling_slots(const Plan *plan, const Receivers *receivers);

/* How many records a set gives in the steps from `first` up to `end`, and the bytes of all sets'.
 */
int64_t sampling_count(const ReceiverSet *set, int64_t first, int64_t end);
int64_t sampling_bytes(const Receivers *receivers, int64_t first, int64_t end);

/* Where the record of set `s` at `step` is, among those from step `first` on. */
int64_t sampling_place(const Receivers *receivers, int s, int64_t first, int64_t step);

typedef struct PointSampler {
    const Receivers *receivers;
    Stages alone, step; /* its stage; and that stage and then the plan's step, if they fit */
    Binding in[MAX_FIELDS];
    PointSet anchors[MAX_RECEIVER_SETS]; /* their indices are positions in `sample` */
    int first[MAX_RECEIVER_SETS + 1];    /* the position of each set's first sample */
    Sample *sample;
    char *records;      /* zeros, but for this shard's samples */
    int64_t bytes;      /* of room for them */
    int64_t first_step; /* of those records; the caller sets it */
} PointSampler;

/* It starts from zeros, and must not move. Destroy it even after a failure. */
Status sampler_create(PointSampler *sampler, const FieldArrays *arrays, const Receivers *receivers,
                      int64_t bytes, Error *error);
void sampler_destroy(PointSampler *sampler);

/* The byte of `records` at which a pass puts the row of set `s`; -1 if it has no anchor in `box`,
 * or is not due. */
int64_t sampling_row(const Pass *pass, int s, Box box);

/* Takes a pass's samples whose anchors are in `box`, from the host's arrays. */
void sampling_take(const FieldArrays *arrays, const Pass *pass, Box box);
