/* Calls every function of curlew.h and adamw.h, and prints what it gets. */
#include <curlew.h>
#include <curlew/adamw.h>

#include <stdio.h>
#include <stdlib.h>

static CurlewError error;

#define MUST(call) ((call) == CURLEW_OK || (puts(error.message), exit(1), 0))

static void show(CurlewSimulation *simulation)
{
    char digest[CURLEW_DIGEST_TEXT];
    const CurlewClock clock = curlew_clock(simulation);
    (void)MUST(curlew_digest(simulation, digest, &error));
    printf("step %ld time %a dt %a done %d digest %s\n", (long)clock.step, clock.time, clock.dt,
           clock.done, digest);
}

static void simulate(void)
{
    const char *const overrides[] = {"grid.cells=[6,4]", "parallel.device=cpu", NULL};
    const CurlewOptions options = {
        .text = "model: {name: diffusion, source: feed}\ngrid: {cells: [9], lower: -1}\n"
                "initial: {u: x*x + y}\ntime: {steps: 20, dt: 0.01}\n",
        .overrides = overrides};
    CurlewSimulation *simulation;
    (void)MUST(curlew_create(MPI_COMM_NULL, &options, &simulation, &error));
    const CurlewShard shard = curlew_shard(simulation);
    for (int a = 0; a < shard.dims; a++)
        printf("axis %d: %ld + %ld of %ld, from %g by %g\n", a, (long)shard.first[a],
               (long)shard.count[a], (long)shard.grid[a], shard.lower[a], shard.spacing[a]);
    printf("field %s, deck %d\n", curlew_field_name(simulation, CURLEW_PARAM_W),
           curlew_deck(simulation) != NULL);

    const float frame[24] = {[7] = 3};
    PinnCell32 *cells = curlew_cells(simulation);
    cells[5].param_w = 2;
    (void)MUST(curlew_feed(simulation, "source", frame, 1, &error));
    (void)MUST(curlew_step(simulation, 8, &error));
    (void)MUST(curlew_checkpoint(simulation, "eight.h5", &error));
    show(simulation);
    (void)MUST(curlew_step(simulation, CURLEW_TO_THE_END, &error));
    show(simulation);
    printf("cell %u holds %a\n", cells[7].coordinate_id, cells[7].param_w);

    double values[32];
    (void)MUST(curlew_diagnostics(simulation, values, &error));
    for (int i = 0; i < 3 && i < curlew_diagnostic_count(simulation); i++)
        printf("%s %a\n", curlew_diagnostic_name(simulation, i), values[i]);

    int device;
    printf("past the end %d\n", curlew_step(simulation, 1, &error));
    printf("on a device %d\n", curlew_device_cells(simulation, &cells, &device, &error));
    (void)MUST(curlew_restore(simulation, "eight.h5", &error));
    show(simulation);
    (void)MUST(curlew_finish(simulation, &error));
    curlew_destroy(simulation);
    printf("no deck %d\n",
           curlew_create_fortran(NULL, &(CurlewOptions){.deck = "absent"}, &simulation, &error));
}

static void filter(void)
{
    double series[] = {1, 2, -99, 4, 8};
    CurlewFilterReport report;
    (void)MUST(curlew_filter("gate,smooth", 1, &(int64_t){5}, series, series, &report, &error));
    for (int i = 0; i < report.stages; i++)
        printf("%s rejected %ld changed %ld missing %ld\n", report.stage[i].name,
               (long)report.stage[i].rejected, (long)report.stage[i].changed,
               (long)report.stage[i].missing);
    printf("filtered %g %g %g\n", series[1], series[2], series[3]);
}

static void optimise(void)
{
    const CurlewAdamwGroup group[] = {{1, 0.1, 0, 0}, {2, 0.01, 0.5, 1}};
    const CurlewAdamw adamw = {CURLEW_ADAMW_DEFAULTS, .groups = 2, .group = group};
    float parameters[] = {1, 2, 3}, gradient[] = {1, -2, 0.5F}, m[3] = {0}, v[3] = {0};
    for (int step = 1; step <= 3; step++)
        (void)MUST(curlew_adamw_step(&adamw, step, parameters, gradient, m, v, &error));
    printf("optimised %a %a %a\n", parameters[0], parameters[1], parameters[2]);
}

int main(void)
{
    printf("abi %d, version %d\n", curlew_abi_version(), curlew_version() != NULL);
    simulate();
    filter();
    optimise();
}
