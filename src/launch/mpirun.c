/* Chooses mpirun's flags and environment: rank placement, transports and ULFM. */
#include "src/launch/mpirun.h"

#include "kernels/base/box.h"
#include "src/config/config.h"
#include "src/launch/environment.h"

#include <errno.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef OMPI_MAJOR_VERSION
static const int open_mpi = OMPI_MAJOR_VERSION;
#else
static const int open_mpi = 0;
#endif

enum { MAX_LAUNCHER_WORDS = 64, OWN_WORDS = 64, EXPORTED_WORDS = 64 };
_Static_assert(MAX_LAUNCHER_WORDS + OWN_WORDS + EXPORTED_WORDS + MAX_OVERRIDES <= MAX_WORDS,
               "words would be lost");

static void set_default(Program *program, const char *variable, const char *value)
{
    program->setting[program->settings++] = (Setting){variable, value, false};
}

static void set_always(Program *program, const char *variable, const char *value)
{
    program->setting[program->settings++] = (Setting){variable, value, true};
}

/* CURLEW_MPIRUN is the path of a program, or else words with blanks between them. */
static Status add_launcher(Mpirun *mpirun, Error *error)
{
    Program *program = &mpirun->program;
    const char *chosen = getenv("CURLEW_MPIRUN");
    if (!chosen || !chosen[strspn(chosen, " \t")]) {
        PROGRAM_ADD(program, CURLEW_MPIEXEC);
        return STATUS_OK;
    }
    if (access(chosen, F_OK) == 0) {
        PROGRAM_ADD(program, chosen);
        return STATUS_OK;
    }
    const int length = snprintf(mpirun->launcher, sizeof mpirun->launcher, "%s", chosen);
    char *rest = mpirun->launcher;
    for (const char *word; (word = strtok_r(rest, " \t", &rest));)
        PROGRAM_ADD(program, word);
    if (length >= (int)sizeof mpirun->launcher || program->words > MAX_LAUNCHER_WORDS)
        return FAIL(error, STATUS_BAD_INPUT, "CURLEW_MPIRUN has more than %d words or %zu bytes",
                    MAX_LAUNCHER_WORDS, sizeof mpirun->launcher - 1);
    return STATUS_OK;
}

static bool in_slurm(void)
{
    return getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID");
}

/* Whether every rank is sure to run where this process does. */
static bool is_local(const Program *launcher)
{
    if (getenv("PBS_NODEFILE") || getenv("LSB_JOBID") || getenv("PE_HOSTFILE") ||
        getenv("OMPI_MCA_orte_default_hostfile") || getenv("PRTE_MCA_prte_default_hostfile"))
        return false;
    if (in_slurm() &&
        (environment_number("SLURM_JOB_NUM_NODES", 0) != 1 || !getenv("SLURMD_NODENAME")))
        return false;
    return launcher->words == 1;
}

static bool user_places_ranks(const Program *launcher)
{
    for (int i = 1; i < launcher->words; i++)
        if (strstr(launcher->word[i], "-map-by") || strstr(launcher->word[i], "-bind-to"))
            return true;
    return getenv("OMPI_MCA_rmaps_base_mapping_policy") ||
           getenv("OMPI_MCA_hwloc_base_binding_policy") ||
           getenv("PRTE_MCA_rmaps_default_mapping_policy") ||
           getenv("PRTE_MCA_hwloc_default_binding_policy");
}

/* Filling node after node keeps neighbours together, but the spare ranks come last. If that leaves
 * a node with over half of the workers, not all of their mirrors could go to other nodes. */
static bool crowds_a_node(JobShape shape)
{
    return shape.spares > 0 && environment_number("SLURM_JOB_NUM_NODES", 1) > 1 &&
           2 * environment_number("SLURM_TASKS_PER_NODE", 0) > shape.ranks - shape.spares;
}

typedef struct Counts {
    int64_t least, most;
} Counts;

/* Of one of Slurm's lists with a count for each node, such as 16(x2),8. */
static Counts counts_of(const char *variable, int otherwise)
{
    const int first = environment_number(variable, otherwise);
    Counts counts = {first, first};
    for (const char *comma = getenv(variable); comma && (comma = strchr(comma, ','));) {
        const int64_t count = strtol(++comma, NULL, 10);
        counts = (Counts){min64(counts.least, count), max64(counts.most, count)};
    }
    return counts;
}

typedef enum Pinning { PIN_NONE, PIN_CORES, PIN_HWTHREADS } Pinning;

/* Whether a node's processors hold its tasks. mpirun refuses to spread a task over two packages. */
static bool holds(int64_t processors, int64_t tasks, int64_t each)
{
    const int64_t package = environment_processors_per_package();
    return tasks <= processors / package * (package / each) + processors % package / each;
}

/* Ranks are pinned only to processors that Slurm has set aside for them. Anywhere else, two jobs
 * would both take the first cores. mpirun deals out hardware threads one core after another, so
 * ranks get those only if that leaves no core idle. */
