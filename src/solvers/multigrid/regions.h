/* The closed regions of a medium: connected sets of cells and bodies that have no absorption and no
 * contact with the value 0. A constant on one is an eigenvector of the operator, so its part of the
 * solution is known, and the iteration works on the rest. All of these are collective. */
#pragma once

#include "src/solvers/multigrid/conductances.h"

/* Entries of a vector that follow each other and lie in one region. */
typedef struct Span {
    ptrdiff_t at, length;
    int64_t region;
} Span;

typedef struct Regions {
    const Level *level;
    const Cells *cells;
    unsigned char *pattern; /* what each cell was joined to when they were found */
    bool any;               /* on any shard */
    int64_t shared,
        count;  /* the first have the same number on all shards; the rest lie in this one */
    Span *span; /* of cells, and then of bodies */
    int64_t spans;
    Tally *tally;                  /* by region */
    double *volume, *sum, *source; /* likewise; the last is the mean of the source */
} Regions;

/* `level` and `cells` must be set. It does little if the same cells are joined as before. */
Status regions_find(Regions *regions, const Medium *medium);
void regions_destroy(Regions *regions);

/* `flow` holds integrals over cells, as a source does. This takes each region's total out of it,
 * evenly by volume. If it `is_source`, the means are remembered. */
void regions_balance(const Regions *regions, double *flow, bool is_source);

/* Gives `x` the mean of the source, times `factor`, in each region. */
void regions_set_means(const Regions *regions, double *x, double factor);

/* The largest |total| / total of magnitudes. It overwrites `work`. */
double regions_imbalance(const Regions *regions, const double *flow, double *work);
