/* The cell of the models of release 0.1, in single precision: all that they keep for a grid point.
 */
#ifndef CURLEW_CELL_H
#define CURLEW_CELL_H

#include <assert.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

typedef struct PinnCell32 {
    alignas(32) float param_w;
    float spatial_u;
    float spatial_v;
    float adaptive_gain;
    uint32_t cell_status;   /* CURLEW_CELL_* flags */
    uint32_t coordinate_id; /* low 32 bits of the global index, x fastest; never an address */
    float spare[2];         /* the model's */
} PinnCell32;

/* The cell as eight 4-byte words. */
typedef enum CurlewWord {
    CURLEW_NO_WORD = -1,
    CURLEW_PARAM_W,
    CURLEW_SPATIAL_U,
    CURLEW_SPATIAL_V,
    CURLEW_ADAPTIVE_GAIN,
    CURLEW_CELL_STATUS,
    CURLEW_COORDINATE_ID,
    CURLEW_SPARE_0,
    CURLEW_SPARE_1,
    CURLEW_WORDS
} CurlewWord;

enum { CURLEW_CELL_NOMINAL = 0, CURLEW_CELL_REJECTED = 2, CURLEW_CELL_SOLID = 4 };

static_assert(sizeof(PinnCell32) == 32, "a cell is 32 bytes");
static_assert(alignof(PinnCell32) == 32, "a cell never straddles a cache line");
static_assert(offsetof(PinnCell32, param_w) == 0, "param_w");
static_assert(offsetof(PinnCell32, spatial_u) == 4, "spatial_u");
static_assert(offsetof(PinnCell32, spatial_v) == 8, "spatial_v");
static_assert(offsetof(PinnCell32, adaptive_gain) == 12, "adaptive_gain");
static_assert(offsetof(PinnCell32, cell_status) == 16, "cell_status");
static_assert(offsetof(PinnCell32, coordinate_id) == 20, "coordinate_id");
static_assert(offsetof(PinnCell32, spare) == 24, "spare");

static inline int curlew_word_is_integer(CurlewWord word)
{
    return word == CURLEW_CELL_STATUS || word == CURLEW_COORDINATE_ID;
}

#endif
