/* Two simulations at once, each on half of the ranks: a hot plate cools, in two materials.
 *
 *     mpicc two_simulations.c $(pkg-config --cflags --libs curlew) -o two_simulations
 *     mpirun -n 4 ./two_simulations
 *
 * The program writes the first state into the cells, and checks the decay against the exact one. */
#include <curlew.h>

#include <stdio.h>

static const char deck[] = "model: {name: diffusion}\n"
                           "grid: {cells: [64, 48]}\n"
                           "boundary: {all: {dirichlet: 0}}\n"
                           "time: {end: 0.5}\n";

static void heat(CurlewSimulation *simulation)
{
    const CurlewShard shard = curlew_shard(simulation);
    PinnCell32 *cells = curlew_cells(simulation);
    for (int64_t i = 0; i < shard.count[0] * shard.count[1]; i++)
        cells[i].param_w = 1;
}

static CurlewStatus cool(CurlewSimulation *simulation, double *hottest, CurlewError *error)
{
    double values[3]; /* diffusion's total, min and max */
    CurlewStatus status = CURLEW_OK;
    while (status == CURLEW_OK && !curlew_clock(simulation).done)
        status = curlew_step(simulation, 250, error);
    if (status == CURLEW_OK)
        status = curlew_diagnostics(simulation, values, error);
    *hottest = status == CURLEW_OK ? values[2] : 0;
    return status;
}

static int simulate(MPI_Comm half, int which)
{
    /* At the centre, the series 16/pi^2 (exp(-pi^2 D t) - exp(-9 pi^2 D t)/3 + ...)^2. */
    static const double exact[] = {0.59647, 0.22514};
    const char *const overrides[] = {which ? "model.diffusivity=0.2" : "model.diffusivity=0.1",
                                     NULL};
    const CurlewOptions options = {.text = deck, .overrides = overrides};
    CurlewSimulation *simulation = NULL;
    CurlewError error;
    char digest[CURLEW_DIGEST_TEXT];
    double hottest = 0;

    CurlewStatus status = curlew_create(half, &options, &simulation, &error);
    if (status == CURLEW_OK) {
        heat(simulation);
        status = cool(simulation, &hottest, &error);
    }
    if (status == CURLEW_OK)
        status = curlew_digest(simulation, digest, &error);
    curlew_destroy(simulation);

    int rank;
    MPI_Comm_rank(half, &rank);
    if (rank == 0 && status != CURLEW_OK)
        fprintf(stderr, "%s\n", error.message);
    else if (rank == 0)
        printf("%s: max %.4f (exact %.4f), digest %s\n", overrides[0], hottest, exact[which],
               digest);
    const double miss = hottest - exact[which];
    return status != CURLEW_OK || miss > 1e-3 || miss < -1e-3;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm half;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    const int failed = simulate(half, rank % 2);
    MPI_Comm_free(&half);
    MPI_Finalize();
    return failed;
}
