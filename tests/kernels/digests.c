/* Prints "CASE INSTRUCTION_SET DIGEST" for each explicit model and each instruction set that this
 * processor has. It needs only kernels/, so it can be built for another architecture and compared.
 */
#include "kernels/backend.h"
#include "kernels/base/cpu.h"
#include "kernels/builtin_models.h"

#include <stdio.h>

typedef struct Setting {
    const char *parameter;
    double number;
} Setting;

typedef struct Case {
    const char *name, *model;
    Setting setting[9];
} Case;

#define ADAPTING                                                                                   \
    {"learning_rate", 0.05}, {"dissipation", 1e-3},                                                \
    {                                                                                              \
        "gain_max", 0.5                                                                            \
    }
#define ADVECTING                                                                                  \
    {"viscosity", 0.1},                                                                            \
    {                                                                                              \
        "advection", 1                                                                             \
    }

static const Case cases[] = {
    {"diffusion", "diffusion", {{"diffusivity", 1}}},
    {"compensated", "diffusion", {{"diffusivity", 1}, {"integrator", 1}, {"compensated", 1}}},
    {"central", "burgers", {ADVECTING, {"scheme", 1}}},
    {"weno5", "burgers", {ADVECTING, {"integrator", 1}}},
    {"gray_scott", "gray_scott", {{"Du", 1}, {"Dv", 0.5}, {"F", 0.04}, {"k", 0.06}}},
    {"curl_fixed", "curl_inversion", {ADAPTING}},
    {"curl_burgers", "curl_inversion", {ADAPTING, ADVECTING, {"integrator", 1}, {"source", 2}}}};

/* Made from integers, so that they are the same everywhere. The first cells are subnormal. */
static void fill(Shard *shard)
{
    uint32_t seed = 1;
    for (int64_t i = 0; i < box_count(shard->box); i++) {
        float value[4];
        for (int word = 0; word < 4; word++) {
            seed = seed * 1664525U + 1013904223U;
            value[word] = (float)(seed >> 8) * 0x1p-24F * (i < 30 ? 0x1p-127F : 1);
        }
        shard->cells[i] = (PinnCell32){value[0], value[1], value[2], value[3]};
    }
    shard_set_checksum(shard);
}

static void advance(const Tiler *tiler, FieldArrays *arrays)
{
    const CurlewStages *step = &arrays->plan->step;
    for (int slot = 0; slot < arrays->plan->slots; slot++)
        tiles_fill_ghosts(tiler, slot, arrays->patch.box);
    TimeBlock time_block;
    for (int at = 0; at < 7 * step->count; at += time_block.count) {
        time_block_plan(&time_block, step, at % step->count, 7 * step->count - at, 16);
        tiles_update_interior(tiler, &time_block, 0.05F);
        time_block_finish(&time_block, arrays);
    }
}

static Status print_digest(const Case *test, int dims, CurlewIsa isa, Error *error)
{
    const CurlewModel *model = model_named(test->model);
    CurlewSetup setup = {{dims, {83, dims > 1 ? 11 : 1, dims > 2 ? 5 : 1}, {0}, {1, 1.25, 1.5}}};
    setup.boundary[0][0][1] = (CurlewBoundary){CURLEW_DIRICHLET, 0.3};
    for (const Setting *setting = test->setting; setting->parameter; setting++)
        setup.value[model_parameter(model, setting->parameter)].number = setting->number;
    CurlewPlan plan;
    FieldArrays arrays;
    Shard shard;
    TRY(model_plan(model, &setup, &plan, error));
    TRY(arrays_create(&arrays, &setup, &plan, (Patch){grid_box(&setup.grid)}, 0, error));
    TRY(shard_create(&shard, arrays.patch.box, error));
    fill(&shard);
    shard_check_out(&shard, &arrays, 1);
    const Tiler tiler = tiler_for(&arrays, isa, 1);
    advance(&tiler, &arrays);
    Scan scan;
    scan_shard(&(Scanner){&tiler, model, 1, 1e6F, true}, &scan);
    Backend backend = backend_on_cpu(&arrays, &tiler);
    Digest sum;
    TRY(backend_digest(&backend, &shard, &sum, error));
    char digest[DIGEST_TEXT];
    digest_text(sum, digest);
    printf("%s_%dd %s %s/%a\n", test->name, dims, cpu_isa_name(isa), digest,
           scan_diagnostic(&scan, model, &setup.grid, 0));
    shard_destroy(&shard);
    arrays_destroy(&arrays);
    return scan.bad.count ? FAIL(error, STATUS_UNSTABLE, "%s blew up", test->name) : STATUS_OK;
}

int main(void)
{
    Error error;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (int dims = model_named(cases[i].model)->min_dims; dims <= 3; dims++)
            for (CurlewIsa isa = 0; isa < CURLEW_ISAS; isa++)
                if (cpu_supports(isa) && print_digest(&cases[i], dims, isa, &error) != STATUS_OK) {
                    fprintf(stderr, "%s\n", error.message);
                    return 1;
                }
    return 0;
}
