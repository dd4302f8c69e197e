/* Tiled, threaded time blocks against the plainest order: one whole stage at a time. */
#include "kernels/base/cpu.h"
#include "kernels/builtin_models.h"
#include "kernels/grid/ghosts.h"
#include "kernels/grid/shard.h"
#include "kernels/plan/interface.h"
#include "kernels/stencil/tiles.h"
#include "mpi/comm/layout.h"
#include "tests/support/expect.h"
#include "tests/support/staggered.c" /* NOLINT(bugprone-suspicious-include) */

#include <stdlib.h>
#include <string.h>

enum { STEPS = 7, CASES = 160 };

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

static void set(const Model *model, Setup *setup, const char *name, double number)
{
    if (model_parameter(model, name) >= 0)
        setup->value[model_parameter(model, name)].number = number;
}

static Setup random_setup(const Model *model, uint64_t *seed)
{
    static const int longest[3][3] = {{60000, 0, 0}, {300, 200, 0}, {70, 30, 50}};
    const int dims = model->min_dims + draw(seed, 4 - model->min_dims);
    Setup setup = {{dims, {1, 1, 1}, {0}, {1, 1.5, 2}}};
    for (int axis = 0; axis < dims; axis++) {
        setup.grid.cells[axis] = 4 + draw(seed, longest[dims - 1][axis]);
        const bool periodic = draw(seed, 3) == 0;
        for (int face = 0; face < 2 * MAX_FIELDS; face++)
            setup.boundary[face / 2][axis][face % 2] =
                (CurlewBoundary){periodic ? CURLEW_PERIODIC : (CurlewBoundaryKind)draw(seed, 2),
                                 0.1 * draw(seed, 5)};
    }
    static const char *const halves[] = {"diffusivity", "viscosity", "advection",    "Du",
                                         "Dv",          "gain_max",  "learning_rate"};
    for (size_t i = 0; i < sizeof halves / sizeof *halves; i++)
        set(model, &setup, halves[i], 0.5);
    set(model, &setup, "scheme", draw(seed, 2));
    set(model, &setup, "integrator", draw(seed, 2));
    set(model, &setup, "compensated", draw(seed, 2));
    set(model, &setup, "source", model_parameter(model, "stream") < 0 ? 0 : 2 * draw(seed, 2));
    set(model, &setup, "force", 0.01);
    setup.value[0].set = true;
    setup.flushes = draw(seed, 2);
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
        with_faces.lo[axis] =
            joined ? -depth : -(int)(arrays->plan->slot[slot].staggered >> axis & 1);
        with_faces.hi[axis] = box.hi[axis] += joined ? depth : 0;
    }
    for (int64_t at = 0; at < box_count(with_faces); at++) {
        const Box cell = box_run(with_faces, at, 1);
        int64_t from[3];
        for (int axis = 0; axis < 3; axis++)
            from[axis] = arrays->patch.joined[axis][0] ? (cell.lo[axis] + cells[axis]) % cells[axis]
                                                       : cell.lo[axis];
        memmove(arrays_corner(arrays, slot, cell),
                arrays_corner(arrays, slot, (Box){{from[0], from[1], from[2]}}),
                real_bytes(arrays->wide));
    }
    ghosts_fill(arrays, slot, arrays->array[slot], box);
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

/* Irregular values, for the cells and the faces on the low walls. */
static void fill(const FieldArrays *arrays, int slot)
{
    const Box box =
        arrays_with_low_walls(arrays, arrays->patch.box, arrays->plan->slot[slot].staggered);
    uint64_t seed = (uint64_t)slot;
    for (int64_t at = 0; at < box_count(box); at++)
        real_set(arrays_corner(arrays, slot, box_run(box, at, 1)), arrays->wide, 0,
                 arrays->plan->slot[slot].is_carry ? 0 : 0.25 + draw(&seed, 999) / 1999.0);
    ghosts_fill(arrays, slot, arrays->array[slot], arrays->patch.box);
}

static Shard advance(const Setup *setup, const Plan *plan, Order order)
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
    for (int slot = 0; slot < plan->slots; slot++)
        if (arrays.array[slot] && (plan->slot[slot].stored || plan->slot[slot].parameter >= 0))
            fill(&arrays, slot);
    const char *stray = NULL;
    Tiler tiler = tiler_for(&arrays, order.isa, order.threads, &stray);
    memcpy(tiler.tile, order.tile, sizeof tiler.tile);
    TimeBlock time_block;
    for (int at = 0, total = STEPS * plan->step.count; at < total; at += time_block.count) {
        time_block_plan(&time_block, plan, &plan->step, at % plan->step.count,
                        min64(order.most, total - at), order.depth);
        for (int p = 0; p < time_block.count; p++)
            time_block.pass[p].time = 0.01 * (at + p);
        run_time_block(&tiler, &arrays, &time_block);
    }
    Shard shard;
    expect_ok(shard_create(&shard, patch.box, &plan->cells, &error), &error);
    shard_commit(&shard, &arrays, 1);
    arrays_destroy(&arrays);
    assert_null(stray);
    return shard;
}

static void no_order_of_updates_changes_a_bit(void **state)
{
    (void)state;
    static const char *const names[] = {"diffusion", "burgers", "gray_scott", "curl_inversion"};
    for (uint64_t number = 0; number < CASES; number++) {
        uint64_t seed = number;
        Error error;
        Model model;
        if (number % 5 < 4)
            assert_true(builtin_model(names[number % 5], (Precision)(number / 5 % 2), &model));
        else
            expect_ok(model_adopt(&curlew_model_staggered_double, &model, &error), &error);
        const Setup setup = random_setup(&model, &seed);
        static Plan plan;
        expect_ok(model_plan(&model, &setup, &plan, &error), &error);
        const int64_t all = (int64_t)1 << 30;
        const Order plain = {plan.radius, 1, 1, {all, all, all}, cpu_best_isa()};
        const Order tiled = {plan.radius + draw(&seed, 14),
                             1 + draw(&seed, 4),
                             all,
                             {16 + 16 * draw(&seed, 5), 1 + draw(&seed, 9), 1 + draw(&seed, 9)},
                             number % 16 < 15 ? cpu_best_isa() : CURLEW_PLAIN};
        Shard expected = advance(&setup, &plan, plain), found = advance(&setup, &plan, tiled);
        assert_true(isfinite(reals_largest_magnitude(expected.cells, model.wide,
                                                     box_count(expected.box) * plan.cells.values)));
        if (memcmp(expected.cells, found.cells, shard_bytes(&found)) != 0)
            fail_msg("case %d differs", (int)number);
        shard_destroy(&expected);
        shard_destroy(&found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_order_of_updates_changes_a_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
