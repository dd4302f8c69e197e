/* What is committed for each grid point, and where it lies.
 *
 * The values fill banks of 32-byte cells in order, eight floats or four doubles to a cell. The last
 * bank leaves out its padding, so a commit or a mirror moves only the bytes in use.
 *
 * A checkpoint and the digest have one record for each grid point: its values end to end, or, for a
 * model that has those, a PinnCell32 with its unused words filled in. */
#pragma once

#include "kernels/plan/model.h"

enum { BANK_BYTES = 32, MAX_CELL_VALUES = 256 };

typedef struct CellValue {
    short slot; /* -1 for a word of PinnCell32 that has no array */
    short word; /* its position in a record */
    /* Unless this is 0, it is the slot's value on the low walls of these axes. The cells next to
     * those walls hold it, and the others hold 0. */
    short wall;
} CellValue;

typedef struct CellLayout {
    bool wide, pinn;
    int values;
    CellValue value[MAX_CELL_VALUES];
    /* If this one leaves words of PinnCell32 out: the layout that keeps them. Otherwise NULL. */
    const struct CellLayout *whole;
    /* The running sums of averages, which are doubles on the grid collapsed along `dropped`. They
     * are in no bank and no record. */
    int sums;
    unsigned dropped;
} CellLayout;

static inline int cells_real_bytes(const CellLayout *layout)
{
    return layout->wide ? 8 : 4;
}

/* Of one grid point: in all banks together, and in a record. */
static inline int cells_bytes(const CellLayout *layout)
{
    return layout->values * cells_real_bytes(layout);
}

static inline int cells_record_bytes(const CellLayout *layout)
{
    return layout->pinn ? (int)sizeof(PinnCell32) : cells_bytes(layout);
}

static inline int cells_banks(const CellLayout *layout)
{
    return (cells_bytes(layout) + BANK_BYTES - 1) / BANK_BYTES;
}

/* The bytes of a cell in one bank. */
static inline int cells_width(const CellLayout *layout, int bank)
{
    const int left = cells_bytes(layout) - bank * BANK_BYTES;
    return left < BANK_BYTES ? left : BANK_BYTES;
}

/* The first value of a bank; for the bank after the last, the number of values. */
static inline int cells_first_value(const CellLayout *layout, int bank)
{
    const int first = bank * BANK_BYTES / cells_real_bytes(layout);
    return first < layout->values ? first : layout->values;
}

static inline const CellLayout *cells_whole(const CellLayout *layout)
{
    return layout->whole ? layout->whole : layout;
}
