/* Sizes a job for its hosts, and resolves parallel.recovery. */
#include "src/launch/shape.h"

#include "src/engine/cost.h"
#include "src/launch/hosts/allocation.h"
#include "src/launch/hosts/placement.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

Status shape_begin(const Request *request, const Config *config, JobTerm *term, Error *error)
{
    const int standby = config->parallel.standby;
    term->workers = request->workers;
    term->spares = standby > 0 ? standby + 1 : 0;
    if (!request->hostfile && mpirun_chooses_hosts())
        return STATUS_OK;
    const char *file = request->hostfile ? request->hostfile : hostfile_default();
    if (!file) {
        term->slurm = true;
        return allocation_read(&term->hosts, error);
    }
    TRY(hostfile_read(file, &term->hosts, error));
    for (int index = 0; index < term->hosts.count; index++)
        if (term->hosts.host[index].slots == 0)
            return STATUS_OK;
    if (!request->hostfile || hosts_slots(&term->hosts) >= term->workers)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT, "%s: has %d slots, but -n asks for %d workers", file,
                hosts_slots(&term->hosts), term->workers);
}

static void shrink(const Config *config, JobTerm *term)
{
    int kept = 0;
    for (const Host *host = term->hosts.host; host < term->hosts.host + term->hosts.count; host++)
        kept += host->lost ? 0 : host->ranks;
    const int slots = hosts_slots(&term->hosts), fewest_spares = term->spares > 0 ? 2 : 0;
    const int ranks = (int)min64(term->workers + term->spares, max64(kept, slots));
    /* Spare ranks sleep, so outside Slurm they need no slots of their own. */
    const int most =
        (int)max64(1, min64(term->workers, term->slurm ? ranks - fewest_spares : slots));
    if (config->parallel.shards[0] == 0)
        term->workers = cost_most_workers(config, most);
    term->spares = fewest_spares ? (int)max64(fewest_spares, ranks - term->workers) : 0;
}

Status shape_fit(const Config *config, JobTerm *term, Error *error)
{
    Hosts *hosts = &term->hosts;
    bool any_lost = false;
    for (Host *host = hosts->host; host < hosts->host + hosts->count; host++) {
        any_lost |= host->lost;
        /* Only replicas tie ranks to a host. */
        host->ranks = term->spares > 0 && !term->slurm ? host->ranks : 0;
    }
    if (any_lost)
        shrink(config, term);
    if (!term->slurm) {
        placement_choose(hosts, term->workers + term->spares, term->workers, term->spares > 0);
        return STATUS_OK;
    }
    /* mpirun places the ranks itself, and has a daemon on every node. */
    for (Host *host = hosts->host; host < hosts->host + hosts->count; host++)
        host->ranks = host->lost ? 0 : host->slots;
    return allocation_leave_out_lost(hosts, error);
}

/* ULFM works only with Open MPI's ob1 messaging layer, which is slow on a fast network. */
static bool prefers_own_transport(bool local)
{
    const char *layer = getenv("OMPI_MCA_pml");
    if (layer && layer[0] != '^')
        return !strstr(layer, "ob1");
    AUTO(globfree) glob_t adapters = {0};
    return !local && glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE, NULL, &adapters) == 0;
}

Status shape_uses_ulfm(const Config *config, bool local, bool *ulfm, Error *error)
{
    const Recovery recovery =
        config->parallel.standby > 0 ? config->parallel.recovery : RECOVERY_RELAUNCH;
    const bool able = job_can_protect(MPI_COMM_NULL);
    *ulfm = recovery == RECOVERY_AUTO ? able && !prefers_own_transport(local)
                                      : recovery == RECOVERY_IN_PLACE;
    if (able || !*ulfm)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: parallel.recovery: in_place needs an MPI with ULFM, such as Open MPI 5; use "
                "auto or relaunch",
                config->path);
}