static Pinning choose_pinning(JobShape shape, int64_t per_task)
{
    const int here = environment_processors(), per_core = environment_processors_per_core();
    if (per_task < shape.threads || environment_number("SLURM_CPUS_ON_NODE", 0) != here)
        return PIN_NONE;
    const Counts processors = counts_of("SLURM_JOB_CPUS_PER_NODE", here);
    const int64_t tasks = counts_of("SLURM_TASKS_PER_NODE", shape.ranks).most;
    if (holds(processors.least, tasks, per_task * per_core))
        return PIN_CORES;
    const bool uses_every_core = tasks * per_task > processors.least - per_core;
    const bool straddles = processors.most > environment_processors_per_package() &&
                           !holds(processors.most, tasks, per_task);
    return uses_every_core && !straddles ? PIN_HWTHREADS : PIN_NONE;
}

static void place_ranks(JobShape shape, Mpirun *mpirun)
{
    Program *program = &mpirun->program;
    const int per_task = environment_number("SLURM_CPUS_PER_TASK", 1);
    const bool fits =
        !shape.placement && in_slurm() && environment_number("SLURM_NTASKS", 0) == shape.ranks;
    const Pinning pinning = fits ? choose_pinning(shape, per_task) : PIN_NONE;
    const bool round_robin = in_slurm() && (!fits || crowds_a_node(shape));
    if (pinning != PIN_NONE) {
        const bool hwthreads = pinning == PIN_HWTHREADS;
        snprintf(mpirun->mapping, sizeof mpirun->mapping, "%s:PE=%d%s",
                 round_robin ? "node" : "slot", per_task,
                 hwthreads && open_mpi >= 5 ? ":HWTCPUS" : "");
        PROGRAM_ADD(program, "--map-by", mpirun->mapping, "--bind-to",
                    hwthreads ? "hwthread" : "core");
        if (hwthreads && open_mpi < 5)
            PROGRAM_ADD(program, "--use-hwthread-cpus");
        return;
    }
    const char *by_count = round_robin ? "node:OVERSUBSCRIBE" : "slot:OVERSUBSCRIBE";
    PROGRAM_ADD(program, "--map-by", shape.placement ? "seq" : by_count, "--bind-to", "none");
    set_default(program, "OMPI_MCA_mpi_yield_when_idle", "1");
    /* OpenMP would bind the threads of every rank to the same first processors. */
    if (shape.ranks > 1)
        set_always(program, "OMP_PROC_BIND", "false");
}

/* Looking for networks takes over a second, and on one host finds nothing of use. A site that
 * excludes some of ob1's transports relies on another messaging layer. */
static void skip_networks(Program *program, const char *transports)
{
    const char *chosen = getenv("OMPI_MCA_btl");
    if (chosen && chosen[0] == '^')
        return;
    if (!getenv("OMPI_MCA_pml") && !chosen) {
        set_default(program, "OMPI_MCA_osc", "^ucx");
        set_default(program, "UCX_MEM_EVENTS", "no");
        set_default(program, "HWLOC_COMPONENTS", "-pci,-linuxio,-opencl,-gl");
    }
    set_default(program, "OMPI_MCA_pml", "ob1");
    set_default(program, "OMPI_MCA_btl", transports);
}

/* A killed rank cannot remove its files, so they go in the folder that the keeper removes. */
static void keep_files_in_scratch(Program *program)
{
    set_always(program, "TMPDIR", NULL);
    set_default(program, "OMPI_MCA_btl_vader_backing_directory", NULL);
}

/* Whether Open MPI's `btl`, from the environment or a parameter file, lists transports to avoid. */
static bool excludes_transports(void)
{
    int provided = 0, index = 0, length = 0;
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS)
        return false;
    MPI_T_cvar_handle handle;
    bool excludes = false;
    if (MPI_T_cvar_get_index("btl", &index) == MPI_SUCCESS &&
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &length) == MPI_SUCCESS) {
        char *list = calloc((size_t)length + 1, 1);
        excludes = list && MPI_T_cvar_read(handle, list) == MPI_SUCCESS && list[0] == '^';
        free(list);
        MPI_T_cvar_handle_free(&handle);
    }
    MPI_T_finalize();
    return excludes;
}

/* Of Open MPI's messaging layers only ob1 survives a death, and the han collectives then give wrong
 * sums. MPI_Finalize can wait for a dead rank for ever unless it is asynchronous. */
static void turn_on_ulfm(Program *program, bool local)
{
    PROGRAM_ADD(program, "--with-ft", "ulfm");
    set_always(program, "OMPI_MCA_pml", "ob1");
    if (excludes_transports())
        set_always(program, "OMPI_MCA_btl", local ? "self,sm" : "self,sm,tcp");
    set_always(program, "OMPI_MCA_coll", "^han,hcoll,ucc,portals4");
    set_always(program, "OMPI_MCA_async_mpi_finalize", "1");
}

