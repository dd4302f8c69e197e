/* Compares every operation of the CUDA back end with the CPU's, bit for bit. */
#include "rig.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CPU, GPU, MAX_CELLS = 1 << 15 };

/* Rows that end in mid-quad and mid-warp, several tiles, and a shard too thin for an interior. */
static const Shape shapes[] = {{2, {131, 61, 1}},
                               {2, {67, 23, 1}, BY_HOST, 0, .whole = true, .plain = true},
                               {2, {6, 29, 1}, BY_NCCL, 1, .flushes = true},
                               {1, {2311, 1, 1}, .flushes = true, .plain = true},
                               {1, {13, 1, 1}, WITHIN, 0, .whole = true},
                               {3, {9, 5, 4}, .plain = true},
                               {3, {13, 3, 3}, BY_HOST, 0, .whole = true},
                               {3, {5, 3, 19}, WITHIN, 2, .flushes = true}};

typedef struct Pair {
    Rig rig[2];
    Box box;
    double values[2][MAX_CELLS]; /* or floats, or the cells of a bank */
} Pair;

#define ON_BOTH(pair, operation, ...)                                                              \
    for (int side = CPU; side <= GPU; side++)                                                      \
    (pair)->rig[side].backend.ops->operation(&(pair)->rig[side].backend, __VA_ARGS__)

static Status same(const Pair *pair, const void *cpu, const void *gpu, size_t bytes,
                   const char *what, Error *error)
{
    TRY(backend_status(&pair->rig[GPU].backend, error));
    for (size_t word = 0; word < bytes / sizeof(uint32_t); word++) {
        uint32_t a, b;
        memcpy(&a, (const char *)cpu + word * sizeof a, sizeof a);
        memcpy(&b, (const char *)gpu + word * sizeof b, sizeof b);
        if (a != b)
            return FAIL(error, STATUS_FAILED, "%s: word %zu is %08x on the CPU but %08x on the GPU",
                        what, word, a, b);
    }
    return STATUS_OK;
}
#define SAME(pair, both, what)                                                                     \
    TRY(same(pair, &(both)[CPU], &(both)[GPU], sizeof(both)[0], what, error))

static Status same_values(const Pair *pair, Box box, const char *what, Error *error)
{
    return same(pair, pair->values[CPU], pair->values[GPU],
                (size_t)box_count(box) * plan_real_bytes(&pair->rig[CPU].plan), what, error);
}

static Status compare_arrays(Pair *pair, const char *when, Error *error)
{
    const Rig *rig = &pair->rig[CPU];
    for (int slot = 0; slot < rig->plan.slots; slot++) {
        if (!rig->arrays.array[slot])
            continue;
        const Box box =
            arrays_with_low_walls(&rig->arrays, pair->box, rig->plan.slot[slot].staggered);
        ON_BOTH(pair, read, slot, box, pair->values[side]);
        if (same_values(pair, box, when, error))
            return error_context(error, "slot %d", slot);
    }
    return STATUS_OK;
}

static Status compare_scans(Pair *pair, double limit, Error *error)
{
    const Model *model = &pair->rig[CPU].model;
    Scan scan[2];
    Slots fields =
        slots_of(0) | slots_of(model->pinn_cells ? model->field_count > 1 : model->field_count - 1);
    ON_BOTH(pair, scan, &(Scanner){&pair->rig[side].tiler, fields, limit, true}, &scan[side]);
    double diagnostic[2][MAX_DIAGNOSTICS] = {{0}};
    double magnitude[2][MAX_FIELDS], bad[2][6];
    for (int side = CPU; side <= GPU; side++) {
        for (int d = 0; d < model->diagnostic_count; d++) {
            const double value =
                scan_diagnostic(&scan[side], model, &pair->rig[side].setup.grid, d);
            diagnostic[side][d] = isnan(value) ? NAN : value;
        }
        for (int field = 0; field < MAX_FIELDS; field++)
            magnitude[side][field] =
                isnan(scan[side].magnitude[field]) ? NAN : scan[side].magnitude[field];
        const BadValue *first = &scan[side].bad;
        const double found[] = {(double)first->count,   (double)first->cell[0],
                                (double)first->cell[1], (double)first->cell[2],
                                first->field,           first->value};
        memcpy(bad[side], found, sizeof found);
    }
    SAME(pair, diagnostic, "diagnostics");
    SAME(pair, magnitude, "magnitudes");
    SAME(pair, bad, "the first bad value");
    return STATUS_OK;
}

/* Every row of every field, as output shows it. */
static Status compare_shown(Pair *pair, Error *error)
{
    const Rig *rig = &pair->rig[CPU];
    const Box box = pair->box;
    for (int field = 0; field < rig->model.field_count + rig->model.derived_count; field++) {
        const bool held = field >= rig->model.field_count || rig->arrays.array[field];
        for (int64_t at = 0; held && at < box_count(box); at += box_length(box, 0)) {
            const Box row = box_run(box, at, MAX_CELLS);
            for (int side = CPU; side <= GPU; side++)
                backend_show(&pair->rig[side].backend, field, row, pair->values[side]);
            if (same_values(pair, row, "as shown", error))
                return error_context(error, "field %d", field);
        }
    }
    return STATUS_OK;
}

static Status compare_readings(Pair *pair, Error *error)
{
    rig_refresh_halos(&pair->rig[CPU]);
    rig_refresh_halos(&pair->rig[GPU]);
    TRY(compare_shown(pair, error));
    double increment[2][MAX_FIELDS] = {{0}};
    if (pair->rig[CPU].plan.increments > 0)
        ON_BOTH(pair, increments, 0.05, increment[side]);
    SAME(pair, increment, "increments");
    return compare_scans(pair, 0.6, error);
}

