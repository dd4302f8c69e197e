#include "src/launch/mpirun.h"

#include "src/cli/arguments.h"
#include "src/launch/place.h"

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

enum { MAX_LAUNCHER_WORDS = 64, OWN_WORDS = 32 };
_Static_assert(MAX_LAUNCHER_WORDS + OWN_WORDS + MAX_OVERRIDES <= MAX_WORDS, "words would be lost");

static void prefer(Program *program, const char *variable, const char *value)
{
    program->setting[program->settings++] = (Setting){variable, value, false};
}

static void insist(Program *program, const char *variable, const char *value)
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
static bool stays_here(const Program *launcher)
{
    static const char *const other_hosts[] = {"PBS_NODEFILE",
                                              "LSB_JOBID",
                                              "PE_HOSTFILE",
                                              "OMPI_MCA_orte_default_hostfile",
                                              "PRTE_MCA_prte_default_hostfile",
                                              NULL};
    for (const char *const *sign = other_hosts; *sign; sign++)
        if (getenv(*sign))
            return false;
    if (in_slurm() && (place_number("SLURM_JOB_NUM_NODES", 0) != 1 || !getenv("SLURMD_NODENAME")))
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
static bool crowds_a_node(Shape shape)
{
    return shape.ulfm && place_number("SLURM_JOB_NUM_NODES", 1) > 1 &&
           2 * place_number("SLURM_TASKS_PER_NODE", 0) > shape.ranks - shape.spares;
}

/* Ranks are pinned only to processors that Slurm has set aside for them. Anywhere else, two jobs
 * would both take the first cores. */
static void place_ranks(Shape shape, Mpirun *mpirun)
{
    Program *program = &mpirun->program;
    const int per_task = place_number("SLURM_CPUS_PER_TASK", 1);
    const bool fits = in_slurm() && place_number("SLURM_NTASKS", 0) == shape.ranks;
    const bool pin = fits && per_task >= shape.threads &&
                     place_number("SLURM_CPUS_ON_NODE", 0) == place_processors();
    const bool deal = in_slurm() && (!fits || crowds_a_node(shape));
    if (pin) {
        snprintf(mpirun->mapping, sizeof mpirun->mapping, "%s:PE=%d%s", deal ? "node" : "slot",
                 per_task, open_mpi >= 5 ? ":HWTCPUS" : "");
        PROGRAM_ADD(program, "--map-by", mpirun->mapping, "--bind-to", "hwthread");
        if (open_mpi < 5)
            PROGRAM_ADD(program, "--use-hwthread-cpus");
        return;
    }
    PROGRAM_ADD(program, "--map-by", deal ? "node:OVERSUBSCRIBE" : "slot:OVERSUBSCRIBE",
                "--bind-to", "none");
    prefer(program, "OMPI_MCA_mpi_yield_when_idle", "1");
}

/* Looking for networks takes over a second, and on one host finds nothing of use. */
static void skip_networks(Program *program, const char *transports)
{
    if (!getenv("OMPI_MCA_pml") && !getenv("OMPI_MCA_btl")) {
        prefer(program, "OMPI_MCA_osc", "^ucx");
        prefer(program, "UCX_MEM_EVENTS", "no");
        prefer(program, "HWLOC_COMPONENTS", "-pci,-linuxio,-opencl,-gl");
    }
    prefer(program, "OMPI_MCA_pml", "ob1");
    prefer(program, "OMPI_MCA_btl", transports);
}

/* A rank that is killed cannot remove its files, so they go where the keeper will. */
static void keep_files_in_scratch(Program *program)
{
    insist(program, "TMPDIR", NULL);
    prefer(program, "OMPI_MCA_btl_vader_backing_directory", NULL);
}

/* Of the layers for messages only ob1 survives a death, and han's collectives then give wrong
 * sums. MPI_Finalize can wait for the dead for ever unless it is asynchronous. */
static void turn_on_ulfm(Program *program)
{
    PROGRAM_ADD(program, "--with-ft", "ulfm");
    insist(program, "OMPI_MCA_pml", "ob1");
    insist(program, "OMPI_MCA_coll", "^han,hcoll,ucc,portals4");
    insist(program, "OMPI_MCA_async_mpi_finalize", "1");
}

static void add_open_mpi_flags(Shape shape, bool here, Mpirun *mpirun)
{
    Program *program = &mpirun->program;
    if (!user_places_ranks(program))
        place_ranks(shape, mpirun);
    if (geteuid() == 0)
        PROGRAM_ADD(program, "--allow-run-as-root");
    if (here) {
        skip_networks(program, open_mpi >= 5 ? "self,sm" : "self,vader");
        keep_files_in_scratch(program);
    }
    if (open_mpi < 5)
        prefer(program, "OMPI_MCA_odls_base_sigkill_timeout", "0");
    if (shape.ulfm)
        turn_on_ulfm(program);
}

Status mpirun_prepare(Shape shape, Mpirun *mpirun, Error *error)
{
    *mpirun = (Mpirun){0};
    Program *program = &mpirun->program;
    if (!realpath("/proc/self/exe", mpirun->self))
        return FAIL(error, STATUS_FAILED, "cannot find this program's own file: %s",
                    strerror(errno));
    TRY(add_launcher(mpirun, error));
    const bool here = stays_here(program);
    mpirun->local_ranks = here && shape.ulfm ? shape.ranks : 0;
    program->grace = here && open_mpi ? 0 : 5;
    if (open_mpi)
        add_open_mpi_flags(shape, here, mpirun);
    if (here && (int64_t)shape.ranks * shape.threads > place_processors())
        prefer(program, "OMP_WAIT_POLICY", "passive");
    snprintf(mpirun->ranks, sizeof mpirun->ranks, "%d", shape.ranks);
    PROGRAM_ADD(program, "-n", mpirun->ranks, mpirun->self);
    return STATUS_OK;
}

void mpirun_stay_alone(void)
{
    Program alone = {0};
    if (open_mpi) {
        skip_networks(&alone, "self");
        prefer(&alone, "OMPI_MCA_ess_singleton_isolated", "1");
    }
    for (int i = 0; i < alone.settings; i++)
        setenv(alone.setting[i].variable, alone.setting[i].value, false);
}
