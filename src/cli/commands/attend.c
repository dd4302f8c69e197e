/* curlew attend: computes attention over the tensors of an HDF5 file. This decides whether the
 * process works alone, is a rank of an MPI job, or starts such a job. */
#include "io/base/file.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/launch/environment.h"
#include "src/launch/monitor.h"
#include "src/launch/stop.h"
#include "src/tools/attention/shards.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct Call {
    Attend attend;
    int workers;
    bool launched; /* this is a rank of a job that -n started */
} Call;

static Status read_call(int argc, char **argv, Call *call, Error *error)
{
    Attend *attend = &call->attend;
    const char *features = "taylor";
    Arguments arguments;
    const Syntax syntax = {.flags = {{"-o", .text = &attend->out},
                                     {"-n", .count = &call->workers},
                                     {"--features", .text = &features},
                                     {"--causal", .given = &attend->causal},
                                     {"--rope", .given = &attend->rope},
                                     {"--job-rank", .given = &call->launched}},
                           .operands = {"IN.h5"}};
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    attend->in = arguments.operand[0];
    if (!attend->out)
        return FAIL(error, STATUS_BAD_INPUT,
                    "attend: -o OUT.h5 is missing (see `curlew help attend`)");
    if (strcmp(features, "wave") == 0)
        attend->features = CURLEW_FEATURES_WAVE;
    else if (strcmp(features, "taylor") != 0)
        return FAIL(error, STATUS_BAD_INPUT, "attend: --features must be taylor or wave, not '%s'",
                    features);
    return STATUS_OK;
}

static Status work(const Attend *attend, MPI_Comm comm, Reporter reporter, Error *error)
{
    AUTO(team_destroy) Team team = team_of(comm);
    return shards_attend(attend, &team, &reporter, error);
}

/* Rank 0 reports the outcome before MPI_Finalize, since mpirun kills a job once a rank fails. */
static Status work_as_rank(const Call *call, Environment environment, Status status, Error *error)
{
    int rank = 0, size = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!call->launched && environment.srun_tasks > 0 && size == 1)
        status = environment_refuse_copies(environment, error);
    Display display = display_open(true);
    if (call->launched) {
        MPI_Barrier(MPI_COMM_WORLD);
        status_channel_send_started();
    }
    if (status == STATUS_OK)
        status =
            work(&call->attend, MPI_COMM_WORLD,
                 call->launched ? status_channel_reporter() : display_reporter(&display), error);
    if (rank == 0 && call->launched)
        status_channel_send_outcome(status, error);
    else if (rank == 0 && status != STATUS_OK && error->message[0])
        fprintf(stderr, "curlew: %s\n", error->message);
    MPI_Finalize();
    error->message[0] = '\0';
    return call->launched ? STATUS_OK : status;
}

/* After a signal the launcher announces a checkpoint, but this command writes none. */
static void say_unless_stopping(void *context, Tone tone, const char *text)
{
    const Attend *attend = context;
    if (!*attend->stop)
        fprintf(tone == TONE_NOTE ? stdout : stderr, "%s\n", text);
}

static Status launch_workers(Call *call, Error *error)
{
    Attend *attend = &call->attend;
    TRY(shards_check(attend, error));
    Mpirun mpirun;
    TRY(mpirun_prepare((JobShape){.ranks = call->workers, .threads = 1}, &mpirun, error));
    Program *program = &mpirun.program;
    const Path out = path_of("-o=%s", attend->out);
    PROGRAM_ADD(program, "attend", "--job-rank", out.text);
    if (attend->features == CURLEW_FEATURES_WAVE)
        PROGRAM_ADD(program, "--features=wave");
    if (attend->causal)
        PROGRAM_ADD(program, "--causal");
    if (attend->rope)
        PROGRAM_ADD(program, "--rope");
    const Path in = path_of("%s%s", attend->in[0] == '-' ? "./" : "", attend->in);
    PROGRAM_ADD(program, in.text);
    Display display = display_open(false);
    const Monitor monitor = {.stall_timeout = INFINITY,
                             .stop = attend->stop,
                             .reporter = {.say = say_unless_stopping, .context = attend},
                             .display = &display};
    JobState job;
    TRY(monitor_launch(&monitor, &mpirun, &job, error));
    if (job.ended) {
        *error = job.outcome;
        return error->status;
    }
    unlink(path_of("%s" PARTIAL_SUFFIX, attend->out).text);
    return FAIL(error, STATUS_FAILED, "the job was lost; %s was not written", attend->out);
}

static Status run(int argc, char **argv, Error *error)
{
    Call call = {.attend.stop = stop_on_signals()};
    Status status = read_call(argc, argv, &call, error);
    const Environment environment = environment_read();
    if (call.launched || environment_is_rank(environment, call.workers, &status, error))
        return work_as_rank(&call, environment, status, error);
    TRY(status);
    if (call.workers > 0)
        return launch_workers(&call, error);
    Display display = display_open(false);
    return work(&call.attend, MPI_COMM_NULL, display_reporter(&display), error);
}

const Command command_attend = {
    .name = "attend",
    .usage = "IN.h5 -o OUT.h5 [-n WORKERS] [--features taylor|wave] [--causal] [--rope]",
    .summary = "compute attention over a long sequence, in constant memory",
    .help =
        "Reads /q, /k and /v, shaped [batch][head][position][dim], and writes /out. /q may have\n"
        "any multiple of the heads of /k and /v. An optional /mask, shaped [batch][position],\n"
        "is 1 for a position to keep and 0 for padding, whose output is 0.\n"
        "\n"
        "  -o OUT.h5          the file to write; it is replaced once the new one is whole\n"
        "  -n WORKERS         start an MPI job, and shard the positions over its workers.\n"
        "                     Without -n: work alone, or as a rank under mpirun or srun\n"
        "  --features taylor  weights 1 + s + s^2/2 in place of softmax's exp(s) (default)\n"
        "  --features wave    rectified Fourier features, which do not approximate softmax\n"
        "  --causal           let a position see only itself and those before it\n"
        "  --rope             rotate queries and keys by their positions first (base 10000)\n"
        "\n"
        "Example:\n"
        "  curlew attend qkv.h5 -o out.h5 -n 4 --causal --rope\n",
    .run = run};