static Status compare_cells(Pair *pair, Error *error)
{
    Shard *shard[2] = {&pair->rig[CPU].shard, &pair->rig[GPU].shard};
    const int64_t first = box_count(pair->box) > SHARD_CHUNK ? SHARD_CHUNK : 0;
    uint64_t sum[2][3] = {{0}};
    for (int bank = 0; bank < cells_banks(shard[CPU]->layout); bank++) {
        const BankPiece piece = {bank, first, box_count(pair->box) - first};
        for (int side = CPU; side <= GPU; side++) {
            Backend *backend = &pair->rig[side].backend;
            sum[side][0] += backend->ops->preview(backend, shard[side], piece, pair->values[side]);
        }
        TRY(same(pair, pair->values[CPU], pair->values[GPU],
                 (size_t)(piece.count * cells_width(shard[CPU]->layout, bank)), "previewed cells",
                 error));
    }
    for (int side = CPU; side <= GPU; side++) {
        sum[side][1] = pair->rig[side].backend.ops->commit(&pair->rig[side].backend, shard[side]);
        sum[side][2] = shard[side]->checksum;
    }
    TRY(same(pair, shard[CPU]->cells, shard[GPU]->cells, shard_bytes(shard[CPU]), "committed cells",
             error));
    SAME(pair, sum, "checksums");
    return STATUS_OK;
}

/* Values of every size and sign go through the gate, if there is one, and into the sums. */
static Status compare_extremes(Pair *pair, Error *error)
{
    static const float odd[] = {-99, -99.0005F, -98.998F, 1e6F, 1.1e6F, -0.0F, -INFINITY, NAN};
    const bool wide = pair->rig[CPU].model.wide;
    const Box layer = {{0, 0, 0}, {pair->box.hi[0], pair->box.hi[1], 1}};
    for (int64_t specials = 6; specials <= 8; specials++) {
        double loaded[2][2];
        for (int side = CPU; side <= GPU; side++) {
            uint32_t seed = 7;
            for (int64_t i = 0; i < box_count(layer); i++) {
                const double value = rig_noise(&seed) - 0.5;
                const int exponent = wide ? (int)(seed % 1500) - 1074 : (int)(seed % 200) - 149;
                real_set(pair->values[side], wide, i,
                         i < specials ? odd[i] : ldexp(value, exponent));
            }
            Backend *backend = &pair->rig[side].backend;
            const LoadResult found =
                backend->ops->load(backend, 0, layer, pair->values[side], specials > 6);
            loaded[side][0] = (double)found.rejected;
            loaded[side][1] = found.largest;
        }
        SAME(pair, loaded, "the gate's counts");
        TRY(compare_arrays(pair, "after the gate", error));
        TRY(compare_scans(pair, INFINITY, error));
    }
    return STATUS_OK;
}

static Status compare_runs(Pair *pair, bool extremes, Error *error)
{
    for (int64_t most = 1; most <= 100; most += 99) {
        for (Rig *rig = pair->rig; rig <= &pair->rig[GPU]; rig++) {
            const int64_t stages = rig->plan.step.count, steps = most == 1 ? 1 : 1 + 10 / stages;
            rig_run(rig, &rig->plan.start, rig->plan.start.count, 1);
            rig_run(rig, &rig->plan.step, steps * stages, most);
            rig_run(rig, &rig->plan.observe, rig->plan.observe.count, 1);
        }
        TRY(compare_arrays(pair, most == 1 ? "after single stages" : "after long time blocks",
                           error));
    }
    TRY(compare_readings(pair, error));
    TRY(compare_cells(pair, error));
    return extremes ? compare_extremes(pair, error) : STATUS_OK;
}

static Status compare_one(Pair *pair, const Case *test, Precision precision, const Shape *shape,
                          Error *error)
{
    memset(pair->rig, 0, sizeof pair->rig);
    Status status = rig_create(&pair->rig[CPU], test, precision, *shape, -1, error);
    status = status ? status : rig_create(&pair->rig[GPU], test, precision, *shape, 0, error);
    pair->box = pair->rig[CPU].arrays.patch.box;
    status = status ? status
                    : compare_runs(pair, shape == &shapes[1] && !pair->rig[CPU].model.walls, error);
    /* Between them, two cases on three shapes meet every choice of walls. */
    const int walls = (int)((shape - shapes) + (test - cases)) % 4;
    if (status == STATUS_OK && pair->rig[CPU].model.walls)
        status = check_solve(&pair->rig[GPU], walls, (void *[]){pair->values[0], pair->values[1]},
                             error);
    rig_destroy(&pair->rig[CPU]);
    rig_destroy(&pair->rig[GPU]);
    if (status == STATUS_STOPPED)
        printf("not checked: %s\n", error->message);
    if (status == STATUS_OK || status == STATUS_STOPPED)
        return STATUS_OK;
    return error_context(error, "%s in %s on %" PRId64 " x %" PRId64 " x %" PRId64 " cells",
                         test->name, real_name(precision), shape->cells[0], shape->cells[1],
                         shape->cells[2]);
}

Status compare_all(const char *only, Error *error)
{
    static Pair pair;
    int compared = 0;
    for (const Case *test = cases; test->name; test++) {
        if (only && strcmp(only, test->name) != 0)
            continue;
        for (const Shape *shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes; shape++)
            for (Precision precision = PRECISION_SINGLE; precision <= PRECISION_DOUBLE; precision++)
                if (case_has(test, precision, shape->dims))
                    TRY(compare_one(&pair, test, precision, shape, error));
        printf("same bits as the CPU: %s\n", test->name);
        compared++;
    }
    return compared ? STATUS_OK : FAIL(error, STATUS_BAD_INPUT, "there is no case '%s'", only);
}