/* The folder's name also puts the launch's token into the command line of each daemon. */
static void keep_files_in_store(Program *program, const char *folder)
{
    set_default(program, "OMPI_MCA_btl_vader_backing_directory", folder);
    set_always(program, open_mpi >= 5 ? "PRTE_MCA_prte_tmpdir_base" : "OMPI_MCA_orte_tmpdir_base",
               folder);
}

/* A remote shell gives a rank none of the user's environment. */
static void export_settings(Program *program)
{
    const int most = program->words + EXPORTED_WORDS;
    for (char **setting = environ; *setting && program->words < most; setting++)
        if (!strncmp(*setting, "CURLEW_", 7) || !strncmp(*setting, "UCX_", 4) ||
            (!strncmp(*setting, "OMP_", 4) && strncmp(*setting, "OMP_PROC_BIND=", 14) != 0))
            PROGRAM_ADD(program, "-x", *setting);
    PROGRAM_ADD(program, "-x", "OMP_PROC_BIND=false");
}

static void add_open_mpi_flags(JobShape shape, bool local, Mpirun *mpirun)
{
    Program *program = &mpirun->program;
    if (!user_places_ranks(program))
        place_ranks(shape, mpirun);
    if (geteuid() == 0)
        PROGRAM_ADD(program, "--allow-run-as-root");
    if (local)
        skip_networks(program, open_mpi >= 5 ? "self,sm" : "self,vader");
    if (shape.launch_folder)
        keep_files_in_store(program, shape.launch_folder);
    else if (local)
        keep_files_in_scratch(program);
    if (shape.placement) {
        PROGRAM_ADD(program, "--hostfile", shape.placement);
        export_settings(program);
    }
    if (open_mpi < 5)
        set_default(program, "OMPI_MCA_odls_base_sigkill_timeout", "0");
    if (shape.ulfm)
        turn_on_ulfm(program, local);
}

static void add_hydra_flags(JobShape shape, Program *program)
{
    if (shape.ranks > 1 && !user_places_ranks(program) && !getenv("HYDRA_BINDING"))
        set_always(program, "OMP_PROC_BIND", "false");
    if (shape.placement)
        PROGRAM_ADD(program, "-f", shape.placement);
    else if (crowds_a_node(shape))
        PROGRAM_ADD(program, "-ppn", "1");
}

static Status begin_command(Mpirun *mpirun, Error *error)
{
    *mpirun = (Mpirun){0};
    if (!realpath("/proc/self/exe", mpirun->self))
        return FAIL(error, STATUS_FAILED, "cannot find this program's own file: %s",
                    strerror(errno));
    return add_launcher(mpirun, error);
}

Status mpirun_prepare(JobShape shape, Mpirun *mpirun, Error *error)
{
    TRY(begin_command(mpirun, error));
    Program *program = &mpirun->program;
    const bool local = !shape.placement && is_local(program);
    mpirun->local_ranks = local && shape.ulfm ? shape.ranks : 0;
    program->grace = (local && open_mpi) || shape.launch_folder ? 0 : 5;
    if (open_mpi)
        add_open_mpi_flags(shape, local, mpirun);
    else
        add_hydra_flags(shape, program);
    if (local && (int64_t)shape.ranks * shape.threads > environment_processors())
        set_default(program, "OMP_WAIT_POLICY", "passive");
    snprintf(mpirun->ranks, sizeof mpirun->ranks, "%d", shape.ranks);
    PROGRAM_ADD(program, "-n", mpirun->ranks, mpirun->self);
    return STATUS_OK;
}

Status mpirun_prepare_one(const char *host, const char *scratch, Mpirun *mpirun, Error *error)
{
    TRY(begin_command(mpirun, error));
    Program *program = &mpirun->program;
    set_always(program, "TMPDIR", scratch);
    if (open_mpi && geteuid() == 0)
        PROGRAM_ADD(program, "--allow-run-as-root");
    if (open_mpi && !user_places_ranks(program))
        PROGRAM_ADD(program, "--bind-to", "none");
    PROGRAM_ADD(program, open_mpi ? "--host" : "-hosts", host, "-n", "1", "env",
                "UCX_MEM_EVENTS=no", mpirun->self);
    return STATUS_OK;
}

bool mpirun_is_local(void)
{
    Mpirun mpirun;
    Error ignored;
    return begin_command(&mpirun, &ignored) == STATUS_OK && is_local(&mpirun.program);
}

bool mpirun_chooses_hosts(void)
{
    const char *words = getenv("CURLEW_MPIRUN");
    return words && (strstr(words, "-host") || strstr(words, "-machinefile") ||
                     strstr(words, " -H ") || strstr(words, " -f "));
}

void mpirun_skip_networks(void)
{
    Program alone = {0};
    if (open_mpi) {
        skip_networks(&alone, "self");
        set_default(&alone, "OMPI_MCA_ess_singleton_isolated", "1");
    }
    for (int i = 0; i < alone.settings; i++)
        setenv(alone.setting[i].variable, alone.setting[i].value, false);
}
