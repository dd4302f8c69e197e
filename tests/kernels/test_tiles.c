/* Tiled, threaded time blocks against the plainest order: one whole stage at a time. */
#include "kernels/base/cpu.h"
#include "kernels/builtin_models.h"
#include "kernels/stencil/tiles.h"
#include "mpi/comm/layout.h"
#include "tests/support/expect.h"

#include <stdlib.h>
#include <string.h>

enum { STEPS = 7, CASES = 96 };

typedef struct Order {
    int depth, threads;
    int64_t most; /* stages in a time block */
    int64_t tile[3];
    CurlewIsa isa;
} Order;

static int draw(uint64_t *seed, int below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)below);
}

static void set(const CurlewModel *model, CurlewSetup *setup, const char *name, double number)
{
    if (model_parameter(model, name) >= 0)
        setup->value[model_parameter(model, name)].number = number;
}

static CurlewSetup random_setup(const CurlewModel *model, uint64_t *seed)
{
    static const int longest[3][3] = {{60000, 0, 0}, {300, 200, 0}, {70, 30, 50}};
    const int dims = model->min_dims + draw(seed, 4 - model->min_dims);
    CurlewSetup setup = {{dims, {1, 1, 1}, {0}, {1, 1.5, 2}}};
    for (int axis = 0; axis < dims; axis++) {
        setup.grid.cells[axis] = 3 + draw(seed, longest[dims - 1][axis]);
        const bool periodic = draw(seed, 3) == 0;
        for (int face = 0; face < 2 * CURLEW_MAX_FIELDS; face++)
            setup.boundary[face / 2][axis][face % 2] =
                (CurlewBoundary){periodic ? CURLEW_PERIODIC : (CurlewBoundaryKind)draw(seed, 2),
                                 0.1 * draw(seed, 5)};
    }
    static const char *const rates[] = {"diffusivity", "viscosity", "advection",    "Du",
                                        "Dv",          "gain_max",  "learning_rate"};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++)
        set(model, &setup, rates[i], 0.5);
    set(model, &setup, "scheme", draw(seed, 2));
    set(model, &setup, "integrator", draw(seed, 2));
    set(model, &setup, "compensated", draw(seed, 2));
    set(model, &setup, "source", 2 * draw(seed, 2));
    return setup;
}

/* What a halo exchange does when the shard is its own neighbour, one cell at a time. */
static void wrap(const Tiler *tiler, int slot, int depth)
{
    const FieldArrays *arrays = tiler->arrays;
    const int64_t *cells = arrays->patch.box.hi;
    Box box = arrays->patch.box, with_faces = box;
    for (int axis = 0; axis < arrays->setup->grid.dims; axis++) {
        const bool joined = arrays->patch.joined[axis][0];
        box.lo[axis] = joined ? -depth : 0;
        with_faces.lo[axis] = joined ? -depth : -(int)arrays->plan->slot[slot].on_faces;
        with_faces.hi[axis] = box.hi[axis] += joined ? depth : 0;
    }
    for (int64_t at = 0; at < box_count(with_faces); at++) {
        const Box cell = box_run(with_faces, at, 1);
        int64_t from[3];
        for (int axis = 0; axis < 3; axis++)
            from[axis] = arrays->patch.joined[axis][0] ? (cell.lo[axis] + cells[axis]) % cells[axis]
                                                       : cell.lo[axis];
        arrays->array[slot][arrays_offset(arrays, cell.lo[0], cell.lo[1], cell.lo[2])] =
            arrays->array[slot][arrays_offset(arrays, from[0], from[1], from[2])];
    }
    tiles_fill_ghosts(tiler, slot, box);
}

static void run_time_block(const Tiler *tiler, FieldArrays *arrays, const TimeBlock *time_block)
{
    for (int slot = 0; slot < arrays->plan->slots; slot++)
        if (time_block->halo[slot] > 0) {
            assert_true(time_block->halo[slot] <= arrays->depth);
            wrap(tiler, slot, time_block->halo[slot]);
        }
    tiles_update_interior(tiler, time_block, 0.05F);
    tiles_update_boundary(tiler, time_block, 0.05F);
    time_block_finish(time_block, arrays);
}

static PinnCell32 *advance(const CurlewSetup *setup, const CurlewPlan *plan, Order order)
{
    const Layout layout = layout_whole(setup);
    const Patch patch = layout_patch(&layout, 0);
    for (int axis = 0; axis < 3; axis++)
        order.depth =
            patch.joined[axis][0] ? (int)min64(order.depth, layout.cells[axis]) : order.depth;
    Error error;
    FieldArrays arrays;
    expect_ok(arrays_create(&arrays, setup, plan, patch, order.depth, &error), &error);
    /* Whatever is read before it is written poisons the result. */
    memset(arrays.memory, 0xff, arrays.bytes);
    const int64_t count = box_count(patch.box);
    PinnCell32 *cells = aligned_alloc(sizeof *cells, (size_t)count * sizeof *cells);
    uint64_t seed = 1;
    for (int64_t i = 0; i < count; i++)
        cells[i] =
            (PinnCell32){(float)draw(&seed, 999) / 999, (float)draw(&seed, 99) / 99, 0.25F, 0.1F};
    arrays_from_cells(&arrays, 0, count, cells);
    Tiler tiler = tiler_for(&arrays, order.isa, order.threads);
    memcpy(tiler.tile, order.tile, sizeof tiler.tile);
    for (int slot = 0; slot < plan->slots; slot++)
        tiles_fill_ghosts(&tiler, slot, patch.box);
    TimeBlock time_block;
    for (int at = 0, total = STEPS * plan->step.count; at < total; at += time_block.count) {
        time_block_plan(&time_block, &plan->step, at % plan->step.count,
                        min64(order.most, total - at), order.depth);
        run_time_block(&tiler, &arrays, &time_block);
    }
    arrays_to_cells(&arrays, 0, count, cells);
    arrays_destroy(&arrays);
    return cells;
}

static void no_order_of_updates_changes_a_bit(void **state)
{
    (void)state;
    static const char *const names[] = {"diffusion", "burgers", "gray_scott", "curl_inversion"};
    for (uint64_t number = 0; number < CASES; number++) {
        uint64_t seed = number;
        const CurlewModel *model = model_named(names[number % 4]);
        CurlewSetup setup = random_setup(model, &seed);
        if (model == model_named("diffusion"))
            set(model, &setup, "source", 0);
        CurlewPlan plan;
        Error error;
        expect_ok(model_plan(model, &setup, &plan, &error), &error);
        const int64_t all = (int64_t)1 << 30;
        const Order plain = {plan_radius(&plan), 1, 1, {all, all, all}, cpu_best_isa()};
        const Order tiled = {plan_radius(&plan) + draw(&seed, 14),
                             1 + draw(&seed, 4),
                             all,
                             {16 + 16 * draw(&seed, 5), 1 + draw(&seed, 9), 1 + draw(&seed, 9)},
                             number % 16 < 15 ? cpu_best_isa() : CURLEW_PLAIN};
        PinnCell32 *expected = advance(&setup, &plan, plain),
                   *found = advance(&setup, &plan, tiled);
        const size_t count = (size_t)box_count(grid_box(&setup.grid));
        for (size_t i = 0; i < count; i++)
            assert_true(
                isfinite(expected[i].param_w + expected[i].spatial_u + expected[i].spare[0]));
        if (memcmp(expected, found, count * sizeof *found) != 0)
            fail_msg("case %d differs", (int)number);
        free(expected);
        free(found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_order_of_updates_changes_a_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
