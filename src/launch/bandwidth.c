/* A ping-pong between two ranks, and the launch that runs it. */
#include "src/launch/bandwidth.h"

#include "kernels/base/cpu.h"
#include "src/launch/monitor.h"

#include <math.h>
#include <mpi.h>
#include <string.h>

enum { LARGE_MESSAGE = 4 << 20, SMALL_MESSAGE = 8, ROUNDS = 64 };

/* The best of many rounds, since a busy machine only ever adds time. */
static double one_way_seconds(char *data, int bytes, int round_trips, int rank)
{
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = cpu_seconds();
        for (int leg = 0; leg < 2 * round_trips; leg++)
            if (leg % 2 == rank)
                MPI_Send(data, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(data, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        best = fmin(best, (cpu_seconds() - start) / (2 * round_trips));
    }
    return best;
}

static void measure_and_report(char *data, int rank)
{
    char host[MPI_MAX_PROCESSOR_NAME] = "", other[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    MPI_Get_processor_name(host, &length);
    MPI_Sendrecv(host, sizeof host, MPI_CHAR, 1 - rank, 0, other, sizeof other, MPI_CHAR, 1 - rank,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    memset(data, 1, LARGE_MESSAGE);
    const double large = one_way_seconds(data, LARGE_MESSAGE, 2, rank);
    const double small = one_way_seconds(data, SMALL_MESSAGE, 10, rank);
    if (rank > 0)
        return;
    const Reporter reporter = status_channel_reporter();
    report(&reporter, TONE_NOTE, "%.3g GB/s, latency %.1f us, %s", LARGE_MESSAGE / large / 1e9,
           small * 1e6, strcmp(host, other) == 0 ? "on one host" : "between two hosts");
    status_channel_send_outcome(STATUS_OK, NULL);
}

Status bandwidth_ping_pong(Error *error)
{
    AUTO_FREE char *data = allocate(LARGE_MESSAGE, 1, error);
    if (!data)
        return STATUS_FAILED;
    int rank = 0, size = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == 2)
        measure_and_report(data, rank);
    MPI_Finalize();
    return size == 2 ? STATUS_OK : FAIL(error, STATUS_FAILED, "expected 2 ranks, found %d", size);
}

static void keep_text(void *context, Tone tone, const char *text)
{
    (void)tone;
    *(Path *)context = path_of("%s", text);
}

Status bandwidth_measure(bool ulfm, const char *placement, const volatile sig_atomic_t *stop,
                         Display *display, Path *result, Error *error)
{
    Mpirun mpirun;
    TRY(mpirun_prepare((JobShape){.ranks = 2, .threads = 1, .ulfm = ulfm, .placement = placement},
                       &mpirun, error));
    PROGRAM_ADD(&mpirun.program, "doctor", "--ping-pong");
    const Monitor monitor = {.stall_timeout = 60,
                             .stop = stop,
                             .reporter = {.say = keep_text, .context = result},
                             .display = display};
    JobState job;
    TRY(monitor_launch(&monitor, &mpirun, &job, error));
    if (job.ended)
        return STATUS_OK;
    return FAIL(error, STATUS_FAILED, "two ranks %s",
                job.stalled ? "did not finish within a minute" : "could not exchange messages");
}
