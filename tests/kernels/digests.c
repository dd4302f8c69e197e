/* Prints "CASE INSTRUCTION_SET DIGEST" for each explicit model, in each precision with subnormals
 * kept and flushed, and each instruction set that this processor has. It needs only kernels/, so it
 * can be built for another architecture and compared.
 */
#include "kernels/backend.h"
#include "kernels/base/cpu.h"
#include "kernels/builtin_models.h"
#include "kernels/plan/interface.h"

#include <stdio.h>

extern const CurlewModel2 curlew_model_functions_single, curlew_model_functions_double;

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
    {"functions", NULL},
    {"curl_fixed", "curl_inversion", {ADAPTING}},
    {"curl_burgers", "curl_inversion", {ADAPTING, ADVECTING, {"integrator", 1}, {"source", 2}}}};

/* Made from integers, so that they are the same everywhere. The first cells are subnormal, and the
 * next lie around what is flushed. */
static void fill(Shard *shard)
{
    const bool wide = shard->layout->wide;
    uint32_t seed = 1;
    for (int64_t i = 0; i < box_count(shard->box); i++)
        for (int value = 0; value < shard->layout->values && value < 4; value++) {
            const double scale = i < 30 ? real_least(wide) / 2 : i < 60 ? 2 * real_tiny(wide) : 1;
            seed = seed * 1664525U + 1013904223U;
            real_set(shard_value(shard, value, i), wide, 0, (seed >> 8) * 0x1p-24 * scale);
        }
    shard_set_checksum(shard);
}

static void advance(Backend *backend)
{
    const Plan *plan = backend->arrays->plan;
    const Stages *step = &plan->step;
    for (int slot = 0; slot < plan->slots; slot++)
        backend->ops->fill_ghosts(backend, slot, backend->arrays->patch.box);
    TimeBlock time_block;
    for (int at = 0; at < 7 * step->count; at += time_block.count) {
        time_block_plan(&time_block, plan, step, at % step->count, 7 * step->count - at, 16);
        backend->ops->update_interior(backend, &time_block, 0.05);
        backend->ops->update_boundary(backend, &time_block, 0.05);
    }
}

static Status print_digest(const Case *test, const Model *model, bool flushes, int dims,
                           CurlewIsa isa, Error *error)
{
    Setup setup = {{dims, {83, dims > 1 ? 11 : 1, dims > 2 ? 5 : 1}, {0}, {1, 1.25, 1.5}},
                   .flushes = flushes};
    setup.boundary[0][0][1] = (CurlewBoundary){CURLEW_DIRICHLET, 0.3};
    for (const Setting *setting = test->setting; setting->parameter; setting++)
        setup.value[model_parameter(model, setting->parameter)].number = setting->number;
    static Plan plan;
    AUTO(arrays_destroy) FieldArrays arrays = {0};
    AUTO(shard_destroy) Shard shard = {0};
    TRY(model_plan(model, &setup, &plan, error));
    TRY(arrays_create(&arrays, &setup, &plan, (Patch){grid_box(&setup.grid)}, 0, error));
    TRY(shard_create(&shard, arrays.patch.box, &plan.cells, error));
    fill(&shard);
    shard_check_out(&shard, &arrays, 1);
    const char *stray = NULL;
    const Tiler tiler = tiler_for(&arrays, isa, 1, &stray);
    Backend backend = backend_on_cpu(&arrays, &tiler);
    advance(&backend);
    Scan scan;
    scan_shard(&(Scanner){&tiler, slots_of(0), 1e6, true}, &scan);
    Digest sum;
    TRY(backend_digest(&backend, &shard, &sum, error));
    char digest[DIGEST_TEXT];
    digest_text(sum, digest);
    printf("%s_%s_%s_%dd %s %s/%a\n", test->name, real_name(model->wide),
           flushes ? "flush" : "keep", dims, cpu_isa_name(isa), digest,
           scan_diagnostic(&scan, model, &setup.grid, 0));
    return scan.bad.count ? FAIL(error, STATUS_UNSTABLE, "%s blew up", test->name) : STATUS_OK;
}

static Status print_digests(const Case *test, Error *error)
{
    for (int kind = 0; kind < 4; kind++) {
        Model model;
        if (test->model)
            builtin_model(test->model, (Precision)(kind / 2), &model);
        else
            TRY(model_adopt(kind / 2 ? &curlew_model_functions_double
                                     : &curlew_model_functions_single,
                            &model, error));
        for (int dims = model.min_dims; model.wide == kind / 2 && dims <= model.max_dims; dims++)
            for (CurlewIsa isa = 0; isa < CURLEW_ISAS; isa++)
                if (cpu_supports(isa))
                    TRY(print_digest(test, &model, kind % 2, dims, isa, error));
    }
    return STATUS_OK;
}

int main(void)
{
    Error error;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (print_digests(&cases[i], &error) != STATUS_OK) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
    return 0;
}
