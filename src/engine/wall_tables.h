/* Evaluates the boundary values that vary, and the CURLEW_COEFFICIENTs, on one shard's walls.
 *
 * A table also has entries for the halo, with wrapped coordinates beyond a periodic face, and for
 * the ghosts of the other walls, which continue its last two entries in a straight line. So an
 * entry is the same on every shard that has it, and nothing is evaluated outside the box.
 *
 * What does not depend on t is evaluated once. The rest lasts until wall_tables_forget. */
#pragma once

#include "kernels/grid/ghosts.h"
#include "src/config/config.h"

typedef struct WallTables {
    const Config *config;
    Patch patch;
    int depth;
    VaryingWalls walls;
    Slots timed;                     /* those of walls.slots whose conditions depend on t */
    struct SlotWalls *of[MAX_SLOTS]; /* for each of walls.slots */
    size_t room;                     /* in walls.tables */
    double *scratch;
    const Conditions *(
        *by_pass)[MAX_PORTS]; /* room for those of the outputs of MAX_PASSES passes */
} WallTables;

/* `depth` is that of the halo. It must not move. Close it even after a failure. */
Status wall_tables_open(WallTables *tables, const Config *config, Patch patch, int depth,
                        Error *error);
void wall_tables_close(WallTables *tables);

/* Drops the conditions of the timed slots, whose ghosts are then left alone. */
void wall_tables_forget(WallTables *tables);

/* The conditions of one of walls.slots at a time. It gives some even if it fails, and sets
 * `failure` unless that has been set. A slot may have those of MAX_PASSES + 3 times at once. */
const Conditions *wall_tables_at(WallTables *tables, int slot, double time, Error *failure);

/* Makes those the conditions of the slot's array, if it is timed. */
void wall_tables_set(WallTables *tables, int slot, double time, Error *failure);

/* Raises the magnitude of each field to that of its latest Dirichlet and Robin values. */
void wall_tables_magnitudes(const WallTables *tables, double magnitude[MAX_FIELDS]);
