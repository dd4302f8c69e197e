/* Writes every listed field through its view, feeds doubles, steps, and prints the digest. Each
 * field becomes (its name's last character) * x + y, and any `source` is fed as 0.1 + x.
 *
 *     fields DECK [KEY=VALUE...] */
#include <curlew.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CurlewError error;

static void require(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "expected %s: %s\n", what, error.message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static double position(const CurlewShard *shard, int axis, int64_t i, double offset)
{
    return shard->lower[axis] + ((double)(shard->first[axis] + i) + offset) * shard->spacing[axis];
}

static void write_field(CurlewSimulation *simulation, const char *name)
{
    const CurlewShard shard = curlew_shard(simulation);
    CurlewView view;
    require(!curlew_field(simulation, name, &view, &error) && view.device == -1, "a view");
    const int slope = (unsigned char)name[strcspn(name, ".") - 1];
    for (int64_t j = 0; j < view.field.count[1]; j++)
        for (int64_t i = 0; i < view.field.count[0]; i++) {
            void *at = (char *)view.data + i * view.stride[0] + j * view.stride[1];
            const double value = slope * position(&shard, 0, i, view.field.offset[0]) +
                                 position(&shard, 1, j, view.field.offset[1]);
            if (view.field.type == CURLEW_F64)
                *(double *)at = value;
            else
                *(float *)at = (float)value;
        }
}

static void feed_source(CurlewSimulation *simulation)
{
    const CurlewShard shard = curlew_shard(simulation);
    const int64_t cells = shard.count[0] * shard.count[1];
    double *frame = calloc((size_t)cells, sizeof *frame);
    for (int64_t n = 0; frame && n < cells; n++)
        frame[n] = 0.1 + position(&shard, 0, n % shard.count[0], 0.5);
    require(!curlew_feed_double(simulation, "source", frame, 1, &error), "a frame to be taken");
    free(frame);
}

static void check_refusals(CurlewSimulation *simulation)
{
    CurlewView view;
    PinnCell32 *cells;
    int device;
    require(!curlew_cells(simulation) && !curlew_field_name(simulation, CURLEW_PARAM_W),
            "no cells");
    require(curlew_device_cells(simulation, &cells, &device, &error) == CURLEW_BAD_INPUT &&
                !cells && strstr(error.message, "has no PinnCell32"),
            "no cells on a GPU");
    const char *first = curlew_field_info(simulation, 0).name;
    require(curlew_device_field(simulation, first, &view, &error) == CURLEW_BAD_INPUT &&
                strstr(error.message, "runs on the CPU"),
            "no field on a GPU");
    require(curlew_field(simulation, "absent", &view, &error) == CURLEW_BAD_INPUT && !view.data &&
                strstr(error.message, "no field 'absent'"),
            "an unknown name to be refused");
    require(curlew_field(simulation, NULL, &view, NULL) == CURLEW_BAD_INPUT, "a name");
    require(!curlew_field_info(simulation, curlew_field_count(simulation)).name &&
                !curlew_field_info(simulation, -1).name,
            "the list to end");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const CurlewOptions options = {.deck = argv[1], .overrides = (const char *const *)argv + 2};
    CurlewSimulation *simulation;
    require(!curlew_create(MPI_COMM_WORLD, &options, &simulation, &error), "a simulation");
    check_refusals(simulation);
    for (int index = 0; index < curlew_field_count(simulation); index++)
        write_field(simulation, curlew_field_info(simulation, index).name);
    if (strstr(curlew_deck(simulation), "source: feed"))
        feed_source(simulation);
    char digest[CURLEW_DIGEST_TEXT];
    require(!curlew_step(simulation, CURLEW_TO_THE_END, &error) &&
                !curlew_digest(simulation, digest, &error),
            "the run to end");
    puts(digest);
    curlew_destroy(simulation);
    MPI_Finalize();
    return 0;
}
